"""The back ends of signature schemes' procedures."""
