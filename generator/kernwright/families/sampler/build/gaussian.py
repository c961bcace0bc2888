"""Discrete Gaussians in decimal arithmetic, which gives the same digits on every machine."""

from collections.abc import Mapping
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from itertools import accumulate

_PRECISE = Context(prec=200, Emin=-(10**9), Emax=10**9)
_TAIL_SIGMAS = 26  # beyond which the mass is below 2^-480
RENYI_ORDERS = (2, 512)


def _ideal(sigma: Decimal, two_sided: bool, least: int = 0) -> list[Decimal]:
    """By magnitude."""
    ratio = (-1 / (2 * sigma * sigma)).exp()
    masses = [
        ratio ** (z * z) * (2 if z and two_sided else 1) for z in range(max(int(sigma * _TAIL_SIGMAS) + 2, least))
    ]
    total = sum(masses)
    return [mass / total for mass in masses]


def tails(sigma: Decimal, bits: int, two_sided: bool, depth: int | None) -> list[int]:
    """Row j sums the floors of the scaled probabilities of the magnitudes above j. What is left goes to 0."""
    with localcontext(_PRECISE):
        floors = [int(p * 2**bits) for p in _ideal(sigma, two_sided, (depth or 0) + 1)[1:]]
    return list(accumulate(reversed(floors[: depth or max(sum(map(bool, floors)), 1)])))[::-1]


def distances(magnitudes: Mapping[int, Fraction], sigma: Decimal | None, two_sided: bool) -> dict[str, object]:
    """From the ideal with this sigma, or with the one that has the same second moment."""
    with localcontext(_PRECISE):
        ours = {z: Decimal(p.numerator) / p.denominator for z, p in magnitudes.items()}
        fitted = sigma or _fitted(sum(p * z * z for z, p in ours.items()) or Decimal(0), two_sided)
        ideal = _ideal(fitted, two_sided, max(ours) + 1)
        gap = sum((abs(ours.get(z, 0) - q) for z, q in enumerate(ideal)), Decimal(0)) / 2
        divergences = {
            str(order): sum((p * (p / ideal[z]) ** (order - 1) for z, p in ours.items()), Decimal(0))
            ** (Decimal(1) / (order - 1))
            for order in RENYI_ORDERS
        }
        return {
            "sigma": round(float(fitted), 6),
            "sigma_is_fitted": sigma is None,
            "log2_statistical_distance": _log2(gap),
            "log2_renyi_divergence_minus_one": {order: _log2(value - 1) for order, value in divergences.items()},
        }


def _log2(value: Decimal) -> float:
    return round(float(max(value, Decimal(2) ** -600).ln() / Decimal(2).ln()), 2)


def _fitted(moment: Decimal, two_sided: bool) -> Decimal:
    """By the secant method. It has to be far more exact than the table."""

    def excess(sigma: Decimal) -> Decimal:
        return sum((p * z * z for z, p in enumerate(_ideal(sigma, two_sided))), -moment)

    points = [(sigma, excess(sigma)) for sigma in (moment.sqrt() + Decimal("0.3"), moment.sqrt() + Decimal("0.5"))]
    while len(points) < 16 and points[-1][1] != points[-2][1]:
        (a, at_a), (b, at_b) = points[-2:]
        sigma = min(max(b - at_b * (b - a) / (at_b - at_a), Decimal("0.1")), 2 * b)
        points.append((sigma, excess(sigma)))
    return points[-1][0]
