"""Module-lattice KEMs, made of ring, sampler and Keccak kernels."""
