"""The types of C, as far as glue uses them."""

from collections.abc import Mapping
from typing import NamedTuple


class Integer(NamedTuple):
    size: int
    is_signed: bool

    def wrapped(self, value: int) -> int:
        half = self.is_signed << 8 * self.size - 1
        return (value + half & (1 << 8 * self.size) - 1) - half


class PointerTo(NamedTuple):
    size: int
    target: "Type"


class Array(NamedTuple):
    size: int
    item: "Type"


class Struct(NamedTuple):
    """Or a union."""

    size: int
    members: Mapping[str, tuple[int, "Type"]]  # each with its offset
    alignment: int


class Function(NamedTuple):
    size: int
    result: "Type"


Type = Integer | PointerTo | Array | Struct | Function
INT, VOID = Integer(4, True), Integer(1, False)


def alignment_of(kind: Type) -> int:
    return (
        alignment_of(kind.item)
        if isinstance(kind, Array)
        else kind.alignment
        if isinstance(kind, Struct)
        else kind.size
    )


def common_type(a: Integer, b: Integer = INT) -> Integer:
    """By the usual arithmetic conversions."""
    return max(INT, a, b, key=lambda each: (each.size, not each.is_signed))
