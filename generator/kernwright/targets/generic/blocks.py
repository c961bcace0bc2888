"""Cuts a program into blocks that can each be ordered freely, and finds how long each value is needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import At, Repeat, Statement, Value

_STORES = ("store", "store_narrowed", "wipe")
_MOVABLE_EFFECTS = (*_STORES, "midway")


@dataclass(eq=False)
class Block:
    time: int
    reorders: bool
    values: list[Value] = field(default_factory=list)
    accesses: list[tuple[At, Value]] = field(default_factory=list)
    waits_for: dict[Value, Value] = field(default_factory=dict)  # by store, the load that it would spoil
    handed_on: list[Value] = field(default_factory=list)  # to a loop, or to its next iteration

    def admits(self, value: Value) -> bool:
        """Says whether the value's accesses can join those here. A store may wait for one plain load."""
        places = [arg for arg in value.args if type(arg) is At]
        rivals = {
            at: other
            for place in places
            for at, other in self.accesses
            if (value.has_effect or other.has_effect) and at.overlaps(place)
        }
        if len(rivals) > 1 or any(other.op not in ("load", "broadcast") for other in rivals.values()):
            return False
        self.waits_for.update((value, other) for other in rivals.values())
        self.accesses += [(place, value) for place in places]
        return True


@dataclass(eq=False)
class Nest:
    loop: Repeat
    entry: int  # the times at which values are handed in, handed round, and no longer needed by it
    parts: "list[Block | Nest]"
    latch: int
    exit: int


class Blocks:
    """Dead values are left out. One that enters a loop is needed to the loop's end."""

    def __init__(self, kernel: Kernel) -> None:
        self._reorders, self._clock = kernel.reorders, count()
        self._live: set[Value] = set()
        self._born: dict[Value, int] = {}
        self.last_use: dict[Value, int] = {}
        self._mark_live(kernel.body)
        self.parts = self._cut(kernel.body)
        self._find_last_uses(self.parts, [])

    def _mark_live(self, body: Sequence[Statement]) -> None:
        for each in reversed(body):
            if isinstance(each, Repeat):
                self._live.update(value for carried in each.carried for value in carried)
                self._mark_live(each.body)
            elif each.has_effect or each in self._live:
                self._live.add(each)
                self._live.update(_operands(each))

    def _cut(self, body: Sequence[Statement]) -> list[Block | Nest]:
        parts: list[Block | Nest] = []
        for each in body:
            if isinstance(each, Repeat):
                _hand_on(parts, [carried.initial for carried in each.carried])
                parts.append(self._nest(each))
            elif each in self._live:
                reorders = self._reorders and (not each.has_effect or each.op in _MOVABLE_EFFECTS)
                block = parts[-1] if parts else None
                if not isinstance(block, Block) or block.reorders != reorders or (reorders and not block.admits(each)):
                    parts.append(block := Block(next(self._clock), reorders))
                    block.admits(each)
                block.values.append(each)
                self._born[each] = block.time
        return parts

    def _nest(self, loop: Repeat) -> Nest:
        nest = Nest(loop, next(self._clock), self._cut(loop.body), next(self._clock), next(self._clock))
        _hand_on(nest.parts, [carried.following for carried in loop.carried])
        for carried in loop.carried:
            self._born[carried.current], self._born[carried.final] = nest.entry, nest.exit
        return nest

    def _find_last_uses(self, parts: Sequence[Block | Nest], around: list[Nest]) -> None:
        for part in parts:
            if isinstance(part, Block):
                for value in part.values:
                    for operand in _operands(value):
                        self._use(operand, part.time, around)
                continue
            for carried in part.loop.carried:
                self._use(carried.initial, part.entry, around)
                self._use(carried.following, part.latch, [*around, part])
            self._find_last_uses(part.parts, [*around, part])

    def _use(self, value: Value, time: int, around: list[Nest]) -> None:
        if value.op != "constant":
            time = next((nest.exit for nest in around if self._born[value] < nest.entry), time)
            self.last_use[value] = max(time, self.last_use.get(value, 0))


def _operands(value: Value) -> Iterator[Value]:
    return (arg for arg in value.args if type(arg) is Value)


def _hand_on(parts: Sequence[Block | Nest], values: list[Value]) -> None:
    for block in parts:
        if isinstance(block, Block):
            block.handed_on += values
