"""How much of a matrix entry's stream is squeezed in advance."""

from bisect import bisect_left
from math import exp, fsum, lgamma, log

from kernwright.families.kem.build.definition import Kem
from kernwright.library.keccak.hashes import HASHES

AIGIS_FIRST_BYTES = {"shake": 504, "sm3": 480}  # of a matrix entry's stream, before its refill rule begins
SHORTFALL_CHANCE = 0.01  # with which an entry may need more than is squeezed in advance


def shortfall_chance(kem: Kem, stream_bytes: int) -> float:
    """That so many bytes do not hold a matrix entry."""
    bits, spec = kem.ring.field_bits, kem.spec
    tries, kept = 8 * stream_bytes // bits, spec.q / (1 << bits)

    def log_chance(hits: int) -> float:
        log_choices = lgamma(tries + 1) - lgamma(hits + 1) - lgamma(tries - hits + 1)
        return log_choices + hits * log(kept) + (tries - hits) * log(1 - kept)

    return fsum(exp(log_chance(hits)) for hits in range(min(spec.n, tries + 1)))


def entry_bytes(kem: Kem) -> int:
    """What is squeezed in advance for a matrix entry."""
    if kem.is_aigis:
        return AIGIS_FIRST_BYTES[kem.spec.hash]
    rate = HASHES["shake128"].rate
    packed = kem.spec.n * kem.ring.field_bits // 8
    sizes = range(packed // rate * rate, 4 * packed + 4 * rate, rate)  # over half are accepted
    return sizes[bisect_left(sizes, True, key=lambda size: shortfall_chance(kem, size) <= SHORTFALL_CHANCE)]
