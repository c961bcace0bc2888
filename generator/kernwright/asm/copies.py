"""Drops the copy that a two-operand instruction asks for, where the original is not needed again."""

from collections import Counter
from dataclasses import replace

from kernwright.asm.ir import Function, Instr, Item, Loop, Mem, Operand, Reg, instructions, loops


def drop_copies(function: Function) -> None:
    touches = Counter(reg for instr, _ in instructions(function.body) for reg in (*instr.reads(), *instr.writes()))
    touches.update(reg for loop in loops(function.body) for carry in loop.carries for reg in carry)
    function.body = _in_block(function.body, touches)


def _in_block(items: list[Item], touches: Counter[Reg]) -> list[Item]:
    kept: list[Item] = []
    seen: dict[Reg, list[Instr]] = {}  # since the last loop, once for each time that it was touched
    for item in items:
        if isinstance(item, Loop):
            item.body, seen = _in_block(item.body, touches), {}
        elif item.op.meaning == "copy" and item.op.roles == "wr" and _merged(item, seen, touches):
            continue
        else:
            for reg in (*item.reads(), *item.writes()):
                seen.setdefault(reg, []).append(item)
        kept.append(item)
    return kept


def _merged(copy: Instr, seen: dict[Reg, list[Instr]], touches: Counter[Reg]) -> bool:
    """If the original's whole life lies just before the copy, it is made in the copy's register."""
    new, old = copy.operands
    if not (isinstance(new, Reg) and isinstance(old, Reg)) or new.bank != old.bank or new in seen:
        return False
    life = seen.get(old, [])
    if not life or len(life) + 1 != touches[old] or old in life[0].reads() or old.choices:
        return False
    for instr in life:
        instr.operands = tuple(_renamed(operand, old, new) for operand in instr.operands)
    seen[new] = life
    touches[new] += len(life) - 1
    return True


def _renamed(operand: Operand, old: Reg, new: Reg) -> Operand:
    if isinstance(operand, Mem) and operand.base is old:
        return replace(operand, base=new)
    return new if operand is old else operand
