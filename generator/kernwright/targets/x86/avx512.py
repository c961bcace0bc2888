"""Lowering that is AVX-512's own. Where code is reordered, a gate is a truth table until it is emitted, so that
neighbours can merge into one of three operands."""

from collections.abc import Sequence
from functools import partialmethod
from itertools import permutations
from typing import Any

from kernwright.circuits.gates import OPERANDS, Gate, look_up
from kernwright.lang.program import At
from kernwright.lang.types import Vec, low_halves
from kernwright.machine.graph import Node, reachable, users_of
from kernwright.machine.ir import Function, Reg
from kernwright.targets.generic.lowering import Wide
from kernwright.targets.x86.products import X86Products

_TWO_OPERANDS = {Gate(op, (0, 1)).function: op for op in ("and", "or", "xor", "andn")}
_BYTES = Vec(8, 64)
_ROTATIONS = {
    _BYTES.pack([byte - byte % size + (byte + right) % size for byte in range(16)]): (
        f"rotate_right.{8 * size}",
        8 * right,
    )
    for size in (4, 8)
    for right in range(1, size)
}


class Avx512Lowering(X86Products):
    def _logic(self, gate: Gate, *operands: Node) -> Node:
        distinct = list(dict.fromkeys(operands))
        return self.node("logic", gate.apply(*(OPERANDS[distinct.index(x)] for x in operands)) & 0xFF, *distinct)

    def gate(self, name: str, t: Vec, *operands: Node) -> Node | None:
        if self.bank(t) == "vec" and self.reorders:
            return self._logic(Gate(name, ()), *operands)
        return super().op_and(t, *operands) if name == "and" else None

    op_and, op_or, op_xor = partialmethod(gate, "and"), partialmethod(gate, "or"), partialmethod(gate, "xor")
    op_not, op_andn = partialmethod(gate, "not"), partialmethod(gate, "andn")

    def op_logic(self, t: Vec, a: Node, b: Node, c: Node, table: int) -> Node:
        return self._logic(Gate("lut3", (), table), a, b, c)

    def simplify(self, roots: Sequence[Node]) -> None:
        nodes = list(reachable(roots))
        users = users_of(nodes)
        for node in (node for node in nodes if node.op == "logic"):
            for inner in (x for x in node.sources if x.op == "logic" and len(users[x]) == 1 and x not in roots):
                leaves = [leaf for leaf in dict.fromkeys((*node.sources, *inner.sources)) if leaf is not inner]
                if len(leaves) <= 3 and not (inner.unit and inner.unit is not node.unit):
                    values = dict(zip(leaves, OPERANDS, strict=False))
                    values[inner] = _table_over(inner.args[0], [values[x] for x in inner.sources])
                    node.rewrite("logic", _table_over(node.args[0], [values[x] for x in node.sources]), *leaves)

    def emit_node(self, op: Any, operands: list[Any], dying: Sequence[Reg], into: Reg | None) -> Any:
        if op != "logic":
            return super().emit_node(op, operands, dying, into)
        table, *regs = operands
        orders = {order: _table_over(table, [OPERANDS[order.index(x)] for x in regs]) for order in permutations(regs)}
        for order, function in orders.items():
            if len(order) == 2 and function in _TWO_OPERANDS:
                return self.emit(_TWO_OPERANDS[function], order)
        # The first operand is overwritten, and only the last can be memory.
        order = max(orders, key=lambda order: (order[0] in dying, not order[0].home, bool(order[-1].home)))
        return self.emit("ternary", [*(order + order[-1:] * 2)[:3], orders[order]], dying)

    def op_shuffle_bytes(self, t: Vec, x: Node, order: Node) -> Node | None:
        if order.op != "constant" or order.args[0] not in _ROTATIONS:
            return None
        name, right = _ROTATIONS[order.args[0]]
        return self.node(name, x, right)

    def _exchange_chunks(self, a: Node, b: Node, bit: int) -> Wide:
        step = 1 << bit - 6  # in 64-bit words; 8 and up are the other operand's
        low, high = (
            self.constant(self.shape.row, [word if word & step == kept else 8 + (word ^ step) for word in range(8)])
            for kept in (0, step)
        )
        return self.node("permute_two", a, low, b), self.node("permute_two", b, high, a)

    def _exchange_within_words(self, a: Node, b: Node, bit: int) -> Wide:
        up, down = self.node("shl.64", b, 1 << bit), self.node("shr.64", a, 1 << bit)
        mask, select = self.constant(self.shape.row, low_halves(64, bit)), Gate("sel", ())
        return self._logic(select, mask, a, up), self._logic(select, mask, down, b)

    def high_words(self, even: Node, odd: Node) -> Node:
        order = self.constant(self.shape.words, [lane | 1 | lane % 2 << 4 for lane in range(16)])
        return self.node("permute_two32", even, order, odd)

    def op_store_narrowed(self, t: Vec, x: Node, at: At) -> Node:
        return self.effect(f"store_narrowed{8 * at.size // t.lanes}.{t.bits}", at, x)

    def _gather(self, base: Node, index: Node) -> Node:
        found = self.node("zero")
        self.effect("take_all")
        return self.node("gather", found, base, index)

    def negatives(self, t: Vec, margin: Node) -> tuple[Node, Node]:
        self.effect("take_signs.32", margin)
        return self.twice_the_count(self.node("taken_signs"))

    def op_expand(self, t: Vec, margin: Node, at: At) -> Wide | None:
        if t.lanes == 1:
            return None
        halves = self.node("and", self.node("load16.32", at), self.constant(t, 0xFFFF))
        _, size = self.negatives(t, margin)
        return self.node("expand.32", halves), size

    def op_compact(self, t: Vec, x: Node, margin: Node, at: At) -> Node:
        self.effect(f"take_signs.{t.bits}", margin)
        packed, pattern = self.node(f"compress.{t.bits}", x), self.node("taken_signs")
        self.op_store(t, packed if at.size == t.bytes else self.node("narrowed", packed), at, 0)
        return self.step(at.pointer, self.node("count_ones.w", pattern))


class Avx512WordLowering(Avx512Lowering):
    """Single words go in the vector registers, which are twice as many and have logic of three operands."""

    def bank(self, type: Vec) -> str:
        return "vec"

    def lower(self) -> Function:
        self.code.function.copy = self.code.instruction_set.ops["copy_vector"]
        return super().lower()


def _table_over(table: int, operands: Sequence[int]) -> int:
    return int(look_up(table, *[*operands, 0, 0][:3])) & 0xFF
