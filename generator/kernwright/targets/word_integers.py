"""One integer in a general register."""

from abc import abstractmethod

from kernwright.asm.graph import Node
from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.integers import Fields, Integers
from kernwright.targets.rows import Rows


class WordIntegers(Integers):
    def __init__(self, rows: Rows, bits: int) -> None:
        super().__init__(rows, rows.shape.width)
        self.load_bytes = rows.row_bytes

    def field(self, fields: Fields, offset: int, width: int) -> Node:
        first = fields.start + offset
        at = min(first // self.bits * self.load_bytes, fields.limit - self.load_bytes)
        skipped = first - 8 * at
        taken = min(width, self.bits - skipped)
        low = self._extract(self.rows.load(fields.pointer, at), skipped, taken)
        if taken == width:
            return low
        return self.rows.xor(low, self.shift(self.field(fields, offset + taken, width - taken), taken))

    def store(self, x: Node, pointer: Pointer, index: int) -> None:
        self.rows.store(x, pointer, index * pointer.element_bytes, pointer.element_bytes)

    def append(self, values: Reg, margins: Reg, pointer: Pointer) -> None:
        self.store(self.rows.given(values), pointer, 0)
        self.rows.flush()
        self._advance_if_negative(pointer, margins)

    @abstractmethod
    def _advance_if_negative(self, pointer: Pointer, margin: Reg) -> None: ...

    def _extract(self, word: Node, start: int, width: int) -> Node:
        return self.low_bits(self.shift(word, -start), (1 << width) - 1)
