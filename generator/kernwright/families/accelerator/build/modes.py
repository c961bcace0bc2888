"""A listed mode, checked, and how its fields lie in the lanes."""

from dataclasses import dataclass

from kernwright.families.accelerator.spec import LANE_COUNTS, AcceleratorSpec
from kernwright.families.sampler.build.distribution import describe
from kernwright.families.sampler.build.module import plan_sampler, sampling_of, warn_if_far_from_gaussian
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.library.sampling.sampling import Sampling
from kernwright.library.translation_unit import ceiling

LANE_BITS = 16
_MOST_TABLE_BITS_PER_LANE = 256  # each costs about a quarter of a LUT, so a larger table gets fewer slots
_CLOSING_METHODS = ("ternary", "ternary-correlated", "fixed-weight")  # their last output is a 0 that takes no input


def power_of_two_from(number: int) -> int:
    return 1 << max(number - 1, 0).bit_length()


@dataclass(frozen=True)
class Mode:
    number: int
    name: str
    sampling: Sampling
    lanes: int

    @property
    def method(self) -> str:
        return self.sampling.method

    @property
    def rejects(self) -> bool:
        return self.method == "rejection"

    @property
    def value_lanes(self) -> int:
        return self.sampling.coeff_bits // LANE_BITS

    @property
    def span(self) -> int:
        """The lanes of a slot, which holds one field."""
        table_bits = len(self.sampling.rows) * self.sampling.kept_bits
        for_table = min(ceiling(table_bits, _MOST_TABLE_BITS_PER_LANE), self.lanes)
        return power_of_two_from(max(ceiling(self.sampling.field_bits, LANE_BITS), self.value_lanes, for_table))

    @property
    def drawn(self) -> int:
        """The outputs that come from fields."""
        return self.sampling.n - 1 if self.method in _CLOSING_METHODS else self.sampling.n

    @property
    def slots(self) -> int:
        """That a round uses."""
        return self.lanes // self.span if self.rejects else min(self.lanes // self.span, self.drawn)

    @property
    def round_bits(self) -> int:
        return self.slots * self.sampling.field_bits

    @property
    def rounds(self) -> int:
        """If no candidate is rejected."""
        return ceiling(self.drawn, self.slots)

    @property
    def last_beat(self) -> int:
        return (self.sampling.n * self.value_lanes - 1) // self.lanes

    @property
    def reduces(self) -> bool:
        return 0 < self.sampling.modulo < self.sampling.bound

    @property
    def offset(self) -> int:
        """To which an operand is added, or from which it is subtracted. A binomial's operand is eta too high."""
        if self.method == "cbd":
            return self.sampling.offset - self.sampling.field_bits // 2
        return self.sampling.subtract_from or 0

    @property
    def subtracts(self) -> bool:
        return self.sampling.subtract_from is not None


def checked_samplers(spec: AcceleratorSpec) -> tuple[SamplerSpec, ...]:
    """Returns the modes in normal form."""
    if not spec.modes and not spec.programmable:
        remedy = 'List some, as in modes = ["mlkem-sample-ntt"], or write programmable = true.'
        raise spec.error("modes", "the core has no modes", remedy)
    samplers = tuple(map(plan_sampler, spec.modes))
    for number, sampler in enumerate(samplers):
        title = f"mode {number}" if sampler.name == f"mode-{number}" else f"mode {number} ({sampler.name})"
        bits, bus_bits = sampling_of(sampler).field_bits, LANE_BITS * spec.lanes
        if sampler.sigma:
            warn_if_far_from_gaussian(describe(sampler)["gaussian"], f"{spec.file}: {title}")
        if sampler.method == "ball":
            cause = f"{title} uses the method ball: each of its steps depends on the last, so lanes cannot share them"
            raise spec.error("modes", cause, "Leave it out, and generate that sampler as software.")
        if bits > bus_bits:
            enough = next(lanes for lanes in LANE_COUNTS if bits <= LANE_BITS * lanes)
            cause = f"{title} has a field of {bits} bits, which is wider than the bus of {bus_bits}"
            raise spec.error("lanes", cause, f"The bus has 16 bits for each lane, so write lanes = {enough}.")
    return samplers
