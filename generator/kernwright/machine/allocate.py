"""Register allocation, with spills.

Straight-line code evicts the value that is needed last. Each value that enters a loop either keeps one register for
the whole loop or lives in memory between iterations. A carried value is steered back to its register, so that the back
edge needs few moves.
"""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import filterfalse

from kernwright.machine.ir import Function, Instr, Item, Loop, Mem, Operand, Phys, Reg, instructions, loops
from kernwright.machine.liveness import Liveness

_SCRATCH = 3  # registers that a loop leaves to its temporaries at the least
_KEPT_CONSTANTS = (0, 1, 3, 5)
_NEVER = 1 << 30
_register = cache(Phys)


@dataclass(frozen=True)
class RegisterFile:
    order: Mapping[str, Sequence[int]]  # per bank, the most preferred first
    slot_bytes: Mapping[str, int]
    spill: Callable[[Phys, int], Instr]  # to and from an offset in the spill area
    reload: Callable[[Phys, int], Instr]
    move: Callable[[Phys, Phys], Instr]
    load_constant: Callable[[Phys, Mem], Instr] | None = None
    off_stack_bytes: int = 0  # the first slots are in spare registers


@dataclass(frozen=True)
class Allocation:
    body: list[Item]
    used: frozenset[Phys]
    spill_bytes: int
    spills: int  # spill and reload instructions in the text


def allocate(function: Function, registers: RegisterFile, argument_places: Sequence[Phys]) -> Allocation:
    """In a loop that carries values, a spill may be cheaper than reading a constant from memory at each use."""
    live = Liveness(function)
    carrying = [loop for loop in loops(function.body) if loop.carries]
    constants = {reg for instr, _ in instructions([*carrying]) for reg in instr.reads if reg.home}
    choices = dict.fromkeys(min(kept, len(constants)) for kept in _KEPT_CONSTANTS)
    attempts = [_attempt(function, _Allocator(function, live, registers, argument_places, kept)) for kept in choices]
    return min(attempts, key=lambda allocation: _work(allocation.body)) if attempts[1:] else attempts[0]


def _work(body: list[Item]) -> int:
    return sum(weight * (1 + any(isinstance(x, Mem) for x in instr.operands)) for instr, weight in instructions(body))


def _attempt(function: Function, allocator: "_Allocator") -> Allocation:
    body = allocator.place_items(function.body)
    spill_bytes, spills = allocator.assign_slots(body, function.scratch_bytes)
    used = {x for instr, _ in instructions(body) for x in instr.operands if isinstance(x, Phys)}
    return Allocation(body, frozenset(used), spill_bytes, spills)


class _CrowdedError(Exception):
    """The loop at this depth holds too many values in registers of this bank."""

    def __init__(self, depth: int, bank: str) -> None:
        self.depth, self.bank = depth, bank


class _Allocator:
    def __init__(
        self, function: Function, live: Liveness, registers: RegisterFile, argument_places: Sequence[Phys], kept: int
    ) -> None:
        self._registers, self._most_kept, self._copy = registers, kept, function.copy
        self._kept: list[Reg] = []  # constants that give way only when nothing else can
        self._live = live
        places = zip(function.arguments, argument_places, strict=True)
        self._resident: dict[Reg, int] = {reg: place.number for reg, place in places if reg in self._live.last}
        self._saved: set[Reg] = set()  # memory holds the current value
        self._pinned: list[set[Reg]] = []
        self._folded: set[Reg] = set()  # constants that did not keep a register, and are not offered one again
        self._transfers: dict[Instr, tuple[Reg, bool]] = {}
        self._out: list[Item] = []
        self._hints: dict[Reg, int] = {}
        self._wanted_at: dict[tuple[str, int], list[int]] = {}  # by register, when steered values are due, in order

    def place_items(self, items: list[Item]) -> list[Item]:
        outer, self._out = self._out, []
        try:
            for item in items:
                if isinstance(item, Instr):
                    placed = self._place(item)
                    if placed.op.meaning != "copy" or placed.op.roles != "wr" or len(set(placed.operands)) > 1:
                        self._out.append(placed)
                else:
                    self._place_loop(item)
            return self._out
        finally:
            self._out = outer

    def _place(self, instr: Instr) -> Instr:
        now, resident, given = self._live.position[instr], self._resident, instr.reads
        if any(reg.home for reg in given):
            instr = self._fold_constant(instr, now)
        op, reads, writes, places = instr.op, instr.reads, instr.writes, dict[Reg, int]()
        for reg in reads:
            if reg not in resident:
                self._make_resident(reg, now, keep=reads)
            places[reg] = resident[reg]
        if not op.ascending:
            self._release([reg for reg in given if reg not in writes], now)
        if op.adjacent:
            self._take_neighbours(writes)
        for reg in writes:
            if reg not in resident:
                resident[reg] = self._take(reg, now, keep=writes + reads if op.ascending else writes)
            self._saved.discard(reg)
            places[reg] = resident[reg]
        if op.ascending:
            places |= dict(zip(writes, sorted(resident[reg] for reg in writes), strict=True))
            resident |= {reg: places[reg] for reg in writes}
        self._release(reads + writes if op.ascending else writes, now)
        operands = tuple([_physical(operand, places) for operand in instr.operands])
        return Instr(op, operands, instr.comment, instr.heading, instr.stage)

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
        return self._live.touches_left(constant, now) >= 2 and next(self._free(constant), None) is not None

    def _release(self, regs: list[Reg], now: int) -> None:
        for reg in regs:
            if self._live.last[reg] <= now:
                self._resident.pop(reg, None)

    def _free(self, reg: Reg) -> Iterator[int]:
        taken = {number for other, number in self._resident.items() if other.bank == reg.bank}
        return filterfalse(taken.__contains__, reg.choices or self._registers.order[reg.bank])

    def _take(self, reg: Reg, now: int, keep: Sequence[Reg]) -> int:
        if (first := next(free := self._free(reg), None)) is not None:
            return self._best_of([first, *free], reg, now) if self._wanted_at else first
        allowed = reg.choices or self._registers.order[reg.bank]
        rivals = [r for r, number in self._resident.items() if r.bank == reg.bank and number in allowed]
        victim = max((r for r in rivals if r not in keep), key=lambda r: self._eviction_merit(r, now))
        number = self._resident[victim]
        self._evict(victim)
        return number

    def _best_of(self, free: list[int], reg: Reg, now: int) -> int:
        """Its hint, or the tightest fit among the registers that no carried value wants before it dies."""
        if self._hints.get(reg) in free:
            return self._hints[reg]
        wanted, death = [self._wanted_at.get((reg.bank, number), (_NEVER,)) for number in free], self._live.last[reg]
        spares = [times[bisect_left(times, now, hi=len(times) - 1)] - death for times in wanted]
        return free[spares.index(min((spare for spare in spares if spare >= 0), default=max(spares)))]

    def _take_neighbours(self, pair: Sequence[Reg]) -> None:
        order, bank = self._registers.order[pair[0].bank], pair[0].bank
        tenants = {number: reg for reg, number in self._resident.items() if reg.bank == bank}
        first = min((n for n in order if n + 1 in order), key=lambda n: (n in tenants) + (n + 1 in tenants))
        for number, reg in enumerate(pair, first):
            if number in tenants:
                self._evict(tenants[number])
            self._resident[reg] = number

    def _eviction_merit(self, reg: Reg, now: int) -> tuple[bool, int]:
        distance = (self._live.next_touch(reg, now) or now) - now
        if reg in self._kept:
            return False, -1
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

    def _evict_all_but(self, kept: Sequence[Reg]) -> None:
        for reg in [reg for reg in self._resident if reg not in kept]:
            self._evict(reg)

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
        initials = [carry.initial for carry in loop.carries]
        for instr, weight in instructions([*loop.body, *loop.latch]):
            written.update(instr.writes)
            for reg in instr.reads + 2 * instr.writes:  # in memory, a write costs a reload and a spill
                if self._live.first[reg] < start:
                    uses[reg] += weight
        held = [reg for reg in dict.fromkeys([*uses, *self._resident]) if reg not in initials]
        held.sort(key=lambda reg: -uses[reg])
        self._kept = [reg for reg in held if reg.home and loop.carries][: self._most_kept]
        for bank, order in self._registers.order.items():
            carried = sum(reg.bank == bank for reg in initials)
            surplus = [reg for reg in held if reg.bank == bank][len(order) - max(_SCRATCH, carried + 1) :]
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
        entering = [*held, *(carry.initial for carry in loop.carries)]
        self._evict_all_but(entering)
        for reg in entering:
            self._make_resident(reg, start - 1, keep=entering)
        self._saved -= written.intersection(held)
        saved_at_entry = set(self._saved)
        skip = self._place(loop.skip) if loop.skip else None
        self._pinned.append(set(held))
        homes = {carry.following: self._resident.pop(carry.initial) for carry in loop.carries}
        self._resident.update((carry.current, homes[carry.following]) for carry in loop.carries)
        self._release([carry.current for carry in loop.carries], start)
        places = self._resident.items()
        roles = tuple(sorted((Phys(reg.bank, number), reg.name) for reg, number in places if reg.name))
        outer = self._out
        try:
            self._steer(loop, homes)
            self._out = body = self.place_items(loop.body)
            self._bring_home(homes)
            if any(reg not in self._resident for instr in loop.latch for reg in instr.reads):
                self._evict_all_but([*held, *homes])  # so that the counter takes no carried value's register
            body += self.place_items([*loop.latch[:-1]])
            branch = self._place(loop.latch[-1])
            self._evict_all_but([*held, *homes])
        finally:
            self._out, self._wanted_at = outer, {}
        self._resident.update([(carry.final, self._resident.pop(carry.following)) for carry in loop.carries])
        self._pinned.pop()
        self._saved = saved_at_entry
        self._out.append(replace(loop, body=body, latch=[branch], skip=skip, roles=roles))

    def _steer(self, loop: Loop, homes: Mapping[Reg, int]) -> None:
        """A value with a carried one's name is steered to its register, and so is one that dies into such a value."""
        by_name = {(carry.current.bank, carry.current.name): homes[carry.following] for carry in loop.carries}
        written = (reg for instr, _ in instructions(loop.body) for reg in instr.writes if reg.name) if homes else ()
        self._hints = {reg: by_name[reg.bank, reg.name] for reg in written if (reg.bank, reg.name) in by_name} | {
            **homes
        }
        for reg, number in self._hints.items():
            insort(self._wanted_at.setdefault((reg.bank, number), []), self._live.first[reg])
        for instr, _ in reversed(list(instructions(loop.body))) if homes else ():
            now = self._live.position[instr]
            dying = [reg for reg in instr.reads if self._live.last[reg] == now and reg not in self._hints]
            for reg in (reg for reg in instr.writes if reg in self._hints and self._live.first[reg] == now):
                self._hints.update((source, self._hints[reg]) for source in dying[:1] if source.bank == reg.bank)

    def _bring_home(self, homes: Mapping[Reg, int]) -> None:
        while away := [reg for reg, number in homes.items() if self._resident.get(reg) != number]:
            tenants = {number: reg for reg, number in self._resident.items() if reg.bank == away[0].bank}
            ready = [reg for reg in away if homes[reg] not in tenants]
            reg = ready[0] if ready else tenants[homes[away[0]]]
            if not (free := list(self._free(reg))) or reg not in homes:
                self._evict(reg)
                continue
            place = Phys(reg.bank, homes[reg] if ready else free[0])
            if reg in self._resident:
                move = self._registers.move(place, Phys(reg.bank, self._resident[reg]))
                self._out.append(replace(move, op=self._copy) if self._copy and reg.bank == "vec" else move)
            else:
                self._transfer(reg, place, stores=False)
            self._resident[reg] = place.number

    def assign_slots(self, body: list[Item], scratch_bytes: int) -> tuple[int, int]:
        """Above the scratch area. Values whose lives do not overlap share a slot. Returns the bytes and transfers."""
        size = scratch_bytes and self._registers.off_stack_bytes + scratch_bytes
        transfers = [instr for instr, _ in instructions(body) if instr in self._transfers]
        spilled = sorted(
            dict.fromkeys(self._transfers[instr][0] for instr in transfers), key=self._live.first.__getitem__
        )
        offsets: dict[Reg, int] = {}
        tenants: dict[int, Reg] = {}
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
    if type(operand) is Reg:
        return _register(operand.bank, places[operand])
    if type(operand) is Mem and type(operand.base) is Reg:
        base = _register(operand.base.bank, places[operand.base])
        return Mem(base, operand.offset, operand.symbol, operand.space, operand.position)
    return operand
