"""Turns a load whose value is used once into a memory operand of its user, where the instruction set has those."""

from collections import Counter

from kernwright.machine.ir import Function, Instr, Item, Loop, Mem, Reg, instructions, loops


def fold_loads(function: Function) -> None:
    everything = [instr for instr, _ in instructions(function.body)]
    if any(instr.op.folds for instr in everything):
        touches = Counter(reg for instr in everything for reg in (*instr.reads, *instr.writes))
        touches.update(reg for loop in loops(function.body) for carry in loop.carries for reg in carry * 2)
        function.body = _fold_block(function.body, {reg for reg, count in touches.items() if count == 2})


def _fold_block(items: list[Item], used_once: set[Reg]) -> list[Item]:
    loads: dict[Reg, tuple[Instr, Mem]] = {}  # whose memory and base are still as they were
    folded: set[Item] = set()
    for item in items:
        if isinstance(item, Loop):
            item.body = _fold_block(item.body, used_once)
            loads.clear()
            continue
        if load := _fold_into(item, loads):
            folded.add(load)
        loads = {reg: entry for reg, entry in loads.items() if not _disturbs(item, entry[1], entry[0].op.size)}
        if item.op.roles == "wl" and item.op.meaning == "copy" and (reg := item.writes[0]) in used_once:
            assert isinstance(item.operands[1], Mem)
            loads[reg] = (item, item.operands[1])
    return [item for item in items if item not in folded]


def _disturbs(instr: Instr, address: Mem, size: int) -> bool:
    stored = instr.operands[0] if instr.op.roles.startswith("s") else None
    if isinstance(stored, Mem) and stored.space == address.space:
        return stored.position < address.position + size and address.position < stored.position + instr.op.size
    return address.base in instr.writes


def _fold_into(instr: Instr, loads: dict[Reg, tuple[Instr, Mem]]) -> Instr | None:
    index, operands = instr.op.folds, list(instr.operands)
    for candidate in () if index is None else (index, index - 1) if instr.op.commutes else (index,):
        reg = operands[candidate]
        if index and isinstance(reg, Reg) and reg in loads and loads[reg][0].op.size == instr.op.size:
            load, address = loads.pop(reg)
            operands[candidate], operands[index] = operands[index], address
            instr.use(tuple(operands))
            instr.heading = load.heading + instr.heading
            return load
    return None
