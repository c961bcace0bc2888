"""How often LizarMong fails to decrypt: wrong bits in a block, times the share of them that XE5 cannot correct.

Coefficient i of the noise is (e r + e1 s + e2)[i], where e1 and e2 are the ciphertext's rounding errors. Wrong bits
come in clusters, for two reasons, and the estimate averages over both:

- e1 has a mean of one half, so a key adds a bias to each coefficient. That is a random walk over the key's signs, and
  most of its variance is in its slowest wave, whose amplitude has Rayleigh's law. The part of e1 that has the same
  frequency makes that wave a little stronger or weaker in each ciphertext.
- The coefficients share e and s, so each two are slightly correlated. On the chance of many wrong bits, that acts like
  a variance that differs a little from one ciphertext to the next.

Given the wave and the variance, the count of wrong bits in a block has Poisson's law.
"""

from collections.abc import Iterator
from math import lgamma, log2, pi, sqrt

import numpy as np

from kernwright.arithmetic.laws import Law, Reals, binomial
from kernwright.families.lizarmong.build.definition import Q
from kernwright.families.lizarmong.spec import LizarMongSpec
from kernwright.library.kems.failure_limit import Ladder
from kernwright.spec.values import LOG2_RAREST

# By the number of wrong bits, the share of uniformly placed patterns that XE5 decodes wrongly, from simulation.
UNCORRECTED = (*[0.0] * 6, 0.0073, 0.036, 0.097, 0.195, 0.32, 0.45, 0.59, 0.70, 0.79, 0.86, 0.91, 0.95, 0.97, 0.98)

_BLOCK_BITS, _USED_BITS = 512, 490
_MARGIN = Q // 4
_WAVE_SHARE = 8 / pi**2  # of the walk's variance
_AMPLITUDES, _PHASES, _PLACES, _SCALES = 96, 12, 14, 25  # points of each integral
_MOST_DEVIATIONS, _LARGEST_AMPLITUDE = 9, 12


def _rounding(modulus: int) -> Law:
    step = Q // modulus
    return Law(1, -((step - 1) // 2), np.full(step, 1 / step))


def _moments(law: Law) -> tuple[float, float]:
    mean = float(law.values @ law.weights)
    return mean, float((law.values - mean) ** 2 @ law.weights)


def _wrong_bit_rates(spec: LizarMongSpec) -> tuple[Reals, Reals]:
    """The expected wrong bits by amplitude, variance, phase and block; and the chances of the first two."""
    n, weight, first = spec.n, spec.weight, _rounding(spec.p)
    drift, first_variance = _moments(first)
    noise = (binomial(1) + first).summed(weight) + _rounding(spec.k)
    values, variance = noise.values - drift * weight, _moments(noise)[1]
    walk_variance = weight * drift**2
    correlation = sqrt(((weight * first_variance) ** 2 + (weight / 2) ** 2) / n) / variance

    deviations = np.linspace(-_MOST_DEVIATIONS, _MOST_DEVIATIONS, _SCALES)
    rest = 1 + (1 - _WAVE_SHARE) * walk_variance / variance
    scales = np.sqrt(rest * np.exp(sqrt(2) * correlation * deviations - correlation**2))
    normal = np.exp(-(deviations**2) / 2)
    unsteadiness = pi * sqrt(first_variance / (8 * n)) / drift if drift else 0
    gains = np.hypot(1 + unsteadiness * deviations, unsteadiness)[:, None]
    radii = (np.arange(_AMPLITUDES) + 0.5) * _LARGEST_AMPLITUDE / _AMPLITUDES
    chances = np.outer(normal @ (radii / gains**2 * np.exp(-((radii / gains) ** 2) / 2)), normal)

    places = np.arange(0, n, _BLOCK_BITS)[:, None] + (np.arange(_PLACES) + 0.5) * _USED_BITS / _PLACES
    phases = 2 * pi * np.arange(_PHASES) / _PHASES
    wave = sqrt(_WAVE_SHARE * walk_variance) * np.cos(pi * places / n + phases[:, None, None])
    bias, scale = radii[:, None, None, None, None] * wave, scales[:, None, None, None]

    # A bit is wrong from +64 up and from -65 down.
    above = np.interp((_MARGIN - bias) / scale, values, np.log(np.cumsum(noise.weights[::-1])[::-1]), 0, -np.inf)
    below = np.interp((-_MARGIN - 1 - bias) / scale, values, np.log(np.cumsum(noise.weights)), -np.inf, 0)
    return _USED_BITS * (np.exp(above) + np.exp(below)).mean(axis=-1), chances / chances.sum()


def _block_failure(rates: Reals) -> Reals:
    counts = np.arange(4 * len(UNCORRECTED))
    shares = np.append(UNCORRECTED, np.ones(len(counts) - len(UNCORRECTED)))
    means = np.clip(rates, np.finfo(np.float64).tiny, 2 * len(UNCORRECTED))[..., None]
    failure: Reals = np.exp(counts * np.log(means) - means - [lgamma(count + 1) for count in counts]) @ shares
    return failure


def log2_failure_probability(spec: LizarMongSpec) -> float | None:
    """Over keys and messages; None if tiny."""
    rates, chances = _wrong_bit_rates(spec)
    blocks = _block_failure(rates)
    either = blocks.sum(axis=-1) - (blocks.prod(axis=-1) if blocks.shape[-1] > 1 else 0)
    failure = float((either.mean(axis=-1) * chances).sum())
    return round(min(log2(failure), 0), 1) + 0.0 if failure > 2.0**-LOG2_RAREST else None


def safer_settings(spec: LizarMongSpec) -> Iterator[Ladder]:
    """Finer rounding, and at last a lighter secret."""
    for key in ("p", "k"):
        yield [{key: 1 << bits} for bits in range(getattr(spec, key).bit_length(), Q.bit_length())]
    yield [{"p": min(spec.p << more, Q), "k": min(spec.k << more, Q)} for more in range(1, Q.bit_length())]
    yield [{"weight": weight, "p": Q, "k": Q} for weight in range(spec.weight - 1, 7, -1)]
