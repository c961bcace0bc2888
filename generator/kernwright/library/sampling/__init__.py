"""The lattice samplers, from four primitives: slicing, Hamming weight, comparison, and shift-and-add."""
