"""What a core must answer, from the sampler models and the protocol alone."""
