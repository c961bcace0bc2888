"""Samplers in which each output meets every row of a table: the CDT and the ball."""

from collections.abc import Iterator
from itertools import pairwise

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Constants, Pointer, Value
from kernwright.lang.types import Vec
from kernwright.library.sampling.integers import repeated
from kernwright.library.sampling.sampling import Sampling
from kernwright.library.sampling.sweep import Stream

STEP_WORDS = 3  # of the ball: the drawn position, the step's own, and the sign
_LIMB_BITS = 24
_WORDS_UNROLLED = 56
_FOUND = 0x4000  # no position has this bit


def _scan(table: Pointer, rows: int, words: int, carrying: list[Value]) -> Iterator[list[Value]]:
    """Loops over a table, around what is built meanwhile. Yields a row's words, each in every lane."""
    k, t, size = carrying[0].kernel, carrying[0].type, table.element_bytes
    unrolled = max(
        each for each in range(1, rows + 1) if rows % each == 0 and (each == 1 or each * words <= _WORDS_UNROLLED)
    )
    k.section(f"The scan of all {rows} rows")
    with k.repeat(rows // unrolled, {table: unrolled * words * size}, carrying, rewinds=True):
        for first in range(0, unrolled * words, words):
            yield [k.load(table, (first + at) * size, t, 4) for at in range(words)]


def emit_cdt(source: Stream, sampling: Sampling, n: int) -> str:
    k, t, bits, has_sign, values = source.k, source.type, sampling.kept_bits, sampling.has_sign, sampling.values
    widths = {at: min(bits - at, _LIMB_BITS) for at in range(0, bits, _LIMB_BITS)}
    entries = sampling.rows or [(1 << bits) - 1 if has_sign else 0]
    steps = [after - before for before, after in pairwise([*values, values[-1]])] if values else []
    words = [
        repeated(t, word)
        for index, entry in enumerate(entries)
        for word in (*(entry >> at & (1 << size) - 1 for at, size in widths.items()), *steps[index : index + 1])
    ]
    table = k.table(Constants("cdt", words), 4)
    for spot in source.outputs(n, copies=1):
        limbs = [spot.fields.take(at + 1 if has_sign else at, size) for at, size in widths.items()]
        sign = 0 - spot.fields.take(0, 1) if has_sign else None
        total = [k.constant(t, values[0] if values else 0) if values or len(widths) == 1 else k.zeros(t)]
        for row in _scan(table, len(entries), len(words) // len(entries), total):
            passed = None  # the borrow of a subtraction, limb by limb
            for entry, limb in zip(row, limbs, strict=False):
                difference = entry - limb if has_sign else limb - entry
                passed = k.sign(difference + passed if passed else difference)
            assert passed
            total[0] = total[0] + (passed & row[-1]) if values else total[0] - passed
        spot.put((total[0] ^ sign) - sign if sign else total[0])
    draw = f"a sign bit, then {bits} bits; the rows below those" if has_sign else f"{bits} bits; the rows above it"
    method = f"a draw is {draw} are counted. A row of the table is {len(widths)} word(s) of up to {_LIMB_BITS} bits"
    return method + (", lowest first, then its step in `values`." if values else ", lowest first.")


def emit_ball(k: Kernel, t: Vec, weight: int, n: int) -> str:
    steps = k.pointers["steps"]
    for spot in Stream(k, t, steps, 0).outputs(n, copies=1, counts=True):
        followed = [spot.numbers(), k.constant(t, 0)]
        for drawn, own, sign in _scan(steps, weight, STEP_WORDS, followed):
            position, value = followed
            is_set, was_moved = k.lanewise("equal", position, drawn), k.lanewise("equal", position, own)
            followed[:] = position ^ was_moved & (drawn ^ own) ^ is_set & _FOUND, value ^ is_set & sign
        spot.put(followed[1])
    return (
        "a step is the drawn position, its own position and a sign, in a word each. Every output's position is "
        "followed back through all the steps to the one that set it, so no address depends on a draw."
    )
