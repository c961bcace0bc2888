"""Roots, intervals and the search for reduction and rounding constants."""
