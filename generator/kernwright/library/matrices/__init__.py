"""Matrix products modulo a power of two."""
