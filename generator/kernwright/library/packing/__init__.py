"""Fields of a few bits, to and from byte strings."""
