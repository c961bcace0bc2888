"""One integer in a 64-bit C variable."""

from kernwright.asm.graph import Node
from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.integers import WordIntegers


class CIntegers(WordIntegers):
    def sign(self, x: Node) -> Node:
        return self.rows.node("sign", x)

    def ordered(self, a: Node, b: Node) -> tuple[Node, Node]:
        difference = self.sub(a, b)
        shortfall = self.rows.both(difference, self.sign(difference))
        return self.add(b, shortfall), self.sub(a, shortfall)

    def store(self, x: Node, pointer: Pointer, index: int) -> None:
        self.rows.store(x, pointer, index * pointer.element_bytes, pointer.element_bytes)

    def append(self, values: Reg, margins: Reg, pointer: Pointer) -> None:
        self.store(self.rows.given(values), pointer, 0)
        self.rows.flush()
        self.rows.code.emit("count_negative", pointer.reg, margins)

    def return_distance(self, pointer: Pointer, start: Pointer) -> None:
        self.rows.code.emit("return_index", pointer.reg)
