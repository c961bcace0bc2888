"""What a program is made of: values, pointers and loops."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from kernwright.arithmetic.interval import Interval
from kernwright.lang.types import Vec

if TYPE_CHECKING:
    from kernwright.lang.kernel import Kernel


@dataclass(eq=False)
class Constants:
    """A read-only table. Its words may be filled in after the code that reads them has been built."""

    purpose: str
    words: list[int] = field(default_factory=list)
    are_bits: bool = True  # patterns, rather than numbers
    note: str = ""


@dataclass(eq=False)
class Pointer:
    """Pointers of one `space` may reach the same bytes. Tables have no space."""

    name: str
    space: str
    element_bytes: int
    is_secret: bool  # what it points to
    position: int = 0  # bytes from the start of its space, in a loop's first iteration
    is_indexed: bool = False  # it is further on by a number that only the run knows


class At(NamedTuple):
    """Bytes at an offset from where a pointer stands."""

    pointer: Pointer
    offset: int
    size: int
    position: int
    copy: int = 0  # loads with different numbers are never merged

    def overlaps(self, other: "At") -> bool:
        if not self.pointer.space or self.pointer.space != other.pointer.space:
            return False
        meets = self.position < other.position + other.size and other.position < self.position + self.size
        return meets or self.pointer.is_indexed or other.pointer.is_indexed


@dataclass(eq=False, slots=True)
class Value:
    """One operation and its result. An integer beside a value stands in every lane."""

    kernel: "Kernel"
    op: str
    type: Vec
    args: tuple[Any, ...]  # values, and whatever else the operation takes
    is_secret: bool = False
    has_effect: bool = False
    stage: str = ""  # the part of the algorithm that it counts towards
    unit: object = None  # values that share one are computed in one piece
    bound: Interval | None = None
    name: str = ""  # its role, for the register that holds it
    note: str = ""  # for the instruction that makes it

    def within(self, bound: Interval, note: str = "") -> "Value":
        """States the range of every lane, which the evaluator checks."""
        self.bound, self.note = bound, note or self.note
        return self

    def named(self, name: str) -> "Value":
        self.name = name
        return self

    @property
    def range(self) -> Interval:
        """The stated range, or else all that a lane can hold."""
        bits = self.type.bits
        return self.bound or (Interval.of_signed(bits) if self.type.signed else Interval(0, (1 << bits) - 1))

    @property
    def _is_zero(self) -> bool:
        return self.op == "constant" and self.args[0] == 0

    def __add__(self, other: "Operand") -> "Value":
        term = self.kernel.operand(self.type, other)
        if self._is_zero or term._is_zero:
            return term if self._is_zero else self
        return self.kernel.lanewise("add", self, term)

    def __sub__(self, other: "Operand") -> "Value":
        return self.kernel.lanewise("sub", self, other)

    def __rsub__(self, other: int) -> "Value":
        return self.kernel.lanewise("sub", other, self)

    def __mul__(self, other: "Operand") -> "Value":
        """In lanes of more than 32 bits, only the low 32 are multiplied and kept."""
        return self.kernel.lanewise("mul", self, other)

    def __and__(self, other: "Operand") -> "Value":
        mask = self.kernel.operand(self.type, other)
        keeps_all = mask.op == "constant" and mask.args[0] == self.type.all_ones
        return self if keeps_all else self.kernel.lanewise("and", self, mask)

    def __or__(self, other: "Operand") -> "Value":
        return self.kernel.lanewise("or", self, other)

    def __xor__(self, other: "Operand") -> "Value":
        return self.kernel.lanewise("xor", self, other)

    def __invert__(self) -> "Value":
        return self.kernel.lanewise("not", self)

    def __lshift__(self, left: int) -> "Value":
        """By a negative count, it goes right."""
        return self.kernel.op("shl" if left > 0 else "shr", self.type, self, abs(left)) if left else self

    def __rshift__(self, right: int) -> "Value":
        """Brings in zeros, whatever the type."""
        return self << -right


Operand = Value | int


class Carried(NamedTuple):
    """A value that each iteration replaces."""

    initial: Value
    current: Value
    following: Value
    final: Value


@dataclass(eq=False)
class Repeat:
    count: int | str  # a number, or the name of a count parameter, which may be 0
    body: "list[Statement]"
    carried: list[Carried]


Statement = Value | Repeat
