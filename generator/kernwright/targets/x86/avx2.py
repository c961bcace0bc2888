"""Lowering that is AVX2's own. An AVX-512 file uses it too, for the kernels whose vectors must be short."""

from kernwright.lang.program import At
from kernwright.lang.types import NO_BYTE, Vec
from kernwright.machine.graph import Node
from kernwright.targets.generic.vectors import compactions
from kernwright.targets.x86.products import X86Products

_ORDER_AFTER_ONE_PACK = 0b11_01_10_00
_ORDER_AFTER_TWO_PACKS = (0, 4, 1, 5, 2, 6, 3, 7)


class Avx2Lowering(X86Products):
    def narrowed(self, t: Vec, x: Node, item_bytes: int) -> Node:
        if t.signed:
            packed = self.node("pack_unsigned" if item_bytes == 1 else "pack_short", x, x)
            return self.node("permute64", packed, _ORDER_AFTER_ONE_PACK)
        x = super().narrowed(t, x, item_bytes)
        if item_bytes == 2:
            return self.node("permute64", x, 0b10_00)
        return self.node("permute32", self.constant(t, [0, 4]), x)

    def op_join_narrowed(self, t: Vec, a: Node, b: Node) -> Node:
        return self.node("permute64", self.node("pack_short", a, b), _ORDER_AFTER_ONE_PACK)

    def op_merge_fields(self, t: Vec, width: int, *fields: Node) -> Node:
        vectors, packs = list(fields), 0  # a pack interleaves the chunks of its sources; one permutation undoes two
        while len(vectors) > 1:
            vectors = [self.node("pack_unsigned", *pair) for pair in zip(vectors[::2], vectors[1::2], strict=True)]
            if width < 8:
                vectors = [self.node("dot_bytes", self.constant(t, 1 | 256 << width), x) for x in vectors]
            width, packs = 2 * width, packs + 1
            if packs == 2:
                order = self.constant(t.with_bits(32), _ORDER_AFTER_TWO_PACKS)
                vectors, packs = [self.node("permute32", order, x) for x in vectors], 0
        return self.node("permute64", vectors[0], _ORDER_AFTER_ONE_PACK) if packs else vectors[0]

    def op_store_low_bits(self, t: Vec, a: Node, b: Node, at: At) -> Node:
        signs = self.node("pack_signed", self.node("shl.16", a, 15), self.node("shl.16", b, 15))
        return self.effect("store.w", at, self.node("byte_signs", self.node("permute64", signs, _ORDER_AFTER_ONE_PACK)))

    def negatives(self, t: Vec, margin: Node) -> tuple[Node, Node]:
        return self.twice_the_count(self.node("word_signs", margin))

    def op_compact(self, t: Vec, x: Node, margin: Node, at: At) -> Node:
        if t.bits == 16:
            return self._compact_chunks(t, x, margin, at)
        pattern = self.node("word_signs", margin)
        x = self.node("permute32", self.node("load8.32", self.entry("compactions", compactions(8, 1), pattern)), x)
        self.op_store(t, x if at.size == t.bytes else self.narrowed(t, x, 2), at, 0)
        return self.step(at.pointer, self.node("count_ones.w", pattern))

    def _compact_chunks(self, t: Vec, x: Node, margin: Node, at: At) -> Node:
        """An entry has 16 bytes and an index is scaled by 8 at most, so each chunk's signs go to bits 1 to 8."""
        signs = self.node("byte_signs", self.shuffled(t, margin, [NO_BYTE, *range(1, 16, 2)]))
        table = self.lasting_table("compactions", compactions(8, 2))
        low, total = self.node("low_half", signs), self.node("count_ones.w", signs)
        high = self.node("shift_right", signs, 16)
        self.effect("store128", at, self.node("shuffle_by_entry", x, table, low))
        second = self.node("shuffle_by_entry", self.node("high_chunk", x), table, high)
        self.effect("store_past", at, self.node("count_ones.w", low), second)
        return self.step(at.pointer, total)
