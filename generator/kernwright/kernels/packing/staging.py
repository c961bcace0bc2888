"""Packs any number of fields with code that needs whole groups: the last few go through zeroed space on the stack."""

from collections.abc import Callable
from typing import NamedTuple

from kernwright.targets.control import Pointer
from kernwright.targets.vector_lanes import VectorLanes


class Packer(NamedTuple):
    run: Callable[[int, Pointer, Pointer], None]  # for so many fields, from a source to a destination; moves both
    group: int  # fields
    reach: int  # bytes that it may touch past the byte string


def packed_bytes(n: int, width: int) -> int:
    return (n * width + 7) // 8


def emit_staged(
    lanes: VectorLanes, n: int, width: int, packer: Packer, coeffs: Pointer, packed: Pointer, packs: bool
) -> None:
    def in_order(of_coeffs: Pointer, of_bytes: Pointer) -> tuple[Pointer, Pointer]:
        return (of_coeffs, of_bytes) if packs else (of_bytes, of_coeffs)

    direct = max(min(n, (packed_bytes(n, width) - packer.reach) * 8 // width), 0) // packer.group * packer.group
    if direct:
        packer.run(direct, *in_order(coeffs, packed))
    if direct == n:
        return
    staged = -((direct - n) // packer.group) * packer.group
    starts = {coeffs: 0, packed: staged * lanes.lane_bytes}
    sizes = {coeffs: (n - direct) * lanes.lane_bytes, packed: packed_bytes(n - direct, width)}
    for pointer, done in ((coeffs, direct * lanes.lane_bytes), (packed, direct * width // 8)):
        lanes.move_to(pointer, done)
    area = range(0, starts[packed] + staged * width // 8 + packer.reach, lanes.vector_bytes)
    scratch, (source, destination) = lanes.scratch(len(area) * lanes.vector_bytes), in_order(coeffs, packed)
    for offset in area:
        lanes.wipe(scratch, offset)
    lanes.copy_bytes(sizes[source], source, 0, scratch, starts[source])
    stand_ins = {pointer: lanes.copy_pointer(scratch) for pointer in starts}
    lanes.advance(stand_ins[packed], starts[packed])
    packer.run(staged, stand_ins[source], stand_ins[destination])
    lanes.copy_bytes(sizes[destination], scratch, starts[destination], destination, 0)
