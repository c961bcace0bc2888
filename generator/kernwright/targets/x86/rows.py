"""Rows in AVX2 and AVX-512. A fifth column bit tells neighbouring chunks apart."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

from kernwright.asm.graph import Node, reachable, users_of
from kernwright.asm.ir import Mem, Reg
from kernwright.circuits.gates import OPERANDS, Gate, look_up
from kernwright.targets.rows import Moves, RowShape, low_halves
from kernwright.targets.vector_rows import Gather, VectorRows
from kernwright.targets.x86.control import X86Control

_CHUNK = 128
_SWAP_CHUNKS = 0b01_00_11_10
_COLUMN_BITS = (3, 4, 5, 6, 7)
_ROTATIONS: dict[Gather, tuple[str, int]] = {
    tuple((byte // size * size + (byte + right) % size) % 16 for byte in range(64)): (f"rotate{8 * size}", 8 * right)
    for size in (4, 8)
    for right in range(1, size)
}
_TWO_OPERANDS = {Gate(op, (0, 1)).function: op for op in ("and", "or", "xor", "andn")}


class _X86Rows(X86Control, VectorRows):
    def exchange(self, a: Node, b: Node, bit: int) -> tuple[Node, Node]:
        with self.together():
            if bit == 6:
                return self.node("unpack_low64", a, b), self.node("unpack_high64", a, b)
            return self._exchange_chunks(a, b, bit) if bit >= 7 else self._exchange_within_words(a, b, bit)

    def _exchange_chunks(self, a: Node, b: Node, bit: int) -> tuple[Node, Node]:
        return self.node("low_chunks", a, b), self.node("high_chunks", a, b)

    def _exchange_within_words(self, a: Node, b: Node, bit: int) -> tuple[Node, Node]:
        if bit < 4:
            return self._exchange_by_xor(a, b, bit)
        blend, odd_lanes = f"blend{1 << bit}", 0b10101010
        first = self.node(blend, a, self.node("shl64", b, 1 << bit), odd_lanes)
        return first, self.node(blend, self.node("shr64", a, 1 << bit), b, odd_lanes)

    def _xor_shifted(self, a: Node, b: Node, left: int) -> Node:
        return self.xor(a, self.node("shl64" if left > 0 else "shr64", b, abs(left)))

    def _moved(self, x: Node, moves: Moves, columns: int) -> Iterator[Node]:
        for crossing in (0, _CHUNK):
            for gather in self._gathers([move for move in moves if (move[0] ^ move[1]) & _CHUNK == crossing], columns):
                yield self._shuffled(self.node("permute64", x, _SWAP_CHUNKS) if crossing else x, gather)

    def _emit(self, op: str, operands: list[Any], dying: Sequence[Reg]) -> Any:
        if op == "insert_chunk":
            operands[1:3] = [self.address(*operands[1:3])]
        return super()._emit(op, operands, dying)

    def _constant(self, bits: int) -> Reg:
        return self._once(bits, lambda: Reg("vec", home=Mem(None, symbol=self._table(bits))))


class Avx2Rows(_X86Rows):
    shape = RowShape(256, 16, "avx2", _COLUMN_BITS, rotates=False, pipes=4, latency=2, most_chunk_bytes=4096)

    def gate(self, gate: Gate, operands: Sequence[Node]) -> Node:
        if gate.op == "not":
            return self.xor(operands[0], self.constant((1 << self.shape.width) - 1))
        return super().gate(gate, operands)

    def _rotated_left(self, x: Node, left: int) -> Node:
        if left % 8 == 0:
            return self._shuffled(x, tuple(byte & 8 | (byte - left // 8) % 8 for byte in range(self.row_bytes)))
        with self.together():
            up = self.node("add64", x, x) if left == 1 else self.node("shl64", x, left)
            return self.node("or", up, self.node("shr64", x, 64 - left))


class Avx512Rows(_X86Rows):
    """Every gate is a table of up to three operands until it is emitted, so that neighbours can merge."""

    shape = RowShape(512, 32, "avx512", _COLUMN_BITS, rotates=False, pipes=4, latency=2, most_chunk_bytes=4096)

    def gate(self, gate: Gate, operands: Sequence[Node]) -> Node:
        distinct = list(dict.fromkeys(operands))
        return self.node("logic", gate.apply(*(OPERANDS[distinct.index(x)] for x in operands)) & 0xFF, *distinct)

    def _exchange_chunks(self, a: Node, b: Node, bit: int) -> tuple[Node, Node]:
        step = 1 << bit - 6  # in 64-bit words; 8 and up are the other operand's
        low, high = (
            self.constant(sum((word if word & step == kept else 8 + (word ^ step)) << 64 * word for word in range(8)))
            for kept in (0, step)
        )
        return self.node("permute_two", a, low, b), self.node("permute_two", b, high, a)

    def _exchange_within_words(self, a: Node, b: Node, bit: int) -> tuple[Node, Node]:
        up, down = self.node("shl64", b, 1 << bit), self.node("shr64", a, 1 << bit)
        mask, select = self.constant(low_halves(self.shape.width, bit)), Gate("sel", (0, 1, 2))
        return self.gate(select, (mask, a, up)), self.gate(select, (mask, down, b))

    def _shuffled(self, x: Node, gather: Gather) -> Node:
        if gather in _ROTATIONS:
            name, right = _ROTATIONS[gather]
            return self.node(name, x, right)
        return super()._shuffled(x, gather)

    def _rotated_left(self, x: Node, left: int) -> Node:
        return self.node("rotate64", x, 64 - left)

    def _simplify(self, roots: Sequence[Node]) -> None:
        nodes = list(reachable(roots))
        users = users_of(nodes)
        for node in (node for node in nodes if node.op == "logic"):
            for inner in (x for x in node.sources if x.op == "logic" and len(users[x]) == 1 and x not in roots):
                leaves = [leaf for leaf in dict.fromkeys((*node.sources, *inner.sources)) if leaf is not inner]
                if len(leaves) <= 3 and not (inner.unit and inner.unit is not node.unit):
                    values = dict(zip(leaves, OPERANDS, strict=False))
                    values[inner] = _table_over(inner.args[0], [values[x] for x in inner.sources])
                    node.args = (_table_over(node.args[0], [values[x] for x in node.sources]), *leaves)

    def _emit(self, op: str, operands: list[Any], dying: Sequence[Reg]) -> Any:
        if op != "logic":
            return super()._emit(op, operands, dying)
        table, *regs = operands
        orders = {order: _table_over(table, [OPERANDS[order.index(x)] for x in regs]) for order in permutations(regs)}
        for order, function in orders.items():
            if len(order) == 2 and function in _TWO_OPERANDS:
                return super()._emit(_TWO_OPERANDS[function], list(order), dying)
        # The first operand is overwritten, and only the last can be memory.
        order = max(orders, key=lambda order: (order[0] in dying, not order[0].home, bool(order[-1].home)))
        return super()._emit("ternary", [*(order + order[-1:] * 2)[:3], orders[order]], dying)


def _table_over(table: int, operands: Sequence[int]) -> int:
    return int(look_up(table, *[*operands, 0, 0][:3])) & 0xFF
