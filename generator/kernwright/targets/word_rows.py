"""Rows in general registers. Columns are runs of bits, moved by rotating the word and masking it."""

from collections import defaultdict
from collections.abc import Sequence

from kernwright.asm.graph import Node
from kernwright.targets.rows import Moves, Rows


class WordRows(Rows):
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
        return self._node("rotate", x, right) if right else x
