"""An instruction, taken apart once for all the times that walks execute it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter

from kernwright.machine.ir import Instr, Mem, Op, Operand, Phys
from kernwright.verify.state import Registers, Value

MASK = Phys("mask", 1)


@dataclass(slots=True)
class Step:
    op: Op
    named: frozenset[Operand | None]  # its operands, with the base register in place of an address
    sources: tuple[Operand, ...]  # registers and immediates, in order
    read: Callable[[Registers], Sequence[Value]]  # the values of those
    results: tuple[Phys, ...]
    addressing: tuple[Operand, ...]  # registers that make up an address, other than the base of `memory`
    signs: int  # the lanes of which it keeps only the sign
    memory: Mem | None
    stores: bool
    is_wide: bool
    is_plain: bool  # only moves taint between registers


def _reader(sources: Sequence[Operand]) -> Callable[[Registers], Sequence[Value]]:
    if len(sources) == 1:  # of which `itemgetter` would make no tuple
        (source,) = sources
        return lambda registers: (registers[source],)
    return itemgetter(*sources) if sources else lambda _: ()


@lru_cache(maxsize=1 << 15)
def step_of(text: str, instr: Instr, stack_pointer: Phys) -> Step:
    op = instr.op
    pairs = list(zip(op.roles, instr.operands, strict=True))
    sources = tuple(x for role, x in pairs if role in "rxi" and not isinstance(x, Mem))
    results = tuple(x for role, x in pairs if role in "wx" and isinstance(x, Phys))
    sources, results = sources + (MASK,) * ("r" in op.mask), results + (MASK,) * ("w" in op.mask)
    addressing = tuple(instr.operands[index] for index in op.addressing)
    addressing += (MASK,) * (bool(addressing) and "r" in op.mask)
    lanes, shift = op.signs or (0, None)
    signs = lanes if shift is None or shift == instr.operands[-1] else 0
    memory = next((x for x in instr.operands if isinstance(x, Mem)), None)
    return Step(
        op=op,
        named=frozenset(x.base if isinstance(x, Mem) else x for x in instr.operands),
        sources=sources,
        read=_reader(sources),
        results=results,
        addressing=addressing,
        signs=signs,
        memory=memory or (Mem(stack_pointer) if op.stack else None),
        stores="s" in op.roles or op.stack < 0,
        is_wide="ymm" in text or "zmm" in text,
        is_plain=len(results) == 1
        and not (memory or op.meaning or op.flags or addressing or signs or stack_pointer in results),
    )
