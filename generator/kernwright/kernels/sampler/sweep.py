"""Goes through an array a vector at a time, reading and writing nothing beyond its ends."""

from collections.abc import Callable, Sequence
from math import gcd
from typing import NamedTuple

from kernwright.asm.graph import Node
from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.integers import Fields, Integers

_FAR = 1 << 30


class Spot(NamedTuple):
    first: int  # the element in lane 0, from where the pointers stand; they only ever stand at even elements
    fields: Fields
    numbers: Callable[[], Node]  # of the elements in the lanes
    repeated: int  # lanes that an earlier spot had too


class Stream(NamedTuple):
    pointer: Pointer
    stride: int  # bits per element
    size: int = _FAR  # bytes


Body = Callable[[Spot, list[Node]], list[Node] | None]


def sweep(
    ints: Integers,
    count: int,
    source: Stream,
    body: Body,
    moves: Sequence[tuple[Pointer, int]] = (),
    copies: int = 4,
    carried: Sequence[Node] = (),
    counts: bool = False,
) -> list[Reg]:
    """The last spot overlaps the one before it. `moves` has the other pointers, with their bytes per element.

    Only a sweep that `counts` has `numbers`. The body takes and returns what is `carried`.
    """
    rows, lanes = ints.rows, ints.lanes
    group = max(lanes * copies, 8 // gcd(source.stride, 8), 2)
    group_bytes = group * source.stride // 8
    laps = min(count // group, (source.size - ints.load_bytes - 1) // group_bytes if group_bytes else count)
    laps *= laps > 1

    def run(firsts: Sequence[int], regs: Sequence[Reg], limit: int, done: int, base: Reg | None) -> list[Node]:
        values = [rows.given(reg) for reg in regs]
        for first in firsts:

            def numbers(first: int = first) -> Node:
                own = ints.constant(range(first, first + lanes))
                return ints.add(rows.given(base, owned=False), own) if base else own

            fields = Fields(source.pointer, first * source.stride, source.stride, limit)
            values, done = body(Spot(first, fields, numbers, done - first), values) or [], first + lanes
        return values

    regs = rows.flush([*carried, *[ints.splat(0)] * (counts and laps > 0)])
    if laps:
        with rows.repeat(laps, carrying=regs) as loop:
            base = loop.values[-1] if counts else None
            values = run(range(0, group, lanes), loop.values[: len(carried)], _FAR, 0, base)
            loop.values = rows.flush(values + ([ints.add(rows.given(base), group)] if base else []))
            loop.advance(source.pointer, group_bytes)
            for pointer, size in moves:
                loop.advance(pointer, group * size)
        regs = loop.values[: len(carried)]
    rest = [min(first, count - lanes) for first in range(laps * group, count, lanes)]
    if laps and rest:
        rows.code.heading(f"The {count - laps * group} elements that the loop left")
    return rows.flush(run(rest, regs, source.size, laps * group, None))
