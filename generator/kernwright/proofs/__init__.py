"""Proofs about a bundle's assembly, from its text and its stated contracts."""
