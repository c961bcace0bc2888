"""Loops over the vectors of an array."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby, product

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Pointer, Value
from kernwright.library.zq import Zq


def unrolling(z: Zq, operations: int, iterations: int) -> int:
    """Returns how many copies of a body of this size one loop should hold: a power of two that divides `iterations`."""
    wanted = max(z.shape.body_budget // operations, 1)
    return min(1 << (wanted.bit_length() - 1), iterations & -iterations)


def each_vector(
    z: Zq, starts: range, pointers: Sequence[Pointer], operations: int, carrying: list[Value] | None = None
) -> Iterator[int]:
    """Loops over the vectors that begin at these coefficients, rising or falling, around what is built meanwhile.

    Yields how many coefficients past the pointers each vector of the loop's body is. The pointers end as they began.
    """

    def move(coefficients: int) -> None:
        for pointer in pointers:
            z.k.advance(pointer, coefficients * pointer.element_bytes)

    copies = min(unrolling(z, 2 * operations, 16), max(len(starts), 1))
    looped = len(starts) - len(starts) % copies
    strides = {pointer: copies * starts.step * pointer.element_bytes for pointer in pointers}
    for body, trips in ((starts[:copies], looped // copies), (starts[looped:], 1)):
        if body:
            move(min(body))
            with z.k.repeat(trips, strides, carrying, rewinds=True):
                yield from (start - min(body) for start in body)
            move(-min(body))


def whole_vectors(z: Zq, n: int) -> range:
    return range(0, n - n % z.type.lanes, z.type.lanes)


@contextmanager
def each_group(k: Kernel, bits: int, inside: set[int], pointers: Sequence[Pointer]) -> Iterator[list[int]]:
    """Loops over 2^bits rows, in groups of eight or more whose numbers differ only `inside`. Gives the first group."""
    inside = inside.union([bit for bit in range(bits) if bit not in inside][: max(3 - len(inside), 0)])
    runs = [list(run) for is_inside, run in groupby(range(bits), inside.__contains__) if not is_inside]
    with ExitStack() as loops:
        for run in reversed(runs):
            strides = dict.fromkeys(pointers, k.shape.row.bytes << run[0])
            loops.enter_context(k.repeat(1 << len(run), strides, rewinds=True))
        yield sorted(map(sum, product(*((0, 1 << bit) for bit in inside))))
