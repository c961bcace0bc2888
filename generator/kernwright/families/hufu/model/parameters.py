"""HuFu's parameter sets, and the widths, tables and sizes that follow from the dimensions."""

import math
from dataclasses import dataclass
from functools import cached_property

from kernwright.families.hufu.model.tables import common_frequencies, padded_frequency_changes

SEED_BYTES = 32
SALT_BYTES = 40
LENGTH_BYTES = 2
GADGET_MODULUS = 16  # q
ROUNDING_WIDTH = 1.3250518175969843  # r_bar
GADGET_WIDTH = GADGET_MODULUS * ROUNDING_WIDTH  # r
SYMBOL_STEP = 128  # magnitudes that share a rANS symbol

NIST1 = (736, 848, 16)
NIST3 = (1024, 1232, 17)
NIST5 = (1312, 1552, 17)

_SLOTS = 4096
_SIGNED_MESSAGE_CAPS = {NIST1: 2495, NIST3: 3580, NIST5: 4560}
# Only the first is published. The others let about 19 bodies in 20 fit, as it does.
_PADDED_BYTES = {NIST1: 2410, NIST3: 3500, NIST5: 4505}
# The state takes 4 bytes, and ends on average half a byte above where it started.
_MEAN_STATE_BYTES = 3.5


@dataclass(frozen=True)
class Parameters:
    """The public matrix is m by m + n + m, modulo 2^bits. `Parameters(*NIST1)` is a published set."""

    m: int
    n: int
    bits: int = 16
    xof: str = "shake256"
    encoding: str = "v1.0"

    def __post_init__(self) -> None:
        for name, dimension in (("m", self.m), ("n", self.n)):
            if dimension <= 0 or dimension % 16:
                raise ValueError(f"{name} must be a positive multiple of 16, not {dimension}")
        if self.bits not in (16, 17):
            raise ValueError(f"bits must be 16 or 17, not {self.bits}")
        if self.xof not in ("shake256", "aes256"):
            raise ValueError(f"xof must be shake256 or aes256, not {self.xof!r}")
        if self.encoding not in ("v1.0", "padded"):
            raise ValueError(f"encoding must be v1.0 or padded, not {self.encoding!r}")
        if self.symbols > 256:
            raise ValueError(f"m and n must need at most 256 rANS symbols, not {self.symbols}")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.m, self.n, self.bits

    @property
    def modulus(self) -> int:
        return 1 << self.bits

    @property
    def p(self) -> int:
        return self.modulus // GADGET_MODULUS

    @property
    def sigma(self) -> float:
        """The standard deviation of a signature's entries, to one decimal."""
        return round(self._exact_sigma, 1)

    @property
    def b(self) -> float:
        """The width of the last m centres of the perturbation."""
        return math.sqrt(self.sigma**2 - ROUNDING_WIDTH**2 - GADGET_WIDTH**2)

    @property
    def bound(self) -> int:
        """The largest norm accepted."""
        mean_square = (self.n + 2 * self.m) * self._exact_sigma**2 + self.m * (self.p**2 - 1) / 12
        return math.floor(1.04 * math.sqrt(mean_square))

    @property
    def symbols(self) -> int:
        # Ten times sigma is whole, but its floating-point product may fall just short.
        return round(10 * self.sigma) // SYMBOL_STEP

    @cached_property
    def frequencies(self) -> tuple[int, ...]:
        if self.shape not in common_frequencies:
            return _share_slots(self._probabilities)
        common = common_frequencies[self.shape]
        changes = padded_frequency_changes[self.shape] if self.encoding == "padded" else {}
        listed = common + (1,) * (self.symbols - len(common))
        return tuple(changes.get(symbol, frequency) for symbol, frequency in enumerate(listed))

    @cached_property
    def body_bytes(self) -> int:
        """The longest body of v1.0, or the length of a padded one, marker included."""
        mean, deviation = self.body_statistics
        if self.encoding == "padded":
            return _PADDED_BYTES.get(self.shape, math.ceil(mean + 2 * deviation) + 1)
        if self.shape in _SIGNED_MESSAGE_CAPS:
            return _SIGNED_MESSAGE_CAPS[self.shape] - LENGTH_BYTES - SALT_BYTES
        return math.ceil(mean + 10 * deviation)

    @property
    def body_statistics(self) -> tuple[float, float]:
        """The mean and the standard deviation of a body's bytes, if its entries are ideal Gaussians."""
        costs = [math.log2(_SLOTS / frequency) / 8 for frequency in self.frequencies]
        outcomes = list(zip(self._probabilities, costs, strict=True))
        mean = math.fsum(probability * cost for probability, cost in outcomes)
        variance = math.fsum(probability * (cost - mean) ** 2 for probability, cost in outcomes)
        entries = self.m + self.n
        return entries * (1 + mean) + _MEAN_STATE_BYTES, math.sqrt(entries * variance)

    @property
    def public_key_bytes(self) -> int:
        return SEED_BYTES + self.m * self.m * self.bits // 8

    @property
    def secret_key_bytes(self) -> int:
        rows = self.m + self.n
        return self.public_key_bytes + rows * self.m // 4 + 8 * (rows * (rows + 1) // 2)

    @property
    def signature_bytes(self) -> int:
        """The most that signing adds to a message."""
        return self.body_bytes + SALT_BYTES + (LENGTH_BYTES if self.encoding == "v1.0" else 0)

    @property
    def _exact_sigma(self) -> float:
        spread = math.sqrt((1 + GADGET_MODULUS**2) / (2 * GADGET_MODULUS**2))
        return 1.05 * GADGET_WIDTH * spread * (math.sqrt(self.m) + math.sqrt(self.m + self.n))

    @cached_property
    def _probabilities(self) -> list[float]:
        """Of each symbol, for an integer Gaussian of width sigma that can be encoded."""
        weights, sigma, limit = [0.0] * self.symbols, self.sigma, SYMBOL_STEP * self.symbols
        for x in range(1 - limit, limit):
            weights[abs(x) // SYMBOL_STEP] += math.exp(-((x / sigma) ** 2) / 2)
        total = math.fsum(weights)
        return [weight / total for weight in weights]


def _share_slots(probabilities: list[float]) -> tuple[int, ...]:
    """Rare symbols go first, so that the common ones pay for rounding them up to one slot."""
    rarest_first = sorted(range(len(probabilities)), key=probabilities.__getitem__)
    frequencies, free, previous = [0] * len(probabilities), _SLOTS, 1
    for rank, symbol in enumerate(rarest_first):
        share = probabilities[symbol] / math.fsum(probabilities[other] for other in rarest_first[rank:])
        frequencies[symbol] = previous = max(previous, math.floor(free * share))
        free -= previous
    return tuple(frequencies)
