"""Exact, division-free forms of round(x 2^d / q) mod 2^d. In 16 bits, the cheapest that passes on all of [0, q)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from kernwright.arithmetic.factor_tree import Integers
from kernwright.arithmetic.recipes import Prices, Step, X, step


def _rounded(q: int, d: int) -> Integers:
    """The definition, before the result wraps to d bits."""
    return ((np.arange(q, dtype=np.int64) << d) + q // 2) // q


def _offset_range(products: Integers, wanted: Integers, shift: int) -> tuple[int, int]:
    """The offsets a for which (products + a) >> shift is `wanted` everywhere; empty if low exceeds high."""
    slack = (wanted << shift) - products
    return int(slack.max()), int(slack.min()) + (1 << shift) - 1


def _near(numerator: int, q: int) -> tuple[int, int]:
    return numerator // q, numerator // q + 1


def lane_compressor(q: int, d: int, prices: Prices) -> Step:
    """A recipe whose low d bits are the result. Its higher bits are for the caller to mask."""
    x, wanted, mask = np.arange(q, dtype=np.int64), _rounded(q, d), (1 << d) - 1
    priced = [(recipe.price(prices), recipe) for recipe in _lane_candidates(q, d, prices)]
    for price, recipe in sorted(priced, key=lambda pair: pair[0]):
        if price < float("inf") and not ((recipe.evaluate(x) ^ wanted) & mask).any():
            return recipe
    raise AssertionError("estimating and correcting is exact for every q")


def _lane_candidates(q: int, d: int, prices: Prices) -> Iterator[Step]:
    x, wanted = np.arange(q, dtype=np.int64), _rounded(q, d)
    products = [("mul_high_unsigned", 16, 1 << 16), ("mul_doubled_high", 15, 1 << 15)]
    for v in _near(1 << (15 + d), q):
        if v < 1 << 15:
            yield step("mul_round", X, v)
    for operation, bits, limit in (product for product in products if product[0] in prices):
        for shift in range(16 - d):
            for v in (v for v in _near(1 << (bits + d + shift), q) if v < limit):
                low, high = _offset_range(x * v, wanted, bits + shift)
                if low > high:
                    continue
                product = step(operation, X, v)
                if shift:
                    yield step("round_sar", product, shift)
                    yield step("shr", step("add", product, -(-low >> bits)), shift)
                if 0 <= (addend := -(-low // v)) < limit - q:
                    product = step(operation, step("add", X, addend), v)
                    yield step("shr", product, shift) if shift else product
        # An estimate that is right or 1 too small leaves a remainder that shows which.
        for v in (v for v in _near(1 << (bits + d), q) if v < limit):
            estimate = step(operation, X, v)
            remainder = step("mul_sub", step("shl", X, d), estimate, q)
            yield step("sub", estimate, step("greater", remainder, (q - 1) // 2))
    # With q near 2^15 the estimate must be rounded, and may then miss on either side.
    for v in (v for v in _near(1 << (15 + d), q) if v < 1 << 15):
        estimate = step("mul_round", X, v)
        remainder = step("mul_sub", step("shl", X, d), estimate, q)
        raised = step("sub", estimate, step("greater", remainder, (q - 1) // 2))
        yield raised
        yield step("add", estimate, step("greater", -(q // 2), remainder))
        yield step("add", raised, step("greater", -(q // 2), remainder))


def wide_compressor(q: int, d: int, prices: Prices) -> Step:
    """For 32-bit lanes. Again the caller masks the result.

    The multiplier is 2^(k+30) / q less a fraction, so the product falls short of x 2^29 / q by less than a half. The
    estimate then falls short of x 2^d / q by less than one and a half, and its remainder shows whether to add 1.
    """
    k = (q - 1).bit_length()
    if q == 1 << k:
        return step("shr", step("add", X, 1 << (k - d - 1)), k - d)
    operation, spare = ("mul_high", 29 - d) if "mul_high" in prices else ("mul_doubled_high", 30 - d)
    estimate = step(operation, step("shl", X, 31 - k), (1 << (k + 30)) // q)
    estimate = step("shr", estimate, spare) if spare else estimate
    remainder = step("mul_sub", step("shl", X, d), estimate, q)
    return step("add", estimate, step("shr", step("sub", (q - 1) // 2, remainder), 31))


def wide_decompressor(q: int, d: int, prices: Prices) -> Step:
    """round(x q / 2^d), for 32-bit lanes."""
    if q & (q - 1) == 0:
        return step("shl", X, q.bit_length() - 1 - d)
    fraction = step("shl", X, 31 - d)
    return step("mul_round", fraction, q) if "mul_round" in prices else step("mul_high_round", fraction, 2 * q)


@dataclass(frozen=True)
class WordCompressor:
    """Bits `shift` to `shift + d` of x multiplier + addend, the product first divided by 2^16 if `wide`."""

    wide: bool
    multiplier: int
    addend: int
    shift: int

    def evaluate(self, x: Integers) -> Integers:
        product: Integers = x * self.multiplier >> 16 * self.wide
        return (product + self.addend) % (1 << 32) >> self.shift

    def __str__(self) -> str:
        product = f"(x * {self.multiplier} >> 16)" if self.wide else f"x * {self.multiplier}"
        return f"({product} + {self.addend}) >> {self.shift}"


@cache
def word_compressor(q: int, d: int, prefer_wide: bool) -> WordCompressor:
    x, wanted = np.arange(q, dtype=np.int64), _rounded(q, d)
    narrow = [(False, 32 - d)]
    wide = [(True, shift) for shift in range(32 - d)]
    for is_wide, shift in wide if prefer_wide else narrow + wide:
        dropped = 16 * is_wide
        for multiplier in (m for m in _near(1 << (dropped + shift + d), q) if m < 1 << 31):
            low, high = _offset_range(x * multiplier >> dropped, wanted, shift)
            found = WordCompressor(is_wide, multiplier, low, shift)
            if 0 <= low <= high and not ((found.evaluate(x) ^ wanted) % (1 << d)).any():
                return found
    raise AssertionError("a 31-bit multiplier is exact for every q below 2^15")
