"""The shapes of AArch64's registers: NEON's vectors, and one word."""

from dataclasses import replace
from functools import cache

from kernwright.arithmetic.modular import BarrettModular, Modular
from kernwright.lang.shape import LaneShape, Shape, Shuffle
from kernwright.targets.neon.cores import NEOVERSE_N1

PRICES = {
    **dict.fromkeys(("add", "sub", "and", "greater", "shl", "shr", "sar", "round_sar"), 1.0),
    **dict.fromkeys(("mul", "mul_sub", "mul_doubled_high", "mul_round"), 1.75),
}


@cache
def _modular16(q: int) -> Modular:
    return BarrettModular(q, 16, PRICES, "mul_round")


def _modular32(q: int) -> Modular:
    return BarrettModular(q, 32, PRICES, "mul_round")


def _lane_shape(lane_bits: int) -> LaneShape:
    units = [bits for bits in (16, 32, 64) if bits >= lane_bits]
    return LaneShape(
        lanes=1 << len(units),
        modular=_modular16 if lane_bits == 16 else _modular32,
        prices=PRICES,
        factors="element",
        shuffles=tuple(
            Shuffle.exchanging(f"transpose1_{bits}", f"transpose2_{bits}", place, len(units))
            for place, bits in enumerate(units)
        ),
        merged_layers=4,
        shuffled_layers=3,
        held_factors=15,
        body_budget=96,
        forward_budget=400 if lane_bits == 32 else None,
        running_sums=8,
        wraps_sums=True,
    )


VECTORS = Shape(
    width=128,
    registers=32,
    sum_registers=24,  # clear of v8 to v15, which would have to be saved
    gates="neon",
    column_bits=(3, 4, 5, 6, 2),  # a fifth has no room among the bytes, so it tells a byte's nibbles apart
    pipes=len(NEOVERSE_N1.timings["logic"].ports),
    latency=NEOVERSE_N1.timings["logic"].latency,
    most_chunk_bytes=2048,
    by_lane_bits={bits: _lane_shape(bits) for bits in (16, 32)},
    strengths=frozenset({"reals", "count_ones", "shifts both ways"}),
)
GENERAL_WORD = replace(VECTORS, width=64, registers=28, rotates_operands=True)
# Most cores have as many units for words as for vectors, so a kernel gains by keeping both kinds busy.
BALANCED_VECTORS = replace(VECTORS, strengths=VECTORS.strengths | {"words beside vectors"})
