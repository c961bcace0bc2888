"""Rows in AArch64's general registers, where logic rotates its second operand for nothing."""

from collections.abc import Sequence
from typing import Any

from kernwright.asm.ir import Reg
from kernwright.targets.neon.control import NeonControl
from kernwright.targets.rows import RowShape
from kernwright.targets.word_rows import GeneralRows


class NeonWords(NeonControl, GeneralRows):
    shape = RowShape(64, 14, "neon", (), rotates=True, pipes=3, latency=1, most_chunk_bytes=0)
    rotates_operands = True

    def _emit(self, op: str, operands: list[Any], dying: Sequence[Reg]) -> Any:
        return super()._emit(f"{op}_word" if op.startswith(("xor", "andn", "rotate")) else op, operands, dying)
