"""HuFu against its reference model and vector files."""
