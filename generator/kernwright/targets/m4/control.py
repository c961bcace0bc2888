"""Addresses and constants on the Cortex-M4."""

from kernwright.asm.ir import Reg
from kernwright.targets.arm import ArmControl
from kernwright.targets.control import Pointer

_REACH = 4096  # of a load's offset


class M4Control(ArmControl):
    def _reach(self, pointer: Pointer, offset: int) -> tuple[Reg, int]:
        near = offset % _REACH
        return (pointer.reg if near == offset else self.code.value("add_constant", pointer.reg, offset - near)), near

    def _constant(self, bits: int) -> Reg:
        reg = self.code.value("constant", bits & 0xFFFF)
        if top := bits >> 16 & 0xFFFF:
            self.code.emit("set_top", reg, top)
        return reg
