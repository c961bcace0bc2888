"""The signature scheme HuFu."""
