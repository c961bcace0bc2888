"""One number in a C variable. Bytes are read lowest first, and wider elements as they are."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.numbers import Numbers, Product


class CNumbers(Numbers):
    registers = 14
    _suffix = ".u"
    _names: ClassVar[Mapping[str, str]] = {"shl": "shift_left", "shr": "shift_right"}
    _products: ClassVar[Mapping[Product, str]] = {
        Product.WORDS: "mul_add.u",
        Product.PAIRS: "add_pairs.u",
        Product.LOW_PAIRS: "add_low_pairs.u",
        Product.REALS: "mac_reals",
        Product.MINUS_REALS: "msc_reals",
    }

    def _constant(self, bits: int) -> Reg:
        return self.code.value("word", bits)

    def zero(self) -> Reg:
        return self._constant(0)

    def mul_high(self, a: Reg, b: Reg, right: int = 32) -> Reg:
        return self._emit("mul_high", self.shift(a, 32 - right), b)

    def load(self, pointer: Pointer, offset: int) -> Reg:
        name = "load_word" if pointer.element_bytes == 4 else f"load_by{8 * pointer.element_bytes}.u"
        return self.code.value(name, self.rows.address(pointer, offset))

    def store(self, x: Reg, pointer: Pointer, offset: int) -> None:
        self.code.emit(f"store_by{8 * pointer.element_bytes}.u", self.rows.address(pointer, offset), x)

    def wipe(self, pointer: Pointer, offset: int) -> None:
        for byte in range(4):
            self.code.emit("wipe_byte", self.rows.address(pointer, offset + byte))

    def load_narrow(self, pointer: Pointer, offset: int, size: int) -> Reg:
        if size == pointer.element_bytes:
            return self.code.value("load_byte" if size == 1 else "load16.u", self.rows.address(pointer, offset))
        low, high = (self.load_narrow(pointer, offset + byte, 1) for byte in range(2))
        return self.sub(self.xor(self.either(low, self.shift(high, 8)), 0x8000), 0x8000)

    def store_narrow(self, x: Reg, pointer: Pointer, offset: int, size: int) -> None:
        name = "store_byte" if pointer.element_bytes == 1 else "store16.u"
        for at in range(0, size, pointer.element_bytes):
            self.code.emit(name, self.rows.address(pointer, offset + at), self.shift(x, -8 * at))

    def zero_reals(self) -> Reg:
        return self.code.value("zero_real")

    def load_reals(self, pointer: Pointer, offset: int) -> Reg:
        name = "load_real_bytes" if pointer.element_bytes == 1 else "load_real"
        return self.code.value(name, self.rows.address(pointer, offset))

    def store_reals(self, x: Reg, pointer: Pointer, offset: int) -> None:
        self.code.emit("store_real", self.rows.address(pointer, offset), x)

    def at(self, pointer: Pointer, index: Reg) -> Pointer:
        base = self.rows.address(pointer, 0).base
        assert base
        return replace(pointer, reg=self.code.value("index.u", base, index))
