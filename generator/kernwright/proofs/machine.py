"""Runs a function's text on terms. Pointers, counters and so the path taken are constants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, filterfalse

from kernwright.machine.executor import Executor, Steps, blocks_of
from kernwright.machine.ir import Abi, Mem, Phys
from kernwright.machine.listing import Listing, Statement
from kernwright.machine.steps import Access, Conditions, Indexed
from kernwright.machine.syntax import InstructionSet
from kernwright.machine.terms import NotSymbolicError, Term, Terms
from kernwright.proofs.report import UndecidedError

_REGION_BITS = 20  # of an address, below the region's number
_STACK_BYTES, _MOST_BYTES = 1 << 19, 1 << 22


@dataclass(eq=False)
class Region:
    """A buffer. Each byte is a term and a place in it."""

    name: str
    address: int
    size: int
    cells: dict[int, tuple[Term, int]] = field(default_factory=dict)
    writers: dict[int, Statement | None] = field(default_factory=dict)


StoreHook = Callable[[Region, int, Term], Term]  # takes the place and the value, and gives what is to stand there


class Machine(Executor):
    most_instructions = 20_000_000
    on_store: StoreHook | None = None

    def __init__(self, terms: Terms, listing: Listing, instruction_set: InstructionSet, abi: Abi) -> None:
        self.t, self._listing, self._instruction_set, self.abi = terms, listing, instruction_set, abi
        styles = sorted(instruction_set.styles.values(), key=lambda style: style.bits)
        self._register_bits = {"mask": 64} | {style.bank: style.bits for style in styles}
        self.word_bits = self._register_bits["gpr"]
        self._regions: dict[int, Region] = {}
        self._tables: dict[str, Region] = {}
        self.registers: dict[Phys, Term] = {}
        self._conditions: Conditions = {}
        self.read_after_write: set[tuple[str, str]] = set()  # of buffers, had they been at one place
        self._unknowns, self._arguments = 0, list[Region]()
        self._stack = self.allocate("the stack", _STACK_BYTES)

    def allocate(self, name: str, size: int, content: Term | None = None, address: int | None = None) -> Region:
        region = Region(name, address or max(self._regions, default=0) + 1 << _REGION_BITS, size)
        if region.address + size >> 31 or size > _MOST_BYTES:
            raise UndecidedError("its buffers are too large or too many")
        numbers = range(region.address >> _REGION_BITS, (region.address + size >> _REGION_BITS) + 1)
        self._regions |= dict.fromkeys(numbers, region)
        if content:
            # A load would search a long concatenation from its start.
            parts = content.parts if all(part.width % 8 == 0 for part in content.parts) else (content,)
            for start, part in zip(accumulate((part.width // 8 for part in parts), initial=0), parts, strict=False):
                self._put(region, start, part)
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
        self._put(region, start, self.on_store(region, start, x) if self.on_store else x)
        region.writers.update(dict.fromkeys(range(start, start + x.width // 8), self.t.origin))

    def load(self, address: int, bits: int) -> Term:
        region, start = self._located(address, bits // 8)
        for other in self._arguments if region in self._arguments else ():
            if other.writers and not other.writers.keys().isdisjoint(range(start, start + bits // 8)):
                self.read_after_write.add((other.name, region.name))
        return self.content(region, start, bits // 8)

    def content(self, region: Region, start: int, size: int) -> Term:
        cells, places = region.cells, range(start, start + size)
        for at in filterfalse(cells.__contains__, places):
            cells[at] = self.unknown(8), 0
        return self.t.of_bytes(map(cells.__getitem__, places))

    def get(self, place: Phys, bits: int) -> Term:
        """The low bits. A register keeps what was last written to it, and is zero above that."""
        if place not in self.registers:
            self.registers[place] = self.unknown(self._register_bits[place.bank])
        return self.t.zext(self.registers[place], bits)

    def call(self, symbol: str, arguments: Sequence[Region | Term | int]) -> Term:
        """Returns the result registers, joined."""
        self.registers, self._conditions = {}, {}
        self._arguments = [each for each in arguments if isinstance(each, Region)]
        self._stack.cells.clear()
        top = self._stack.address + _STACK_BYTES - (64 if self.abi.link else 72)
        for place, each in [(self.abi.stack_pointer, top), *zip(self.abi.arguments, arguments, strict=False)]:
            value = each.address if isinstance(each, Region) else each
            self.registers[place] = value if isinstance(value, Term) else self.t.constant(value, self.word_bits)
        self.run(blocks_of(self._listing, symbol, self._instruction_set, self.abi))
        return self.t.concat([self.get(place, self.word_bits) for place in self.abi.results])

    def execute(self, steps: Steps) -> None:
        t, stack_pointer = self.t, self.abi.stack_pointer
        for t.origin, step in steps:
            op, inputs = step.op, list(map(self._read, step.inputs))
            inputs += [self._condition(op.condition)] if op.condition else []
            try:
                results, conditions = step.compute(t, inputs)
            except (IndexError, ValueError, OverflowError):  # the tables do not say which immediates can be encoded
                raise NotSymbolicError("an operand is out of range") from None
            for (to, _), x in zip(step.outputs, results, strict=True):
                if isinstance(to, Mem | Indexed):
                    self.store(self._addresses(to)[0], x)
                elif isinstance(to, Phys):
                    self.registers[to] = x
            if op.sets_flags:
                self._conditions = conditions
            if op.stack:
                self.registers[stack_pointer] = t.constant(self._known(stack_pointer) + op.stack, self.word_bits)
            if op.meaning == "clear_upper":
                low = [place for place in self.registers if place.bank == "vec" and place.number < 16]
                self.registers |= {place: self.get(place, 128) for place in low}

    def is_zero(self, branch: Statement) -> bool:
        self.t.origin = branch
        return bool(self._condition("zero").known)

    def _condition(self, name: str) -> Term:
        if name not in self._conditions:
            raise NotSymbolicError("the flags are not defined here")
        return self._conditions[name]()

    def _known(self, place: Phys) -> int:
        return self.get(place, self.word_bits).known

    def _addresses(self, at: Mem | Indexed) -> list[int]:
        if isinstance(at, Mem):
            return [at.offset + (self._known(at.base) if isinstance(at.base, Phys) else self.table(at.symbol))]
        indices = self.t.lanes(self.get(at.indices, at.index_bits), 32 if at.indices.bank == "vec" else at.index_bits)
        return [self._known(at.base) + at.scale * index.signed for index in indices]

    def _read(self, access: Access) -> Term:
        operand, bits = access
        if isinstance(operand, Mem | Indexed):
            return self.t.concat([self.load(address, bits) for address in self._addresses(operand)])
        if isinstance(operand, Phys):
            return self.get(operand, bits)
        return self.t.constant(operand if isinstance(operand, int) else self.table(str(operand)), bits)
