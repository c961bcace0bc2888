"""Runs a function's text on terms. Pointers, counters and so the path taken are constants."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar

from kernwright.machine.ir import Phys
from kernwright.semantics.terms import NotSymbolicError, Term, Terms
from kernwright.targets.target import Abi
from kernwright.verify.listing import Listing, Statement, destination

_REGION_BITS = 20  # of an address, below the region's number
_STACK_BYTES = 1 << 19
_MOST_STEPS = 5_000_000

Handler = Callable[..., object]


@dataclass(eq=False)
class Region:
    """A buffer. Each byte is a term and a place in it."""

    name: str
    address: int
    size: int
    cells: dict[int, tuple[Term, int]] = field(default_factory=dict)
    writers: dict[int, Statement | None] = field(default_factory=dict)


@cache
def _words(text: str) -> tuple[str, tuple[str, ...]]:
    mnemonic, _, rest = text.partition(" ")
    return mnemonic, tuple(word.strip() for word in re.findall(r"(?:\[[^\]]*\]|\{[^}]*\}|[^,])+", rest))


class Machine(ABC):
    word_bits: int
    register_bits: ClassVar[Mapping[str, int]]  # by bank
    handlers: ClassVar[Mapping[str, Handler]]  # by mnemonic; each takes the machine and the operands' texts
    branches: ClassVar[Mapping[str, bool]]  # whether each is taken on zero

    def __init__(self, terms: Terms, listing: Listing, abi: Abi) -> None:
        self.t, self._listing, self.abi = terms, listing, abi
        self._regions: dict[int, Region] = {}
        self._tables: dict[str, Region] = {}
        self.registers: dict[Phys, Term] = {}
        self.flags: dict[str, Callable[[], Term]] = {}  # the conditions that the last instruction to set them defines
        self.read_after_write: set[tuple[str, str]] = set()  # of buffers, had they been at one place
        self.has_returned = False
        self._unknowns, self._arguments = 0, list[Region]()
        self._stack = self.allocate("the stack", _STACK_BYTES)

    def allocate(self, name: str, size: int, content: Term | None = None, address: int | None = None) -> Region:
        if size >> _REGION_BITS or len(self._regions) >> 31 - _REGION_BITS:
            raise NotSymbolicError("its buffers are too large or too many")
        region = Region(name, address or len(self._regions) + 1 << _REGION_BITS, size)
        self._regions[region.address >> _REGION_BITS] = region
        if content:
            self._put(region, 0, content)
        return region

    def unknown(self, bits: int) -> Term:
        self._unknowns += 1
        return self.t.variable("unset", self._unknowns, bits)

    def table(self, symbol: str) -> int:
        if symbol not in self._tables:
            data = self._listing.tables[symbol]
            region = self.allocate(symbol, len(data))
            for at in range(0, len(data), 8):
                self._put(region, at, self.t.constant(int.from_bytes(data[at : at + 8], "little"), 64))
            self._tables[symbol] = region
        return self._tables[symbol].address

    def _located(self, address: int, size: int) -> tuple[Region, int]:
        region = self._regions.get(address >> _REGION_BITS)
        if region is None or not 0 <= address - region.address <= region.size - size:
            raise NotSymbolicError("the access is outside every buffer")
        return region, address - region.address

    def _put(self, region: Region, start: int, x: Term) -> None:
        region.cells.update((start + at, (x, at)) for at in range(x.width // 8))

    def store(self, address: int, x: Term) -> None:
        region, start = self._located(address, x.width // 8)
        self._put(region, start, x)
        region.writers.update(dict.fromkeys(range(start, start + x.width // 8), self.t.origin))

    def load(self, address: int, bits: int) -> Term:
        region, start = self._located(address, bits // 8)
        for other in self._arguments if region in self._arguments else ():
            if other.writers and not other.writers.keys().isdisjoint(range(start, start + bits // 8)):
                self.read_after_write.add((other.name, region.name))
        return self.content(region, start, bits // 8)

    def content(self, region: Region, start: int, size: int) -> Term:
        runs: list[list[Any]] = []
        for at in range(start, start + size):
            if at not in region.cells:
                region.cells[at] = self.unknown(8), 0
            x, place = region.cells[at]
            if runs and runs[-1][0] is x and runs[-1][2] == place:
                runs[-1][2] += 1
            else:
                runs.append([x, place, place + 1])
        return self.t.concat([self.t.extract(x, 8 * low, 8 * (high - low)) for x, low, high in runs])

    def get(self, place: Phys, bits: int) -> Term:
        """The low bits. A register keeps what was last written to it, and is zero above that."""
        if place not in self.registers:
            self.registers[place] = self.unknown(self.register_bits[place.bank])
        return self.t.zext(self.registers[place], bits)

    def condition(self, name: str) -> Term:
        if name not in self.flags:
            raise NotSymbolicError("the flags are not defined here")
        return self.flags[name]()

    def compare(self, a: Term, b: Term) -> Term:
        """Sets the flags as for a - b, which it returns."""
        self.set_flags(difference := self.t.apply("sub", a, b))
        self.flags |= {"less": lambda: self.t.less(a, b, signed=True), "borrow": lambda: self.t.less(a, b)}
        return difference

    def set_flags(self, result: Term) -> None:
        self.flags = {"negative": lambda: self.t.sign(result), "zero": lambda: self.t.constant(result.known == 0, 1)}

    def call(self, symbol: str, arguments: Sequence[Region | Term | int]) -> Term:
        """Returns the result registers, joined."""
        self.registers, self.flags, self.has_returned = {}, {}, False
        self._arguments = [each for each in arguments if isinstance(each, Region)]
        self._stack.cells.clear()
        top = self._stack.address + _STACK_BYTES - 64 - 8 * (self.abi.link is None)
        for place, each in [(self.abi.stack_pointer, top), *zip(self.abi.arguments, arguments, strict=False)]:
            value = each.address if isinstance(each, Region) else each
            self.registers[place] = value if isinstance(value, Term) else self.t.constant(value, self.word_bits)
        self._run(self._listing.functions[symbol])
        return self.t.concat([self.get(place, self.word_bits) for place in self.abi.results])

    def _run(self, statements: Sequence[Statement]) -> None:
        labels: dict[str, list[int]] = {}
        for index, statement in enumerate(statements):
            if statement.label:
                labels.setdefault(statement.label, []).append(index)
        index = 0
        for _ in range(_MOST_STEPS):
            if self.has_returned or index == len(statements):
                break
            self.t.origin = statement = statements[index]
            index, (mnemonic, operands) = index + 1, _words(statement.text)
            if mnemonic in self.handlers:
                self.handlers[mnemonic](self, *operands)
            elif mnemonic in self.branches:
                if self.condition("zero").known == self.branches[mnemonic]:
                    index = destination(labels, operands[0], index)
            elif not statement.label:
                raise NotSymbolicError("this instruction has no semantics")
        if not self.has_returned:
            raise NotSymbolicError("the function does not return")

    def leave(self, *_: str) -> None:
        self.has_returned = True

    def rest(self, *_: str) -> None:
        """An instruction that changes no value."""
        return

    @abstractmethod
    def read(self, operand: str, bits: int = 0) -> Term:
        """`bits` is for an operand that does not say its own size."""

    @abstractmethod
    def write(self, operand: str, x: Term) -> None: ...
