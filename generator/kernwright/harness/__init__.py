"""Compiles bundles, runs them natively or emulated, compares them with the reference models, and measures them."""
