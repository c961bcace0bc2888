"""Primality for moduli, which are small enough that trial division beats importing a library."""

from collections.abc import Iterator
from math import isqrt


def is_prime(number: int) -> bool:
    return number > 1 and all(number % divisor for divisor in range(2, isqrt(number) + 1))


def primes_with_root(order: int, low: int, limit: int) -> Iterator[int]:
    """Those from `low` up to below `limit` that have a root of unity of this order, rising."""
    return filter(is_prime, range(low + (1 - low) % order, limit, order))
