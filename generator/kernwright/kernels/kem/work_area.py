"""The stack of a KEM's operation: a work area that a kernel wipes, and frames below it that are wiped afterwards."""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any

from kernwright.arithmetic.modular import Modular
from kernwright.contracts import buffer, count, internal
from kernwright.kernels.ring.building import RingKernels
from kernwright.targets.c.target import CALL_BYTES, GLUE_BYTES, wiped_bytes
from kernwright.targets.lanes import Lanes
from kernwright.targets.target import Target

Member = tuple[str, str, tuple[int, ...]]  # a C type or `coeff`, a name, and its dimensions

_OTHER_MEMBER_BYTES = 192  # the counters and pointers that a template adds, and padding
_M4_GLUE_BYTES = 384  # twice an optimising compiler's frames and saved registers: a wipe is halved on a Cortex-M


def size_of(members: Sequence[Member], coeff_bytes: int) -> int:
    sizes = {"uint8_t": 1, "uint64_t": 8, "coeff": coeff_bytes}
    return sum(sizes[kind] * prod(dimensions) for kind, _, dimensions in members) + _OTHER_MEMBER_BYTES


class WorkArea:
    """It adds the kernel `wipe`, so it is made after all others. `in_frames` are bytes of the glue's own arrays."""

    def __init__(
        self, members: Sequence[Member], modular: Modular, target: Target, built: RingKernels, in_frames: int
    ) -> None:
        self.size = size_of(members, modular.lane_bits // 8)
        unit = 8 if target.name in ("c", "m4") else 64  # the area is rounded up to it
        area = buffer("r", unit, "out", "coeffs", item_bytes=modular.lane_bits // 8, repeated=True)
        built.declare(internal("wipe", f"Zeroes units of {unit} bytes.", area, count("units", self.size // unit + 1)))
        built.add(
            "wipe", modular, 8 * unit // modular.lane_bits, partial(_emit_wipe, unit=unit, most=self.size // unit + 1)
        )
        kernels = built.kernels.values()
        wiped = in_frames + (_M4_GLUE_BYTES if target.name == "m4" else GLUE_BYTES)
        wiped += max(map(wiped_bytes, kernels)) if target.name == "c" else 0
        wiped += -wiped % 64
        deepest = wiped + GLUE_BYTES + max(kernel.stack_bytes for kernel in kernels) * (target.name != "c")
        self.stack_bytes = self.size + CALL_BYTES + deepest // (2 if target.name == "m4" else 1)
        self.facts: dict[str, Any] = {"members": members, "wipe_bytes": unit, "wiped_bytes": wiped}
        self.facts["unoptimised_bytes"] = wiped + GLUE_BYTES


def _emit_wipe(lanes: Lanes, unit: int, most: int) -> None:
    r = lanes.pointer("r")
    with lanes.repeat_up_to(lanes.scalar("units"), most) as loop:
        for offset in range(0, unit, lanes.vector_bytes):
            lanes.wipe(r, offset)
        loop.advance(r, unit)
