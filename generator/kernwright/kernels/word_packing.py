"""Fields of any width between registers and a byte string, lowest bit first, by shifts."""

from collections.abc import Callable, Iterator, Sequence
from math import lcm

from kernwright.asm.ir import Reg
from kernwright.kernels.loops import unrolling
from kernwright.targets.control import Pointer
from kernwright.targets.word_lanes import WordLanes


def _each_vector(lanes: WordLanes, n: int, width: int, coeffs: Pointer, packed: Pointer) -> Iterator[tuple[int, range]]:
    """Yields each vector of a loop body that ends on a whole unit: its offset, and the first bit of each field."""
    per_vector = lanes.shape.lanes
    fields = max(lcm(width, 8 * lanes.unit_bytes) // width, per_vector)
    fields *= unrolling(lanes, 4 * fields, n // fields)
    with lanes.repeat(n // fields, rewind=False) as loop:
        for first in range(0, fields, per_vector):
            yield 2 * first, range(first * width, (first + per_vector) * width, width)
        loop.advance(coeffs, 2 * fields)
        loop.advance(packed, fields * width // 8)


def _units(start: int, width: int, unit_bits: int) -> range:
    return range(start // unit_bits, (start + width - 1) // unit_bits + 1)


def pack(
    lanes: WordLanes, n: int, width: int, source: Pointer, out: Pointer, fields_of: Callable[[Reg], Sequence[Reg]]
) -> None:
    unit_bits = 8 * lanes.unit_bytes
    bits: Reg | None = None
    for offset, starts in _each_vector(lanes, n, width, source, out):
        for start, field in zip(starts, fields_of(lanes.load(source, offset)), strict=True):
            for unit in _units(start, width, unit_bits):
                bits = lanes.insert(bits, field, start - unit * unit_bits)
                if start + width >= (unit + 1) * unit_bits:
                    lanes.store_unit(bits, out, unit * lanes.unit_bytes)
                    bits = None


def unpack(
    lanes: WordLanes, n: int, width: int, source: Pointer, out: Pointer, vector_of: Callable[[Sequence[Reg]], Reg]
) -> None:
    unit_bits = 8 * lanes.unit_bytes
    loaded: dict[int, Reg] = {}

    def field_at(start: int) -> Reg:
        units = _units(start, width, unit_bits)
        bits = None
        for unit in units:
            if unit not in loaded:
                loaded[unit] = lanes.load_unit(source, unit * lanes.unit_bytes)
            if len(units) == 1:
                return lanes.extract(loaded[unit], start % unit_bits, width)
            bits = lanes.insert(bits, loaded[unit], unit * unit_bits - start)
        assert bits
        return lanes.extract(bits, 0, width)

    for offset, starts in _each_vector(lanes, n, width, out, source):
        lanes.store(vector_of([field_at(start) for start in starts]), out, offset)
