"""Bitsliced block ciphers whose round is data."""
