"""One lap of a kernel that walks through its buffers, for any count and wherever the pointers stand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import NamedTuple

from kernwright.contracts import Contract
from kernwright.machine.ir import Mem, Phys
from kernwright.machine.listing import Statement
from kernwright.machine.steps import Indexed
from kernwright.machine.terms import NotSymbolicError, Term, Terms
from kernwright.proofs.claims import EXACT
from kernwright.proofs.code import Code
from kernwright.proofs.loops import CountedLoops, State
from kernwright.proofs.report import ClaimError, UndecidedError

_MOST_COUNTS_TRIED = 64


class TermsWithTables(Terms):
    def looked_up(self, table: bytes, offset: Term, bits: int) -> Term:
        if offset.is_constant:
            return self.constant(int.from_bytes(table[offset.value : offset.value + bits // 8], "little"), bits)
        return self._term("lookup", bits, (offset,), table)

    def rebuilt(self, term: Term, args: Sequence[Term]) -> Term:
        return self.looked_up(term.value, args[0], term.width) if term.op == "lookup" else super().rebuilt(term, args)


class Store(NamedTuple):
    offset: Term  # from where the first buffer's pointer stood when the lap began
    value: Term
    at: Statement | None


@dataclass
class Lap:
    """Every pointer but the first moves on by its buffer's unit, and reads only within that."""

    stores: list[Store] = field(default_factory=list)
    lookups: list[Term] = field(default_factory=list)
    pointers: dict[str, Term] = field(default_factory=dict)  # that it used, by buffer
    moved: Term | None = None  # how far the first pointer goes on
    distance: Term | None = None  # how far that has gone in the end
    returned: Term | None = None


class _Walking(CountedLoops):
    units: Mapping[str, Term]  # by buffer, what one lap may read
    written: str
    lap: Lap | None = None
    may_share = False  # what it reads may be what it writes

    def prepare(self, contract: Contract, units: Mapping[str, Term]) -> list[Term]:
        """Returns the arguments."""
        self.units, self.written = units, contract.parameters[0].name
        self._starts_of = {each.name: self.t.variable(each.name, -1, self.word_bits) for each in contract.parameters}
        self._buffers = {x: name for name, x in self._starts_of.items()}  # by pointer
        self._sites: list[Term] = []
        self._current: Lap | None = None
        return [self._starts_of[each.name] if each.is_buffer else self.count for each in contract.parameters]

    def begin_lap(self) -> None:
        self._current = Lap()

    def end_other_lap(self) -> None:
        raise UndecidedError("it has a loop that does not run over the count")

    def summarise(self, before: State, after_one: State, lap: Callable[[State], State]) -> State:
        if self.lap:
            raise NotSymbolicError("it has a second loop")
        state = {place: self.t.variable("held", at, x.width) for at, (place, x) in enumerate(before.items())}
        self._buffers = {state[place]: self._buffers[x] for place, x in before.items() if x in self._buffers}
        after = {state[place]: x for place, x in lap(state).items()}
        assert self._current
        self.lap, self._current = self._current, None
        for name, pointer in self.lap.pointers.items():
            base, moved = self._split(after[pointer])
            if base is pointer and name == self.written:
                self.lap.moved, self.lap.distance = moved, self.t.apply("sub", pointer, self._starts_of[name])
            elif base is not pointer or moved is not self.t.constant(self.units[name].width // 8, self.word_bits):
                raise NotSymbolicError(f"`{name}` does not move on by what a lap reads")
        return state

    def _split(self, address: Term) -> tuple[Term | None, Term]:
        """The pointer in it, if there is one, and the rest."""
        t, waiting, summands = self.t, [address], [self.t.constant(0, self.word_bits)]
        while waiting:
            x = waiting.pop()
            (waiting if x.op == "add" else summands).extend(x.args if x.op == "add" else [x])
        if base := next((x for x in summands if x in self._buffers), None):
            summands.remove(base)
        return base, reduce(partial(t.apply, "add"), sorted(summands, key=lambda x: not x.is_constant))

    def _addresses(self, at: Mem | Indexed) -> list[int]:
        """One that is not known is kept, and gets a negative number."""
        t, bits = self.t, self.word_bits
        if isinstance(at, Indexed) and at.indices.bank == "gpr":
            index = t.zext(self.get(at.indices, at.index_bits), bits)
            address = t.apply("add", self.get(at.base, bits), t.apply("mul", index, t.constant(at.scale, bits)))
        elif isinstance(at, Mem) and isinstance(at.base, Phys):
            address = t.apply("add", self.get(at.base, bits), t.constant(at.offset, bits))
        else:
            return super()._addresses(at)
        self._sites.append(address)
        return [address.value if address.is_constant else -len(self._sites)]

    def _access(self, site: int) -> tuple[Lap, str | None, Term]:
        base, offset = self._split(self._sites[-site - 1])
        if self._current is None:
            raise NotSymbolicError("it reaches a buffer outside its loop")
        if base and self._current.pointers.setdefault(self._buffers[base], base) is not base:
            raise NotSymbolicError("it has two pointers into one buffer")
        return self._current, self._buffers[base] if base else None, offset

    def load(self, address: int, bits: int) -> Term:
        if address >= 0:
            return super().load(address, bits)
        lap, name, offset = self._access(address)
        if name is None:
            return self._from_table(lap, offset, bits)
        if name not in self.units or offset.known + bits // 8 > self.units[name].width // 8:
            raise NotSymbolicError(f"it reads beyond this lap's part of `{name}`")
        for store in (store for store in lap.stores if store.offset.is_constant and self.may_share):
            if -store.value.width // 8 < store.offset.value - offset.known < bits // 8:
                raise NotSymbolicError("it reads where it has just written")
        return self.t.extract(self.units[name], 8 * offset.known, bits)

    def _from_table(self, lap: Lap, address: Term, bits: int) -> Term:
        start, index = address.args if address.op == "add" else (address, address)
        start, index = (index, start) if index.is_constant else (start, index)
        symbol = next((symbol for symbol, each in self._tables.items() if each.address == start.known), None)
        if symbol is None:
            raise NotSymbolicError("the access is outside every buffer")
        assert isinstance(self.t, TermsWithTables)
        lap.lookups.append(self.t.looked_up(self._listing.tables[symbol], index, bits))
        return lap.lookups[-1]

    def store(self, address: int, x: Term) -> None:
        if address >= 0:
            super().store(address, x)
            return
        lap, name, offset = self._access(address)
        if name != self.written:
            raise NotSymbolicError(f"it writes outside `{self.written}`")
        lap.stores.append(Store(offset, x, self.t.origin))


def laps(code: Code, t: TermsWithTables, contract: Contract, units: Mapping[str, Term]) -> Iterator[Lap]:
    """One for each calling convention. That a count of 0 touches no buffer is shown by the walk."""
    for abi in code.target.abis:
        machine = code.machine_of(_Walking, t, abi)
        machine.may_share = bool(contract.may_alias) or contract.parameters[0].access == "inout"
        returned = code.call(machine, contract.name, *machine.prepare(contract, units))
        if not machine.lap or not machine.lap.moved:
            raise ClaimError("it has no loop that writes its output", None)
        machine.lap.returned = t.extract(returned, 0, machine.word_bits)
        yield machine.lap


def written_by(t: Terms, lap: Lap, size: int) -> Term:
    """Of a lap that must fill the next `size` bytes of the output."""
    cells: dict[int, Term] = {}
    for store in lap.stores:
        if not store.offset.is_constant:
            raise ClaimError("this address depends on the data", store.at)
        cells |= dict(enumerate(t.lanes(store.value, 8), store.offset.value))
    if not lap.moved or lap.moved is not t.constant(size, lap.moved.width) or sorted(cells) != list(range(size)):
        raise ClaimError(f"a lap does not write exactly the next {size} bytes", lap.stores[-1].at)
    return t.concat([cells[at] for at in range(size)])


def prove_wipe(code: Code, contract: Contract) -> str:
    t, area = TermsWithTables(), contract.parameters[0]
    try:
        for lap in laps(code, t, contract, {}):
            if written_by(t, lap, area.size) is not t.constant(0, 8 * area.size):
                raise ClaimError("it writes something other than zeros", lap.stores[0].at)
    except UndecidedError:  # a large unit has a loop of its own, but then there are few counts to try
        if len(contract.counts) > _MOST_COUNTS_TRIED:
            raise
        for count in filter(None, contract.counts):
            for run in code.runs(t, contract, {}, count):
                if run.output(area.name) is not t.constant(0, 8 * area.bytes_for(count)):
                    raise ClaimError("it leaves something other than zeros", run.writer(area.name, 0)) from None
    return f"{EXACT}, for every count"
