"""Pointers on AArch64."""

from kernwright.asm.ir import Phys, Reg
from kernwright.targets.arm import ArmControl, twelve_bit_parts
from kernwright.targets.control import Pointer
from kernwright.targets.neon.instructions import SP

_UNSCALED_REACH, _SCALED_REACH = 256, 16384  # the second for an offset that is a multiple of the access's size


class NeonControl(ArmControl):
    frame_register = SP

    def _reach(self, pointer: Pointer, offset: int) -> tuple[Reg | Phys, int]:
        if offset < _UNSCALED_REACH or (offset % 16 == 0 and offset < _SCALED_REACH):
            return pointer.reg, offset
        base, near = pointer.reg, offset % _UNSCALED_REACH
        for name, part in twelve_bit_parts(offset - near):
            base = self.code.value(name, base, part)
        return base, near
