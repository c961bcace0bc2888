"""The rings Z_q[x]/(f), straight from the definitions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Poly = NDArray[np.int64]


@dataclass(frozen=True)
class Ring:
    """Z_q[x]/(f), where f = x^n + sum(c * x^e for e, c in lower). q need not be prime.

    A polynomial is n signed integers of up to 32 bits. No method changes its arguments, and results lie in [0, q)
    unless stated.
    """

    q: int
    n: int
    lower: tuple[tuple[int, int], ...]

    def __post_init__(self) -> None:
        # Rounding forms values of up to 2 * q^2, which must fit int64.
        if not 2 <= self.q <= 2**30:
            raise ValueError(f"q must be between 2 and 2^30, not {self.q}")
        if not 1 <= self.n <= 32768:
            raise ValueError(f"n must be between 1 and 32768, not {self.n}")
        if any(not 0 <= e < self.n for e, _ in self.lower):
            raise ValueError(f"lower must have exponents between 0 and {self.n - 1}, not {self.lower}")

    @property
    def terms(self) -> dict[int, int]:
        """f - x^n as a map from exponent to nonzero reduced coefficient, however `lower` spells it."""
        sums: dict[int, int] = {}
        for e, c in self.lower:
            sums[e] = (sums.get(e, 0) + c) % self.q
        return {e: c for e, c in sums.items() if c}

    def multiply(self, a: Poly, b: Poly) -> Poly:
        """The product in the ring."""
        rest: list[int] = _product(self.reduce(a), self.reduce(b), self.q).tolist()
        terms = self.terms.items()
        # One term at a time, because each step of long division can change the next leading coefficient.
        for shift in reversed(range(self.n - 1)):
            leading = rest.pop() % self.q
            for e, c in terms:
                rest[shift + e] -= leading * c
        return np.array([x % self.q for x in rest], dtype=np.int64)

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

    def bit_pack(self, a: Poly, width: int, top: int | None = None) -> bytes:
        """FIPS 204's SimpleBitPack, or with a `top`, its BitPack."""
        return _encode(self._checked(a) if top is None else top - self._checked(a), width)

    def bit_unpack(self, data: bytes, width: int, top: int | None = None) -> Poly:
        return _decode(data, self.n, width) if top is None else top - _decode(data, self.n, width)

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


def _product(a: Poly, b: Poly, q: int) -> Poly:
    """The 2n - 1 coefficients of a * b in Z_q[x], for reduced a and b, by Kronecker substitution.

    With x = 256^size above every coefficient of the product over Z, those coefficients are the digits of a(x) * b(x).
    """
    size = ((len(a) * (q - 1) ** 2).bit_length() + 7) // 8
    count = 2 * len(a) - 1
    data = (_evaluate(a, size) * _evaluate(b, size)).to_bytes(count * size, "little")
    # A digit can exceed int64, so its bytes get reduced weights.
    weights = np.array([pow(256, k, q) for k in range(size)], dtype=np.int64)
    return np.frombuffer(data, dtype=np.uint8).reshape(count, size) @ weights % q


def _evaluate(a: Poly, size: int) -> int:
    """a(256^size)."""
    return int.from_bytes(b"".join(x.to_bytes(size, "little") for x in a.tolist()), "little")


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
