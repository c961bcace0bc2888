"""Packs any number of fields with code that needs whole groups: the last few go through zeroed space on the stack."""

from collections.abc import Callable

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Pointer
from kernwright.lang.types import CHUNK_BYTES, Vec
from kernwright.library.packing import vectors, vectors32
from kernwright.library.zq import Zq

Run = Callable[[int, Pointer, Pointer], None]  # for so many fields, from a source to a destination; moves both


def packed_bytes(n: int, width: int) -> int:
    return (n * width + 7) // 8


def _copy_bytes(k: Kernel, size: int, source: Pointer, start: int, destination: Pointer, to: int) -> None:
    unit = next(unit for unit in (CHUNK_BYTES, 4, 1) if unit <= size)
    for at in (*range(0, size - unit, unit), size - unit):
        k.store(k.load_low(source, start + at, Vec(8, CHUNK_BYTES), unit), destination, to + at, unit)


def emit_staged(z: Zq, n: int, width: int, run: Run, coeffs: Pointer, packed: Pointer, packs: bool) -> None:
    def in_order(of_coeffs: Pointer, of_bytes: Pointer) -> tuple[Pointer, Pointer]:
        return (of_coeffs, of_bytes) if packs else (of_bytes, of_coeffs)

    k = z.k
    group, reach = (vectors32.FIELDS, vectors32.reach(width)) if z.type.bits == 32 else (vectors.GROUP, 0)
    direct = max(min(n, (packed_bytes(n, width) - reach) * 8 // width), 0) // group * group
    if direct:
        run(direct, *in_order(coeffs, packed))
    if direct == n:
        return
    staged = -((direct - n) // group) * group
    starts = {coeffs: 0, packed: staged * z.lane_bytes}
    sizes = {coeffs: (n - direct) * z.lane_bytes, packed: packed_bytes(n - direct, width)}
    k.move_to(coeffs, direct * z.lane_bytes)
    k.move_to(packed, direct * width // 8)
    area = range(0, starts[packed] + staged * width // 8 + reach, z.type.bytes)
    scratch, (source, destination) = k.scratch(len(area) * z.type.bytes), in_order(coeffs, packed)
    for offset in area:
        k.wipe(scratch, offset, z.type)
    _copy_bytes(k, sizes[source], source, 0, scratch, starts[source])
    stand_ins = {pointer: k.copy_pointer(scratch) for pointer in starts}
    k.advance(stand_ins[packed], starts[packed])
    run(staged, stand_ins[source], stand_ins[destination])
    _copy_bytes(k, sizes[destination], scratch, starts[destination], destination, 0)
