"""Multiplication modulo q: the constants of each method, and the range of its results."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Literal

import numpy as np

from kernwright.arithmetic.factor_tree import Integers
from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.recipes import Prices
from kernwright.arithmetic.reductions import (
    EVERY_SHORT_VALUE,
    Reduction,
    barrett_reductions,
    enumerated,
    masking,
    remainder_range,
)

Quotient = Literal["mul_round", "mul_high_round", "mul_high"]
_HALF, _WORD = 1 << 16, 1 << 32


def centered(values: Integers, q: int) -> Integers:
    return (values + q // 2) % q - q // 2


class Modular(ABC):
    """One target's arithmetic modulo q: below 2^15 in 16-bit lanes, up to 2^30 in 32-bit ones.

    Products with constants work for any q. Narrowing a sum of products needs an odd one.
    """

    method: str
    encoding: str  # what `encode` makes of a factor w
    formula: str  # of the product of x and w
    times_price: float

    def __init__(self, q: int, lane_bits: int) -> None:
        self.q, self.lane_bits, self.lane = q, lane_bits, Interval.of_signed(lane_bits)
        self.is_power_of_two = q & (q - 1) == 0
        self.lift_domain = self.lane if self.is_power_of_two else Interval(-q, q - 1)  # what `lift` takes

    @cached_property
    def reductions(self) -> list[Reduction]:
        """Cheapest first; each later one leaves a smaller range."""
        return [masking(self.q)] if self.is_power_of_two else self._reductions()

    @abstractmethod
    def _reductions(self) -> list[Reduction]: ...

    @property
    @abstractmethod
    def q_inverse(self) -> int: ...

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


class _MontgomerySums(Modular):
    def __init__(self, q: int, lane_bits: int, prices: Prices) -> None:
        super().__init__(q, lane_bits)
        self._prices, self._radix = prices, 1 << lane_bits

    def _reductions(self) -> list[Reduction]:
        return barrett_reductions(self.q, self.lane_bits, self._prices)

    @property
    def q_inverse(self) -> int:
        return (pow(self.q, -1, self._radix) + self._radix // 2) % self._radix - self._radix // 2

    @property
    def product_factor(self) -> int:
        return pow(self._radix, -1, self.q)

    def _after_narrowing(self, magnitude: int) -> Interval:
        return Interval.symmetric((magnitude + self.q * (self._radix // 2)) // self._radix)

    def narrowed_range(self, magnitude: int) -> Interval | None:
        return result if (result := self._after_narrowing(magnitude)).within(self.lane) else None

    def describe(self) -> dict[str, int]:
        radix = f"2^{self.lane_bits}"
        return {f"q^-1 mod {radix}": self.q_inverse, f"{radix} mod q": self._radix % self.q} if self.q % 2 else {}


class MontgomeryModular(_MontgomerySums):
    method = "Montgomery"
    encoding = "u = w 2^16 mod q and v = u q^-1 mod 2^16"
    formula = "high(x u) - high(low(x v) q)"

    def __init__(self, q: int, prices: Prices) -> None:
        super().__init__(q, 16, prices)
        self.times_price = 2 * prices["mul"] + prices["mul_sub"]

    def encode(self, constants: Integers) -> list[Integers]:
        scaled = centered(constants * _HALF, self.q)
        return [scaled, centered(scaled * self.q_inverse, _HALF)]

    def growth(self, constants: Integers) -> int:
        return int(np.abs(centered(constants * _HALF, self.q)).max())

    def times_range(self, inputs: Interval, growth: int) -> Interval:
        return self._after_narrowing(inputs.magnitude * growth)


class BarrettModular(_MontgomerySums):
    """A factor is w and the fraction w / q, from which the operation `quotient` estimates x w / q."""

    method = "Barrett"

    def __init__(self, q: int, lane_bits: int, prices: Prices, quotient: Quotient) -> None:
        super().__init__(q, lane_bits, prices)
        self.quotient, self._shift = quotient, lane_bits - (quotient == "mul_round")
        self.encoding = f"itself and v = round(w 2^{self._shift} / q)"
        self.formula = f"x w - {'floor' if quotient == 'mul_high' else 'round'}(x v / 2^{self._shift}) q"
        self.times_price = prices[quotient] + prices["mul"] + prices["mul_sub"]

    def encode(self, constants: Integers) -> list[Integers]:
        plain = centered(constants, self.q)
        return [plain, ((plain << (self._shift + 1)) + self.q) // (2 * self.q)]

    def growth(self, constants: Integers) -> int:
        return int(np.abs(centered(constants << self._shift, self.q)).max())

    def times_range(self, inputs: Interval, growth: int) -> Interval:
        if self.quotient == "mul_high":
            return remainder_range(inputs, self.q, growth, self._shift, rounds=False)
        return Interval.symmetric(remainder_range(inputs, self.q, growth, self._shift, rounds=True).magnitude)


class PlantardModular(Modular):
    """Plantard's method: with m = p q^-1 mod 2^32, (floor(m / 2^16) q + bias) >> 16 is -p 2^-32 mod q, centred.

    That holds while q + |p| / 2^16 <= bias < 2^16 - |p| / 2^16. Where a multiple of q is such a bias, it can be
    added before the product with q, which saves a register where lanes are `packed`: that multiple is `offset`.
    A constant factor w is the fraction w / q in 32 bits, which needs no inverse of q.
    """

    method = "Plantard"
    encoding = "v = round(w 2^32 / q)"
    formula = "high(high(x v mod 2^32) q + bias)"

    def __init__(self, q: int, times_price: float, packed: bool) -> None:
        super().__init__(q, 16)
        self.times_price = times_price
        self.bias = (_HALF + q) // 2
        self.offset = 2 if packed and 2 * q + q // 4 + 1 < _HALF else None
        if not packed:
            self.lift_domain = self.lane

    def _reductions(self) -> list[Reduction]:
        (one,) = self.encode(np.array([1], dtype=np.int64))
        high = ((EVERY_SHORT_VALUE * one) >> 16) + (self.offset or 0)
        results = (high.astype(np.int16).astype(np.int64) * self.q + (0 if self.offset else self.bias)) >> 16
        assert not ((results - EVERY_SHORT_VALUE) % self.q).any()
        return [enumerated("Plantard", self.times_price, results)]

    @property
    def q_inverse(self) -> int:
        return pow(self.q, -1, _WORD)

    @property
    def product_factor(self) -> int:
        return -pow(_WORD, -1, self.q) % self.q

    def encode(self, constants: Integers) -> list[Integers]:
        return [centered((constants % self.q * 2 * _WORD + self.q) // (2 * self.q), _WORD)]

    def growth(self, constants: Integers) -> int:
        return 0

    def times_range(self, inputs: Interval, growth: int) -> Interval:
        return Interval(-((self.q + 1) // 2), self.q // 2)

    def narrowed_range(self, magnitude: int) -> Interval | None:
        fits = magnitude // _HALF + 1 <= min(self.bias - self.q, _HALF - 1 - self.bias)
        return Interval.symmetric((self.q + 1) // 2) if fits else None

    @cached_property
    def fraction_constants(self) -> tuple[int, int]:
        """(m, a) such that ((x m + a mod 2^32) >> 16) q >> 16 is x mod q, with no sign mask to become a branch."""
        m, a = (_WORD + self.q // 2) // self.q, 3 * _WORD // (4 * self.q)
        results = ((EVERY_SHORT_VALUE * m + a) % _WORD >> 16) * self.q >> 16
        assert (results == EVERY_SHORT_VALUE % self.q).all()
        return m, a

    def describe(self) -> dict[str, int]:
        inverse = {"q^-1 mod 2^32": self.q_inverse} if self.q % 2 else {}
        return inverse | {"bias": self.bias} | ({"offset": self.offset} if self.offset else {})
