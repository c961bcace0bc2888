"""The plan of a core: which units its modes need, and how large each is."""

from collections.abc import Iterable
from functools import cached_property
from math import gcd
from typing import NamedTuple

from kernwright.families.accelerator.build.look_ups import look_ups_for
from kernwright.families.accelerator.build.modes import LANE_BITS, Mode, checked_samplers, power_of_two_from
from kernwright.families.accelerator.build.network import LEAST_PAIR_BITS, Network
from kernwright.families.accelerator.build.settings import Setting, bit_range, settings_of
from kernwright.families.accelerator.spec import AcceleratorSpec
from kernwright.families.sampler.build.module import sampling_of
from kernwright.library.sampling.sampling import Sampling
from kernwright.library.translation_unit import ceiling, round_up

# Of mode 255:
MOST_PROGRAMMED_N = 1024
_MOST_PROGRAMMED_SPAN = 8
_STAND_IN = Sampling("uniform", 1, LANE_BITS, 1)  # what an unknown mode runs as, where no mode is listed


class Cut(NamedTuple):
    """One way to slice a window."""

    field_bits: int
    kept_bits: int
    span: int
    slots: int


class ButterflyLevel(NamedTuple):
    stride: int
    digit_bits: int
    bits_left: int  # of a lane's place, for the levels that follow


def _bits_for(numbers: Iterable[int]) -> int:
    return max([1, *numbers]).bit_length()


class Core:
    def __init__(self, spec: AcceleratorSpec) -> None:
        self.spec = spec.model_copy(update={"modes": (samplers := checked_samplers(spec))})
        self.lanes, self.is_programmable = spec.lanes, spec.programmable
        self.listed = [Mode(at, each.name, sampling_of(each), spec.lanes) for at, each in enumerate(samplers)]
        self.modes = modes = self.listed or [Mode(0, "unknown", _STAND_IN, spec.lanes)]
        self.programmed_index = len(modes)
        self.look_ups = look_ups_for(modes)
        self.data_range, self.keep_range = bit_range(LANE_BITS * spec.lanes), bit_range(2 * spec.lanes)

        def needs(conditions: Iterable[bool]) -> bool:
            return spec.programmable or any(conditions)

        self.has_fixed_lengths = needs(not mode.rejects for mode in modes)
        self.has_signs = needs(mode.sampling.has_sign for mode in modes)
        self.adds = self.has_signs or any(mode.offset or mode.subtracts for mode in modes)
        self.compacts = needs(mode.rejects or (mode.span > mode.value_lanes and mode.drawn > 1) for mode in modes)
        self.weighs_pairs = any(mode.method == "cbd" and mode.sampling.field_bits > LANE_BITS for mode in modes)
        units = {"correlator": "ternary-correlated", "sorter": "fixed-weight"}
        self.memories = [unit for unit, method in units.items() if needs(mode.method == method for mode in modes)]
        self.has_memories = bool(self.memories)

        self.round_bits = _bits_for(self._rounds(_MOST_PROGRAMMED_SPAN, *(x.method for x in modes if not x.rejects)))
        self.round_range = bit_range(self.round_bits)
        self.beat_bits = _bits_for([*(mode.last_beat for mode in modes), *self._rounds(2)])
        pair_bits = max(_bits_for(self._rounds(2, "fixed-weight")), LEAST_PAIR_BITS)
        self.network = Network((spec.lanes // 2 - 1).bit_length(), pair_bits)

    def _rounds(self, programmed_span: int, *methods: str) -> list[int]:
        """The last round of each mode with these methods, and that of mode 255 with such slots."""
        programmed = [MOST_PROGRAMMED_N * programmed_span // self.lanes - 1] if self.is_programmable else []
        return [*(mode.rounds - 1 for mode in self.modes if mode.method in methods), *programmed]

    @cached_property
    def parameters(self) -> dict[str, int]:
        """Of the Verilog modules."""
        modes, bus_bits = self.modes, LANE_BITS * self.lanes
        most_span = max(mode.span for mode in modes)
        if self.is_programmable:
            most_span = max(most_span, _MOST_PROGRAMMED_SPAN)
            grain, window_bits, chain_lanes = self.lanes // most_span, bus_bits, _MOST_PROGRAMMED_SPAN
        else:
            grain = gcd(bus_bits, *(mode.round_bits for mode in modes if mode.rejects or mode.rounds > 1))
            window_bits = max(mode.round_bits for mode in modes)
            chain_lanes = max((mode.span for mode in modes if mode.rejects), default=1)
        present_grain = min(grain, 8)
        only_slices = not (self.is_programmable or self.adds or self.look_ups or most_span > 1)
        only_slices = only_slices and all(mode.method in ("uniform", "rejection") for mode in modes)
        weighed = [mode.sampling.field_bits for mode in modes if mode.method.startswith(("cbd", "ternary"))]
        address_bits = {
            "correlator": _bits_for(self._rounds(2, "ternary-correlated")),
            "sorter": self.network.pair_bits,
        }
        return {
            "LANES": self.lanes,
            "BUS_BITS": bus_bits,
            "LANE_BITS": max(mode.sampling.kept_bits for mode in modes) if only_slices else LANE_BITS,
            "MODE_BITS": _bits_for([len(modes) if self.is_programmable else len(modes) - 1]),
            "SPAN_BITS": _bits_for([most_span - 1]),
            "GRAIN": grain,
            "PRESENT_GRAIN": present_grain,
            "WINDOW_BITS": round_up(window_bits, present_grain),
            "CHAIN_LANES": chain_lanes,
            "WEIGHED_BITS": LANE_BITS if self.is_programmable else min(max(weighed, default=0), LANE_BITS),
            "DIGIT_ROW_BITS": address_bits["correlator"],
            "WIPE_BITS": max((address_bits[unit] for unit in self.memories), default=0),
            "PASS_BITS": _bits_for([len(self.network.passes) - 1]),
            "PAIR_BITS": self.network.pair_bits,
            "COMPARATOR_BITS": self.network.index_bits - 1,
        }

    @property
    def holds_bits(self) -> bool:
        """A round can begin within a beat."""
        return self.parameters["GRAIN"] < self.parameters["BUS_BITS"]

    def round_granules(self, mode: Mode) -> int:
        """The run-time slicer always cuts a whole window."""
        bits = self.lanes // mode.span * mode.sampling.field_bits if self.is_programmable else mode.round_bits
        return ceiling(bits, self.parameters["GRAIN"])

    def sliced_bits(self, mode: Mode) -> int:
        return mode.sampling.keep_bits or mode.sampling.field_bits

    def pairs(self, mode: Mode) -> int:
        """Of rows, that the sorter works on."""
        return max(power_of_two_from(mode.rounds), 1 << LEAST_PAIR_BITS)

    def label(self, index: int) -> str:
        return f"{self.parameters['MODE_BITS']}'d{index}"

    @cached_property
    def settings(self) -> dict[str, list[Setting]]:
        return settings_of(self)

    def uses(self, module: str) -> bool:
        return module in self.settings or module in self.memories

    def has_setting(self, name: str) -> bool:
        return any(setting.name == name for setting in self.settings["lanes"])

    def programmed_settings(self, modules: Iterable[str]) -> list[Setting]:
        settings = (setting for module in modules for setting in self.settings.get(module, ()))
        return list({setting.name: setting for setting in settings if setting.is_programmed}.values())

    @property
    def cuts(self) -> list[tuple[Cut, str]]:
        """Each with the labels of its modes."""
        labels: dict[Cut, list[str]] = {}
        for mode in self.modes:
            cut = Cut(mode.sampling.field_bits, self.sliced_bits(mode), mode.span, mode.slots)
            labels.setdefault(cut, []).append(self.label(mode.number))
        return [(cut, ", ".join(own)) for cut, own in labels.items()]

    @property
    def _splits(self) -> list[tuple[int, int]]:
        """The lanes of a block before and after each level of the run-time slicer."""
        return [(self.lanes >> level, self.lanes >> level + 1) for level in range((self.lanes - 1).bit_length())]

    @property
    def wide_splits(self) -> list[tuple[int, int]]:
        return self._splits[: len(self._splits) // 2]

    @property
    def narrow_splits(self) -> list[tuple[int, int]]:
        return self._splits[len(self._splits) // 2 :]

    @property
    def butterfly_levels(self) -> list[ButterflyLevel]:
        bits = (self.lanes - 1).bit_length()
        return [ButterflyLevel(1 << low, min(bits - low, 2), max(bits - low - 2, 0)) for low in range(0, bits, 2)]

    @property
    def modules(self) -> list[str]:
        """Below the top, each after those that it holds."""
        wanted = {
            "stage": True,
            "mux4": self.holds_bits or self.compacts or self.uses("sorter"),
            "funnel": self.holds_bits,
            **dict.fromkeys(("ram", "wiper"), self.has_memories),
            **dict.fromkeys(("config", "split", "spreader", "counter"), self.is_programmable),
            **dict.fromkeys(("commands", "gearbox", "slicer"), True),
            **{unit: self.uses(unit) for unit in ("comparator", "weights", "correlator")},
            **{unit.module: True for unit in self.look_ups},
            **dict.fromkeys(("passes", "exchange", "sorter"), self.uses("sorter")),
            "lanes": True,
            "adder": self.adds,
            "placer": True,
            **dict.fromkeys(("butterfly", "compactor"), self.compacts),
            "beats": True,
        }
        return [module for module, is_wanted in wanted.items() if is_wanted]
