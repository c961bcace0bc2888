"""Closed integer intervals."""

from typing import NamedTuple


class Interval(NamedTuple):
    low: int
    high: int

    @classmethod
    def symmetric(cls, magnitude: int) -> "Interval":
        return cls(-magnitude, magnitude)

    @classmethod
    def of_signed(cls, bits: int) -> "Interval":
        return cls(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    def plus(self, other: "Interval") -> "Interval":
        return Interval(self.low + other.low, self.high + other.high)

    def minus(self, other: "Interval") -> "Interval":
        return Interval(self.low - other.high, self.high - other.low)

    def hull(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def within(self, other: "Interval") -> bool:
        return other.low <= self.low and self.high <= other.high

    def __str__(self) -> str:
        return f"[{self.low}, {self.high}]"
