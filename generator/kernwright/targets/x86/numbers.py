"""Numbers in x86-64's general registers, in AVX2 and in AVX-512."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

from kernwright.asm.ir import Reg
from kernwright.asm.tables import signed
from kernwright.targets.control import Pointer
from kernwright.targets.numbers import Numbers, Product, Value
from kernwright.targets.vector_numbers import VectorNumbers

_SWAP_PAIRS, _SWAP_NEIGHBOURS, _ODD_LANES = 0b01_00_11_10, 0b10_11_00_01, 0b10101010


class X86Scalars(Numbers):
    """Every result clears its register's upper half, so a number can serve as an index."""

    registers = 14
    _suffix = ".w"
    _names: ClassVar[Mapping[str, str]] = {"copy": "copy", "store": "store32"}

    def _constant(self, bits: int) -> Reg:
        return self.code.value("constant", bits)

    def zero(self) -> Reg:
        return self._constant(0)

    def _binary(self, operation: str, a: Reg, b: Value) -> Reg:
        if isinstance(b, int) and operation in ("add", "and"):
            return self._emit(f"{operation}_constant", a, signed(b, 32))
        return super()._binary(operation, a, b)

    def plus_eight_times(self, a: Reg, b: Reg) -> Reg:
        return self._emit("add_eightfold", a, b)

    def store_reversed(self, x: Reg, pointer: Pointer) -> None:
        self.code.emit("store_reversed16.w", self.rows.address(pointer, 0), x)

    def where_negative(self, margin: Reg, chosen: Reg, otherwise: Reg) -> Reg:
        result = self.copy(otherwise)
        self.code.emit("test.w", margin)
        self.code.emit("select_negative.w", result, chosen)
        return result

    def mul_high(self, a: Reg, b: Reg, right: int = 32) -> Reg:
        product = self._emit("mul_wide", b, a)
        self.code.emit("shift_right", product, right)
        return product

    def _scale(self, element_bytes: int) -> int:
        return element_bytes

    def look_up(self, table: Pointer, index: Reg) -> Reg:
        return self.code.value("look_up.w", table.reg, index)


class _X86Numbers(VectorNumbers):
    has_lane_pairs = True
    _products: ClassVar[Mapping[Product, str]] = {Product.REALS: "mac_reals", Product.MINUS_REALS: "msc_reals"}

    @cached_property
    def scalars(self) -> Numbers:
        return X86Scalars(self.rows)

    def _scale(self, element_bytes: int) -> int:
        return element_bytes

    def _multiply_add(self, kind: Product, total: Reg, a: Reg, b: Reg) -> None:
        if kind in self._products:
            super()._multiply_add(kind, total, a, b)
        else:
            self._update("add", total, self.code.value("mul.32" if kind is Product.WORDS else "dot_words", a, b))

    def mul_high(self, a: Reg, b: Reg, right: int = 32) -> Reg:
        even = self.code.value("shr64", self.code.value("mul_even_unsigned", a, b), 32)
        odd = self.code.value("mul_even_unsigned", *(self.code.value("shr64", x, 32) for x in (a, b)))
        return self.either(even, self.both(odd, self.constant([0, -1] * (self.lanes // 2))))

    def load_narrow(self, pointer: Pointer, offset: int, size: int) -> Reg:
        return self.code.value("widen_bytes" if size == 1 else "load_short", self.rows.address(pointer, offset))

    def store_total(self, x: Reg, pointer: Pointer, offset: int) -> None:
        for name, order in (("permute64", _SWAP_PAIRS), ("shuffle32", _SWAP_PAIRS), ("shuffle32", _SWAP_NEIGHBOURS)):
            x = self.add(x, self.code.value(name, x, order))
        self.code.emit("store_low32", self.rows.address(pointer, offset), x)

    def _twice_the_count(self, pattern: Reg) -> tuple[Reg, Reg]:
        count = self.code.value("count_ones", pattern)
        return pattern, self.scalars.add(count, count)


class Avx2Numbers(_X86Numbers):
    lanes, registers = 8, 16

    def rotated_left(self, x: Reg, left: int) -> Reg:
        if left % 8:
            return super().rotated_left(x, left)
        return self._shuffled(x, [byte & 12 | (byte - left // 8) % 4 for byte in range(16)])

    def low_halves(self, low: Reg, high: Reg) -> Reg:
        return self.code.value("blend16", low, self.shift(high, 16), _ODD_LANES)

    def high_halves(self, low: Reg, high: Reg) -> Reg:
        return self.code.value("blend16", self.shift(low, -16), high, _ODD_LANES)

    def _narrowed(self, x: Reg, size: int) -> Reg:
        x = super()._narrowed(x, size)
        if size == 2:
            return self.code.value("permute64", x, 0b10_00)
        return self.code.value("permute32", self.constant([0, 4] * 4), x)

    def _negatives(self, margin: Reg) -> tuple[Reg, Reg]:
        return self._twice_the_count(self.code.value("word_signs", margin))

    def look_up(self, table: Pointer, index: Reg) -> Reg:
        found = self.zero()
        self.code.emit("gather", found, table.reg, index, self.code.value("ones"))
        return found


class Avx512Numbers(_X86Numbers):
    """It has no `put_halves` and stores no 16-bit numbers; such kernels use the shorter vectors."""

    lanes, registers = 16, 32

    def store_total(self, x: Reg, pointer: Pointer, offset: int) -> None:
        super().store_total(self.add(x, self.code.value("swap_halves", x)), pointer, offset)

    def store_narrow(self, x: Reg, pointer: Pointer, offset: int, size: int) -> None:
        assert size == 1
        self.code.emit("store_narrow_bytes", self.rows.address(pointer, offset), x)

    def _negatives(self, margin: Reg) -> tuple[Reg, Reg]:
        self.code.emit("take_signs.32", margin)
        return self._twice_the_count(self.code.value("taken_signs"))

    def take_halves(self, stream: Pointer, position: Reg, margin: Reg) -> tuple[Reg, Reg]:
        halves = self.both(self.load_narrow(self.at(stream, position), 0, 2), 0xFFFF)
        _, size = self._negatives(margin)
        return self.code.value("expand.32", halves), self.scalars.add(position, size)

    def look_up(self, table: Pointer, index: Reg) -> Reg:
        found = self.zero()
        self.code.emit("take_all")
        self.code.emit("gather", found, table.reg, index)
        return found
