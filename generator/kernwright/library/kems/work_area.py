"""The stack of a KEM's operation: a work area that a kernel wipes, and frames below it that are wiped afterwards."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from kernwright.contracts import buffer, count, internal
from kernwright.lang.kernel import Kernel
from kernwright.lang.types import Vec
from kernwright.library.translation_unit import GlueStack, TranslationUnit

Member = tuple[str, str, tuple[int, ...]]  # a C type or `coeff`, a name, and its dimensions

_OTHER_MEMBER_BYTES = 192  # the counters and pointers that a template adds, and padding


def size_of(members: Sequence[Member], coeff_bytes: int, others: int = _OTHER_MEMBER_BYTES) -> int:
    sizes = {"uint8_t": 1, "int16_t": 2, "uint64_t": 8, "coeff": coeff_bytes}
    return sum(sizes[kind] * prod(dimensions) for kind, _, dimensions in members) + others


class WorkArea(NamedTuple):
    members: Sequence[Member]
    size: int
    wipe_bytes: int  # the area is rounded up to these
    stack: GlueStack

    @property
    def stack_bytes(self) -> int:
        return self.size + self.stack.stated_bytes


def add_work_area(unit: TranslationUnit, members: Sequence[Member], coeff_bits: int, in_frames: int) -> WorkArea:
    """Adds the kernel `wipe`, which must be the last. `in_frames` are bytes of the glue's own arrays."""
    size, step = size_of(members, coeff_bits // 8), 64 if unit.shape.has_vectors else 8
    add_area_wipe(unit, coeff_bits, step, size)
    return WorkArea(members, size, step, unit.glue_stack(in_frames))


def add_area_wipe(unit: TranslationUnit, coeff_bits: int, step: int, most_bytes: int) -> None:
    t = Vec(coeff_bits, unit.shape.by_lane_bits[coeff_bits].lanes, signed=True)

    def build(k: Kernel) -> None:
        with k.repeat("units", {k.pointers["r"]: step}):
            for offset in range(0, step, t.bytes):
                k.wipe(k.pointers["r"], offset, t)

    area = buffer("r", step, "out", "coeffs", item_bytes=coeff_bits // 8, repeated=True)
    unit.add(internal("wipe", f"Zeroes units of {step} bytes.", area, count("units", most_bytes // step + 1)), build)
