"""Pointers on x86-64."""

from kernwright.targets.control import Control, Pointer


class X86Control(Control):
    def _move(self, pointer: Pointer, distance: int) -> None:
        self.code.emit("add_constant", pointer.reg, distance)
