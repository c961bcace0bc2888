"""Proves a scheme's procedures from what its kernels are proved to compute."""
