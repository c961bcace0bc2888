"""Formulas over vectors of polynomials, as a scheme's standard writes them. A back end decides how to compute them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple


class Bytes(NamedTuple):
    root: str  # a name in C
    size: int
    start: int = 0

    def cut(self, *sizes: int) -> "list[Bytes]":
        """Returns pieces of these sizes, and then the rest."""
        lengths = [*sizes, self.size - sum(sizes)]
        return [Bytes(self.root, size, self.start + sum(lengths[:at])) for at, size in enumerate(lengths)]

    def overlaps(self, other: "Bytes") -> bool:
        return self.root == other.root and -self.size < self.start - other.start < other.size

    def __str__(self) -> str:
        return f"{self.root} + {self.start}" if self.start else self.root


class Polys(Bytes):
    """A place for polynomials in the form in which the target multiplies them. Its size and its start count those."""


class Poly:
    """`count` polynomials."""

    count: int
    is_matrix = False
    operands: "tuple[Poly, ...]" = ()
    maker: str  # the kernel that gives it

    def __add__(self, other: "Poly") -> "Sum":
        return Sum.of(self, other, 1)

    def __sub__(self, other: "Poly") -> "Sum":
        return Sum.of(self, other, -1)

    def __matmul__(self, vector: "Poly") -> "Product":
        return Product(self, vector)

    def parts(self) -> "Iterator[Poly]":
        yield from (part for operand in self.operands for part in operand.parts())
        yield self


@dataclass
class Noise(Poly):
    """Centred binomial noise, from the step's seed and one nonce for each polynomial."""

    eta: int
    nonces: range

    def __post_init__(self) -> None:
        self.count, self.maker = len(self.nonces), "noise"


@dataclass
class Matrix(Poly):
    """Uniform transformed entries, each from rho and two bytes that name its place. It counts as its rows."""

    rho: Bytes
    count: int
    row_byte_first: bool
    maker, is_matrix = "reject", True

    @property
    def transposed(self) -> "Matrix":
        return replace(self, row_byte_first=not self.row_byte_first)


@dataclass
class Decoded(Poly):
    """Decompressed from fields of this width. With none, it is transformed, and packed whole."""

    source: Bytes
    count: int
    width: int | None = None

    def __post_init__(self) -> None:
        self.maker = "decompress" if self.width else "unpack"


class Kept(Poly):
    """The value of `original`, which an earlier operation has put at `source`."""

    def __init__(self, source: Bytes, original: Poly) -> None:
        self.source, self.count, self.maker = source, original.count, original.maker
        self.is_matrix = original.is_matrix


class Transformed(Poly):
    def __init__(self, kernel: str, operand: Poly) -> None:
        self.kernel, self.operands, self.count, self.maker = kernel, (operand,), operand.count, kernel


def ntt(x: Poly) -> Poly:
    return Transformed("ntt", x)


def invntt(x: Poly) -> Poly:
    return Transformed("invntt", x)


class Product(Poly):
    """Of a matrix or a vector, and a vector."""

    maker = "dot"

    def __init__(self, left: Poly, vector: Poly) -> None:
        self.operands, self.count = (left, vector), left.count if left.is_matrix else 1


class Sum(Poly):
    def __init__(self, terms: tuple[Poly, ...], signs: tuple[int, ...]) -> None:
        self.operands, self.signs, self.count = terms, signs, terms[0].count
        if isinstance(terms[0], Product):
            self.kernel = "add_error"
        else:
            self.kernel = "add_message" if len(terms) == 3 else "add_noise" if signs[1] > 0 else "subtract"
        self.maker = self.kernel

    @classmethod
    def of(cls, left: Poly, term: Poly, sign: int) -> "Sum":
        terms, signs = (left.operands, left.signs) if isinstance(left, Sum) else ((left,), (1,))
        return cls((*terms, term), (*signs, sign))


class Encoded(NamedTuple):
    """A result, compressed to this width. With none, it is transformed, and is packed whole."""

    destination: Bytes
    poly: Poly
    width: int | None = None
