"""Addresses and constants on the Cortex-M4."""

from dataclasses import replace

from kernwright.asm.ir import Phys, Reg
from kernwright.targets.arm import ArmControl, twelve_bit_parts
from kernwright.targets.control import Pointer
from kernwright.targets.m4.instructions import SP

_REACH = 4096  # of a load's offset


class M4Control(ArmControl):
    frame_register = SP

    def _reach(self, pointer: Pointer, offset: int) -> tuple[Reg | Phys, int]:
        base, near = pointer.reg, offset % _REACH
        for name, part in twelve_bit_parts(offset - near):
            base = self.code.value(name, base, part)
        return base, near

    def _load_run(self, pointer: Pointer, offset: int, count: int) -> list[Reg]:
        address = self.address(pointer, offset)
        if address.offset:
            assert address.base
            address = replace(address, base=self.code.value("add_constant", address.base, address.offset), offset=0)
        regs = [Reg("gpr") for _ in range(count)]
        self.code.emit(f"load{count}", *regs, address)
        return regs

    def _constant(self, bits: int) -> Reg:
        reg = self.code.value("constant", bits & 0xFFFF)
        if top := bits >> 16 & 0xFFFF:
            self.code.emit("set_top", reg, top)
        return reg
