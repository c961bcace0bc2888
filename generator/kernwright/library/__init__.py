"""Kernels and planners that families share."""
