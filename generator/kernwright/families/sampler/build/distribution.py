"""The exact distribution of one output, and what follows from it."""

from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from math import comb
from typing import Any, NamedTuple

from kernwright.families.sampler.build.definition import compared_bits, counting_rows, kept_bits
from kernwright.families.sampler.build.gaussian import distances
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.library.sampling.sampling import SORT_KEY_BITS

_RUNS_SHOWN = 40
_PRIMITIVES = {
    "uniform": ["slicing"],
    "rejection": ["slicing", "comparison"],
    "cbd": ["slicing", "Hamming weight", "shift-and-add"],
    "ternary": ["slicing", "shift-and-add"],
    "ternary-correlated": ["slicing", "shift-and-add", "comparison"],
    "fixed-weight": ["slicing", "shift-and-add", "comparison"],
    "ball": ["comparison"],
    "cdt": ["slicing", "comparison", "shift-and-add"],
}


class Run(NamedTuple):
    low: int
    high: int
    each: Fraction  # the probability of each value in it


def sampled_positions(spec: SamplerSpec) -> int:
    """NTRU's samplers leave the last position 0."""
    return spec.n - (spec.method in ("ternary", "ternary-correlated", "fixed-weight"))


def field_bits(spec: SamplerSpec) -> int:
    fixed = {"cbd": 2 * (spec.eta or 0), "fixed-weight": SORT_KEY_BITS, "ball": 8 + 8 * (spec.n > 256)}
    return fixed.get(spec.method, spec.bits or 8)


def position_bits(spec: SamplerSpec) -> int:
    """Of a candidate of the ball."""
    return max(8, (spec.n - 1).bit_length())


def sign_bytes(spec: SamplerSpec) -> int:
    return max(8, -(-(spec.weight or 0) // 8))


def _counts(spec: SamplerSpec) -> dict[int, Fraction]:
    """Of a CDT."""
    size, rows = 1 << compared_bits(spec), counting_rows(spec)
    reaching = [size, *(size - 1 - row if spec.convention == "frodo" else row for row in rows), 0]
    return {count: Fraction(a - b, size) for count, (a, b) in enumerate(pairwise(reaching)) if a > b}


def distribution(spec: SamplerSpec) -> list[Run]:
    """At a position drawn from the sampled ones."""
    if spec.method in ("uniform", "rejection"):
        bound = spec.bound or 1 << kept_bits(spec)
        modulo = min(spec.modulo or bound, bound)
        times, rest = divmod(bound, modulo)
        runs = [Run(0, rest - 1, Fraction(times + 1, bound))] if rest else []
        runs.append(Run(rest, modulo - 1, Fraction(times, bound)))
        top = spec.subtract_from
        return runs if top is None else [Run(top - high, top - low, each) for low, high, each in reversed(runs)]
    masses: dict[int, Fraction] = defaultdict(Fraction)
    if eta := spec.eta:
        masses = {k - eta + (spec.offset or 0): Fraction(comb(2 * eta, k), 4**eta) for k in range(2 * eta + 1)}
    elif spec.weight is not None:
        half = Fraction(spec.weight, 2 * sampled_positions(spec))
        masses = {0: 1 - 2 * half, 1: half, -1 if spec.method == "ball" else 2: half}
    elif spec.method == "cdt":
        signs = (1, -1) if spec.convention == "frodo" else (1,)
        for count, mass in _counts(spec).items():
            for sign in signs:
                masses[sign * (spec.values[count] if spec.values else count)] += mass / len(signs)
    else:
        masses = {digit: Fraction(len(range(digit, 256, 3)), 256) for digit in range(3)}
    return [Run(value, value, mass) for value, mass in sorted(masses.items()) if mass]


def describe(spec: SamplerSpec) -> dict[str, Any]:
    bits, weight = field_bits(spec), spec.weight or 0
    acceptance = Fraction(spec.bound, 1 << kept_bits(spec)) if spec.bound else Fraction(1)
    per_sample = bits / acceptance
    if spec.method == "ball":
        candidates = 1 << position_bits(spec)
        draws = sum((Fraction(candidates, i + 1) for i in range(spec.n - weight, spec.n)), Fraction(0))
        acceptance, per_sample = weight / draws, (8 * sign_bytes(spec) + bits * draws) / Fraction(spec.n)
    facts: dict[str, Any] = {
        "primitives": _PRIMITIVES[spec.method],
        "random_bits_per_sample": round(float(per_sample), 4),
        "acceptance_rate": float(acceptance),
        "distribution": [
            {"from": low, "to": high, "probability": float(each), "exact": str(each)}
            for low, high, each in distribution(spec)
        ],
    }
    if spec.method == "cdt":
        facts["gaussian"] = distances(
            _counts(spec), Decimal(spec.sigma) if spec.sigma else None, spec.convention == "frodo"
        )
        facts["table"] = [str(row) for row in counting_rows(spec)]
    return facts


def _values(run: Mapping[str, Any]) -> str:
    return f"each of {run['from']} to {run['to']}" if run["to"] > run["from"] else str(run["from"])


def summary(facts: Mapping[str, Any]) -> list[str]:
    runs = facts["distribution"]
    lines = [
        f"Primitives: {', '.join(facts['primitives'])}",
        f"Random bits per sample: {facts['random_bits_per_sample']:g}; acceptance rate: {facts['acceptance_rate']:.4%}",
        "Probability of each output, at a sampled position:",
        *(f"  {_values(run)}: {run['probability']:.6g} = {run['exact']}" for run in runs[:_RUNS_SHOWN]),
        *([f"  ... and {len(runs) - _RUNS_SHOWN} more, which --json lists"] if len(runs) > _RUNS_SHOWN else []),
    ]
    if gaussian := facts.get("gaussian"):
        renyi = gaussian["log2_renyi_divergence_minus_one"].items()
        lines += [
            f"Against the Gaussian of sigma = {gaussian['sigma']}{' (fitted)' * gaussian['sigma_is_fitted']}: "
            f"statistical distance 2^{gaussian['log2_statistical_distance']}",
            *(f"  Renyi divergence of order {order}: 1 + 2^{power}" for order, power in renyi),
        ]
    return lines
