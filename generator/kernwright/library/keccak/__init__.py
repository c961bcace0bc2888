"""Keccak-f[1600]."""
