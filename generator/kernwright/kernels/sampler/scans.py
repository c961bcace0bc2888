"""Samplers in which each output meets every row of a table: the CDT and the ball."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from kernwright.asm.graph import Node
from kernwright.kernels.sampler.definition import compared_bits, counting_rows
from kernwright.kernels.sampler.pointwise import emit_each
from kernwright.kernels.sampler.sweep import Spot, Stream
from kernwright.spec.models import SamplerSpec
from kernwright.targets.control import Pointer
from kernwright.targets.integers import Integers

STEP_WORDS = 3  # of the ball: the drawn position, the step's own, and the sign
_LIMB_BITS = 24
_WORDS_UNROLLED = 56
_FOUND = 0x4000  # no position has this bit

_Row = Callable[[Sequence[Node], Sequence[Node], list[Node]], list[Node]]  # its words, fixed values, running values


def _scan(
    ints: Integers, table: Pointer, shape: tuple[int, int], fixed: Sequence[Node], running: Sequence[Node], row: _Row
) -> list[Node]:
    """`shape` is the table's rows, and its words in each. Returns the fixed values, then the last running ones."""
    rows, (count, words) = ints.rows, shape
    unrolled = max(k for k in range(1, count + 1) if count % k == 0 and (k == 1 or k * words <= _WORDS_UNROLLED))
    regs = rows.flush([*fixed, *running])
    lent = [rows.given(reg, owned=False) for reg in regs[: len(fixed)]]
    rows.code.heading(f"The scan of all {count} rows")
    with rows.repeat(count // unrolled, carrying=regs[len(fixed) :]) as loop:
        values = [rows.given(reg) for reg in loop.values]
        for first in range(0, unrolled * words, words):
            entry = [ints.broadcast(table, (first + at) * table.element_bytes) for at in range(words)]
            values = row(entry, lent, values)
        loop.values = rows.flush(values)
        loop.advance(table, unrolled * words * table.element_bytes)
    return [*lent, *map(rows.given, loop.values)]


def emit_cdt(ints: Integers, spec: SamplerSpec, n: int, source: Stream) -> str:
    rows, bits, is_signed = ints.rows, compared_bits(spec), spec.convention == "frodo"
    limbs = {at: min(bits - at, _LIMB_BITS) for at in range(0, bits, _LIMB_BITS)}
    entries, values = counting_rows(spec) or [((1 << bits) - 1) * is_signed], spec.values
    steps = [after - before for before, after in pairwise([*values, values[-1]])] if values else []
    words = [
        ints.repeated(word)
        for index, entry in enumerate(entries)
        for word in (*(entry >> at & (1 << size) - 1 for at, size in limbs.items()), *steps[index : index + 1])
    ]
    table = rows.table("cdt", 4, words)

    def meet(row: Sequence[Node], fixed: Sequence[Node], totals: list[Node]) -> list[Node]:
        passed = None  # the borrow of a subtraction, limb by limb
        for entry, limb in zip(row[: len(limbs)], fixed, strict=False):
            difference = ints.sub(entry, limb) if is_signed else ints.sub(limb, entry)
            passed = ints.sign(ints.add(difference, passed) if passed else difference)
        assert passed
        return [ints.add(totals[0], rows.both(passed, row[-1])) if values else ints.sub(totals[0], passed)]

    def sample(spot: Spot) -> Node:
        fixed = [ints.field(spot.fields, is_signed + at, size) for at, size in limbs.items()]
        fixed += [ints.sub(ints.splat(0), ints.field(spot.fields, 0, 1))] if is_signed else []
        start = ints.splat(values[0] if values else 0)
        *fixed, total = _scan(ints, table, (len(entries), len(words) // len(entries)), fixed, [start], meet)
        return ints.sub(rows.xor(total, fixed[-1]), fixed[-1]) if is_signed else total

    emit_each(ints, n, source, sample, copies=1)
    draw = f"a sign bit, then {bits} bits; the rows below those" if is_signed else f"{bits} bits; the rows above it"
    method = f"a draw is {draw} are counted. A row of the table is {len(limbs)} word(s) of up to {_LIMB_BITS} bits"
    return method + (", lowest first, then its step in `values`." if values else ", lowest first.")


def emit_ball(ints: Integers, weight: int, n: int) -> str:
    rows = ints.rows
    steps = rows.pointer("steps")

    def undo(step: Sequence[Node], _: Sequence[Node], running: list[Node]) -> list[Node]:
        (drawn, own, sign), (position, value) = step, running
        is_set, was_moved = ints.equal(position, drawn), ints.equal(position, own)
        position = rows.xor(position, rows.both(was_moved, rows.xor(drawn, own)), ints.low_bits(is_set, _FOUND))
        return [position, rows.xor(value, rows.both(is_set, sign))]

    def sample(spot: Spot) -> Node:
        return _scan(ints, steps, (weight, STEP_WORDS), [], [spot.numbers(), ints.splat(0)], undo)[-1]

    emit_each(ints, n, Stream(steps, 0), sample, copies=1, counts=True)
    return (
        "a step is the drawn position, its own position and a sign, in a word each. Every output's position is "
        "followed back through all the steps to the one that set it, so no address depends on a draw."
    )
