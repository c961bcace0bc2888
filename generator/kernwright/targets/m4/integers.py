"""One integer in a register of the Cortex-M4."""

from kernwright.asm.graph import Node
from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.word_integers import WordIntegers


class M4Integers(WordIntegers):
    def _extract(self, word: Node, start: int, width: int) -> Node:
        return self.rows.node("extract", word, start, width)

    def ordered(self, a: Node, b: Node) -> tuple[Node, Node]:
        with self.rows.together():
            shortfall = self.rows.node("shortfall", a, b)
            return self.add(b, shortfall), self.sub(a, shortfall)

    def _advance_if_negative(self, pointer: Pointer, margin: Reg) -> None:
        accepted = self.rows.code.value("shift_right", margin, 31)
        self.rows.code.emit("index", pointer.reg, pointer.reg, accepted, pointer.element_bytes // 2)

    def return_distance(self, pointer: Pointer, start: Pointer) -> None:
        code = self.rows.code
        distance = code.value("sub32", pointer.reg, start.reg)
        code.emit("keep1", code.value("shift_right", distance, pointer.element_bytes // 2, choices=(0,)))
