"""Reads and runs the C of a bundle, on bytes that may be variables."""
