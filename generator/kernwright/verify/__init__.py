"""Static checks of finished assembly, read back from a bundle's files."""
