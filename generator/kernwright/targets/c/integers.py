"""One integer in a 64-bit C variable."""

from kernwright.asm.graph import Node
from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.word_integers import WordIntegers


class CIntegers(WordIntegers):
    def sign(self, x: Node) -> Node:
        return self.rows.node("sign", x)

    def ordered(self, a: Node, b: Node) -> tuple[Node, Node]:
        difference = self.sub(a, b)
        shortfall = self.rows.both(difference, self.sign(difference))
        return self.add(b, shortfall), self.sub(a, shortfall)

    def _advance_if_negative(self, pointer: Pointer, margin: Reg) -> None:
        self.rows.code.emit("count_negative", pointer.reg, margin)

    def return_distance(self, pointer: Pointer, start: Pointer) -> None:
        self.rows.code.emit("return_index", pointer.reg)
