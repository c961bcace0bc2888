"""The ring Z_q[x]/(x^n + 1), straight from the definitions."""

from dataclasses import dataclass
from functools import lru_cache
from math import isqrt

import numpy as np
from numpy.typing import NDArray

Poly = NDArray[np.int64]


@dataclass(frozen=True)
class Ring:
    """Z_q[x]/(x^n + 1) for a prime q below 2^15, with a transform in the order of FIPS 203 and 204.

    `root` has order 2^(layers + 1). With D = n >> layers, slots D*i to D*i + D - 1 of a transform hold the polynomial
    modulo x^D - g_i, where g_i = root^(2*bitreverse(i, layers) + 1).

    A polynomial is n signed integers of up to 32 bits. No method changes its arguments, and results lie in [0, q)
    unless stated. Every product is of reduced values, so sums stay below n * q^2 < 2^42 and int64 is exact.
    """

    q: int
    n: int
    layers: int
    root: int

    def __post_init__(self) -> None:
        if not 2 < self.q < 2**15 or any(self.q % p == 0 for p in range(2, isqrt(self.q) + 1)):
            raise ValueError(f"q must be an odd prime below 2^15, not {self.q}")
        if not 1 <= self.n <= 4096 or self.n.bit_count() != 1:
            raise ValueError(f"n must be a power of two up to 4096, not {self.n}")
        if not 0 <= self.layers < self.n.bit_length():
            raise ValueError(f"layers must be between 0 and log2(n), not {self.layers}")
        if pow(self.root, 1 << self.layers, self.q) != self.q - 1:
            raise ValueError(f"root must have order {2 << self.layers} modulo {self.q}, and {self.root} does not")

    def multiply(self, a: Poly, b: Poly) -> Poly:
        """The product in the ring, by the schoolbook method."""
        full = np.append(np.convolve(self.reduce(a), self.reduce(b)), 0)
        return self.reduce(full[: self.n] - full[self.n :])  # x^n = -1

    def ntt(self, a: Poly) -> Poly:
        """The residues of a."""
        # Modulo x^D - g, the term x^(D*j + k) is g^j * x^k.
        return (_powers(self) @ self._rows(a)).ravel() % self.q

    def invntt(self, a: Poly) -> Poly:
        """The polynomial whose residues are a."""
        # Sum over i of g_i^(j - k) is 2^layers if j = k, else 0; and the g_i in reverse order are their inverses.
        sums = (_powers(self)[::-1].T @ self._rows(a)).ravel() % self.q
        return self.reduce(sums * pow(2, -self.layers, self.q))

    def basemul(self, a: Poly, b: Poly) -> Poly:
        """The product of two transforms, residue by residue."""
        left, right = self._rows(a), self._rows(b)
        count, degree = left.shape
        full = np.zeros((count, 2 * degree), dtype=np.int64)
        for k in range(degree):
            full[:, k : k + degree] += left[:, k, None] * right
        full %= self.q
        return (full[:, :degree] + _points(self)[:, None] * full[:, degree:]).ravel() % self.q  # x^D = g_i

    def reduce(self, a: Poly) -> Poly:
        """The representatives in [0, q)."""
        return self._checked(a) % self.q

    def center(self, a: Poly) -> Poly:
        """The representatives in (-q/2, q/2]."""
        reduced = self.reduce(a)
        return np.where(2 * reduced > self.q, reduced - self.q, reduced)

    def compress(self, a: Poly, d: int) -> bytes:
        """round(2^d / q * x) mod 2^d for each reduced coefficient x, packed in d bits."""
        self._check_width(d)
        return _encode(_round(self.reduce(a) * 2**d, self.q) % 2**d, d)

    def decompress(self, data: bytes, d: int) -> Poly:
        """round(q / 2^d * y) for each d-bit field y."""
        self._check_width(d)
        return _round(_decode(data, self.n, d) * self.q, 2**d)

    def pack(self, a: Poly) -> bytes:
        """The reduced coefficients in ceil(log2 q) bits each."""
        return _encode(self.reduce(a), self._bits)

    def unpack(self, data: bytes) -> Poly:
        """The raw fields of ceil(log2 q) bits, which may be q or more."""
        return _decode(data, self.n, self._bits)

    def norm_squared(self, a: Poly) -> int:
        """The sum of the squares of the values as stored, saturating at 2^64 - 1."""
        # Python's integers, because this sum can overflow int64.
        return min(sum(int(x) ** 2 for x in self._checked(a)), 2**64 - 1)

    def check_bound(self, a: Poly, bound: int) -> int:
        """0 if every value as stored has a magnitude below bound, else 1."""
        return 0 if int(np.abs(self._checked(a)).max()) < bound else 1

    @property
    def _bits(self) -> int:
        return (self.q - 1).bit_length()

    def _check_width(self, d: int) -> None:
        if not 1 <= d <= self._bits:
            raise ValueError(f"d must be between 1 and {self._bits}, not {d}")

    def _checked(self, a: Poly) -> Poly:
        if a.shape != (self.n,):
            raise ValueError(f"expected {self.n} coefficients, got an array of shape {a.shape}")
        # Arrays read back from generated code are narrower, and would wrap silently.
        return a.astype(np.int64, casting="safe")

    def _rows(self, a: Poly) -> NDArray[np.int64]:
        """a, reduced and cut into rows of D."""
        return self.reduce(a).reshape(1 << self.layers, -1)


def _bitreverse(value: int, bits: int) -> int:
    return sum((value >> k & 1) << (bits - 1 - k) for k in range(bits))


@lru_cache(maxsize=8)
def _points(ring: Ring) -> NDArray[np.int64]:
    """The g_i."""
    exponents = [2 * _bitreverse(i, ring.layers) + 1 for i in range(1 << ring.layers)]
    return np.array([pow(ring.root, e, ring.q) for e in exponents], dtype=np.int64)


@lru_cache(maxsize=8)
def _powers(ring: Ring) -> NDArray[np.int16]:
    """The matrix of g_i^j. No prime below 2^15 allows over 11 layers, so as int16 it takes at most 8 MB."""
    points = _points(ring)
    matrix = np.ones((len(points), len(points)), dtype=np.int16)
    for j in range(1, len(points)):
        matrix[:, j] = matrix[:, j - 1] * points % ring.q
    return matrix


def _round(numerators: Poly, denominator: int) -> Poly:
    """The nearest integers to the quotients, with halves going up as in FIPS 203."""
    return (2 * numerators + denominator) // (2 * denominator)


def _encode(values: Poly, width: int) -> bytes:
    """Fields of `width` bits, lowest bit first. Spare bits in the last byte are zero."""
    bits = values[:, None] >> np.arange(width) & 1
    return np.packbits(bits.ravel(), bitorder="little").tobytes()


def _decode(data: bytes, count: int, width: int) -> Poly:
    """The inverse of `_encode`. Spare bits are ignored."""
    size = (count * width + 7) // 8
    if len(data) != size:
        raise ValueError(f"expected {size} bytes, got {len(data)}")
    bits = np.unpackbits(np.frombuffer(data, dtype=np.uint8), count=count * width, bitorder="little")
    return bits.reshape(count, width) @ 2 ** np.arange(width, dtype=np.int64)
