"""Armv7E-M, as in the Cortex-M4."""
