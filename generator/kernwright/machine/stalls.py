"""Reorders code that already has its registers, so that a core that runs in order waits less.

The allocator puts a reload just before its use, where it stalls such a core. The scheduler of `schedule.py` leaves
more stalls here: it holds loads back, and does not issue an instruction in the cycle that frees its register.
"""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import groupby

from kernwright.machine.cores import Core
from kernwright.machine.dependencies import dependants_of, dependencies
from kernwright.machine.ir import Instr, Item, Loop, Mem, Operand, Phys, Reg


def with_fewer_stalls(items: list[Item], core: Core) -> list[Item]:
    result: list[Item] = []
    for _, run in groupby(items, key=type):
        group = list(run)
        result += [replace(item, body=with_fewer_stalls(item.body, core)) for item in group if isinstance(item, Loop)]
        result += _longest_chain_first([item for item in group if isinstance(item, Instr)], core)
    return result


def _with_virtual_names(block: list[Instr]) -> list[Instr]:
    """The same code in the terms that `dependencies` reads. Spills have no space of their own before this."""
    named = cache(lambda place: Reg(place.bank))

    def virtual(operand: Operand) -> Operand:
        if isinstance(operand, Mem) and isinstance(operand.base, Phys):
            place = operand if operand.space else replace(operand, space="spills", position=operand.offset)
            return replace(place, base=named(operand.base))
        return named(operand) if isinstance(operand, Phys) else operand

    return [Instr(instr.op, tuple(map(virtual, instr.operands))) for instr in block]


def _longest_chain_first(block: list[Instr], core: Core) -> list[Instr]:
    needs = dependencies(_with_virtual_names(block), core)
    dependants, missing = dependants_of(needs), [len(after) for after in needs]
    remaining, earliest = [0] * len(block), [0] * len(block)
    for index in reversed(range(len(block))):
        remaining[index] = max((latency + 1 + remaining[later] for later, latency in dependants[index]), default=0)
    ready, order = [index for index, count in enumerate(missing) if not count], list[Instr]()
    cycle, issued, port_free = 0, 0, Counter[str]()
    while ready:
        choices = [
            (-remaining[index], index, port)
            for index in ready
            for port in core.timings[block[index].op.unit].ports
            if max(earliest[index], port_free[port]) <= cycle
        ]
        if not choices or issued == core.issue_width:
            cycle, issued = cycle + 1, 0
            continue
        _, index, port = min(choices)
        ready.remove(index)
        order.append(block[index])
        issued, port_free[port] = issued + 1, cycle + core.timings[block[index].op.unit].busy
        for later, latency in dependants[index]:
            earliest[later], missing[later] = max(earliest[later], cycle + latency), missing[later] - 1
            ready += [] if missing[later] else [later]
    return order
