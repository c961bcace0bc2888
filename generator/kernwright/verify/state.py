"""Registers and memory as the static checker sees them.

A value is a known integer, an address, the content that a register had on entry, or only a taint.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from kernwright.asm.ir import Phys

STACK = "the stack"
_CELL = 4


class Taint(Enum):
    PUBLIC = 0
    SECRET = 1
    UNDEFINED = 2  # nothing promises what it is


class Address(NamedTuple):
    region: str
    offset: int


@dataclass(frozen=True)
class Entry:
    place: Phys


Value = int | Address | Entry | Taint


class Violation(Exception):
    def __init__(self, check: str, message: str) -> None:
        super().__init__(message)
        self.check, self.message = check, message


def join(values: Iterable[Value]) -> Taint:
    result = Taint.PUBLIC
    for value in values:
        if value is Taint.SECRET:
            result = Taint.SECRET
        elif value is Taint.UNDEFINED or type(value) in (Entry, Address):
            return Taint.UNDEFINED
    return result


class Region(NamedTuple):
    size: int
    alignment: int
    writable: bool
    content: Taint


def _cells(address: Address, size: int) -> range:
    return range(address.offset - address.offset % _CELL, address.offset + size, _CELL)


def _is_whole(address: Address, size: int) -> bool:
    return address.offset % _CELL == size % _CELL == 0


class Memory:
    """Stack offsets count from the stack pointer on entry."""

    def __init__(self, regions: Mapping[str, Region]) -> None:
        self._regions = regions
        self._stack: dict[int, Value] = {}

    def locate(self, address: Value, size: int, alignment: int, stack_pointer: Value, stores: bool) -> Address:
        if not isinstance(address, Address):
            if address is Taint.SECRET:
                raise Violation("constant time", "a secret reaches an address")
            raise Violation("bounds", "the address is not within any buffer")
        if address.region == STACK:
            assert isinstance(stack_pointer, Address)
            if not stack_pointer.offset <= address.offset <= -size:
                raise Violation("bounds", "the access is outside the function's own frame")
            return address
        region = self._regions[address.region]
        if not 0 <= address.offset <= region.size - size:
            touched = f"bytes {address.offset} to {address.offset + size - 1}"
            raise Violation("bounds", f"{touched} are not all within the {region.size} of `{address.region}`")
        if address.offset % alignment or region.alignment % alignment:
            raise Violation("bounds", f"the access to `{address.region}` needs an alignment of {alignment}")
        if stores and not region.writable:
            raise Violation("bounds", f"`{address.region}` is read-only")
        return address

    def load(self, address: Address, size: int) -> Value:
        if address.region != STACK:
            return self._regions[address.region].content
        cells = [self._stack.get(at, Taint.UNDEFINED) for at in _cells(address, size)]
        return cells[0] if _is_whole(address, size) and cells.count(cells[0]) == len(cells) else join(cells)

    def store(self, address: Address, size: int, value: Value) -> None:
        if address.region == STACK and _is_whole(address, size):
            self._stack.update(dict.fromkeys(_cells(address, size), value))
        elif address.region == STACK:
            self._stack.update(
                {at: join([self._stack.get(at, Taint.UNDEFINED), value]) for at in _cells(address, size)}
            )
        elif join([value]) is Taint.UNDEFINED:
            raise Violation("registers", f"a register that was never set reaches `{address.region}`")

    def secret_stack_bytes(self) -> int:
        return _CELL * sum(value is Taint.SECRET for value in self._stack.values())
