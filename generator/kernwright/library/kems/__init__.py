"""What all KEMs share: their C interface, their limit on failures, and their work area."""
