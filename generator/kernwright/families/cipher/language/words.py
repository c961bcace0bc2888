"""The values of a program, and what an algebra of bits must be able to do with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from kernwright.families.cipher.language.syntax import Node
from kernwright.spec.values import BadValueError, show

MOST_BITS = 4096  # of a word or a number, and the most entries of a list

Bits = tuple[Any, ...]  # the least significant first. Only the algebra knows what a bit is
Entries = tuple[int, ...]  # of an S-box, whose outputs are as wide as its largest entry
Matrix = tuple[tuple[int, ...], ...]  # for each output bit, the input bits whose XOR it is
Variables = dict[
    str, Any
]  # a number, a word, a tuple, an array as a dict, a built-in function, or the node that defines one


@dataclass(frozen=True, eq=False)
class Word:
    bits: Bits


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]  # takes the algebra, the node that calls it, and the arguments


class Algebra(Protocol):
    """Each operation is told the node that asks for it."""

    zero: Any
    one: Any

    def xor(self, site: Node, words: Sequence[Bits]) -> Bits: ...

    def linear(self, site: Node, matrix: Matrix, word: Bits, span: int) -> Bits:
        """The matrix treats each `span` of bits alike."""

    def substitute(self, site: Node, table: Entries, inputs: Sequence[Bits], spacing: int) -> list[Bits]:
        """Each position of the words is one S-box, whose bits were `spacing` apart in the word that they came from."""

    def add(self, site: Node, a: Bits, b: Bits, subtracts: bool) -> Bits: ...

    def saw(self, site: Node, word: Bits) -> None:
        """Comes after each expression that gives a word."""

    def begin_round(self, variables: Variables) -> None:
        """Comes before each turn of an outermost loop, and after the last."""


def kind_of(value: object) -> str:
    if isinstance(value, Word):
        return f"a word of {len(value.bits)} bits"
    if isinstance(value, int):
        return f"the number {show(value)}"
    return "a function" if isinstance(value, Function | Node) else "a list"


def number(value: object, role: str) -> int:
    if not isinstance(value, int):
        remedy = "It must be known beforehand, so that the cipher's time does not depend on a secret."
        raise BadValueError(f"{role} is {kind_of(value)}, not a number", remedy if has_words(value) else "Give one.")
    return value


def entries(value: object, role: str) -> tuple[Any, ...]:
    if isinstance(value, dict):
        return tuple(value[index] for index in sorted(value))
    if not isinstance(value, tuple):
        raise BadValueError(f"{role} is {kind_of(value)}, not a list", "Write it as in [0, 2, 1] or 0..7.")
    return value


def numbers(value: object, role: str) -> list[int]:
    return [number(each, f"an entry of {role}") for each in entries(value, role)]


def has_words(value: object) -> bool:
    return isinstance(value, Word) or (isinstance(value, tuple | dict) and any(map(has_words, entries(value, ""))))


def bits_of(value: object, role: str) -> Bits:
    """A list of words stands for them side by side, the first on the left."""
    if isinstance(value, Word):
        return value.bits
    if not has_words(value):
        remedy = "Give a number a width, as in word(5, 8)." if isinstance(value, int) else "Give it a word."
        raise BadValueError(f"{role} is {kind_of(value)}, not a word", remedy)
    bits: Bits = ()
    for each in entries(value, role):
        bits = bits_of(each, role) + bits
        checked_width(len(bits))
    return bits


def checked_width(width: int) -> int:
    if not 1 <= width <= MOST_BITS:
        raise BadValueError(f"a word cannot have {show(width)} bits", f"It may have 1 to {MOST_BITS}.")
    return width


def constant(algebra: Algebra, value: int, width: int) -> Bits:
    """A negative number is in two's complement."""
    if value.bit_length() > checked_width(width):
        remedy = f"Mask it with & {(1 << width) - 1:#x} if that is meant." if width <= 64 else "Shorten it."
        raise BadValueError(f"the number {show(value)} does not fit in {width} bits", remedy)
    return tuple(algebra.one if value >> bit & 1 else algebra.zero for bit in range(width))


def cells(bits: Bits, size: int) -> list[Bits]:
    """The least significant first."""
    if size < 1 or len(bits) % size:
        cause = f"a word of {len(bits)} bits does not divide into parts of {show(size)}"
        raise BadValueError(cause, "Select the bits that are meant, as in x.bit[0..7].")
    return [bits[at : at + size] for at in range(0, len(bits), size)]


def joined(parts: Sequence[Bits]) -> Bits:
    return tuple(bit for part in parts for bit in part)


def alike(algebra: Algebra, operands: Sequence[object], role: str) -> list[Bits]:
    """Words of one width, which a number takes on."""
    words = [each if isinstance(each, int) else bits_of(each, role) for each in operands]
    widths = list(dict.fromkeys(len(word) for word in words if not isinstance(word, int)))
    if len(widths) != 1:
        cause = f"{role} has words of {' and '.join(map(str, widths))} bits" if widths else f"{role} has no word"
        raise BadValueError(cause, "They need one width. Select a part, as in x.bit[0..7], or widen with word(x, 32).")
    return [constant(algebra, word, widths[0]) if isinstance(word, int) else word for word in words]
