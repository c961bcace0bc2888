"""Rows of one 64-bit word."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kernwright.asm.ir import Mem, Reg
from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract
from kernwright.targets.control import Pointer
from kernwright.targets.rows import RowShape
from kernwright.targets.word_rows import GeneralRows
from kernwright.targets.x86.control import X86Control
from kernwright.targets.x86.instructions import WORD_INSTRUCTIONS
from kernwright.targets.x86.rows import Avx512Rows


class X86Words(X86Control, GeneralRows):
    """In the general registers, with BMI's three-operand forms."""

    shape = RowShape(64, 13, "avx2", (), rotates=True, pipes=4, latency=1, most_chunk_bytes=0)
    _just_loaded: Reg | None = None

    def _emit(self, op: str, operands: list[Any], dying: Sequence[Reg]) -> Any:
        if op == "xor":  # it overwrites its first operand, and its second can be memory
            operands.sort(key=lambda reg: (reg not in dying, reg is self._just_loaded))
        return super()._emit(f"{op}_word" if op in ("xor", "andn", "rotate") else op, operands, dying)

    def _load(self, pointer: Pointer, address: Mem, size: int) -> Reg:
        self._just_loaded = super()._load(pointer, address, size)
        return self._just_loaded


class Avx512Words(Avx512Rows):
    """In the vector registers, which are twice as many and have logic of three operands."""

    shape = replace(Avx512Rows.shape, width=64)

    def __init__(self, contract: Contract, tables: TablePool) -> None:
        super().__init__(WORD_INSTRUCTIONS, contract, tables)
        self.code.function.copy = WORD_INSTRUCTIONS.ops["copy_vector"]
