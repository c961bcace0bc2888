"""The way from a program to instructions, as far as targets share it."""
