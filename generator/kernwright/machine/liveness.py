"""Where each virtual register is alive, by position in program order."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from kernwright.machine.ir import Function, Instr, Item, Loop, Reg, instructions


class Liveness:
    """A register that enters a loop stays alive to its end. None may be first defined in a loop and leave it."""

    def __init__(self, function: Function) -> None:
        self.position: dict[Instr, int] = {}
        self.span: dict[Loop, tuple[int, int]] = {}
        self.first: dict[Reg, int] = dict.fromkeys(function.arguments, -1)
        self._touches: dict[Reg, list[int]] = defaultdict(list)
        self._clock = 0
        self._walk(function.body)
        self.last = {reg: touches[-1] for reg, touches in self._touches.items()}

    def _walk(self, items: list[Item]) -> set[Reg]:
        seen: set[Reg] = set()
        for item in items:
            if isinstance(item, Instr):
                self.position[item] = self._clock
                self._touch(regs := item.reads + item.writes)
                seen.update(regs)
            else:
                seen |= self._walk([item.skip] if item.skip else [])
                seen.update(self._edge(carry.initial for carry in item.carries))
                start = self._clock
                self._edge(carry.current for carry in item.carries)
                inside = self._walk([*item.body, *item.latch])
                self._edge(carry.following for carry in item.carries)
                self.span[item] = (start, self._clock)
                self._touch([carry.final for carry in item.carries])
                for reg in inside:
                    if self.first[reg] < start:
                        self._touches[reg].append(self._clock)
                seen |= inside
            self._clock += 1
        return seen

    def _touch(self, regs: list[Reg]) -> None:
        for reg in regs:
            if reg not in self.first:
                self.first[reg] = -1 if reg.home else self._clock
            self._touches[reg].append(self._clock)

    def _edge(self, carried: Iterable[Reg]) -> list[Reg]:
        """Handing values into or around a loop takes a position of its own."""
        self._touch(regs := list(carried))
        self._clock += bool(regs)
        return regs

    def next_touch(self, reg: Reg, after: int) -> int | None:
        touches = self._touches[reg]
        index = bisect_right(touches, after)
        return touches[index] if index < len(touches) else None

    def touches_left(self, reg: Reg, after: int) -> int:
        touches = self._touches[reg]
        return len(touches) - bisect_right(touches, after)


def remove_dead_code(items: list[Item], needed: set[Reg] | None = None) -> list[Item]:
    """Drops instructions whose only effect is a register that nothing reads."""
    needed = set() if needed is None else needed
    kept: list[Item] = []
    for item in reversed(items):
        if isinstance(item, Loop):
            needed.update(reg for instr, _ in instructions([item]) for reg in instr.reads)
            needed.update(reg for carry in item.carries for reg in (carry.initial, carry.following))
            item.body = remove_dead_code(item.body, needed)
        elif _is_dead(item, needed):
            if kept and isinstance(kept[-1], Instr):
                kept[-1].heading = item.heading + kept[-1].heading
            continue
        else:
            needed.update(item.reads)
        kept.append(item)
    return kept[::-1]


def _is_dead(instr: Instr, needed: set[Reg]) -> bool:
    return bool(instr.writes) and "s" not in instr.op.roles and needed.isdisjoint(instr.writes)
