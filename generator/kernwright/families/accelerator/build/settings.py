"""The values that each module looks up by the mode of the round at hand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernwright.families.accelerator.build.modes import LANE_BITS, Mode

if TYPE_CHECKING:
    from kernwright.families.accelerator.build.core import Core

_PATTERN_BITS = 2 * LANE_BITS
_ODD_BITS_OF_A_BYTE = 0xAA

# The flag that makes a lane's operand come from each unit, and the methods that set it.
_SOURCES = {
    "takes_field": ("the field itself", ("uniform", "rejection")),
    "takes_weight": ("the field's Hamming weight", ("cbd",)),
    "takes_digit": ("the field modulo 3", ("ternary",)),
    "takes_correlator": ("a digit from the correlator", ("ternary-correlated",)),
    "takes_sorter": ("a tag from the sorter", ("fixed-weight",)),
    "takes_count": ("a count of the run-time table's rows", ()),
}


def bit_range(bits: int) -> str:
    return f"[{bits - 1}:0] "


@dataclass(frozen=True)
class Setting:
    name: str
    meaning: str
    bits: int  # 0 for a flag
    values: Mapping[str, int]  # by the label of each mode that cares
    is_programmed: bool  # every other mode takes it from the run-time parameters
    is_pattern: bool = False

    @property
    def range(self) -> str:
        return bit_range(self.bits) if self.bits else ""

    @property
    def low_bits(self) -> str:
        return self.range.strip()

    def _literal(self, value: int) -> str:
        return f"{self.bits}'h{value:x}" if self.is_pattern else f"{self.bits}'d{value}" if self.bits else f"1'b{value}"

    @property
    def default(self) -> str:
        if self.is_programmed:
            return f"programmed_{self.name}"
        values = list(self.values.values())
        return self._literal(max(values, key=values.count, default=0))

    @property
    def cases(self) -> list[tuple[str, str]]:
        labels: dict[str, list[str]] = {}
        for label, value in self.values.items():
            labels.setdefault(self._literal(value), []).append(label)
        return [(", ".join(own), value) for value, own in labels.items() if value != self.default]


def _pair_of(value: int, is_joined: bool) -> int:
    """As two neighbouring lanes hold it: once across both, or once in each."""
    return value % (1 << _PATTERN_BITS) if is_joined else value % (1 << LANE_BITS) * (1 + (1 << LANE_BITS))


def _inverted(mode: Mode) -> int:
    eta = mode.sampling.field_bits // 2
    return _pair_of((1 << eta) - 1 << eta if mode.method == "cbd" else _ODD_BITS_OF_A_BYTE, mode.span > 1)


def settings_of(core: "Core") -> dict[str, list[Setting]]:
    """By module. A module that the core does not need has no entry."""
    size, lanes, modes = core.parameters, core.lanes, core.modes
    place_bits, span_bits = (lanes - 1).bit_length(), size["SPAN_BITS"]

    def setting(
        name: str, meaning: str, bits: int, value: Callable[[Mode], int], of: Sequence[Mode] = modes, **more: bool
    ) -> Setting:
        values = {core.label(mode.number): int(value(mode)) for mode in of}
        return Setting(name, meaning, bits, values, core.is_programmable, **more)

    def with_method(*methods: str) -> list[Mode]:
        return [mode for mode in modes if mode.method in methods]

    fixed = [mode for mode in modes if not mode.rejects]
    span_mask = setting("span_mask", "The lanes of a slot, less one.", span_bits, lambda mode: mode.span - 1)
    is_wide = setting("is_wide", "An output has 32 bits.", 0, lambda mode: mode.value_lanes == 2)
    rejects = setting(
        "rejects", "Candidates may be rejected, so the input has no fixed length.", 0, lambda x: x.rejects
    )
    table: dict[str, list[Setting]] = {"gearbox": [], "slicer": [], "lanes": [span_mask, is_wide]}

    if core.holds_bits:
        bits = (size["BUS_BITS"] // size["GRAIN"]).bit_length()
        table["gearbox"].append(setting("round_granules", "What a round takes.", bits, core.round_granules))
    if core.has_fixed_lengths:
        last_round = setting("last_round", "Counted from 0.", core.round_bits, lambda mode: mode.rounds - 1, fixed)
        table["gearbox"] += [rejects, last_round]
        meaning = "The lanes that the job needs of its last round."
        table["slicer"].append(
            setting("final_lanes", meaning, place_bits + 1, lambda x: (x.drawn * x.span - 1) % lanes + 1, fixed)
        )
    if core.is_programmable:
        meaning = "The bits that 2 ** SPAN_BITS lanes take of the stream, less one."
        stride = setting("stride_less_one", meaning, span_bits + 4, lambda mode: core.round_granules(mode) - 1)
        kept = setting("kept_bits", "The bits of a field that count.", span_bits + 5, core.sliced_bits)
        table["spreader"] = [stride, span_mask]
        table["slicer"] += [stride, span_mask, kept]

    for name, (meaning, methods) in _SOURCES.items():
        takers = [mode for mode in with_method(*methods) if not mode.reduces]
        if takers or core.is_programmable:
            table["lanes"].append(setting(name, f"The operand is {meaning}.", 0, takers.__contains__))
    for unit in core.look_ups:
        indices = range(len(modes) + 1 if core.is_programmable else len(modes))
        values = {core.label(index): int(index in unit.modes) for index in indices}
        table["lanes"].append(Setting(f"takes_{unit.name}", f"The operand is from {unit.name}.", 0, values, False))

    if (rejecting := with_method("rejection")) or core.is_programmable:
        is_chained = size["CHAIN_LANES"] > 1

        def highest(mode: Mode) -> int:
            return _pair_of(mode.sampling.bound - 1, mode.span > 1) if is_chained else mode.sampling.bound - 1

        bits = _PATTERN_BITS if is_chained else size["LANE_BITS"]
        limit = setting("limit", "The highest candidate that is kept.", bits, highest, rejecting, is_pattern=is_chained)
        table["comparator"] = [limit, span_mask] if is_chained else [limit]
        table["lanes"].append(rejects)
    if (weighing := with_method("cbd", "ternary", "ternary-correlated")) or core.is_programmable:
        meaning = "The bits of two neighbouring lanes that count as negative."
        inverted = setting("inverted", meaning, _PATTERN_BITS, _inverted, weighing, is_pattern=True)
        table["weights"] = [inverted, span_mask]
    if (sorting := with_method("fixed-weight")) or core.is_programmable:
        network = core.network
        meaning = "The pairs of rows that are sorted, less one."
        last_pair = setting("last_pair", meaning, network.pair_bits, lambda mode: core.pairs(mode) - 1, sorting)
        bits = network.pair_bits + network.index_bits
        weight = setting("weight", "The fields that get a tag of 1 or 2.", bits, lambda x: x.sampling.weight, sorting)
        table["sorter"] = [last_pair, weight]
    if core.adds:
        table["lanes"].append(setting("subtracts", "The operand is taken from the offset.", 0, lambda x: x.subtracts))
        if core.has_signs:
            meaning = "A field's lowest bit is the output's sign."
            table["lanes"].append(setting("has_sign", meaning, 0, lambda mode: mode.sampling.has_sign))
        meaning = "For two neighbouring lanes."
        offset = setting(
            "offset", meaning, _PATTERN_BITS, lambda x: _pair_of(x.offset, x.value_lanes == 2), is_pattern=True
        )
        table["adder"] = [offset, is_wide]

    bits, meaning = core.beat_bits + 1 + place_bits, "The lanes of output that must come from fields."
    needed = setting("needed_lanes", meaning, bits, lambda mode: mode.drawn * mode.value_lanes)
    last_beat = setting("last_beat", "Of the output, counted from 0.", core.beat_bits, lambda mode: mode.last_beat)
    table["placer"] = [needed, last_beat]
    meaning = "The lanes of the output's last beat."
    table["beats"] = [
        setting("closing_lanes", meaning, place_bits + 1, lambda x: x.sampling.n * x.value_lanes - x.last_beat * lanes)
    ]
    return table
