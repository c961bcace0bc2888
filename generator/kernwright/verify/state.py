"""Registers and memory as the static checker sees them.

A value is a known integer, an address, the content that a register had on entry, or only a taint.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from kernwright.machine.ir import Operand, Phys
from kernwright.machine.listing import Violation

STACK = "the stack"
_CELL = 4


class Taint(Enum):
    PUBLIC = 0
    SECRET = 1
    UNDEFINED = 2  # nothing promises what it is


# A walk takes millions of steps, and a member is several times slower to reach through its class.
PUBLIC, SECRET, UNDEFINED = Taint.PUBLIC, Taint.SECRET, Taint.UNDEFINED


class Address(NamedTuple):
    region: str
    offset: int


@dataclass(frozen=True)
class Entry:
    place: Phys


class Signs(frozenset[tuple[int, int]]):
    """It depends on secrets only through the sign bits that these steps took: each a step's number, and how many."""


Value = int | Address | Entry | Taint | Signs


def join(values: Iterable[Value]) -> Taint | Signs:
    result: Taint | Signs = PUBLIC
    for value in values:
        if value is SECRET:
            result = SECRET
        elif value is not PUBLIC and type(value) is not int:
            if type(value) is not Signs:
                return UNDEFINED
            if result is not SECRET:
                result = Signs(value | result) if type(result) is Signs else value
    return result


def join_ignoring_addresses(values: Sequence[Value]) -> Taint | Signs:
    result = join(values)
    return join(x for x in values if type(x) is not Address) if result is UNDEFINED else result


def is_secret(value: Value) -> bool:
    return value is SECRET or type(value) is Signs


class Registers(dict[Operand, Value]):
    """It also answers for an immediate, which is itself, and for a name, which is public."""

    def __missing__(self, operand: Operand) -> Value:
        return self.setdefault(operand, operand if isinstance(operand, int) else 0)


class Region(NamedTuple):
    size: int
    alignment: int
    writable: bool
    content: Taint


def _cells(offset: int, size: int) -> range:
    return range(offset - offset % _CELL, offset + size, _CELL)


def _is_whole(offset: int, size: int) -> bool:
    return offset % _CELL == size % _CELL == 0


class Memory:
    """Stack offsets count from the stack pointer on entry."""

    def __init__(self, regions: Mapping[str, Region]) -> None:
        self._regions = regions
        self.contents: dict[str, Value] = {name: region.content for name, region in regions.items()}
        self.stack: dict[int, Value] = {}

    def check_access(self, name: str, offset: int, size: int, alignment: int, stack_top: int, stores: bool) -> None:
        if name == STACK:
            if not stack_top <= offset <= -size:
                raise Violation("bounds", "the access is outside the function's own frame")
            return
        region = self._regions[name]
        if not 0 <= offset <= region.size - size:
            touched = f"bytes {offset} to {offset + size - 1}"
            raise Violation("bounds", f"{touched} are not all within the {region.size} of `{name}`")
        if offset % alignment or region.alignment % alignment:
            raise Violation("bounds", f"the access to `{name}` needs an alignment of {alignment}")
        if stores and not region.writable:
            raise Violation("bounds", f"`{name}` is read-only")

    def load(self, name: str, offset: int, size: int) -> Value:
        if name != STACK:
            return self.contents[name]
        if size == _CELL and offset % _CELL == 0:
            return self.stack.get(offset, UNDEFINED)
        cells = [self.stack.get(at, UNDEFINED) for at in _cells(offset, size)]
        return cells[0] if _is_whole(offset, size) and cells.count(cells[0]) == len(cells) else join(cells)

    def store(self, name: str, offset: int, size: int, value: Value) -> None:
        if name == STACK:
            is_whole = _is_whole(offset, size)
            for at in _cells(offset, size):
                self.stack[at] = value if is_whole else join([self.stack.get(at, UNDEFINED), value])
        elif join([value]) is UNDEFINED:
            raise Violation("registers", f"a register that was never set reaches `{name}`")
        elif is_secret(value):
            self.contents[name] = SECRET

    def secret_stack_bytes(self) -> int:
        return _CELL * sum(map(is_secret, self.stack.values()))
