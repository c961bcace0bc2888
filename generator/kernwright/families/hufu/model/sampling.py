"""HuFu's three Gaussian samplers. Each reads exactly the bytes that the round-1 code does."""

import math
from bisect import bisect_left
from collections.abc import Sequence

from kernwright.families.hufu.model.parameters import GADGET_MODULUS, ROUNDING_WIDTH
from kernwright.families.hufu.model.stream import Stream
from kernwright.families.hufu.model.tables import gadget_rcdt, half_gaussian_rcdt, normal_cdt


def standard_normals(stream: Stream, count: int) -> list[float]:
    """Coarse normals: the table has 16 bits, and ends near 4.1 standard deviations."""
    signs = stream.integer((count + 7) // 8)
    return [_normal_magnitude(stream) * (1 if signs >> i & 1 else -1) for i in range(count)]


def round_gaussian(stream: Stream, centre: float) -> int:
    """An integer of width r_bar around the centre."""
    while True:
        upwards = stream.integer(1) & 1
        distance = _entries_above(half_gaussian_rcdt, stream.integer(9))
        candidate = math.floor(centre) + (1 + distance if upwards else -distance)
        if _bernoulli(stream, math.exp(-((candidate - centre) ** 2 - distance**2) / (2 * ROUNDING_WIDTH**2))):
            return candidate


def gadget_sample(stream: Stream, residue: int, table: Sequence[Sequence[int]] = gadget_rcdt) -> int:
    """An integer of width r around 0 that is congruent to the residue, 0 to 15."""
    row = min(residue, GADGET_MODULUS - residue)
    steps = _entries_above(table[row], stream.integer(9)) - 13
    mirrored = GADGET_MODULUS * steps - row
    return mirrored if residue >= GADGET_MODULUS // 2 else -mirrored


def _normal_magnitude(stream: Stream) -> float:
    while True:
        sixteenths = bisect_left(normal_cdt, stream.integer(2))
        coin, fraction = stream.integer(6), stream.integer(9)
        magnitude = (sixteenths << 56) + (fraction + 2**15) // 2**16
        threshold = 2**48 * math.exp(-fraction * (fraction + (sixteenths << 73)) / 2**153)
        # Zero would come with both signs, so the coin's last bit drops half of it.
        if coin & ~1 < threshold and (magnitude or coin & 1):
            return magnitude / 2**60


def _bernoulli(stream: Stream, probability: float) -> bool:
    """Compares lazily, so it nearly always reads one byte."""
    for limit in min(2**64 - 1, math.floor(2**64 * probability)).to_bytes(8, "big"):
        drawn = stream.integer(1)
        if drawn != limit:
            return drawn < limit
    return False


def _entries_above(table: Sequence[int], value: int) -> int:
    return sum(entry > value for entry in table)
