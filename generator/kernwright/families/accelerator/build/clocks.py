"""How many clocks a listed mode takes. `check` holds the simulated core to these figures."""

from math import ceil, sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

from kernwright.families.accelerator.build.core import Core
from kernwright.families.accelerator.build.modes import Mode
from kernwright.library.translation_unit import ceiling

_STAGES = 5  # the registers between input and output; the run-time slicer has one more
_UNIT_STAGES = 2  # of the correlator's sum, and of the sorter's loop
_QUANTILES = 400


class Clocks(NamedTuple):
    latency: int
    interval: int


def clocks_of(core: Core, mode: Mode, fields: int = 0) -> Clocks:
    """For a job that reads so many fields; by default the fewest."""
    fields, stages = fields or mode.drawn, _STAGES + core.is_programmable
    rounds = busy = ceiling(fields, mode.slots)
    if mode.method == "ternary-correlated":
        busy += _UNIT_STAGES + rounds
    elif mode.method == "fixed-weight":
        busy += _UNIT_STAGES + core.pairs(mode) * core.network.passes_for(core.pairs(mode))
    spills = (mode.rounds - 1) * mode.slots * mode.value_lanes // core.lanes != mode.last_beat
    if not mode.rejects:
        return Clocks(busy + spills + stages, busy + spills)
    # Rounds go on until the gearbox runs dry, or hears that the job has enough.
    bus_bits = core.parameters["BUS_BITS"]
    until_dry = ceiling(fields * mode.sampling.field_bits, bus_bits) * bus_bits // mode.round_bits + 1
    return Clocks(rounds + spills + stages, min(until_dry, rounds + stages - 1) + spills)


def mean_clocks_of(core: Core, mode: Mode) -> tuple[float, float]:
    """Of a rejection sampler, over random input. The count of its candidates is taken to be normally distributed."""
    chance = mode.sampling.bound / 2**mode.sampling.kept_bits
    mean, deviation = mode.drawn / chance, sqrt(mode.drawn * (1 - chance)) / chance
    scores = (NormalDist().inv_cdf((at + 0.5) / _QUANTILES) for at in range(_QUANTILES))
    jobs = [clocks_of(core, mode, max(ceil(mean + score * deviation - 0.5), mode.drawn)) for score in scores]
    return round(fmean(job.latency for job in jobs), 1), round(fmean(job.interval for job in jobs), 1)
