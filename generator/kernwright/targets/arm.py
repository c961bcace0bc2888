"""The addresses that 32-bit and 64-bit Arm share."""

import re
from collections.abc import Mapping, Sequence

from kernwright.asm.ir import Mem, Op, Phys, Reg
from kernwright.asm.syntax import InstructionSet
from kernwright.targets.control import Control, Pointer


def arm_instruction_set(ops: Mapping[str, Op], styles: Mapping[str, tuple[str, Sequence[str]]]) -> InstructionSet:
    """The first style names the registers that hold addresses."""
    bank, names = next(iter(styles.values()))

    def format_address(address: Mem) -> str:
        assert isinstance(address.base, Phys)
        return f"[{names[address.base.number]}{f', #{address.offset}' if address.offset else ''}]"

    def parse_address(text: str) -> Mem | None:
        match = re.fullmatch(r"\[(\w+)(?:, #(0|-?[1-9]\d*))?\]", text)
        return Mem(Phys(bank, names.index(match[1])), int(match[2] or 0)) if match and match[1] in names else None

    return InstructionSet(ops, styles, format_address, parse_address)


def twelve_bit_parts(distance: int) -> list[tuple[str, int]]:
    """A pointer move as additions or subtractions whose immediates both instruction sets can encode."""
    name = "add_constant" if distance > 0 else "sub_constant"
    return [(name, part) for mask in (0xF00000, 0xFF000, 0xFFF) if (part := abs(distance) & mask)]


class ArmControl(Control):
    def _displaced(self, base: Reg | Phys, offset_at: Mem) -> Reg:
        return self.code.value("index", base, self.code.value("load_scalar", offset_at), 0)

    def _move(self, pointer: Pointer, distance: int) -> None:
        for name, part in twelve_bit_parts(distance):
            self.code.emit(name, pointer.reg, pointer.reg, part)
