"""Ways to shrink a lane's value without changing its residue, and the range that each leaves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from kernwright.arithmetic.factor_tree import Integers
from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.recipes import Prices, Step, X, step

SHORT_LANE = Interval.of_signed(16)
EVERY_SHORT_VALUE = np.arange(SHORT_LANE.low, SHORT_LANE.high + 1, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Reduction:
    name: str
    price: float
    range_for: Callable[[Interval], Interval] = field(repr=False)  # no closure: plans go to worker processes
    recipe: Step | None = None  # None: the target multiplies by 1


def masking(q: int) -> Reduction:
    return Reduction("mask", 1, partial(_masked_range, q), step("and", X, q - 1))


def _masked_range(q: int, inputs: Interval) -> Interval:
    return Interval(0, q - 1)


class _Ranges(dict[Interval, Interval]):
    def __init__(self, results: Integers) -> None:
        self._results = results.astype(np.int16)

    def __missing__(self, inputs: Interval) -> Interval:
        chosen = self._results[inputs.low - SHORT_LANE.low : inputs.high - SHORT_LANE.low + 1]
        return self.setdefault(inputs, Interval(int(chosen.min()), int(chosen.max())))


def enumerated(name: str, price: float, results: Integers, recipe: Step | None = None) -> Reduction:
    """From its result for every 16-bit value."""
    return Reduction(name, price, _Ranges(results).__getitem__, recipe)


def remainder_range(inputs: Interval, q: int, error: int, shift: int, rounds: bool) -> Interval:
    """Of x w - q floor(x v / 2^shift + rounds / 2), where |w 2^shift - v q| is at most `error`.

    That is x (w 2^shift - v q) / 2^shift, plus q times the fraction that was dropped, less q / 2 if it rounds.
    """
    spread, half = inputs.magnitude * error, rounds * q << (shift - 1)
    return Interval(-((spread + half) >> shift), (spread - half + q * ((1 << shift) - 1)) >> shift)


def barrett_reductions(q: int, lane_bits: int, prices: Prices) -> list[Reduction]:
    """Cheapest first; each later one leaves a smaller range."""
    lane, best = Interval.of_signed(lane_bits), list[Reduction]()
    found = []
    for name, quotient, multiplier, shift, rounds in _quotients(q, lane_bits):
        recipe = step("mul_sub", X, quotient, q)
        if multiplier > lane.high or (price := recipe.price(prices)) == float("inf"):
            continue
        if lane_bits == 32:
            error = abs((1 << shift) - multiplier * q)
            bounded = partial(remainder_range, q=q, error=error, shift=shift, rounds=rounds)
            found.append(Reduction(name, price, bounded, recipe))
        elif not (((results := recipe.evaluate(EVERY_SHORT_VALUE)) - EVERY_SHORT_VALUE) % q).any():
            found.append(enumerated(name, price, results, recipe))
    for reduction in sorted(found, key=lambda r: (r.price, r.range_for(lane).magnitude)):
        # A wide lane has reductions that leave many times q, and those are not worth their price.
        if reduction.range_for(lane).magnitude < (best[-1].range_for(lane).magnitude if best else _limit(q, lane)):
            best.append(reduction)
    return best


def _limit(q: int, lane: Interval) -> int:
    return lane.high + 2 if lane == SHORT_LANE else min(2 * q, lane.high)


def _quotients(q: int, bits: int) -> Iterator[tuple[str, Step, int, int, bool]]:
    """Each is x times a multiplier, shifted right with or without rounding."""
    for operation, dropped in (("mul_round", bits - 1), ("mul_high_round", bits)):
        for v in ((1 << dropped) // q, (1 << dropped) // q + 1):
            yield "Barrett, short", step(operation, X, v), v, dropped, True
    for shift in (q.bit_length() - 1, q.bit_length()) if bits == 32 else ():
        yield "Barrett, by a shift", step("sar", X, shift), 1, shift, False
        halved = step("sar", step("add", step("sar", X, shift - 1), 1), 1)
        yield from [("Barrett, by a rounded shift", halved, 1, shift, True)] * (shift > 1)
    for operation, dropped in (("mul_high", bits), ("mul_doubled_high", bits - 1)):
        shift = (q * ((1 << (bits - 1)) - 1)).bit_length() - 1 - dropped
        for v in ((1 << (dropped + shift)) // q, (1 << (dropped + shift)) // q + 1) if shift > 0 else ():
            high = step(operation, X, v)
            for rounded in (step("round_sar", high, shift), step("sar", step("add", high, 1 << (shift - 1)), shift)):
                yield "Barrett, rounded", rounded, v, dropped + shift, True
