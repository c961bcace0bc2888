"""Loops over the vectors of an array."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby, product

from kernwright.targets.control import Pointer
from kernwright.targets.lanes import Lanes
from kernwright.targets.rows import Rows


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


@contextmanager
def each_group(rows: Rows, bits: int, inside: set[int], pointers: Sequence[Pointer]) -> Iterator[list[int]]:
    """Loops over 2^bits rows, in groups of eight or more whose numbers differ only `inside`. Gives the first group."""
    inside = inside.union([bit for bit in range(bits) if bit not in inside][: max(3 - len(inside), 0)])
    runs = [list(run) for is_inside, run in groupby(range(bits), inside.__contains__) if not is_inside]
    with ExitStack() as loops:
        for run in reversed(runs):
            loop = loops.enter_context(rows.repeat(1 << len(run)))
            for pointer in dict.fromkeys(pointers):
                loop.advance(pointer, rows.row_bytes << run[0])
        yield sorted(map(sum, product(*((0, 1 << bit) for bit in inside))))
