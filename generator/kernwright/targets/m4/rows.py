"""Rows of 32 bits, where the barrel shifter rotates a second operand for nothing."""

from collections.abc import Sequence
from typing import Any

from kernwright.asm.graph import Node
from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.m4.control import M4Control
from kernwright.targets.rows import RowShape
from kernwright.targets.word_rows import WordRows

_ALL, _BOTTOM, _TOP = 0xFFFFFFFF, 0xFFFF, 0xFFFF0000


def _is_immediate(value: int) -> bool:
    """Eight bits anywhere, or a byte that repeats."""
    repeats = ((value & 0xFF) * 0x01010101, (value & 0xFF) * 0x00010001, (value & 0xFF00) * 0x00010001)
    return value in repeats or value < (value & -value) << 8


class M4Rows(M4Control, WordRows):
    shape = RowShape(32, 11, "m4", (4, 3, 2, 1, 0), rotates=True, pipes=1, latency=0, most_chunk_bytes=256)
    rotates_operands = True

    def load_run(self, pointer: Pointer, offset: int, count: int) -> list[Node]:
        with self.together():
            return [self.node("part", self.node("run", pointer, offset, count), row) for row in range(count)]

    def masked(self, x: Node, mask: int) -> Node:
        if mask == _ALL:
            return x
        for name, immediate in (("mask", mask), ("clear", mask ^ _ALL)):
            if _is_immediate(immediate):
                return self.node(name, x, immediate)
        return self.node("wide_mask", x, mask)

    def exchange(self, a: Node, b: Node, bit: int) -> tuple[Node, Node]:
        if bit < 4:
            return super().exchange(a, b, bit)
        with self.together():
            return self.node("bottom_shifted", a, b, 16), self.node("tops", b, a)

    def _sum(self, parts: Sequence[tuple[Node, int, int]]) -> Node:
        if len(parts) == 2 and all(mask in (_BOTTOM, _TOP) and turn in (0, 16) for _, mask, turn in parts):
            halves = {(mask == _TOP) != bool(turn): (x, bool(turn)) for x, mask, turn in parts}  # by: ends on top
            if len(halves) == 2:
                (low, falls), (high, rises) = halves[False], halves[True]
                if falls and rises:
                    return self._rotated(self.node("bottom_top", high, low), 16)
                if falls or rises:
                    return self.node("tops", high, low) if falls else self.node("bottom_shifted", low, high, 16)
                return self.node("bottom_top", low, high)
        return super()._sum(parts)

    def instructions_for(self, node: Node) -> int:
        return 3 if node.op == "wide_mask" else super().instructions_for(node)

    def _emit(self, op: str, operands: list[Any], dying: Sequence[Reg]) -> Any:
        if op == "shortfall":  # a - b where that is negative, else 0
            difference = self.code.value("subtract_borrowing", *operands)
            return self.code.value("and", difference, self.code.value("borrow", difference))
        if op == "run":
            return self._load_run(*operands)
        if op == "wide_mask":  # made anew each time, which takes no longer than a reload
            return self.code.value("and", operands[0], self._constant(operands[1]))
        return super()._emit(op, operands, dying)
