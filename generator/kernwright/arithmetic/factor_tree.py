"""How x^n+1, x^n-1 and x^n-x^(n/2)+1 split over Z_q, layer by layer."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from math import gcd, prod
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Form = Literal["cyclic", "negacyclic", "trinomial"]

LARGEST_BASE_DEGREE = 8
FEWEST_LANES = 8  # of a vector on any target that has vectors
_ORDER_PER_RESIDUE = {"cyclic": 1, "negacyclic": 2, "trinomial": 3}


def twos_in(number: int) -> int:
    return (number & -number).bit_length() - 1


@dataclass(frozen=True)
class Splitting:
    """The shape of a transform, whatever the prime. A trinomial's first layer leaves two binomials."""

    form: Form
    n: int
    radices: tuple[int, ...]

    @property
    def residues(self) -> int:
        return prod(self.radices)

    @property
    def base_degree(self) -> int:
        return self.n // self.residues

    @property
    def order(self) -> int:
        """Of the root of unity that it needs."""
        return _ORDER_PER_RESIDUE[self.form] * self.residues

    @property
    def most_lanes(self) -> int:
        """Each lane needs a residue of its own, and a shuffle needs two vectors."""
        return 1 << twos_in(self.n) >> max(twos_in(self.base_degree), 1)


def splittings(form: Form, n: int) -> list[Splitting]:
    """All that fill a vector, the smallest residues first. Radix 3 goes early, where partners are whole vectors."""
    first = (2,) if form == "trinomial" else ()
    found = []
    for degree in (degree for degree in range(1, LARGEST_BASE_DEGREE + 1) if n % degree == 0):
        twos = twos_in(n // degree)
        threes = next(threes for threes in count() if 3**threes << twos >= n // degree)
        splitting = Splitting(form, n, first + (3,) * threes + (2,) * (twos - len(first)))
        if splitting.residues * degree == n and splitting.most_lanes >= FEWEST_LANES:
            found.append(splitting)
    return found


def has_order(root: int, order: int, q: int) -> bool:
    return pow(root, order, q) == 1 and all(order % p or pow(root, order // p, q) != 1 for p in (2, 3))


def _powers(root: int, order: int, q: int) -> Integers:
    powers = np.ones(1, dtype=np.int64)
    while len(powers) < order:
        powers = np.concatenate([powers, powers * pow(root, len(powers), q) % q])
    return powers[:order]


def smallest_root(q: int, order: int) -> int:
    """Of a prime q that is 1 modulo `order`."""
    candidates = (pow(base, (q - 1) // order, q) for base in count(2))
    powers = _powers(next(root for root in candidates if has_order(root, order, q)), order, q)
    return int(min(power for exponent, power in enumerate(powers.tolist()) if gcd(exponent, order) == 1))


@dataclass(frozen=True, eq=False)
class Layer:
    """Block b has `radix` parts of `distance` coefficients, and its first factor is x^distance - twiddles[b].

    The other factors' constants are that times the roots of unity of order `radix`, or, where the layer splits a
    trinomial, one minus that.
    """

    number: int
    distance: int
    radix: int
    splits_trinomial: bool
    twiddles: Integers

    @property
    def is_butterflies(self) -> bool:
        return self.radix == 2 and not self.splits_trinomial

    def block_of(self, positions: Integers) -> Integers:
        return positions // (self.radix * self.distance)


@dataclass(frozen=True)
class FactorTree:
    q: int
    splitting: Splitting
    root: int

    @property
    def n(self) -> int:
        return self.splitting.n

    @property
    def base_degree(self) -> int:
        return self.splitting.base_degree

    @cached_property
    def _exponents(self) -> list[Integers]:
        """After each layer, node i is x^degree - root^exponents[i]."""
        order, radices = self.splitting.order, self.splitting.radices
        if self.splitting.form == "trinomial":
            levels = [np.array([order // 6, 5 * order // 6], dtype=np.int64)]
        else:
            levels = [(self.splitting.residues % order + np.arange(radices[0]) * order) // radices[0]]
        for radix in radices[1:]:
            levels.append(np.ravel((levels[-1][:, None] + np.arange(radix) * order) // radix))
        return levels

    @cached_property
    def _roots(self) -> Integers:
        return _powers(self.root, self.splitting.order, self.q)

    @cached_property
    def layers(self) -> list[Layer]:
        splits = self.splitting.form == "trinomial"
        return [
            Layer(number, self.n // len(exponents), radix, splits and number == 1, self._roots[exponents[::radix]])
            for number, (radix, exponents) in enumerate(zip(self.splitting.radices, self._exponents, strict=True), 1)
        ]

    def constants_after(self, layer: Layer) -> Integers:
        """Node i is then x^distance minus the constant i."""
        return self._roots[self._exponents[layer.number - 1]]

    def inverse_twiddles(self, layer: Layer) -> Integers:
        return self._roots[-self._exponents[layer.number - 1][:: layer.radix]]

    @property
    def cube_root(self) -> int:
        """Of unity, where a layer has radix 3."""
        return int(self._roots[self.splitting.order // 3])

    @property
    def leaf_constants(self) -> Integers:
        """Residue i is taken modulo x^base_degree - leaf_constants[i]."""
        return self.constants_after(self.layers[-1])
