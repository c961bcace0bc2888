"""The units that stand in each slot for a mode's own constants: a cumulative table, or a modulus."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kernwright.families.accelerator.build.modes import LANE_BITS, Mode
from kernwright.families.accelerator.build.settings import bit_range
from kernwright.library.translation_unit import ceiling


@dataclass
class LookUp:
    module: str
    ports: tuple[str, str]  # its input and its output
    parameters: dict[str, str]
    span: int
    skips_sign: bool  # which is a slot's lowest bit
    result_bits: int
    modes: dict[int, Mode] = field(default_factory=dict, compare=False)  # that share it, by number

    @property
    def name(self) -> str:
        return f"{self.module}_{min(self.modes)}"

    @property
    def title(self) -> str:
        return f"For {', '.join(mode.name for mode in self.modes.values())}."

    @property
    def slots(self) -> int:
        return max(mode.slots for mode in self.modes.values())

    @property
    def all_slots(self) -> int:
        return max(mode.lanes for mode in self.modes.values()) // self.span

    @property
    def slot_bits(self) -> int:
        return LANE_BITS * self.span

    @property
    def result_range(self) -> str:
        return bit_range(self.result_bits)

    @property
    def padded_result(self) -> str:
        spare = self.slot_bits - self.result_bits
        return f"{{{spare}'d0, result}}" if spare else "result"


def _concatenation(numbers: Sequence[int], bits: int) -> str:
    """The first number is the lowest, and so stands last."""
    lines = ",\n".join(f"{'-' if number < 0 else ''}{bits}'d{abs(number)}" for number in reversed(numbers))
    return f"{{\n{lines}}}"


def _table(mode: Mode) -> LookUp:
    sampling, bits = mode.sampling, mode.sampling.kept_bits
    never = (1 << bits) - 1 if sampling.has_sign else 0
    values = sampling.values or range(len(sampling.rows) + 1)
    rows = sampling.rows or (never,)
    parameters = {
        "BITS": str(bits),
        "VALUE_BITS": str(sampling.coeff_bits),
        "ROW_COUNT": str(len(rows)),
        "RISES": str(int(sampling.has_sign)),
        "ROWS": _concatenation(rows, bits),
        "VALUES": _concatenation([*values, 0][: len(rows) + 1], sampling.coeff_bits),
    }
    return LookUp("cdt", ("draw", "value"), parameters, mode.span, sampling.has_sign, sampling.coeff_bits)


def _residue(mode: Mode) -> LookUp:
    sampling, bits = mode.sampling, mode.sampling.kept_bits
    steps = (ceiling(sampling.bound, sampling.modulo) - 1).bit_length()
    parameters = {"BITS": str(bits), "MODULUS": f"{bits}'d{sampling.modulo}", "STEPS": str(steps)}
    return LookUp("residue", ("field", "residue"), parameters, mode.span, False, bits)


def look_ups_for(modes: Sequence[Mode]) -> list[LookUp]:
    units: list[LookUp] = []
    for mode in (mode for mode in modes if mode.method == "cdt" or mode.reduces):
        if (unit := _residue(mode) if mode.reduces else _table(mode)) not in units:
            units.append(unit)
        units[units.index(unit)].modes[mode.number] = mode
    return units
