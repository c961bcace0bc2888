"""AES, and NIST's generator that is made of it. Several families' models use them."""
