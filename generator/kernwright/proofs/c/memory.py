"""Objects of C, whose bytes may be numbers, parts of terms, or parts of pointers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, repeat
from typing import Any, NamedTuple

from kernwright.machine.terms import Term, Terms
from kernwright.proofs.report import ClaimError

_unset = count()


@dataclass(eq=False)
class Object:
    cells: list[Any]  # each None, a number, or a value and a byte's place in it
    is_writable: bool = True


class Pointer(NamedTuple):
    """It may reach from `low` to `high`, which are the ends of the array or the member that it was taken from."""

    object: Object
    at: int
    low: int
    high: int
    name: str

    @classmethod
    def to_new(cls, name: str, size: int) -> "Pointer":
        return cls(Object([None] * size), 0, 0, size, name)

    def moved(self, distance: int) -> "Pointer":
        return Pointer(self.object, self.at + distance, self.low, self.high, self.name)

    def member(self, name: str, offset: int, size: int) -> "Pointer":
        span = self.moved(offset).span(size)
        return Pointer(self.object, span.start, span.start, span.stop, name)

    def span(self, size: int) -> slice:
        if not self.low <= self.at <= self.high - size:
            touched = f"bytes {self.at - self.low} to {self.at - self.low + size - 1}"
            raise ClaimError(f"{touched} are not all within the {self.high - self.low} of `{self.name}`", None)
        return slice(self.at, self.at + size)


Value = int | Term | Pointer


class Memory:
    def __init__(self, t: Terms) -> None:
        self.t = t

    def load(self, pointer: Pointer, size: int) -> Any:
        """A number is unsigned."""
        return self._joined(pointer.object.cells[pointer.span(size)])

    def term(self, pointer: Pointer, size: int) -> Term:
        return self.as_term(self.load(pointer, size), size)

    def as_term(self, value: Value, size: int) -> Term:
        if isinstance(value, Pointer):
            raise ClaimError("a pointer is used as data", None)
        return value if isinstance(value, Term) else self.t.constant(value, 8 * size)

    def items(self, pointer: Pointer, count: int, size: int) -> list[Any]:
        cells = pointer.object.cells[pointer.span(count * size)]
        return [self._joined(cells[at : at + size]) for at in range(0, len(cells), size)]

    def _joined(self, cells: list[Any]) -> Any:
        if type(first := cells[0]) is tuple:
            value, start = first
            if cells == list(zip(repeat(value), range(start, start + len(cells)))):
                return self.t.extract(value, 8 * start, 8 * len(cells)) if isinstance(value, Term) else value
        elif all(type(cell) is int for cell in cells):
            return int.from_bytes(bytes(cells), "little")
        return self.t.of_bytes(map(self._byte, cells))

    def _byte(self, cell: Any) -> tuple[Term, int]:
        if cell is None:
            return self.t.variable("unset", next(_unset), 8), 0
        value, place = cell if type(cell) is tuple else (cell, 0)
        return self.as_term(value, 1), place

    def store(self, pointer: Pointer, size: int, value: Value) -> None:
        self.store_items(pointer, size, [value])

    def store_items(self, pointer: Pointer, size: int, values: Sequence[Value]) -> None:
        self.store_cells(pointer, cells_of(values, size))

    def store_cells(self, pointer: Pointer, cells: Sequence[Any]) -> None:
        if cells and not pointer.object.is_writable:
            raise ClaimError(f"`{pointer.name}` is read-only", None)
        pointer.object.cells[pointer.span(len(cells))] = cells


def cells_of(values: Sequence[Value], size: int) -> list[Any]:
    cells: list[Any] = []
    for value in values:
        if isinstance(value, int):
            cells += (value & (1 << 8 * size) - 1).to_bytes(size, "little")
        elif isinstance(value, Term) and value.is_constant:
            cells += value.value.to_bytes(size, "little")
        else:
            cells += zip(repeat(value), range(size))
    return cells
