"""The one language in which kernels are written: typed values, a builder, an evaluator and a printer."""
