"""Probability laws on the integers, with the sum and the product of independent terms."""

from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray

from kernwright.arithmetic.factor_tree import Integers

_LOG2_DROPPED = -900  # tails below this are cut off
_MOST_POINTS = 1 << 13

Reals = NDArray[np.float64]


@dataclass(frozen=True)
class Law:
    """Of the values `step` * (`first` + i). A wide law goes on a coarser grid, which keeps its mean."""

    step: int
    first: int
    weights: Reals

    @classmethod
    def of(cls, values: Integers, weights: Reals, step: int = 1) -> "Law":
        while np.ptp(values) > step * (_MOST_POINTS - 2):
            step *= 2
        below, excess = np.divmod(values, step)
        places, share = below - below.min(), excess / step
        spread = np.bincount(
            np.concatenate([places, places + 1]), np.concatenate([weights * (1 - share), weights * share])
        )
        kept = np.flatnonzero(spread > 2.0**_LOG2_DROPPED)
        return cls(step, int(below.min() + kept[0]), spread[kept[0] : kept[-1] + 1].astype(np.float64))

    @property
    def values(self) -> Integers:
        return self.step * (self.first + np.arange(len(self.weights)))

    def __add__(self, other: "Law") -> "Law":
        step = max(self.step, other.step)
        a, b = (Law.of(law.values, law.weights, step) if law.step < step else law for law in (self, other))
        # Directly: a Fourier transform would drown the tails in its rounding errors.
        total = Law(step, a.first + b.first, np.convolve(a.weights, b.weights).astype(np.float64))
        return Law.of(total.values, total.weights, step)

    def __mul__(self, other: "Law") -> "Law":
        return Law.of(np.outer(self.values, other.values).ravel(), np.outer(self.weights, other.weights).ravel())

    def summed(self, count: int) -> "Law":
        if count == 1:
            return self
        half = self.summed(count // 2)
        return half + half + self if count % 2 else half + half


def binomial(eta: int) -> Law:
    return Law(1, -eta, np.array([comb(2 * eta, ones) / 4**eta for ones in range(2 * eta + 1)]))
