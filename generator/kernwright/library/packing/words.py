"""Fields of any width between general registers and a byte string, lowest bit first, by shifts.

A field is an unsigned value alone in a word.
"""

from collections.abc import Callable, Iterator, Sequence
from math import lcm
from typing import NamedTuple

from kernwright.lang.program import Pointer, Value
from kernwright.lang.types import WORD
from kernwright.library.loops import unrolling
from kernwright.library.zq import Zq


class _Run(NamedTuple):
    """Fields that begin on a whole unit."""

    fields: int
    width: int
    unit_bytes: int

    def vectors(self, z: Zq) -> Iterator[tuple[int, range]]:
        """Yields each one's offset, and the first bit of each of its fields."""
        starts = range(0, self.fields * self.width, self.width)
        for first in range(0, self.fields, z.type.lanes):
            yield first * z.lane_bytes, starts[first : first + z.type.lanes]

    def units(self, start: int) -> Iterator[tuple[int, int]]:
        """Yields the offset of each unit that a field touches, and the bit of it at which the field begins."""
        size = self.unit_bytes
        for offset in range(start // 8 // size * size, (start + self.width + 7) // 8, size):
            yield offset, start - 8 * offset


def _runs(z: Zq, n: int, width: int, coeffs: Pointer, packed: Pointer) -> Iterator[_Run]:
    """Yields a loop's body, which ends on a whole unit, and then what is left, by bytes."""
    unit_bytes = 1 if z.k.shape.is_compiled else 4
    fields = max(lcm(width, 8 * unit_bytes) // width, z.type.lanes)
    if n >= fields:
        fields *= unrolling(z, 4 * fields, n // fields)
        with z.k.repeat(n // fields, {coeffs: fields * z.lane_bytes, packed: fields * width // 8}):
            yield _Run(fields, width, unit_bytes)
    yield _Run(n % fields, width, 1)


def _inserted(bits: Value | None, field: Value, left: int) -> Value:
    return field << left if bits is None else field.kernel.shifted("or", bits, field, left)


def pack(
    z: Zq, n: int, width: int, source: Pointer, out: Pointer, fields_of: Callable[[Value], Sequence[Value]]
) -> None:
    k, bits = z.k, None
    for run in _runs(z, n, width, source, out):
        for offset, starts in run.vectors(z):
            is_whole = len(starts) == z.type.lanes
            x = z.load(source, offset) if is_whole else k.cast(k.load_lanes(source, offset, WORD, 2), z.type)
            for start, field in zip(starts, fields_of(x), strict=False):
                for at, shift in run.units(start):
                    bits = _inserted(bits, field, shift)
                    if shift + width >= 8 * run.unit_bytes or start + width == run.fields * width:
                        k.store(bits, out, at, run.unit_bytes)
                        bits = None


def unpack(
    z: Zq, n: int, width: int, source: Pointer, out: Pointer, vector_of: Callable[[Sequence[Value]], Value]
) -> None:
    k = z.k

    def field_at(run: _Run, start: int, loaded: dict[int, Value]) -> Value:
        units, bits = list(run.units(start)), None
        for at, shift in units:
            if at not in loaded:
                loaded[at] = k.load_lanes(source, at, WORD, run.unit_bytes)
            if len(units) == 1:
                return k.field(loaded[at], shift, width)
            bits = _inserted(bits, loaded[at], -shift)
        assert bits
        return k.field(bits, 0, width)

    for run in _runs(z, n, width, out, source):
        loaded: dict[int, Value] = {}
        for offset, starts in run.vectors(z):
            fields = [field_at(run, start, loaded) for start in starts]
            k.store(
                vector_of(fields if len(fields) == z.type.lanes else fields * 2),
                out,
                offset,
                len(fields) * z.lane_bytes,
            )
