"""Integer lanes in NEON."""

from kernwright.asm.graph import Node
from kernwright.asm.ir import Mem, Reg
from kernwright.targets.control import Pointer
from kernwright.targets.vector_integers import VectorIntegers


class NeonIntegers(VectorIntegers):
    def weight(self, x: Node, width: int) -> Node:
        return self.rows.node("count_ones", x) if width > 1 else x

    def _narrowed(self, x: Node) -> Node:
        return self.rows.node("even_lanes", x, x)

    def append(self, values: Reg, margins: Reg, pointer: Pointer) -> None:
        """One sum gives the pattern in its low byte, and the count above that."""
        rows, code = self.rows, self.rows.code
        marks = rows.both(
            self.sign(rows.given(margins)), self.constant([256 + (1 << lane) for lane in range(self.lanes)])
        )
        total = code.value("low64", *rows.flush([self._op("total", marks)]))
        table = self._compactions(self.lanes, self.bits // 8)
        order = code.value("load", Mem(code.value("index", table.reg, code.value("mask", total, 0xFF), 4)))
        self.store(rows.given(code.value("shuffle_bytes", values, order)), pointer, 0)
        rows.flush()
        code.emit("index", pointer.reg, pointer.reg, code.value("shift_right", total, 8), pointer.element_bytes // 2)

    def return_distance(self, pointer: Pointer, start: Pointer) -> None:
        code = self.rows.code
        distance = code.value("subtract", pointer.reg, start.reg)
        code.emit("keep1", code.value("shift_right", distance, pointer.element_bytes // 2, choices=(0,)))
