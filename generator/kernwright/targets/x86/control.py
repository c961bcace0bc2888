"""Pointers on x86-64."""

from kernwright.asm.ir import Mem, Phys, Reg
from kernwright.targets.control import Control, Pointer
from kernwright.targets.x86.instructions import R11


class X86Control(Control):
    frame_register = R11  # points to the spill area, aligned so that no vector in it crosses a cache line

    def _displaced(self, base: Reg | Phys, offset_at: Mem) -> Reg:
        return self.code.value("index", base, self.code.value("load_scalar", offset_at), 1)

    def _move(self, pointer: Pointer, distance: int) -> None:
        self.code.emit("add_constant", pointer.reg, distance)
