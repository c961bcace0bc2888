"""Loops over the vectors of a polynomial."""

from collections.abc import Iterator, Sequence

from kernwright.targets.control import Pointer
from kernwright.targets.lanes import Lanes


def unrolling(lanes: Lanes, operations: int, iterations: int) -> int:
    """How many copies of a body of this size one loop should hold: a power of two that divides `iterations`."""
    wanted = max(lanes.shape.body_budget // operations, 1)
    return min(1 << (wanted.bit_length() - 1), iterations & -iterations)


def each_vector(lanes: Lanes, n: int, pointers: Sequence[Pointer], operations: int) -> Iterator[int]:
    """Yields the byte offsets of one loop body's vectors, and closes the loop around what is emitted meanwhile."""
    vectors = n // lanes.shape.lanes
    copies = min(unrolling(lanes, 2 * operations, vectors), 16)
    with lanes.repeat(vectors // copies, rewind=False) as loop:
        yield from range(0, copies * lanes.vector_bytes, lanes.vector_bytes)
        for pointer in pointers:
            loop.advance(pointer, copies * lanes.vector_bytes)
