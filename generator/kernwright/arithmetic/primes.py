"""Primality for moduli, which are small enough that trial division beats importing a library."""

from math import isqrt


def is_prime(number: int) -> bool:
    return number > 1 and all(number % divisor for divisor in range(2, isqrt(number) + 1))
