"""Integer lanes in AVX2 and AVX-512."""

from collections.abc import Sequence

from kernwright.asm.graph import Node
from kernwright.asm.ir import Mem, Reg
from kernwright.targets.control import Pointer
from kernwright.targets.vector_integers import VectorIntegers
from kernwright.targets.x86.instructions import RAX

_LOW_HALVES = [0, 1, 4, 5, 8, 9, 12, 13, *[None] * 8]


class _X86Integers(VectorIntegers):
    def _windows(self, pointer: Pointer, starts: Sequence[int]) -> Node:
        x = super()._windows(pointer, starts)
        for chunk, start in enumerate(starts):
            x = x if start == starts[0] else self.rows.node("insert_chunk", x, pointer, start, chunk)
        return x

    def _shift_each(self, x: Node, lefts: Sequence[int]) -> Node:
        return (
            self.mul(x, self.constant([1 << left for left in lefts]))
            if self.bits == 16
            else super()._shift_each(x, lefts)
        )

    def swapped(self, x: Node, bit: int) -> Node:
        if self.bits << bit == 256:
            return self.rows.node("swap_halves", x)
        return self.rows.node("permute64", x, 0b01_00_11_10) if self.bits << bit == 128 else super().swapped(x, bit)

    def _store_and_count(self, values: Reg, pattern: Reg, pointer: Pointer, store: str) -> None:
        code = self.rows.code
        code.emit(store, self.rows.address(pointer, 0), values)
        code.emit("index", pointer.reg, pointer.reg, code.value("count_ones", pattern), pointer.element_bytes)

    def return_distance(self, pointer: Pointer, start: Pointer) -> None:
        code = self.rows.code
        code.emit("subtract", pointer.reg, start.reg)
        code.emit("shift_right", pointer.reg, pointer.element_bytes // 2)
        code.emit("keep1", code.value("copy", pointer.reg, choices=(RAX.number,)))


class Avx2Integers(_X86Integers):
    def _narrowed(self, x: Node) -> Node:
        return self.rows.node("permute64", self._gathered(x, _LOW_HALVES * 2), 0b10_00)

    def append(self, values: Reg, margins: Reg, pointer: Pointer) -> None:
        rows, code = self.rows, self.rows.code
        if self.bits == 32:
            pattern, table = code.value("word_signs", margins), self._compactions(8, 1)
            order = code.value("widen_bytes", Mem(code.value("index", table.reg, pattern, 8)))
            packed = rows.given(code.value("permute32", order, values))
            (values,) = rows.flush([packed if pointer.element_bytes == 4 else self._narrowed(packed)])
            self._store_and_count(values, pattern, pointer, "store" if pointer.element_bytes == 4 else "store_low128")
            return
        # A table entry has 16 bytes and an index is scaled by 8 at most, so each chunk's signs go to bits 1 to 8.
        (tops,) = rows.flush([self._gathered(rows.given(margins), [None, *range(1, 16, 2), *[None] * 7] * 2)])
        signs, table = code.value("byte_signs", tops), self._compactions(8, 2)
        low, total = code.value("low_half", signs), code.value("count_ones", signs)
        code.emit("shift_right", signs, 16)
        code.emit("store_low128", rows.address(pointer, 0), code.value("shuffle_by_entry", values, table.reg, low))
        high = code.value("shuffle_by_entry", code.value("high_chunk", values), table.reg, signs)
        code.emit("store_past", rows.address(pointer, 0), code.value("count_ones", low), high)
        code.emit("index", pointer.reg, pointer.reg, total, 2)


class Avx512Integers(_X86Integers):
    def _narrowed(self, x: Node) -> Node:
        return self.rows.node("narrow", x)

    def append(self, values: Reg, margins: Reg, pointer: Pointer) -> None:
        code, is_narrowed = self.rows.code, 8 * pointer.element_bytes < self.bits
        code.emit(f"take_signs.{self.bits}", margins)
        packed, pattern = code.value(f"compress.{self.bits}", values), code.value("taken_signs")
        packed = code.value("narrow", packed) if is_narrowed else packed
        self._store_and_count(packed, pattern, pointer, "store_low256" if is_narrowed else "store")
