"""Checking rings."""
