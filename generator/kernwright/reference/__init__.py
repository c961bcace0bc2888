"""Slow, obvious models to check generated code against. They share no code with the generator."""
