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


def each_vector(lanes: Lanes, starts: range, pointers: Sequence[Pointer], operations: int) -> Iterator[int]:
    """Loops over the vectors that begin at these coefficients, rising or falling, around what is emitted meanwhile.

    Yields how many coefficients past the pointers each vector of the loop's body is. The pointers end as they began.
    """

    def move(coefficients: int) -> None:
        for pointer in pointers:
            lanes.advance(pointer, coefficients * pointer.element_bytes)

    copies = min(unrolling(lanes, 2 * operations, 16), max(len(starts), 1))
    looped = len(starts) - len(starts) % copies
    for body, trips in ((starts[:copies], looped // copies), (starts[looped:], 1)):
        if body:
            move(min(body))
            with lanes.repeat(trips) as loop:
                yield from (start - min(body) for start in body)
                for pointer in pointers:
                    loop.advance(pointer, copies * starts.step * pointer.element_bytes)
            move(-min(body))


def whole_vectors(lanes: Lanes, n: int) -> range:
    return range(0, n - n % lanes.shape.lanes, lanes.shape.lanes)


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
