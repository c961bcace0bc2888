"""How a matrix entry's stream is read, and how much of it is squeezed in advance."""

from bisect import bisect_left

from kernwright.families.kem.build.definition import Kem
from kernwright.library.keccak.hashes import HASHES
from kernwright.library.sampling.pointwise import rejection_group
from kernwright.library.sampling.sampling import Sampling
from kernwright.library.sampling.shortfall import SHORTFALL_CHANCE, shortfall_chance
from kernwright.targets.target import Target

_AIGIS_FIRST_BYTES = {"shake": 504, "sm3": 480}  # of a matrix entry's stream, before its refill rule begins
_SM3_BLOCK_BYTES = 32


class Entries:
    """On one target. The sampler takes candidates in groups, and a unit is the fewest groups that are read at once."""

    def __init__(self, kem: Kem, target: Target) -> None:
        spec, bits, shape = kem.spec, kem.ring.field_bits, target.shape()
        self.sampling = Sampling("rejection", spec.n, kem.ring.lane_bits, bits, bound=spec.q)
        self.group = rejection_group(shape.integers(self.sampling.lane_bits), bits)
        self.group_bytes = self.group * bits // 8
        self.unit_groups = max(8 // self.group, 1) if kem.is_aigis else 1  # its refill rule counts in eights
        self.unit_bytes = self.unit_groups * self.group_bytes
        self.block = _SM3_BLOCK_BYTES if spec.hash == "sm3" else HASHES["shake128"].rate  # bytes of one permutation
        self.before = -(-self.unit_bytes // 8)  # words ahead of a block, for the bytes that the last one left unread
        self.has_bytes = spec.hash == "sm3" or shape.is_compiled  # a block is copied out, not read in the sponge
        self.size = _entry_bytes(kem)
        self.mostly_falls_short = _shortfall_chance(kem, self.size) > 0.5
        self.groups, rest = divmod(self.size, self.group_bytes)
        self.has_short_group = rest > 0 and _shortfall_chance(kem, self.size - rest) > SHORTFALL_CHANCE
        self.groups += self.has_short_group  # the last of them then lacks some candidates


def _shortfall_chance(kem: Kem, stream_bytes: int) -> float:
    """That so many bytes do not hold a matrix entry."""
    bits, spec = kem.ring.field_bits, kem.spec
    return shortfall_chance(spec.n, 8 * stream_bytes // bits, spec.q / (1 << bits))


def _entry_bytes(kem: Kem) -> int:
    """What is squeezed in advance for a matrix entry."""
    if kem.is_aigis:
        return _AIGIS_FIRST_BYTES[kem.spec.hash]
    rate = HASHES["shake128"].rate
    packed = kem.spec.n * kem.ring.field_bits // 8
    sizes = range(packed // rate * rate, 4 * packed + 4 * rate, rate)  # over half are accepted
    return sizes[bisect_left(sizes, True, key=lambda size: _shortfall_chance(kem, size) <= SHORTFALL_CHANCE)]
