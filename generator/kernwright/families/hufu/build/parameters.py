"""What follows from HuFu's dimensions: widths, the norm bound, the rANS table and sizes."""

import math
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from kernwright.families.hufu.spec import HufuSpec
from kernwright.library.translation_unit import WIPE_UNIT, round_up

ROUNDING_WIDTH = 1.3250518175969843
GADGET_WIDTH = 16 * ROUNDING_WIDTH
_SLOTS, _MAGNITUDES_PER_SYMBOL = 4096, 128
_SEED_BYTES, _SALT_BYTES, _LENGTH_BYTES = 32, 40, 2
_STATE_BYTES = 3.5  # of the coder's last state, less what it began with


@cache
def published() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "published.toml").read_text())


def table(text: str, base: int = 16) -> list[int]:
    return [int(word, base) for word in text.split()]


class Parameters:
    def __init__(self, spec: HufuSpec) -> None:
        self.shape = self.m, self.n, self.bits = m, n, bits = spec.m, spec.n, spec.bits
        self.entries, self.preimage_entries = m + n, n + 2 * m  # a signature leaves out the first m
        self.spec, self.modulus, self.p_bits = spec, 1 << bits, bits - 4
        self.p = 1 << self.p_bits
        width = 1.05 * GADGET_WIDTH * math.sqrt(257 / 512) * (math.sqrt(m) + math.sqrt(m + n))
        self.sigma = round(width, 1)
        self.b = math.sqrt(self.sigma**2 - ROUNDING_WIDTH**2 - GADGET_WIDTH**2)
        self.bound = int(1.04 * math.sqrt((n + 2 * m) * width**2 + m * (self.p**2 - 1) / 12))
        self.squared_bound = self.bound**2
        self.symbols = round(10 * self.sigma) // _MAGNITUDES_PER_SYMBOL
        if known := published()["sets"].get(f"{m} {n} {bits}", {}).get(spec.encoding):
            common = table(known["frequencies"], 10)
            self.frequencies = (*common, *[1] * (self.symbols - len(common)))
            self.body_bytes: int = known["body_bytes"]
        else:
            chances = self._symbol_chances()
            self.frequencies = _frequencies(chances)
            self.body_bytes = self._room_for_a_body(chances, spec.encoding == "padded")
        self.public_key_bytes = _SEED_BYTES + m * m * bits // 8
        self.secret_key_bytes = self.public_key_bytes + (m + n) * m // 4 + 4 * (m + n) * (m + n + 1)
        self.signature_bytes = self.body_bytes + _SALT_BYTES + _LENGTH_BYTES * (spec.encoding != "padded")
        self.a_bytes = m * n * bits // 8
        self.expanded_key_bytes = self.a_bytes + m * m * bits // 8
        # A perturbation has its entries, their image, four seeds and the key's; then a mark and the trapdoor's sum.
        before_mark = 2 * self.preimage_entries + 4 * m + 5 * _SEED_BYTES
        self.perturbation_bytes = round_up(before_mark + 8, WIPE_UNIT)
        self.mark_words = (self.perturbation_bytes - before_mark) // 4

    def _symbol_chances(self) -> list[float]:
        def weight(magnitude: int) -> float:
            return (2 if magnitude else 1) * math.exp(-(magnitude**2) / (2 * self.sigma**2))

        starts = range(0, self.symbols * _MAGNITUDES_PER_SYMBOL, _MAGNITUDES_PER_SYMBOL)
        weights = [math.fsum(map(weight, range(start, start + _MAGNITUDES_PER_SYMBOL))) for start in starts]
        return [each / math.fsum(weights) for each in weights]

    def _room_for_a_body(self, chances: list[float], is_padded: bool) -> int:
        """An entry takes a raw byte and its symbol. A padded body, with its marker, fits about 49 times in 50."""
        sizes = [1 + math.log(_SLOTS / frequency, 256) for frequency in self.frequencies]
        first, second = (math.fsum(c * size**k for c, size in zip(chances, sizes, strict=True)) for k in (1, 2))
        mean, deviation = self.entries * first + _STATE_BYTES, math.sqrt(self.entries * (second - first**2))
        return math.ceil(mean + 2 * deviation) + 1 if is_padded else math.ceil(mean + 10 * deviation)


def _frequencies(chances: list[float]) -> tuple[int, ...]:
    """From the rarest symbol on, each gets its share of the slots that are left, and no fewer than the one before."""
    given = [1]
    for last in sorted(range(1, len(chances) + 1), reverse=True):
        rest = sorted(chances, reverse=True)[:last]
        given.append(max(given[-1], int((_SLOTS - sum(given[1:])) * (rest[-1] / math.fsum(rest)))))
    by_chance = sorted(range(len(chances)), key=lambda symbol: chances[symbol])
    return tuple(given[1 + by_chance.index(symbol)] for symbol in range(len(chances)))
