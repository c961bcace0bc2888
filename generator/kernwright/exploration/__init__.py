"""Builds, checks and ranks the variants of a spec."""
