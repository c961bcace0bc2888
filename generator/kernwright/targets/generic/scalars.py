"""Rules for general registers that several targets share."""

from functools import partialmethod

from kernwright.lang.program import Pointer
from kernwright.lang.types import Vec
from kernwright.machine.graph import Node
from kernwright.machine.ir import Reg
from kernwright.targets.generic.lowering import Lowering


class ScalarLowering(Lowering):
    def new_constant(self, bits: int, type: Vec) -> Reg:
        return self.code.value("constant", bits)

    def shifted(self, op: str, t: Vec, a: Node, b: Node, left: int) -> Node | None:
        name = self.instruction(f"{op}_left" if left >= 0 else f"{op}_right", t)
        return self.node(name, a, b, abs(left)) if name else None

    op_or_shifted, op_xor_shifted = partialmethod(shifted, "or"), partialmethod(shifted, "xor")

    def op_return_distance(self, t: Vec, pointer: Pointer, start: Pointer) -> Node:
        distance = self.node("subtract", self.node(self.base, pointer), self.node(self.base, start))
        return self.op_return(t, self.node("shift_right", distance, pointer.element_bytes // 2))
