"""Fields of any width between registers and a byte string, lowest bit first, by shifts."""

from collections.abc import Callable, Iterator, Sequence
from math import lcm
from typing import NamedTuple

from kernwright.asm.ir import Reg
from kernwright.kernels.loops import unrolling
from kernwright.targets.control import Pointer
from kernwright.targets.word_lanes import WordLanes


class _Run(NamedTuple):
    """Fields that begin on a whole unit."""

    fields: int
    width: int
    unit_bytes: int

    def vectors(self, lanes: WordLanes) -> Iterator[tuple[int, range]]:
        """Each one's offset, and the first bit of each of its fields."""
        starts = range(0, self.fields * self.width, self.width)
        for first in range(0, self.fields, lanes.shape.lanes):
            yield first * lanes.lane_bytes, starts[first : first + lanes.shape.lanes]

    def units(self, start: int) -> Iterator[tuple[int, int]]:
        """The offset of each unit that a field touches, and the bit of it at which the field begins."""
        size = self.unit_bytes
        for offset in range(start // 8 // size * size, (start + self.width + 7) // 8, size):
            yield offset, start - 8 * offset


def _runs(lanes: WordLanes, n: int, width: int, coeffs: Pointer, packed: Pointer) -> Iterator[_Run]:
    """A loop's body, which ends on a whole unit, and then what is left, by bytes."""
    fields = max(lcm(width, 8 * lanes.unit_bytes) // width, lanes.shape.lanes)
    if n >= fields:
        fields *= unrolling(lanes, 4 * fields, n // fields)
        with lanes.repeat(n // fields, rewind=False) as loop:
            yield _Run(fields, width, lanes.unit_bytes)
            loop.advance(coeffs, fields * lanes.lane_bytes)
            loop.advance(packed, fields * width // 8)
    yield _Run(n % fields, width, 1)


def pack(
    lanes: WordLanes, n: int, width: int, source: Pointer, out: Pointer, fields_of: Callable[[Reg], Sequence[Reg]]
) -> None:
    bits: Reg | None = None
    for run in _runs(lanes, n, width, source, out):
        for offset, starts in run.vectors(lanes):
            load = lanes.load if len(starts) == lanes.shape.lanes else lanes.load_one
            for start, field in zip(starts, fields_of(load(source, offset)), strict=False):
                for at, shift in run.units(start):
                    bits = lanes.insert(bits, field, shift)
                    if shift + width >= 8 * run.unit_bytes or start + width == run.fields * width:
                        lanes.store_unit(bits, out, at, run.unit_bytes)
                        bits = None


def unpack(
    lanes: WordLanes, n: int, width: int, source: Pointer, out: Pointer, vector_of: Callable[[Sequence[Reg]], Reg]
) -> None:
    def field_at(run: _Run, start: int, loaded: dict[int, Reg]) -> Reg:
        units, bits = list(run.units(start)), None
        for at, shift in units:
            if at not in loaded:
                loaded[at] = lanes.load_unit(source, at, run.unit_bytes)
            if len(units) == 1:
                return lanes.extract(loaded[at], shift, width)
            bits = lanes.insert(bits, loaded[at], -shift)
        assert bits
        return lanes.extract(bits, 0, width)

    for run in _runs(lanes, n, width, out, source):
        loaded: dict[int, Reg] = {}
        for offset, starts in run.vectors(lanes):
            fields = [field_at(run, start, loaded) for start in starts]
            if len(fields) == lanes.shape.lanes:
                lanes.store(vector_of(fields), out, offset)
            else:
                lanes.store_one(vector_of(fields * 2), out, offset)
