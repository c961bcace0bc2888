"""Rows of 64 bits in C."""

from collections.abc import Sequence

from kernwright.asm.graph import Node
from kernwright.asm.ir import Mem, Reg
from kernwright.targets.c.control import CControl
from kernwright.targets.control import Pointer
from kernwright.targets.rows import RowShape
from kernwright.targets.word_rows import WordRows


class CRows(CControl, WordRows):
    shape = RowShape(64, 16, "avx2", (5, 4, 3, 2, 1), rotates=True, pipes=1, latency=0, most_chunk_bytes=512)

    def masked(self, x: Node, mask: int) -> Node:
        return x if mask == (1 << 64) - 1 else self.node("mask", x, f"0x{mask:016x}")

    def add_bytes(self, a: Node, b: Node) -> Node:
        """The low seven bits of each byte cannot carry out of it."""
        tops = 0x8080808080808080
        low = self.node("add.64", *(self.masked(x, tops - (tops >> 7)) for x in (a, b)))
        return self.xor(low, self.masked(self.xor(a, b), tops))

    def table(self, purpose: str, word_bytes: int, words: Sequence[int]) -> Pointer:
        return Pointer(self.code.value("constant", 0), "", self.tables.add(purpose, word_bytes, words), word_bytes)

    def _copy(self, reg: Reg) -> Reg:
        return self.code.value("copy_row", reg)

    def _constant(self, bits: int) -> Reg:
        return self.code.value("row", f"0x{bits:016x}")

    def _load(self, pointer: Pointer, address: Mem, size: int) -> Reg:
        return self.code.value("load_bytes" if pointer.element_bytes == 1 else "load_row", address)

    def _store(self, value: Reg, pointer: Pointer, address: Mem, size: int) -> None:
        name = {1: "store_bytes", 2: "store_low16", 4: "store_low32", 8: "store_row"}[pointer.element_bytes]
        self.code.emit(name, address, value)

    def wipe(self, pointer: Pointer, offset: int) -> None:
        self.code.emit("wipe_row", self.address(pointer, offset))
