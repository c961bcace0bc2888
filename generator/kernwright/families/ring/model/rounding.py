"""Algorithms 35 to 40 of FIPS 204, on arrays of any shape."""

import numpy as np

from kernwright.families.ring.model.rings import Poly


def _centred_remainder(r: Poly, modulus: int) -> Poly:
    """In (-modulus / 2, modulus / 2]."""
    return modulus // 2 - (modulus // 2 - r) % modulus


def power2round(q: int, d: int, r: Poly) -> tuple[Poly, Poly]:
    low = _centred_remainder(r % q, 1 << d)
    return (r % q - low) >> d, low


def decompose(q: int, gamma2: int, r: Poly) -> tuple[Poly, Poly]:
    low = _centred_remainder(r % q, 2 * gamma2)
    wraps = r % q - low == q - 1
    return np.where(wraps, 0, (r % q - low) // (2 * gamma2)), low - wraps


def make_hint(q: int, gamma2: int, z: Poly, r: Poly) -> Poly:
    return np.not_equal(decompose(q, gamma2, r)[0], decompose(q, gamma2, r + z)[0]).astype(np.int64)


def use_hint(q: int, gamma2: int, h: Poly, r: Poly) -> Poly:
    high, low = decompose(q, gamma2, r)
    return (high + h * np.where(low > 0, 1, -1)) % ((q - 1) // (2 * gamma2))
