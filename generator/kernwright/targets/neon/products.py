"""Lowering of products and sums on AArch64."""

from functools import partialmethod

from kernwright.arithmetic.modular import Modular
from kernwright.lang.types import Vec
from kernwright.machine.graph import Node
from kernwright.targets.generic.lowering import Wide
from kernwright.targets.neon.lowering import NeonLowering

_HALVES = ("low", "high")


class NeonProducts(NeonLowering):
    def op_lane(self, t: Vec, x: Node, index: int) -> Node:
        """It is never emitted: the product that uses it names the lane."""
        return self.node("lane", x, index)

    def by_element(self, name: str, t: Vec, x: Node, factor: Node) -> Node | None:
        return self.typed(f"{name}_element", t, x, *factor.args) if factor.op == "lane" else None

    op_mul, op_mul_round = partialmethod(by_element, "mul"), partialmethod(by_element, "mul_round")

    def op_mul_shift(self, t: Vec, a: Node, b: Node, right: int) -> Node:
        return self.node("shift_right", self.node("mul_wide.w", a, b), right)

    def op_mul_high_unsigned(self, t: Vec, a: Node, b: Node) -> Node:
        if t.lanes == 1:
            return self.op_mul_shift(t, a, b, 32)
        return self.node("odd_lanes.32", *[self.node(f"widen_unsigned_{half}.32", a, b) for half in _HALVES])

    def op_add_pairs_anywhere(self, t: Vec, total: Node, a: Node, b: Node) -> Node:
        return self.node("mac_high.16", self.node("mac_low.16", total, a, b), a, b)

    def op_add_products(self, t: Vec, total: Wide | None, *factors: Node) -> Wide:
        bits = t.bits // 2
        if total is None:
            total, factors = [self.node(f"widen_{half}.{bits}", *factors[:2]) for half in _HALVES], factors[2:]
        for term in zip(factors[::2], factors[1::2], strict=True):
            total = [self.node(f"mac_{half}.{bits}", part, *term) for half, part in zip(_HALVES, total, strict=True)]
        return total

    def op_narrow(self, t: Vec, modular: Modular, wide: Wide) -> Node:
        multiple = self.typed("mul", t, self.typed("even_lanes", t, *wide), self.constant(t, modular.q_inverse))
        q, halves = self.constant(t, modular.q), zip(_HALVES, wide, strict=True)
        return self.typed("odd_lanes", t, *[self.typed(f"msc_{half}", t, part, multiple, q) for half, part in halves])

    def op_add_squares(self, t: Vec, total: Wide, x: Node) -> Wide:
        if t.bits > 64:
            return self.add_halves(total, self.node("mac_high.32", self.node("widen_low.32", x, x), x, x))
        squares = [self.node(f"widen_{half}.16", x, x) for half in _HALVES]
        return [self.node("add_pairs_long", *pair) for pair in zip(total, squares, strict=True)]

    def op_return(self, t: Vec, x: Node | Wide) -> Node:
        if not isinstance(x, Node) and t.bits == 64:
            x = self.node("low64", self.node("sum64", self.node("add.64", *x)))
        elif not isinstance(x, Node):
            x = self.node("low64", self.saturated(*[self.node("sum64", half) for half in x]))
        return super().op_return(t, x)
