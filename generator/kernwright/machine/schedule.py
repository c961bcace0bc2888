"""List scheduling against a core model, within a register budget.

Builders emit code in an order that needs few registers. An instruction moves ahead of that order only if the
instructions that it overtakes can still run, in their order, within the budget, so scheduling never causes a spill.
"""

from bisect import insort
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from kernwright.machine.ir import Function, Instr, Item, Loop, Mem, Reg
from kernwright.machine.liveness import Liveness
from kernwright.machine.pressure import Pressure


@dataclass(frozen=True)
class Core:
    issue_width: int
    budget: Mapping[str, int]  # registers per bank
    window: int = 96  # how far ahead of the oldest waiting instruction to look
    chain_urgency: int = (
        0  # in long chains, the places in the builder's order that a cycle of remaining latency is worth
    )
    chain_slack: int = 0  # and the cycles by which the slowest CPU's arithmetic is later than the table's


def schedule(function: Function, core: Core) -> None:
    core = replace(core, window=min(core.window, function.window or core.window))
    if not function.has_long_chains:
        core = replace(core, chain_urgency=0, chain_slack=0)
    function.body = _schedule_items(function.body, core, Liveness(function), function.has_long_chains)


def _schedule_items(items: list[Item], core: Core, live: Liveness, by_heading: bool) -> list[Item]:
    result: list[Item] = []
    for is_loop, run in groupby(items, key=lambda item: isinstance(item, Loop)):
        group = list(run)
        if is_loop:
            for loop in group:
                assert isinstance(loop, Loop)
                loop.body = _schedule_items(loop.body, core, live, by_heading)
            result += group
        else:
            block = [item for item in group if isinstance(item, Instr)]
            starts = [index for index, instr in enumerate(block) if not index or (by_heading and instr.heading)]
            for start, end in pairwise([*starts, len(block)]):
                result += _with_headings_in_place(block[start:end], _schedule_block(block[start:end], core, live))
    return result


def _with_headings_in_place(block: list[Instr], order: list[Instr]) -> list[Instr]:
    """A heading stands for the code that follows it, of which only a little moves ahead."""
    for instr, heading in zip(order, [instr.heading for instr in block], strict=True):
        instr.heading = heading
    return order


def _dependencies(block: list[Instr], slack: int) -> list[dict[int, int]]:
    """For each instruction, those that must precede it, with the cycles that must lie between."""
    writer: dict[Reg | str, int] = {}
    readers: dict[Reg | str, list[int]] = defaultdict(list)
    accesses: dict[str, list[tuple[int, int, bool, int]]] = defaultdict(list)
    result = []
    for index, instr in enumerate(block):
        op = instr.op
        reads: list[Reg | str] = [*instr.reads]
        writes: list[Reg | str] = [*instr.writes]
        if op.flags:
            (writes if op.sets_flags else reads).append("flags")
        for access in op.mask:
            (writes if access == "w" else reads).append("mask")
        after: dict[int, int] = {}
        for name in writes:
            after.update(dict.fromkeys(readers.pop(name, ()), 0))
            if name in writer:
                after[writer[name]] = 0
        for role, operand in zip(op.roles, instr.operands, strict=True):
            if isinstance(operand, Mem) and operand.space:
                low, high, stores = operand.position, operand.position + op.size, role == "s"
                for other_low, other_high, other_stores, other in accesses[operand.space]:
                    if (stores or other_stores) and low < other_high and other_low < high:
                        after[other] = block[other].op.timing.latency if other_stores else 0
                accesses[operand.space].append((low, high, stores, index))
        for name in reads:
            if name in writer:
                source = block[writer[name]].op
                after[writer[name]] = source.timing.latency + slack * ("l" not in source.roles)
            readers[name].append(index)
        for name in writes:
            writer[name] = index
        after.pop(index, None)
        result.append(after)
    return result


def _schedule_block(block: list[Instr], core: Core, live: Liveness) -> list[Instr]:
    dependencies = _dependencies(block, core.chain_slack)
    dependants: list[list[tuple[int, int]]] = [[] for _ in block]
    for index, after in enumerate(dependencies):
        for earlier, latency in after.items():
            dependants[earlier].append((index, latency))
    remaining = [0] * len(block)  # cycles from each instruction to the block's end
    for index in reversed(range(len(block))) if core.chain_urgency else ():
        remaining[index] = max((latency + remaining[later] for later, latency in dependants[index]), default=0)
    ranks = [index - core.chain_urgency * cycles for index, cycles in enumerate(remaining)]
    missing = [len(after) for after in dependencies]
    is_load = ["l" in instr.op.roles for instr in block]
    missing_work = [sum(not is_load[earlier] for earlier in after) for after in dependencies]
    ready = [index for index, count in enumerate(missing) if not count]
    earliest = [0] * len(block)
    pressure = Pressure(block, core.budget, live)
    port_free: dict[str, int] = defaultdict(int)
    order: list[Instr] = []
    cycle = 0
    while ready:
        issued = 0
        waiting = sorted(ready, key=ranks.__getitem__) if core.chain_urgency else ready.copy()
        for index in waiting:
            if issued == core.issue_width:
                break
            if index > ready[0] + core.window:
                if core.chain_urgency:
                    continue
                break
            timing = block[index].op.timing
            if earliest[index] > cycle:
                continue
            if (
                is_load[index]
                and index != ready[0]
                and not any(
                    not missing_work[later] and earliest[later] <= cycle + latency
                    for later, latency in dependants[index]
                    if latency
                )
            ):
                continue  # nothing could use it yet, and it would hold a register meanwhile
            port = next((port for port in timing.ports if port_free[port] <= cycle), None)
            if port is None or not pressure.allows(index, ready[0]):
                continue
            port_free[port] = cycle + timing.busy
            pressure.issue(index, ready[0])
            ready.remove(index)
            order.append(block[index])
            issued += 1
            for later, latency in dependants[index]:
                earliest[later] = max(earliest[later], cycle + latency)
                missing[later] -= 1
                missing_work[later] -= not is_load[index]
                if not missing[later]:
                    insort(ready, later)
            if not ready:
                break
        cycle += 1
    return order
