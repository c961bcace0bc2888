"""Bounds on the values that a form can take."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from math import gcd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernwright.proofs.forms import ONE, POINT, UNIT, Atom, Bounds, Form

_MOST_ENUMERATED, _MOST_WRAPS = 1 << 17, 1 << 10


def pieces(root: Atom, terms: Iterable[tuple[Atom, int]]) -> Iterator[tuple[int, int, int]]:
    """Of a sum of its steps: each stretch of the root's range, with the sum's value there."""
    steps = sorted((atom.threshold, coefficient) for atom, coefficient in terms if atom.threshold is not None)
    edges, total = [root.low, *(threshold for threshold, _ in steps), root.high + 1], 0
    for (low, end), (_, rise) in zip(pairwise(edges), [(0, 0), *steps], strict=True):
        yield low, end - 1, (total := total + rise)


class Bounder:
    """Terms with one root are bounded together: steps exactly, and if it `enumerates`, remainders too."""

    def __init__(self, enumerates: bool) -> None:
        self._enumerates, self._seen = enumerates, dict[Hashable, Bounds | None]()

    def __call__(self, form: Form) -> Bounds:
        if form.bounds is None:
            groups: dict[Atom, list[tuple[Atom, int]]] = {}
            for atom, coefficient in form.terms.items():
                groups.setdefault(atom.root or atom, []).append((atom, coefficient))
            low = high = 0
            for root, terms in groups.items():
                least, most = _span(*terms[0]) if len(terms) == 1 else self._group(root, terms)
                low, high = low + least, high + most
            form.bounds = -(-low >> POINT), high >> POINT
        return form.bounds

    def _group(self, root: Atom, terms: list[tuple[Atom, int]]) -> Bounds:
        others = [(atom, c) for atom, c in terms if atom is not root and atom.threshold is None]
        if others and self._enumerates:
            if (key := (root.low, root.high, _shape(root, terms))) not in self._seen:
                self._seen[key] = _at_wraps(root, terms) or _enumerated(root, terms)
            if exact := self._seen[key]:
                return exact
        slope = sum(c for atom, c in terms if atom is root)
        ends = [slope * x + offset for *edges, offset in pieces(root, terms) for x in edges]
        spans = [_span(atom, c) for atom, c in others]
        return min(ends) + sum(low for low, _ in spans), max(ends) + sum(high for _, high in spans)


def _span(atom: Atom, coefficient: int) -> Bounds:
    first, last = coefficient * atom.low, coefficient * atom.high
    return (first, last) if first <= last else (last, first)


def _shape(root: Atom, terms: Iterable[tuple[Atom, int]]) -> Hashable:
    def of(atom: Atom) -> Hashable:
        inner = atom.congruent and atom is not root and _shape(root, atom.congruent.terms.items())
        return "root" if atom is root else (atom.low, atom.high, atom.threshold, inner)

    return frozenset((of(atom), coefficient) for atom, coefficient in terms)


def _at_wraps(root: Atom, terms: list[tuple[Atom, int]]) -> Bounds | None:
    """With one remainder of a multiple of the root, the sum is linear between the few places where that wraps."""
    (atom, weight), *others = (term for term in terms if term[0] is not root)
    if others or not atom.congruent or atom.congruent.unknowns != 1 or root not in atom.congruent.terms:
        return None
    slope, size, own = atom.congruent.terms[root], UNIT << atom.bits, dict(terms).get(root, 0)
    offset = atom.congruent.terms.get(ONE, 0) - atom.low * UNIT
    first, last = sorted((slope * x + offset) // size for x in (root.low, root.high))
    if last - first > _MOST_WRAPS:
        return None
    near = ((wraps * size - offset) // slope + step for wraps in range(first, last + 2) for step in (-1, 0, 1))
    places = {min(max(x, root.low), root.high) for x in near}
    values = [own * x + weight * (((slope * x + offset) % size >> POINT) + atom.low) for x in places]
    return min(values), max(values)


def _enumerated(root: Atom, terms: list[tuple[Atom, int]]) -> Bounds | None:
    """None if there are too many values, or if 64 bits would not hold every sum."""
    if root.high - root.low >= _MOST_ENUMERATED:
        return None
    x = np.arange(root.low, root.high + 1)

    def values(atom: Atom) -> Any:
        if atom is root or atom is ONE:
            return x if atom is root else 1
        if atom.threshold is not None:
            return (x >= atom.threshold).astype(np.int64)
        assert atom.congruent
        scaled, unit = summed(list(atom.congruent.terms.items()))
        return (scaled // (UNIT // unit) - atom.low & (1 << atom.bits) - 1) + atom.low

    def summed(terms: list[tuple[Atom, int]]) -> tuple[NDArray[np.int64], int]:
        unit = gcd(UNIT, *(c for _, c in terms))
        if sum(abs(c // unit) * max(-atom.low, atom.high) for atom, c in terms) >> 62 or UNIT // unit >> 62:
            raise OverflowError
        return sum((c // unit * values(atom) for atom, c in terms), np.zeros_like(x)), unit

    try:
        scaled, unit = summed(terms)
    except OverflowError:
        return None
    return int(scaled.min()) * unit, int(scaled.max()) * unit
