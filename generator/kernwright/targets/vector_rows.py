"""Rows on targets with a byte shuffle. Columns are bytes of a 128-bit chunk, so one instruction moves them at will."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from kernwright.asm.graph import Node
from kernwright.targets.rows import Moves, Rows

_NO_BYTE = 0x80  # every byte shuffle gives 0 for this index
BYTE_BITS = 0b1111000  # of a position

Gather = tuple[int | None, ...]  # for each byte of a row, the byte of the same chunk that goes there


def packed_indices(gather: Sequence[int | None]) -> int:
    return int.from_bytes(bytes(_NO_BYTE if source is None else source for source in gather), "little")


@cache
def _gathers(moves: Moves, columns: int, row_bytes: int) -> list[Gather]:
    """As few as can be: a byte that has several sources needs as many."""
    sources: dict[int, list[int]] = defaultdict(list)
    offsets = [byte for byte in range(row_bytes) if not byte & columns >> 3]
    for to, source in sorted(moves, key=lambda move: (move[0] ^ move[1]) & BYTE_BITS):
        for offset in offsets:
            sources[to >> 3 | offset].append((source >> 3 | offset) % 16)
    return [
        tuple(sources[byte][layer] if layer < len(sources[byte]) else None for byte in range(row_bytes))
        for layer in range(max(map(len, sources.values()), default=0))
    ]


class VectorRows(Rows):
    def mix(self, terms: Sequence[tuple[Node, Moves]], columns: int) -> Node:
        parts = [part for x, moves in terms for part in self._moved(x, moves, columns)]
        return self.xor(*sorted(parts, key=lambda part: all(part is not x for x, _ in terms)))

    @abstractmethod
    def _moved(self, x: Node, moves: Moves, columns: int) -> Iterator[Node]:
        """Parts whose XOR is `x` moved."""

    def _gathers(self, moves: Sequence[tuple[int, int]], columns: int) -> list[Gather]:
        return _gathers(tuple(moves), columns, self.row_bytes)

    def indices(self, moves: Moves, columns: int) -> int:
        """The 16 bytes with which one shuffle makes these moves, in which no column has two sources."""
        (gather,) = self._gathers(moves, columns)
        return packed_indices(gather[:16])

    def _shuffled(self, x: Node, gather: Gather) -> Node:
        if all(source in (None, byte % 16) for byte, source in enumerate(gather)):
            return self.masked(x, sum(0xFF << 8 * byte for byte, source in enumerate(gather) if source is not None))
        return self.node("shuffle_bytes", x, self.constant(packed_indices(gather)))
