"""Division-free forms of the quotient in FIPS 204's Decompose, for 32-bit lanes."""

from collections.abc import Iterator

import numpy as np

from kernwright.arithmetic.factor_tree import twos_in
from kernwright.arithmetic.recipes import Prices, Step, X, step

_MOST_STEPS_TRIED = 1 << 12  # at each end of the range
_LANE_LIMIT = 1 << 31


def nearest_multiple(q: int, gamma2: int, prices: Prices) -> Step:
    """Returns the cheapest recipe for x / (2 gamma2) on [0, q), rounded with halves going down."""
    # Each candidate is the floor of a linear function. It is right if it steps in the right places, and its error
    # there is linear too, so the outermost steps decide.
    count = (q - 1) // (2 * gamma2)
    steps = np.array(sorted({*range(count)[:_MOST_STEPS_TRIED], *range(count)[-_MOST_STEPS_TRIED:]}), dtype=np.int64)
    x = np.concatenate([[0, q - 1], (2 * steps + 1) * gamma2, (2 * steps + 1) * gamma2 + 1])
    for recipe in sorted(_candidates(q, gamma2), key=lambda each: each.price(prices)):
        if recipe.price(prices) < float("inf") and (recipe.evaluate(x, 32) == (x + gamma2 - 1) // (2 * gamma2)).all():
            return recipe
    raise AssertionError("with the divisor's twos shifted out, a 31-bit multiplier is exact for every q")


def _candidates(q: int, gamma2: int) -> Iterator[Step]:
    divisor, twos = 2 * gamma2, twos_in(2 * gamma2)
    shifted = step("shr", step("add", X, gamma2 - 1), twos)
    if (odd := divisor >> twos) == 1:
        yield shifted
        return
    for shift in range(1, 32):
        if (multiplier := -(-(1 << shift) // odd)) * (
            q + gamma2 >> twos
        ) < 2 * _LANE_LIMIT and multiplier < _LANE_LIMIT:
            yield step("shr", step("mul", shifted, multiplier), shift)
    for operation, dropped in (("mul_high", 32), ("mul_doubled_high", 31)):
        for shift in range(31):
            if (multiplier := (1 << dropped + shift) // divisor) < _LANE_LIMIT and shift:
                product = step(operation, X, multiplier)
                yield step("round_sar", product, shift)
                yield step("shr", step("add", product, 1 << shift - 1), shift)
            if (multiplier := -(-(1 << dropped + shift) // odd)) < _LANE_LIMIT:
                product = step(operation, shifted, multiplier)
                yield step("shr", product, shift) if shift else product
