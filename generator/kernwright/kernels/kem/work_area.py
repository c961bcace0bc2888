"""The stack of a KEM's operation: a work area that a kernel wipes, and frames below it that are wiped afterwards."""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any

from kernwright.contracts import buffer, count, internal
from kernwright.kernels.collection import Collection
from kernwright.kernels.ring.definition import Ring
from kernwright.targets.lanes import Lanes

Member = tuple[str, str, tuple[int, ...]]  # a C type or `coeff`, a name, and its dimensions

_OTHER_MEMBER_BYTES = 192  # the counters and pointers that a template adds, and padding


def size_of(members: Sequence[Member], coeff_bytes: int) -> int:
    sizes = {"uint8_t": 1, "uint64_t": 8, "coeff": coeff_bytes}
    return sum(sizes[kind] * prod(dimensions) for kind, _, dimensions in members) + _OTHER_MEMBER_BYTES


class WorkArea:
    """It adds the kernel `wipe`, so it is made after all others. `in_frames` are bytes of the glue's own arrays."""

    def __init__(self, members: Sequence[Member], ring: Ring, collection: Collection, in_frames: int) -> None:
        target, coeff_bytes = collection.target, ring.lane_bits // 8
        self.size = size_of(members, coeff_bytes)
        unit = 8 if target.name in ("c", "m4") else 64  # the area is rounded up to it
        most = self.size // unit + 1
        area = buffer("r", unit, "out", "coeffs", item_bytes=coeff_bytes, repeated=True)
        contract = internal("wipe", f"Zeroes units of {unit} bytes.", area, count("units", most))
        wipe = contract, partial(_emit_wipe, unit=unit, most=most)
        collection.add_on_lanes(target.modular(ring.spec.q, ring.lane_bits), unit // coeff_bytes, [wipe])
        stack = collection.glue_stack(in_frames)
        self.stack_bytes = self.size + stack.stated_bytes
        self.facts: dict[str, Any] = {"members": members, "wipe_bytes": unit} | stack.facts


def _emit_wipe(lanes: Lanes, unit: int, most: int) -> None:
    r = lanes.pointer("r")
    with lanes.repeat_up_to(lanes.scalar("units"), most) as loop:
        for offset in range(0, unit, lanes.vector_bytes):
            lanes.wipe(r, offset)
        loop.advance(r, unit)
