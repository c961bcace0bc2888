"""A ring and its transform, by the rules of docs/kinds/rings.md."""

import re
from itertools import count, product
from math import gcd, isqrt, prod
from typing import Any

from kernwright.families.ring.model.rings import Ring
from kernwright.families.ring.model.transform import Transform
from kernwright.families.ring.spec import RingSpec

_LARGEST_RESIDUE_DEGREE, _RESIDUES_COME_IN = 8, 8


def _exponent(power: str, n: int) -> int:
    """Of what follows an x."""
    text = power.strip("^()")
    if text.startswith("n-"):
        return n - int(text[2:])
    return int(text) if text.isdigit() else {"": 1, "n": n, "n/2": n // 2}[text]


def ring_of(q: int, n: int, modulus: str) -> Ring:
    lower = []
    for term in filter(None, re.split(r"(?<!\(n)(?=[+-])", modulus)):
        factor, x, power = term.partition("x")
        size = int(factor.strip("+-*") or 1)
        lower.append((_exponent(power, n) if x else 0, -size if factor.startswith("-") else size))
    return Ring(q, n, tuple(term for term in lower if term[0] < n))


def _spelled(ring: Ring) -> str:
    text = "x^n"
    for exponent, residue in sorted(ring.terms.items(), reverse=True):
        sign, size = ("+", residue) if 2 * residue <= ring.q else ("-", ring.q - residue)
        power = {0: "", 1: "x"}.get(exponent, f"x^{exponent}")
        text += sign + (power if size == 1 and power else f"{size}{power}")
    return text


def depths(ring: Ring) -> list[tuple[tuple[int, ...], int]]:
    """The radices of each transform that q allows, and the order of its root; the most residues first."""
    q, n = ring.q, ring.n
    forms = {1: {0: q - 1}, 2: {0: 1}, 3: {n // 2: q - 1, 0: 1}}
    multiple = next((multiple for multiple, terms in forms.items() if terms == ring.terms), 0)
    if not multiple or n % 16 or any(q % divisor == 0 for divisor in range(2, isqrt(q) + 1)):
        return []
    found = []
    for twos, threes in product(range(n.bit_length()), repeat=2):
        residues = 2**twos * 3**threes
        fits = n % residues == 0 and n // residues <= _LARGEST_RESIDUE_DEGREE and residues % _RESIDUES_COME_IN == 0
        if fits and (q - 1) % (multiple * residues) == 0:
            radices = (3,) * threes + (2,) * twos
            found.append(((2, *radices[:-1]) if multiple == 3 else radices, multiple * residues))
    return sorted(found, key=lambda each: -prod(each[0]))


def least_root(q: int, order: int) -> int:
    for base in count(2):
        root = pow(base, (q - 1) // order, q)
        if all(pow(root, order // prime, q) != 1 for prime in (2, 3) if order % prime == 0):
            break
    return min(pow(root, power, q) for power in range(1, order) if gcd(power, order) == 1)


def depth_of(ring: Ring, layers: int | None) -> tuple[tuple[int, ...], int] | None:
    return next((each for each in depths(ring) if layers in (None, len(each[0]))), None)


def reference_ring(spec: RingSpec) -> tuple[Ring, Transform | None]:
    ring = ring_of(spec.q, spec.n, spec.modulus)
    if (depth := depth_of(ring, spec.layers)) is None:
        return ring, None
    radices, order = depth
    return ring, Transform(ring, radices, least_root(spec.q, order) if spec.root is None else spec.root % spec.q)


def ring_keys(spec: RingSpec) -> dict[str, Any]:
    ring, transform = reference_ring(spec)
    filled = {"layers": len(transform.radices), "root": transform.root} if transform else {}
    return {"modulus": _spelled(ring), **filled}
