"""Rows in NEON. A fifth column bit has no room among the bytes, so it tells a byte's nibbles apart."""

from collections.abc import Iterator, Sequence
from typing import Any

from kernwright.asm.graph import Node, reachable, users_of
from kernwright.asm.ir import Mem, Reg
from kernwright.targets.arm import twelve_bit_parts
from kernwright.targets.control import Pointer
from kernwright.targets.neon.control import NeonControl
from kernwright.targets.rows import Moves, RowShape, low_halves
from kernwright.targets.vector_rows import VectorRows

_MOST_HELD = 14  # constants in registers
_NIBBLE = 4
_LOW_NIBBLES = low_halves(128, 2)


class NeonRows(NeonControl, VectorRows):
    shape = RowShape(128, 32, "neon", (3, 4, 5, 6, 2), rotates=False, pipes=2, latency=2, most_chunk_bytes=2048)

    def exchange(self, a: Node, b: Node, bit: int) -> tuple[Node, Node]:
        if bit == 6 and a.op == b.op == "read" and b.args[:2] == (a.args[0], a.args[1] + self.row_bytes):
            pair = self.node("load_unzipped", *a.args[:2])
            with self.together():
                return self.node("part", pair, 0), self.node("part", pair, 1)
        with self.together():
            if bit >= 3:
                return self.node(f"transpose1_{1 << bit}", a, b), self.node(f"transpose2_{1 << bit}", a, b)
            up, down = self.node("shl8", b, 1 << bit), self.node("shr8", a, 1 << bit)
            mask = self.constant(low_halves(128, bit))
            return self.node("insert_if_clear", a, up, mask), self.node("insert_if_set", b, down, mask)

    def _rotated_left(self, x: Node, left: int) -> Node:
        with self.together():
            return self.node("shift_in_right64", self.node("shl64", x, left), x, 64 - left)

    def _moved(self, x: Node, moves: Moves, columns: int) -> Iterator[Node]:
        low, rising, falling, high = (
            self._gathers([move for move in moves if (move[0] & _NIBBLE, move[1] & _NIBBLE) == ends], columns)
            for ends in ((0, 0), (_NIBBLE, 0), (0, _NIBBLE), (_NIBBLE, _NIBBLE))
        )
        for gather in dict.fromkeys(low + high):
            nibbles = _LOW_NIBBLES * (gather in low) | (_LOW_NIBBLES << _NIBBLE) * (gather in high)
            yield self._shuffled(self.masked(x, nibbles) if columns & _NIBBLE else x, gather)
        for shift, gathers in (("shl8", rising), ("shr8", falling)):
            yield from (self._shuffled(self.node(shift, x, _NIBBLE), gather) for gather in gathers)

    def _emit(self, op: str, operands: list[Any], dying: Sequence[Reg]) -> Any:
        if op != "load_unzipped":
            return super()._emit(op, operands, dying)
        address, pair = self.address(*operands), (Reg("vec"), Reg("vec"))
        base = address.base
        for name, part in twelve_bit_parts(address.offset):  # ld2 takes no offset
            assert base
            base = self.code.value(name, base, part)
        self.code.emit(op, *pair, Mem(base, space=address.space, position=address.position))
        return pair

    def _constant(self, bits: int) -> Reg:
        def load() -> Reg:
            return self.code.value("load", Mem(self.code.value("address", self._table(bits))))

        return self._once(bits, load) if bits in self._constants or len(self._constants) < _MOST_HELD else load()

    def _load(self, pointer: Pointer, address: Mem, size: int) -> Reg:
        if size == self.row_bytes:
            return super()._load(pointer, address, size)
        return self.code.value(f"splat{8 * size}", self.code.value(f"load_low{8 * size}", address))


class Sha3Rows(NeonRows):
    """With the SHA3 extension, whose instructions each do the work of two or three."""

    def _rotated_left(self, x: Node, left: int) -> Node:
        return self.node("turn", x, left)

    def _simplify(self, roots: Sequence[Node]) -> None:
        nodes = list(reachable(roots))
        users = users_of(nodes)
        for node in reversed(nodes):
            lone = [x for x in node.sources if len(users[x]) == 1 and x not in roots]
            if node.op == "turn":
                x, left = node.args
                pair = x.args if x in lone and x.op == "xor" else (x, self.constant(0))
                node.op, node.args = "turn_xor", (*pair, 64 - left)
            for inner in lone if node.op == "xor" else ():
                if inner.op in ("xor", "andn") or (inner.op, *inner.args[1:]) == ("turn", 1):
                    other = node.args[node.args[0] is inner]
                    node.op = {"xor": "xor3", "andn": "bcax", "turn": "xor_turned"}[inner.op]
                    node.args = (other, *inner.sources)
                    inner.op = "merged"
                    break
