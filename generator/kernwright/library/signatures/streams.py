"""The two rejection samplers of a signature scheme on one target, and how much of their streams is read at once."""

from itertools import count
from math import lcm

from kernwright import contracts
from kernwright.contracts import buffer, internal
from kernwright.library.keccak.hashes import HASHES
from kernwright.library.sampling.building import add_sampler
from kernwright.library.sampling.pointwise import rejection_group
from kernwright.library.sampling.sampling import Sampling
from kernwright.library.sampling.shortfall import SHORTFALL_CHANCE, shortfall_chance
from kernwright.library.translation_unit import TranslationUnit, ceiling, round_up
from kernwright.targets.target import Target

_NIBBLE_VALUES = 16
_RARE = 0.001  # a shortfall of this chance is not worth reading the rest of a block for


class Stream:
    """Bytes of all ones, which are always rejected, fill the last group of candidates."""

    def __init__(self, name: str, function: str, seed_bytes: int, sampling: Sampling, target: Target) -> None:
        self.name, self.function, self.seed_bytes, self.sampling = name, function, seed_bytes, sampling
        self.is_short = sampling.coeff_bits == 16
        self.rate, bits = HASHES[function].rate, sampling.field_bits
        self.group = rejection_group(target.shape().integers(sampling.lane_bits), bits)
        self.group_bytes, self.log2_group = self.group * bits // 8, self.group.bit_length() - 1
        kept = sampling.bound / (1 << sampling.kept_bits)

        def enough(step: int, chance: float) -> int:
            sizes = count(round_up(sampling.n * bits // 8, step), step)
            return next(size for size in sizes if shortfall_chance(sampling.n, 8 * size // bits, kept) <= chance)

        self.blocks = enough(self.rate, SHORTFALL_CHANCE) // self.rate
        self.ahead = min(enough(lcm(self.group_bytes, 8), _RARE), self.blocks * self.rate)
        self.groups, self.block_groups = ceiling(self.ahead, self.group_bytes), ceiling(self.rate, self.group_bytes)
        self.candidates = self.groups * self.group  # that are read at once
        self.room, self.block_room = (round_up(x * self.group_bytes, 8) for x in (self.groups, self.block_groups))

    def add_to(self, unit: TranslationUnit) -> None:
        item = self.sampling.coeff_bits // 8
        room = f"room for `groups` times {self.group} values; output"
        parameters = (
            buffer(
                "out",
                item * self.group,
                "out",
                "residues" if self.is_short else "samples",
                item_bytes=item,
                repeated=True,
                meaning=room,
            ),
            buffer("in", self.group_bytes, repeated=True, secret=self.name != "uniform"),
            contracts.count("groups", self.groups),
        )
        summary = "Samples from whole groups of candidates. Returns how many it accepted."
        timing = ("rejection-pattern",)
        contract = internal(f"reject_{self.name}", summary, *parameters, returns="size_t", timing_exceptions=timing)
        add_sampler(unit, self.sampling, contract)


def uniform_stream(q: int, n: int, target: Target) -> Stream:
    bits = (q - 1).bit_length()
    return Stream("uniform", "shake128", 32, Sampling("rejection", n, 32, round_up(bits, 8), bits, q), target)


def bounded_stream(eta: int, n: int, target: Target) -> Stream:
    values = 2 * eta + 1
    bound = _NIBBLE_VALUES // values * values
    sampling = Sampling("rejection", n, 16, 4, bound=bound, modulo=values * (bound > values), subtract_from=eta)
    return Stream("bounded", "shake256", 64, sampling, target)
