"""Checking KEMs."""
