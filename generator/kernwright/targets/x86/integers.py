"""Integer lanes in AVX2 and AVX-512."""

from collections.abc import Sequence

from kernwright.asm.graph import Node
from kernwright.asm.ir import Mem, Reg
from kernwright.targets.control import Pointer
from kernwright.targets.integers import VectorIntegers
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
        result = code.value("copy", pointer.reg, choices=(RAX.number,))
        code.emit("subtract", result, start.reg)
        code.emit("shift_right", result, pointer.element_bytes // 2)
        code.emit("keep1", result)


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
        # A table entry has 16 bytes and an index is scaled by 8 at most, so a pattern is kept doubled.
        signs, table = code.value("byte_signs", code.value("pack_signed", margins, margins)), self._compactions(8, 2)
        for chunk in range(2):
            pattern = code.value("rotate_word", signs, 16 * chunk + 7)
            code.emit("mask", pattern, 0xFF << 1)
            order = code.value("load.x", Mem(code.value("index", table.reg, pattern, 8)))
            packed_chunk = code.value("shuffle_bytes.x", code.value("high_chunk", values) if chunk else values, order)
            self._store_and_count(packed_chunk, pattern, pointer, "store_low128")


class Avx512Integers(_X86Integers):
    def _narrowed(self, x: Node) -> Node:
        return self.rows.node("narrow", x)

    def append(self, values: Reg, margins: Reg, pointer: Pointer) -> None:
        code, is_narrowed = self.rows.code, 8 * pointer.element_bytes < self.bits
        code.emit(f"take_signs.{self.bits}", margins)
        packed, pattern = code.value(f"compress.{self.bits}", values), code.value("taken_signs")
        packed = code.value("narrow", packed) if is_narrowed else packed
        self._store_and_count(packed, pattern, pointer, "store_low256" if is_narrowed else "store")
