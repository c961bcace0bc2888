"""Pointers and loops in C. A pointer is an index into a named array."""

from dataclasses import replace

from kernwright.asm.ir import Instr, Mem, Phys, Reg
from kernwright.contracts import Parameter
from kernwright.targets.control import Control, Pointer


class CControl(Control):
    scalar_bank = "i"

    def _argument(self, parameter: Parameter) -> Reg:
        if parameter.is_buffer:
            return self.code.value("constant", 0)
        return self.code.value("count", parameter.name)

    def address(self, pointer: Pointer, offset: int) -> Mem:
        return replace(super().address(pointer, offset), offset=offset // pointer.element_bytes, symbol=pointer.name)

    def _displaced(self, base: Reg | Phys, offset_at: Mem) -> Reg:
        return self.code.value("index", base, offset_at)

    def _move(self, pointer: Pointer, distance: int) -> None:
        name = "add_constant" if distance > 0 else "sub_constant"
        self.code.emit(name, pointer.reg, abs(distance) // pointer.element_bytes)

    def _skip_if_zero(self, counter: Reg, label: str) -> Instr:
        return self.code.instr("skip", counter)

    def _latch(self, counter: Reg, label: str) -> list[Instr]:
        return [self.code.instr("latch", counter)]
