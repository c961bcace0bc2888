"""Rows in AArch64's general registers, where logic rotates its second operand for nothing."""

from collections.abc import Sequence
from typing import Any

from kernwright.asm.ir import Mem, Reg
from kernwright.targets.control import Pointer
from kernwright.targets.neon.control import NeonControl
from kernwright.targets.rows import RowShape
from kernwright.targets.word_rows import WordRows


class NeonWords(NeonControl, WordRows):
    shape = RowShape(64, 14, "neon", (), rotates=True, pipes=3, latency=1, most_chunk_bytes=0)
    rotates_operands = True

    def _emit(self, op: str, operands: list[Any], dying: Sequence[Reg]) -> Any:
        return super()._emit(f"{op}_word" if op.startswith(("xor", "andn", "rotate")) else op, operands, dying)

    def _copy(self, reg: Reg) -> Reg:
        return self.code.value("copy", reg)

    def _constant(self, bits: int) -> Reg:
        return self.code.value("constant", bits)

    def _load(self, pointer: Pointer, address: Mem, size: int) -> Reg:
        return self.code.value("load_scalar", address)

    def _store(self, value: Reg, pointer: Pointer, address: Mem, size: int) -> None:
        self.code.emit("store_scalar", address, value)
