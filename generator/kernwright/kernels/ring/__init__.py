"""Polynomial rings with a number-theoretic transform."""
