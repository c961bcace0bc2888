"""Rows in general registers. Columns are runs of bits, moved by rotating the word and masking it."""

from collections import defaultdict
from collections.abc import Sequence

from kernwright.asm.graph import Node
from kernwright.asm.ir import Mem, Reg
from kernwright.circuits.gates import Gate
from kernwright.targets.control import Pointer
from kernwright.targets.rows import Moves, Rows


class WordRows(Rows):
    def gate(self, gate: Gate, operands: Sequence[Node]) -> Node:
        if self.rotates_operands and gate.op in ("and", "or", "xor") and operands[0].op == "rotate":
            operands = operands[::-1]
        if self.rotates_operands and gate.op != "not" and operands[1].op == "rotate":
            return self.node(f"{gate.op}_rotated", operands[0], *operands[1].args)
        return super().gate(gate, operands)

    def _rotated_left(self, x: Node, left: int) -> Node:
        return self._rotated(x, self.shape.width - left)

    def exchange(self, a: Node, b: Node, bit: int) -> tuple[Node, Node]:
        return self._exchange_by_xor(a, b, bit)

    def mix(self, terms: Sequence[tuple[Node, Moves]], columns: int) -> Node:
        width = self.shape.width
        column = sum(1 << position for position in range(width) if not position & columns)
        masks: dict[tuple[Node, int], int] = defaultdict(int)  # of the source, by how far it turns right
        for x, moves in terms:
            for to, source in moves:
                masks[x, (source - to) % width] |= column << source
        return self._sum(sorted(((x, mask, turn) for (x, turn), mask in masks.items()), key=lambda part: part[2]))

    def _sum(self, parts: Sequence[tuple[Node, int, int]]) -> Node:
        return self.xor(*(self._rotated(self.masked(x, mask), turn) for x, mask, turn in parts))

    def _rotated(self, x: Node, right: int) -> Node:
        return self.node("rotate", x, right) if right else x


class GeneralRows(WordRows):
    """On a CPU that also has vectors, whose instructions have the plain names."""

    def _copy(self, reg: Reg) -> Reg:
        return self.code.value("copy", reg)

    def _constant(self, bits: int) -> Reg:
        return self.code.value("constant", bits)

    def _load(self, pointer: Pointer, address: Mem, size: int) -> Reg:
        return self.code.value("load_scalar", address)

    def _store(self, value: Reg, pointer: Pointer, address: Mem, size: int) -> None:
        self.code.emit("store_scalar", address, value)
