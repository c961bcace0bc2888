"""An instruction, taken apart once for all the times that it is executed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

from kernwright.machine.ir import Instr, Mem, Op, Operand, Phys
from kernwright.machine.meanings import BY_NAME
from kernwright.machine.terms import Term, Terms

MASK = Phys("mask", 1)
Conditions = dict[str, Callable[[], Term]]


class Indexed(NamedTuple):
    """The address base + index * scale, for each 32-bit lane if the index is a vector."""

    base: Phys
    indices: Phys
    index_bits: int
    scale: int


class Access(NamedTuple):
    operand: Operand | Indexed
    bits: int


@dataclass(slots=True)
class Step:
    op: Op
    inputs: list[Access]  # as its meaning takes them, less the condition
    outputs: list[Access]
    # The same, for those who follow only which register flows into which:
    named: frozenset[Operand | None]  # its operands, with the base register in place of an address
    sources: tuple[Operand, ...]  # registers and immediates, in order
    read: Callable[[Any], Sequence[Any]]  # takes their values from a mapping
    results: tuple[Phys, ...]
    addressing: tuple[Operand, ...]  # registers that make up an address, other than the base of `memory`
    signs: int  # the lanes of which it keeps only the sign
    memory: Mem | None
    stores: bool
    is_wide: bool
    is_plain: bool  # it only computes a register from others

    def compute(self, t: Terms, inputs: Sequence[Term]) -> tuple[Sequence[Term], Conditions]:
        """Returns a term for each output, of at most its width, and the conditions that it defines."""
        op, count = self.op, len(self.outputs)
        function = op.meaning if callable(op.meaning) else BY_NAME.get(op.meaning)
        result = function(t, *inputs) if function else t.concat(inputs or [t.constant(0, 8)])
        if isinstance(result, tuple):
            return result, {}
        parts = t.lanes(result, result.width // count) if count > 1 else [result]
        conditions: Conditions = {}
        if op.flags in ("compare", "result"):
            conditions = {
                "negative": lambda: t.sign(result),
                "zero": lambda: t.less(result, t.constant(1, result.width)),
            }
        if op.flags == "compare":
            a, b = (*inputs, t.constant(0, result.width))[:2]
            conditions |= {"less": lambda: t.less(a, b, signed=True), "borrow": lambda: t.less(a, b)}
        return [t.zext(x, min(x.width, to.bits)) for x, to in zip(parts, self.outputs, strict=False)], conditions


def _accesses(instr: Instr, widths: Mapping[int, int], stack_pointer: Phys) -> tuple[list[Access], list[Access]]:
    op, operands, word = instr.op, list[Any](instr.operands), min(widths.get(0, 64), 64)
    if op.stack or op.ascending:  # the encoding has a set of registers, whatever the text's order
        operands[: len(widths)] = sorted(operands[: len(widths)])
    roles, sizes = (
        list(op.roles),
        [8 * op.size if isinstance(x, Mem) else widths.get(at, word) for at, x in enumerate(operands)],
    )
    if op.scale:
        at = op.addressing[-1]
        base = operands[at - 1].base if isinstance(operands[at - 1], Mem) else operands[at - 1]
        operands[at - 1], sizes[at - 1], roles[at] = Indexed(base, operands[at], widths[at], op.scale), 8 * op.size, "-"
    accesses = [*zip(roles, map(Access, operands, sizes), strict=True), *((way, Access(MASK, 64)) for way in op.mask)]
    if op.stack:
        accesses.append(("l" if op.stack > 0 else "s", Access(Mem(stack_pointer, min(op.stack, 0)), 8 * abs(op.stack))))
    return [x for role, x in accesses if role in "rxil"], [x for role, x in accesses if role in "wxs"]


def _reader(sources: Sequence[Operand]) -> Callable[[Any], Sequence[Any]]:
    if len(sources) == 1:  # of which `itemgetter` would make no tuple
        (source,) = sources
        return lambda registers: (registers[source],)
    return itemgetter(*sources) if sources else lambda _: ()


def step_of(instr: Instr, widths: Mapping[int, int], stack_pointer: Phys) -> Step:
    op, (inputs, outputs) = instr.op, _accesses(instr, widths, stack_pointer)
    addressing = tuple(instr.operands[index] for index in op.addressing)
    sources: list[Operand] = []
    for x, _ in inputs:
        sources += addressing[:2] if isinstance(x, Indexed) else [] if isinstance(x, Mem) else [x]
    results = tuple(x for x, _ in outputs if isinstance(x, Phys))
    lanes, shift = op.signs or (0, None)
    signs = lanes if shift is None or shift == instr.operands[-1] else 0
    memory = next((x for x in instr.operands if isinstance(x, Mem)), Mem(stack_pointer) if op.stack else None)
    is_followed = isinstance(op.meaning, str) and op.meaning
    return Step(
        op=op,
        inputs=inputs,
        outputs=outputs,
        named=frozenset(x.base if isinstance(x, Mem) else x for x in instr.operands),
        sources=tuple(sources),
        read=_reader(sources),
        results=results,
        addressing=addressing + tuple(x for x, _ in inputs[-1:] if op.scale and x in results),
        signs=signs,
        memory=memory,
        stores="s" in op.roles or op.stack < 0,
        is_wide=max(widths.values(), default=0) > 128,
        is_plain=len(results) == 1
        and not (memory or is_followed or op.flags or addressing or signs or stack_pointer in results),
    )
