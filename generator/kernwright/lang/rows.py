"""Formulas that are computed a row at a time, and what may be done with each row. Signatures are written in them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kernwright.arithmetic.interval import Interval
from kernwright.lang.polynomials import Bytes


class Fields(NamedTuple):
    """How a coefficient is packed: as it is, or as `top` less it."""

    width: int
    top: int | None = None

    @property
    def name(self) -> str:
        return str(self.width) if self.top is None else f"{self.width}_from_{self.top}"

    @property
    def range(self) -> Interval:
        most = (1 << self.width) - 1
        return Interval(0, most) if self.top is None else Interval(self.top - most, self.top)


@dataclass(eq=False)
class Rows:
    """`count` polynomials. A single one stands for itself in every row."""

    count: int
    operands: "tuple[Rows, ...]" = field(default=(), kw_only=True)

    def __add__(self, other: "Rows") -> "Rows":
        if isinstance(other, Applied) and other.operation == "multiply":
            return applied("multiply_add", self, *other.operands)
        return applied("add", self, other)

    def __sub__(self, other: "Rows") -> "Rows":
        return applied("subtract", self, other)

    def __mul__(self, other: "Rows") -> "Rows":
        """Of transformed values."""
        return applied("multiply", self, other)

    def parts(self) -> "Iterator[Rows]":
        yield from (part for operand in self.operands for part in operand.parts())
        yield self


@dataclass(eq=False)
class Applied(Rows):
    """An operation on one row of each operand. Where it has two results, this is the first."""

    operation: str
    has_second: bool = False


class Second(Rows):
    """The other result of its operand."""


@dataclass(eq=False)
class Unpacked(Rows):
    source: Bytes
    fields: Fields


@dataclass(eq=False)
class Hints(Rows):
    """Ones at the positions that the bytes list, in the form of FIPS 204."""

    source: Bytes


@dataclass(eq=False)
class Bounded(Rows):
    """RejBoundedPoly, from the seed and the number of each row."""

    seed: Bytes


@dataclass(eq=False)
class Mask(Rows):
    """Fields of SHAKE256's output. Each row of each attempt has its own nonce."""

    seed: Bytes
    fields: Fields


@dataclass(eq=False)
class Challenge(Rows):
    """SampleInBall, times `scale`."""

    seed: Bytes
    is_public: bool
    scale: int = 1


@dataclass(eq=False)
class Uniform(Rows):
    """A transformed matrix, whose entries are RejNTTPoly of rho, their column and their row."""

    rho: Bytes
    columns: int

    def __matmul__(self, vector: Rows) -> Rows:
        return Product(self.count, operands=(self, vector))


class Product(Rows):
    """Of a matrix and a transformed vector."""


@dataclass(eq=False)
class Held(Rows):
    """The value of `formula`, where a back end has put it."""

    name: str
    formula: Rows
    spare: Bytes | None = None  # an output that is not yet written while it is needed


def applied(operation: str, *operands: Rows) -> Applied:
    return Applied(max(x.count for x in operands), operation, operands=operands)


def ntt(x: Rows) -> Rows:
    return applied("ntt", x)


def invntt(x: Rows) -> Rows:
    return applied("invntt", x)


def power2round(x: Rows) -> tuple[Rows, Rows]:
    high = Applied(x.count, "power2round", has_second=True, operands=(x,))
    return high, Second(x.count, operands=(high,))


class Transform(NamedTuple):
    """One in which products are taken: modulo q, or modulo a small prime, for results that are known to be small."""

    is_small: bool

    def forward(self, x: Rows) -> Rows:
        return applied("small_ntt", applied("narrow", x)) if self.is_small else ntt(x)

    def product(self, a: Rows, b: Rows) -> Rows:
        """Of two transformed values, as coefficients."""
        if self.is_small:
            return applied("small_center", applied("small_invntt", applied("small_multiply", a, b)))
        return invntt(a * b)


class Store(NamedTuple):
    destination: Bytes
    value: Rows
    fields: Fields


class Keep(NamedTuple):
    """Later formulas find the value as `held`."""

    held: Held
    value: Rows


class Below(NamedTuple):
    """The step fails unless every magnitude is below the bound."""

    value: Rows
    bound: int


Use = Store | Keep | Below
