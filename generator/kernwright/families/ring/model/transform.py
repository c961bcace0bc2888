"""The number-theoretic transform, as remainders down a tree of factors of f."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt, prod

import numpy as np
from numpy.typing import NDArray

from kernwright.families.ring.model.rings import Poly, Ring

# From this degree on, one `Ring.multiply` for each leaf is quicker than the schoolbook method on all leaves at once.
_LONG_LEAF = 128


@dataclass(frozen=True)
class Transform:
    """The transform of a ring with q prime. With R the product of the radices, `root` has order N:

        f                   N    first nodes
        x^n - 1             R    x^n - root^0
        x^n + 1             2R   x^n - root^R
        x^n - x^(n/2) + 1   3R   x^(n/2) - root^(N/6) and x^(n/2) - root^(5N/6), which uses up the first radix, a 2

    A layer of radix r splits each node x^m - root^e into x^(m/r) - root^(e/r + k*N/r) for k = 0 to r - 1. With
    D = n / R, slots D*i to D*i + D - 1 hold the polynomial modulo leaf i. For x^n + 1 and radix 2 throughout, that is
    the order of FIPS 203 and 204.

    Arguments and results are as in `Ring`. No sum has over three products of reduced values, so int64 is exact.
    """

    ring: Ring
    radices: tuple[int, ...]
    root: int

    def __post_init__(self) -> None:
        q, n = self.ring.q, self.ring.n
        if any(q % p == 0 for p in range(2, isqrt(q) + 1)):
            raise ValueError(f"q must be prime, not {q}")
        if not set(self.radices) <= {2, 3} or n % prod(self.radices):
            raise ValueError(f"radices must be 2s and 3s whose product divides {n}, not {self.radices}")
        if self._is_trinomial and self.radices[:1] != (2,):
            raise ValueError(f"radices must start with 2 for the trinomial, not {self.radices}")
        order = self._order
        if pow(self.root, order, q) != 1 or any(order % p == 0 and pow(self.root, order // p, q) == 1 for p in (2, 3)):
            raise ValueError(f"root must have order {order} modulo {q}, and {self.root} does not")

    def ntt(self, a: Poly) -> Poly:
        """The residues of a."""
        a = self.ring.reduce(a)
        for matrices in self.splits:
            a = _apply(matrices, a, self.ring.q)
        return a

    def invntt(self, a: Poly) -> Poly:
        """The polynomial whose residues are a."""
        a = self.ring.reduce(a)
        for matrices in reversed(self.joins):
            a = _apply(matrices, a, self.ring.q)
        return a

    def basemul(self, a: Poly, b: Poly) -> Poly:
        """The product of two transforms, residue by residue."""
        q = self.ring.q
        points = self._powers[self._levels[-1]].ravel()
        degree = self.ring.n // len(points)
        left, right = self.ring.reduce(a).reshape(-1, degree), self.ring.reduce(b).reshape(-1, degree)
        if degree >= _LONG_LEAF:
            leaves = [Ring(q, degree, ((0, -point),)) for point in points.tolist()]
            return np.concatenate([leaf.multiply(x, y) for leaf, x, y in zip(leaves, left, right, strict=True)])
        full = np.zeros((len(points), 2 * degree), dtype=np.int64)
        for k in range(degree):
            full[:, k : k + degree] += left[:, k, None] * right % q
        full %= q
        return (full[:, :degree] + points[:, None] * full[:, degree:]).ravel() % q  # x^D = the leaf's point

    @property
    def _is_trinomial(self) -> bool:
        return self.ring.n % 2 == 0 and self.ring.terms == {self.ring.n // 2: self.ring.q - 1, 0: 1}

    @cached_property
    def _order(self) -> int:
        """N."""
        # x^n - 1 goes first: modulo 2 it equals x^n + 1, and no root has order 2.
        if self.ring.terms == {0: self.ring.q - 1}:
            return prod(self.radices)
        if self.ring.terms == {0: 1}:
            return 2 * prod(self.radices)
        if self._is_trinomial:
            return 3 * prod(self.radices)
        raise ValueError(f"f must be x^n + 1, x^n - 1 or x^n - x^(n/2) + 1, not x^n plus the terms {self.ring.lower}")

    @cached_property
    def _powers(self) -> NDArray[np.int64]:
        """root^e for each e below N."""
        powers = [1]
        while len(powers) < self._order:
            powers.append(powers[-1] * self.root % self.ring.q)
        return np.array(powers, dtype=np.int64)

    @cached_property
    def _levels(self) -> list[NDArray[np.int64]]:
        """The e of every node, level by level from the first nodes down, with siblings in one row."""
        order = self._order
        if self._is_trinomial:
            levels = [np.array([[order // 6, 5 * order // 6]], dtype=np.int64)]
            radices = self.radices[1:]
        else:
            # R mod N is R for x^n + 1 and 0 for x^n - 1.
            levels = [np.array([[prod(self.radices) % order]], dtype=np.int64)]
            radices = self.radices
        for r in radices:
            levels.append(levels[-1].reshape(-1, 1) // r + np.arange(r) * (order // r))
        return levels

    @cached_property
    def splits(self) -> list[NDArray[np.int64]]:
        """For each level and parent, the matrix of w_k^j: modulo the child x^m - w_k, x^(m*j + i) is w_k^j * x^i."""
        return [self._powers[e[:, :, None] * np.arange(e.shape[1]) % self._order] for e in self._levels]

    @cached_property
    def joins(self) -> list[NDArray[np.int64]]:
        """The inverses of `splits`."""
        q = self.ring.q
        joins = []
        for e in self._levels:
            # A binomial's w_k differ by the r-th roots of 1, so the sum over k of w_k^(i - j) is r if i = j, else 0.
            r = e.shape[1]
            joins.append(self._powers[-e[:, None, :] * np.arange(r)[:, None] % self._order] * pow(r, -1, q) % q)
        if self._is_trinomial:
            # Its two children are not opposites, so they need the general 2 by 2 inverse.
            u, v = self._powers[self._levels[0][0]].tolist()
            joins[0] = np.array([[[v, -u], [-1, 1]]], dtype=np.int64) * pow(v - u, -1, q) % q
        return joins


def _apply(matrices: NDArray[np.int64], a: Poly, q: int) -> Poly:
    """Cuts each parent's slots into r rows and multiplies them by its r by r matrix."""
    parents, r, _ = matrices.shape
    return (matrices @ a.reshape(parents, r, -1)).ravel() % q
