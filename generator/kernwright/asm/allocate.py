"""Register allocation, with spills.

Straight-line code evicts the value that is needed last. Each value that enters a loop either keeps one register for
the whole loop or lives in memory between iterations, so the back edge needs no moves.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from kernwright.asm.ir import Function, Instr, Item, Loop, Mem, Operand, Phys, Reg, instructions
from kernwright.asm.liveness import Liveness

_SCRATCH = 3  # registers that a loop leaves to its temporaries at the least


@dataclass(frozen=True)
class RegisterFile:
    order: Mapping[str, Sequence[int]]  # per bank, the most preferred first
    slot_bytes: Mapping[str, int]
    spill: Callable[[Phys, int], Instr]  # to and from an offset in the spill area
    reload: Callable[[Phys, int], Instr]
    load_constant: Callable[[Phys, Mem], Instr] | None = None


@dataclass(frozen=True)
class Allocation:
    body: list[Item]
    used: frozenset[Phys]
    spill_bytes: int
    spills: int  # spill and reload instructions in the text


def allocate(function: Function, registers: RegisterFile, argument_places: Sequence[Phys]) -> Allocation:
    allocator = _Allocator(function, registers, argument_places)
    body = allocator.place_items(function.body)
    spill_bytes, spills = allocator.assign_slots(body)
    used = {x for instr, _ in instructions(body) for x in instr.operands if isinstance(x, Phys)}
    return Allocation(body, frozenset(used), spill_bytes, spills)


class _CrowdedError(Exception):
    """The loop at this depth holds too many values in registers of this bank."""

    def __init__(self, depth: int, bank: str) -> None:
        self.depth, self.bank = depth, bank


class _Allocator:
    def __init__(self, function: Function, registers: RegisterFile, argument_places: Sequence[Phys]) -> None:
        self._registers = registers
        self._live = Liveness(function)
        places = zip(function.arguments, argument_places, strict=True)
        self._resident: dict[Reg, int] = {reg: place.number for reg, place in places if reg in self._live.last}
        self._saved: set[Reg] = set()  # memory holds the current value
        self._pinned: list[set[Reg]] = []
        self._folded: set[Reg] = set()  # constants that did not keep a register, and are not offered one again
        self._transfers: dict[Instr, tuple[Reg, bool]] = {}
        self._out: list[Item] = []

    def place_items(self, items: list[Item]) -> list[Item]:
        outer, self._out = self._out, []
        try:
            for item in items:
                if isinstance(item, Instr):
                    self._out.append(self._place(item))
                else:
                    self._place_loop(item)
            return self._out
        finally:
            self._out = outer

    def _place(self, instr: Instr) -> Instr:
        now = self._live.position[instr]
        constants = [reg for reg in instr.reads() if reg.home]
        instr = self._fold_constant(instr, now)
        reads, writes = instr.reads(), instr.writes()
        for reg in reads:
            self._make_resident(reg, now, keep=reads)
        sources = {reg: self._resident[reg] for reg in reads}
        if not instr.op.ascending:
            self._release([reg for reg in (*reads, *constants) if reg not in writes], now)
        for reg in writes:
            if reg not in self._resident:
                self._resident[reg] = self._take(reg, now, keep=writes + reads * instr.op.ascending)
            self._saved.discard(reg)
        if instr.op.ascending:
            self._resident.update(zip(writes, sorted(self._resident[reg] for reg in writes), strict=True))
        places = sources | {reg: self._resident[reg] for reg in writes}
        self._release([*reads, *writes], now)
        return replace(instr, operands=tuple(_physical(operand, places) for operand in instr.operands))

    def _fold_constant(self, instr: Instr, now: int) -> Instr:
        """Reads a constant straight from its table where it is not worth a register."""
        index = instr.op.folds
        if index is None or isinstance(instr.operands[index], Mem):
            return instr
        operands = list(instr.operands)
        for candidate in (index, index - 1) if instr.op.commutes else (index,):
            reg = operands[candidate]
            if isinstance(reg, Reg) and reg.home and reg not in self._resident and not self._worth_loading(reg, now):
                operands[candidate], operands[index] = operands[index], reg.home
                return replace(instr, operands=tuple(operands))
        return instr

    def _worth_loading(self, constant: Reg, now: int) -> bool:
        if self._pinned or constant in self._folded:
            return False
        return self._live.touches_left(constant, now) >= 2 and bool(self._free(constant))

    def _release(self, regs: list[Reg], now: int) -> None:
        for reg in regs:
            if self._live.last[reg] <= now:
                self._resident.pop(reg, None)

    def _free(self, reg: Reg) -> list[int]:
        taken = {number for other, number in self._resident.items() if other.bank == reg.bank}
        return [number for number in reg.choices or self._registers.order[reg.bank] if number not in taken]

    def _take(self, reg: Reg, now: int, keep: Sequence[Reg]) -> int:
        if free := self._free(reg):
            return free[0]
        allowed = reg.choices or self._registers.order[reg.bank]
        rivals = [r for r, number in self._resident.items() if r.bank == reg.bank and number in allowed]
        victim = max((r for r in rivals if r not in keep), key=lambda r: self._eviction_merit(r, now))
        number = self._resident[victim]
        self._evict(victim)
        return number

    def _eviction_merit(self, reg: Reg, now: int) -> tuple[bool, int]:
        distance = (self._live.next_touch(reg, now) or now) - now
        return reg.home is not None, distance * (2 if reg in self._saved else 1)

    def _evict(self, reg: Reg) -> None:
        for depth in reversed(range(len(self._pinned))):
            if reg in self._pinned[depth]:
                raise _CrowdedError(depth, reg.bank)
        place = Phys(reg.bank, self._resident.pop(reg))
        if reg.home:
            self._folded.add(reg)
        elif reg not in self._saved:
            self._saved.add(reg)
            self._transfer(reg, place, stores=True)

    def _make_resident(self, reg: Reg, now: int, keep: Sequence[Reg]) -> None:
        if reg in self._resident:
            return
        assert reg.home or reg in self._saved, "a register is read before it is written"
        self._resident[reg] = self._take(reg, now, keep)
        place = Phys(reg.bank, self._resident[reg])
        if reg.home:
            assert self._registers.load_constant
            self._out.append(self._registers.load_constant(place, reg.home))
        else:
            self._transfer(reg, place, stores=False)

    def _transfer(self, reg: Reg, place: Phys, stores: bool) -> None:
        """Its slot is known only at the end, when `assign_slots` fills it in."""
        instr = self._registers.spill(place, 0)
        self._transfers[instr] = (reg, stores)
        instr.operands = (place,)
        self._out.append(instr)

    def _place_loop(self, loop: Loop) -> None:
        start, end = self._live.span[loop]
        uses: Counter[Reg] = Counter()
        written: set[Reg] = set()
        for instr, weight in instructions([*loop.body, *loop.latch]):
            written.update(instr.writes())
            for reg in instr.reads() + instr.writes():
                if self._live.first[reg] < start:
                    uses[reg] += weight
        held = sorted(dict.fromkeys([*uses, *self._resident]), key=lambda reg: -uses[reg])
        for bank, order in self._registers.order.items():
            surplus = [reg for reg in held if reg.bank == bank][len(order) - _SCRATCH :]
            held = [reg for reg in held if reg not in surplus]
        before = (dict(self._resident), set(self._saved), set(self._folded), len(self._out), len(self._pinned))
        while True:
            try:
                self._try_loop(loop, held, written)
                break
            except _CrowdedError as crowded:
                del self._pinned[before[4] :]
                if crowded.depth != before[4]:
                    raise
                self._resident, self._saved, self._folded = dict(before[0]), set(before[1]), set(before[2])
                del self._out[before[3] :]
                rivals = [reg for reg in reversed(held) if reg.bank == crowded.bank]
                held.remove(min(rivals, key=lambda reg: (uses[reg] > 0, not reg.home, uses[reg])))
        self._release(list(self._resident), end)

    def _try_loop(self, loop: Loop, held: list[Reg], written: set[Reg]) -> None:
        start, _ = self._live.span[loop]
        for reg in [reg for reg in self._resident if reg not in held]:
            self._evict(reg)
        for reg in held:
            self._make_resident(reg, start - 1, keep=held)
        self._saved -= written.intersection(held)
        saved_at_entry = set(self._saved)
        skip = self._place(loop.skip) if loop.skip else None
        self._pinned.append(set(held))
        body = self.place_items([*loop.body, *loop.latch[:-1]])
        outer, self._out = self._out, body
        try:
            branch = self._place(loop.latch[-1])
            for reg in [reg for reg in self._resident if reg not in held]:
                self._evict(reg)
        finally:
            self._out = outer
        self._pinned.pop()
        self._saved = saved_at_entry
        self._out.append(replace(loop, body=body, latch=[branch], skip=skip))

    def assign_slots(self, body: list[Item]) -> tuple[int, int]:
        """Values whose lives do not overlap share a slot. Returns the area's size and the number of transfers."""
        transfers = [instr for instr, _ in instructions(body) if instr in self._transfers]
        spilled = sorted(
            dict.fromkeys(self._transfers[instr][0] for instr in transfers), key=self._live.first.__getitem__
        )
        offsets: dict[Reg, int] = {}
        tenants: dict[int, Reg] = {}
        size = 0
        for reg in spilled:
            width = self._registers.slot_bytes[reg.bank]
            vacated = (
                offset
                for offset, tenant in tenants.items()
                if tenant.bank == reg.bank and self._live.last[tenant] < self._live.first[reg]
            )
            offset = next(vacated, -(-size // width) * width)
            offsets[reg], tenants[offset], size = offset, reg, max(size, offset + width)
        for instr in transfers:
            reg, stores = self._transfers[instr]
            place = instr.operands[0]
            assert isinstance(place, Phys)
            final = (self._registers.spill if stores else self._registers.reload)(place, offsets[reg])
            instr.op, instr.operands, instr.comment = final.op, final.operands, "spill" if stores else "reload"
        return size, len(transfers)


def _physical(operand: Operand, places: Mapping[Reg, int]) -> Operand:
    if isinstance(operand, Reg):
        return Phys(operand.bank, places[operand])
    if isinstance(operand, Mem) and isinstance(operand.base, Reg):
        return replace(operand, base=Phys(operand.base.bank, places[operand.base]))
    return operand
