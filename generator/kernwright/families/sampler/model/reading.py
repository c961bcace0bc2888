"""A sampler and the law of its outputs, by the rules of docs/kinds/samplers.md."""

from collections import Counter
from decimal import Decimal, localcontext
from itertools import count, pairwise, takewhile
from math import comb
from typing import Any

from kernwright.families.sampler.model.samplers import Sampler
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.spec.models import Spec

_DIGITS, _NEGLIGIBLE = 200, Decimal("1e-150")


def _method(spec: SamplerSpec) -> str:
    return spec.method.replace("_", "-")


def sampler_keys(spec: SamplerSpec) -> dict[str, Any]:
    return {"method": _method(spec)}


def cdt_rows(spec: SamplerSpec) -> list[int]:
    if spec.sigma is None:
        return list(spec.table or ())
    is_signed = spec.convention == "frodo"
    scale = 2 ** ((spec.bits or 0) - is_signed)
    with localcontext(prec=_DIGITS):
        densities = ((-Decimal(z * z) / (2 * Decimal(spec.sigma) ** 2)).exp() for z in count(1))
        weights = [(1 + is_signed) * each for each in takewhile(lambda each: each > _NEGLIGIBLE, densities)]
        total = 1 + sum(weights)
        shares = [int(weight / total * scale) for weight in weights]
    depth = spec.depth or max(len(shares) - shares.count(0), 1)
    above = [sum(shares[row:depth]) for row in range(depth)]
    return [scale - 1 - each for each in above] if is_signed else above


def reference_sampler(spec: SamplerSpec) -> Sampler:
    others = {*Spec.model_fields, "method", "n", "sigma", "depth", "table"}
    keys = spec.model_dump(exclude=others, exclude_none=True)
    return Sampler(_method(spec), spec.n, **keys, **({"table": cdt_rows(spec)} if spec.method == "cdt" else {}))


def field_bits(spec: SamplerSpec) -> int:
    """Of what one output, or one candidate, is made from."""
    if spec.method == "ball":
        return 8 if spec.n <= 256 else 16
    return spec.bits or 2 * (spec.eta or 0) or (30 if spec.method == "fixed-weight" else 8)


def drawn_positions(spec: SamplerSpec) -> int:
    return spec.n - 1 if spec.method.startswith(("ternary", "fixed")) else spec.n


def _weights(spec: SamplerSpec) -> Counter[int]:
    """In proportion to the chance of each output."""
    if spec.eta:
        return Counter({(spec.offset or 0) + k - spec.eta: comb(2 * spec.eta, k) for k in range(2 * spec.eta + 1)})
    if spec.weight is not None:
        minus_one = -1 if spec.method == "ball" else 2
        return Counter({0: 2 * (drawn_positions(spec) - spec.weight), 1: spec.weight, minus_one: spec.weight})
    if spec.method != "cdt":
        return Counter(byte % 3 for byte in range(256))
    is_signed, rows, weights = spec.convention == "frodo", cdt_rows(spec), Counter[int]()
    top = 2 ** (field_bits(spec) - is_signed)
    for passed, (one, other) in enumerate(pairwise([-1, *rows, top - 1] if is_signed else [top, *rows, 0])):
        for sign in (1, -1)[: 1 + is_signed] if one != other else ():
            weights[sign * (spec.values[passed] if spec.values else passed)] += abs(other - one)
    return weights


def output_classes(spec: SamplerSpec, most_ranges: int) -> list[tuple[int, float]]:
    """The outputs in rising order, as the highest value and the chance of each class. Wide ranges are cut evenly."""
    if spec.method not in ("uniform", "rejection"):
        total = (weights := _weights(spec)).total()
        return [(value, weight / total) for value, weight in sorted(weights.items())]
    bound = spec.bound or 2 ** field_bits(spec)
    size = min(spec.modulo or bound, bound)
    cuts = sorted({size * part // most_ranges for part in range(most_ranges + 1)})
    below = [(bound // size * cut + min(cut, bound % size)) / bound for cut in cuts]
    ranges = zip(pairwise(cuts), pairwise(below), strict=True)
    top = spec.subtract_from
    return sorted((end - 1 if top is None else top - start, upto - before) for (start, end), (before, upto) in ranges)
