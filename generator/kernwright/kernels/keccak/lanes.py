"""Keccak's 64-bit lanes on any target: whole, or as even and odd bits in two words, and with rotations put off."""

from collections.abc import Sequence
from typing import NamedTuple

from kernwright.asm.graph import Node
from kernwright.targets.rows import Rows


class Word(NamedTuple):
    node: Node
    owed: int = 0  # how far it has still to be rotated left


class LaneOps:
    """Where an instruction rotates its second operand for nothing, a result owes what its first operand did."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.bits = rows, min(rows.shape.width, 64)
        self.halves = 64 // self.bits

    def begin(self, step: str) -> None:
        """Names what is built next; but where rotations are put off, an instruction serves several steps."""
        self.rows.stage = "" if self.rows.rotates_operands else step

    def aligned(self, word: Word, owed: int = 0) -> Word:
        return Word(self.rows.rotated_left(word.node, (word.owed - owed) % self.bits), owed)

    def xor(self, first: Word, *others: Word) -> Word:
        return Word(self.rows.xor(first.node, *(self.aligned(x, first.owed).node for x in others)), first.owed)

    def chi(self, a: Word, b: Word, c: Word) -> Word:
        """a ^ (~b & c)."""
        return self.xor(a, Word(self.rows.but_not(c.node, self.aligned(b, c.owed).node), c.owed))

    def source_half(self, half: int, left: int) -> int:
        """The word of a lane that becomes this word when the lane is rotated."""
        return (half - left) % self.halves

    def rotated(self, word: Word, half: int, left: int) -> Word:
        """Word `half` of a rotated lane, from its `source_half`."""
        turned = Word(word.node, (word.owed + (left + self.halves - 1 - half) // self.halves) % self.bits)
        return turned if self.rows.rotates_operands else self.aligned(turned)

    def split(self, words: Sequence[Node], undoes: bool = False) -> list[Node]:
        """From a lane's low and high word to its even and odd bits, or back."""
        a, b = words
        for bit in range(5) if undoes else reversed(range(5)):
            a, b = self.rows.exchange(a, b, bit)
        return [a, b]

    def constant_words(self, lane: int) -> list[int]:
        return [sum((lane >> self.halves * i + half & 1) << i for i in range(self.bits)) for half in range(self.halves)]
