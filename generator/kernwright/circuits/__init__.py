"""Searches for small circuits that compute an S-box."""
