"""How often decryption fails, by convolving the laws of the noise's terms, which are taken to be independent."""

from dataclasses import dataclass
from math import comb, log2

import numpy as np
from numpy.typing import NDArray

from kernwright.arithmetic.factor_tree import Integers
from kernwright.kernels.kem.definition import MESSAGE_BITS, Kem

LOG2_SMALLEST = -768  # that is reported; the tails that are dropped on the way are far below it
_LOG2_DROPPED = -900
_MOST_POINTS = 1 << 13
_MOST_ENUMERATED = 1 << 17

_Reals = NDArray[np.float64]


@dataclass(frozen=True)
class _Law:
    """Of the values `step` * (`first` + i). A wide law goes on a coarser grid, which keeps its mean."""

    step: int
    first: int
    weights: _Reals

    @classmethod
    def of(cls, values: Integers, weights: _Reals, step: int = 1) -> "_Law":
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

    def __add__(self, other: "_Law") -> "_Law":
        step = max(self.step, other.step)
        a, b = (_Law.of(law.values, law.weights, step) if law.step < step else law for law in (self, other))
        # Directly: a Fourier transform would drown the tails in its rounding errors.
        total = _Law(step, a.first + b.first, np.convolve(a.weights, b.weights).astype(np.float64))
        return _Law.of(total.values, total.weights, step)

    def __mul__(self, other: "_Law") -> "_Law":
        return _Law.of(np.outer(self.values, other.values).ravel(), np.outer(self.weights, other.weights).ravel())

    def summed(self, count: int) -> "_Law":
        if count == 1:
            return self
        half = self.summed(count // 2)
        return half + half + self if count % 2 else half + half


def _binomial(eta: int) -> _Law:
    return _Law(1, -eta, np.array([comb(2 * eta, ones) / 4**eta for ones in range(2 * eta + 1)]))


def _rounding(q: int, width: int | None) -> _Law:
    """Of a uniform value. Of a large q, an even spread stands for all."""
    if width is None:
        return _Law(1, 0, np.ones(1))
    x = np.arange(min(q, _MOST_ENUMERATED)) * round(q * 0.6180339887) % q
    restored = ((((x << width) + q // 2) // q) * q + (1 << (width - 1))) >> width
    return _Law.of(restored - x, np.full(len(x), 1 / len(x)))


def log2_failure_probability(kem: Kem) -> float | None:
    """The sum over the message's coefficients of the chance that the noise reaches floor(q / 4); None if tiny."""
    spec, secret = kem.spec, _binomial(kem.spec.eta_s)
    from_key = secret * (_binomial(kem.key_error_eta) + _rounding(spec.q, spec.d_t))
    from_ciphertext = secret * (_binomial(spec.eta_e) + _rounding(spec.q, spec.d_u))
    noise = (
        (from_key + from_ciphertext).summed(spec.rank * spec.n) + _binomial(spec.eta_e) + _rounding(spec.q, spec.d_v)
    )
    tail = float(noise.weights[np.abs(noise.values) >= spec.q // 4].sum())
    return round(min(log2(MESSAGE_BITS * tail), 0), 1) if MESSAGE_BITS * tail > 2.0**LOG2_SMALLEST else None
