"""Matrix products modulo a power of two."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.uint64]


def product(a: Matrix, b: Matrix, bits: int) -> Matrix:
    """By 16-bit digits in doubles, which are far faster than NumPy's integers, and exact for up to 2^21 terms."""
    result = np.zeros((len(a), b.shape[1]), np.uint64)
    for left, right in ((0, 0), (0, 16), (16, 0))[: 1 if bits <= 16 else 3]:
        digits = (a >> left & 0xFFFF).astype(np.float64) @ (b >> right & 0xFFFF).astype(np.float64)
        result += digits.astype(np.uint64) << left + right
    return result % (1 << bits)
