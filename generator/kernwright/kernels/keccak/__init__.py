"""Keccak-f[1600], SHAKE and SHA-3."""
