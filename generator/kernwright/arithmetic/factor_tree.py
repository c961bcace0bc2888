"""How x^n+1 splits over Z_q, layer by layer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


def repeated_order(order: Integers, size: int) -> Integers:
    """A permutation of one block, applied to every block of `size` positions."""
    return np.ravel(np.add.outer(np.arange(0, size, len(order)), order))


def most_layers(q: int) -> int:
    """x^n+1 splits into 2^layers factors if and only if 2^(layers+1) divides q - 1."""
    return ((q - 1) & -(q - 1)).bit_length() - 2


def has_order(root: int, layers: int, q: int) -> bool:
    return pow(root, 1 << layers, q) == q - 1


def smallest_root(q: int, layers: int) -> int:
    return next(root for root in range(2, q) if has_order(root, layers, q))


@dataclass(frozen=True)
class Layer:
    """Block b is taken modulo x^(2 distance) - twiddles[b]^2, and splits into the factors x^distance -+ twiddles[b]."""

    number: int
    distance: int
    twiddles: Integers
    inverse_twiddles: Integers

    def block_of(self, positions: Integers) -> Integers:
        return positions // (2 * self.distance)


@dataclass(frozen=True)
class FactorTree:
    q: int
    n: int
    depth: int
    root: int

    @property
    def base_degree(self) -> int:
        return self.n >> self.depth

    @cached_property
    def _exponents(self) -> list[Integers]:
        """At each level, node i is x^degree - root^exponents[i]."""
        half_order = 1 << self.depth
        levels = [np.array([half_order], dtype=np.int64)]
        for _ in range(self.depth):
            halves = levels[-1] // 2
            levels.append(np.stack([halves, halves + half_order], axis=1).ravel())
        return levels

    @cached_property
    def _powers(self) -> Integers:
        return np.array([pow(self.root, exponent, self.q) for exponent in range(2 << self.depth)], dtype=np.int64)

    @cached_property
    def layers(self) -> list[Layer]:
        return [
            Layer(level + 1, self.n >> (level + 1), self._powers[exponents // 2], self._powers[-(exponents // 2)])
            for level, exponents in enumerate(self._exponents[:-1])
        ]

    @property
    def leaf_constants(self) -> Integers:
        """Residue i is taken modulo x^base_degree - leaf_constants[i]."""
        return self._powers[self._exponents[-1]]
