"""Slow, obvious models, set up from the spec as it was written. They import nothing of `build`."""
