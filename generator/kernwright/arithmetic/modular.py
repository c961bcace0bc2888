"""Multiplication and reduction modulo q: the constants of each method, and the range of its results."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from kernwright.arithmetic.factor_tree import Integers
from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.recipes import Prices, Step, X, step

LANE_BITS = 16
LANE = Interval.of_signed(LANE_BITS)
_R = 1 << LANE_BITS
_EVERY_LANE_VALUE = np.arange(LANE.low, LANE.high + 1, dtype=np.int64)


def _centered(values: Integers, q: int) -> Integers:
    return (values + q // 2) % q - q // 2


@dataclass(frozen=True, eq=False)
class Reduction:
    """A way to shrink any lane value without changing its residue."""

    name: str
    price: float
    results: Integers = field(repr=False)  # for every lane value, lowest first
    recipe: Step | None = None  # None: the target multiplies by 1
    _ranges: dict[Interval, Interval] = field(default_factory=dict, repr=False)

    def range_for(self, inputs: Interval) -> Interval:
        if inputs not in self._ranges:
            results = self.results[inputs.low - LANE.low : inputs.high - LANE.low + 1]
            self._ranges[inputs] = Interval(int(results.min()), int(results.max()))
        return self._ranges[inputs]

    def is_exact(self, q: int) -> bool:
        return not ((self.results - _EVERY_LANE_VALUE) % q).any()


class Modular(ABC):
    """One target's arithmetic modulo an odd q below 2^15."""

    method: str
    times_price: float
    lift_domain: Interval  # what one cheap step brings to [0, q)

    def __init__(self, q: int) -> None:
        self.q = q
        self.lift_domain = Interval(-q, q - 1)

    @property
    @abstractmethod
    def reductions(self) -> list[Reduction]:
        """Cheapest first; each later one leaves a smaller range."""

    @property
    @abstractmethod
    def product_factor(self) -> int:
        """What narrowing a double-width sum multiplies its residue by."""

    @abstractmethod
    def encode(self, constants: Integers) -> list[Integers]:
        """The table words that stand for each constant factor."""

    @abstractmethod
    def growth(self, constants: Integers) -> int:
        """All that `times_range` needs to know of these factors."""

    @abstractmethod
    def times_range(self, inputs: Interval, growth: int) -> Interval: ...

    @abstractmethod
    def narrowed_range(self, magnitude: int) -> Interval | None:
        """The range after narrowing a sum of products of at most this size, or None if it is too large."""

    @abstractmethod
    def describe(self) -> dict[str, int]: ...


class VectorModular(Modular):
    """Montgomery's method for sums of products; for constant factors, Montgomery's or Barrett's."""

    def __init__(self, q: int, method: Literal["Montgomery", "Barrett"], prices: Prices) -> None:
        super().__init__(q)
        self.method, self._prices = method, prices
        self.times_price = 2 * prices["mul"] + prices["mul_sub"]
        self.q_inverse = (pow(q, -1, _R) + _R // 2) % _R - _R // 2

    @cached_property
    def reductions(self) -> list[Reduction]:
        found = []
        for name, quotient in self._barrett_quotients():
            recipe = step("mul_sub", X, quotient, self.q)
            if (price := recipe.price(self._prices)) < float("inf"):
                found.append(Reduction(name, price, recipe.evaluate(_EVERY_LANE_VALUE), recipe))
        best: list[Reduction] = []
        for reduction in sorted(found, key=lambda r: (r.price, r.range_for(LANE).magnitude)):
            shrinks = not best or reduction.range_for(LANE).magnitude < best[-1].range_for(LANE).magnitude
            if shrinks and reduction.is_exact(self.q):
                best.append(reduction)
        return best

    def _barrett_quotients(self) -> Iterator[tuple[str, Step]]:
        q = self.q
        for v in sorted({(_R // 2) // q, (_R // 2) // q + 1}):
            yield "Barrett, short", step("mul_round", X, v)
        for operation, bits in (("mul_high", LANE_BITS), ("mul_doubled_high", LANE_BITS - 1)):
            if operation not in self._prices:
                continue
            shift = (q * LANE.high).bit_length() - 1 - bits
            for v in ((1 << (bits + shift)) // q, (1 << (bits + shift)) // q + 1):
                if v <= LANE.high:
                    high = step(operation, X, v)
                    yield "Barrett, rounded", step("round_sar", high, shift)
                    yield "Barrett, rounded", step("sar", step("add", high, 1 << (shift - 1)), shift)

    @property
    def product_factor(self) -> int:
        return pow(_R, -1, self.q)

    def encode(self, constants: Integers) -> list[Integers]:
        if self.method == "Montgomery":
            scaled = _centered(constants * _R, self.q)
            return [scaled, _centered(scaled * self.q_inverse, _R)]
        plain = _centered(constants, self.q)
        return [plain, (plain * _R + self.q) // (2 * self.q)]

    def growth(self, constants: Integers) -> int:
        if self.method == "Montgomery":
            return int(np.abs(_centered(constants * _R, self.q)).max())
        return 2 * int(np.abs(_centered(constants * (_R // 2), self.q)).max())

    def times_range(self, inputs: Interval, growth: int) -> Interval:
        return Interval.symmetric((inputs.magnitude * growth + self.q * (_R // 2)) // _R)

    def narrowed_range(self, magnitude: int) -> Interval | None:
        result = Interval.symmetric((magnitude + self.q * (_R // 2)) // _R)
        return result if result.within(LANE) else None

    def describe(self) -> dict[str, int]:
        return {"q^-1 mod 2^16": self.q_inverse, "2^16 mod q": _R % self.q}


class PlantardModular(Modular):
    """Plantard's method: with m = p q^-1 mod 2^32, (floor(m / 2^16) q + bias) >> 16 is -p 2^-32 mod q, centred.

    That holds while q + |p| / 2^16 <= bias < 2^16 - |p| / 2^16. Where a multiple of q is such a bias, it can be
    added before the product with q, which saves a register where lanes are `packed`: that multiple is `offset`.
    """

    method = "Plantard"

    def __init__(self, q: int, times_price: float, packed: bool) -> None:
        super().__init__(q)
        self.times_price = times_price
        self.q_inverse = pow(q, -1, _R * _R)
        self.bias = (_R + q) // 2
        self.offset = 2 if packed and 2 * q + q // 4 + 1 < _R else None
        if not packed:
            self.lift_domain = LANE

    @cached_property
    def reductions(self) -> list[Reduction]:
        (one,) = self.encode(np.array([1], dtype=np.int64))
        high = ((_EVERY_LANE_VALUE * one) >> LANE_BITS) + (self.offset or 0)
        results = (high.astype(np.int16).astype(np.int64) * self.q + (0 if self.offset else self.bias)) >> LANE_BITS
        reduction = Reduction("Plantard", self.times_price, results)
        assert reduction.is_exact(self.q)
        return [reduction]

    @property
    def product_factor(self) -> int:
        return -pow(_R * _R, -1, self.q) % self.q

    def encode(self, constants: Integers) -> list[Integers]:
        scaled = _centered(constants * (-_R * _R % self.q), self.q)
        return [_centered(scaled * self.q_inverse, _R * _R)]

    def growth(self, constants: Integers) -> int:
        return 0

    def times_range(self, inputs: Interval, growth: int) -> Interval:
        return Interval(-(self.q + 1) // 2, self.q // 2)

    def narrowed_range(self, magnitude: int) -> Interval | None:
        fits = magnitude // _R + 1 <= min(self.bias - self.q, _R - 1 - self.bias)
        return Interval.symmetric((self.q + 1) // 2) if fits else None

    @cached_property
    def fraction_constants(self) -> tuple[int, int]:
        """(m, a) such that ((x m + a mod 2^32) >> 16) q >> 16 is x mod q, with no sign mask to become a branch."""
        m, a = (_R * _R + self.q // 2) // self.q, 3 * _R * _R // (4 * self.q)
        results = ((_EVERY_LANE_VALUE * m + a) % (_R * _R) >> LANE_BITS) * self.q >> LANE_BITS
        assert (results == _EVERY_LANE_VALUE % self.q).all()
        return m, a

    def describe(self) -> dict[str, int]:
        return {"q^-1 mod 2^32": self.q_inverse, "bias": self.bias} | ({"offset": self.offset} if self.offset else {})
