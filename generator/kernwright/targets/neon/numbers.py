"""Numbers in AArch64's general registers and in NEON."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

from kernwright.asm.ir import Mem, Reg
from kernwright.targets.control import Pointer
from kernwright.targets.numbers import Numbers, Product
from kernwright.targets.vector_numbers import VectorNumbers


class Aarch64Scalars(Numbers):
    """Every result clears its register's upper half, so a number can serve as an index."""

    registers = 16
    _suffix = ".w"
    _names: ClassVar[Mapping[str, str]] = {"copy": "copy"}

    def _constant(self, bits: int) -> Reg:
        reg = self.code.value("constant", bits & 0xFFFF)
        if bits >> 16:
            self.code.emit("set_top", reg, bits >> 16)
        return reg

    def zero(self) -> Reg:
        return self._constant(0)

    def field(self, x: Reg, start: int, width: int) -> Reg:
        return self._emit("extract", x, start, width) if width else self.zero()

    def where_negative(self, margin: Reg, chosen: Reg, otherwise: Reg) -> Reg:
        self.code.emit("test.w", margin)
        return self._emit("select_negative", chosen, otherwise)

    def mul_high(self, a: Reg, b: Reg, right: int = 32) -> Reg:
        return self.code.value("shift_right", self._emit("mul_wide", a, b), right)


class NeonNumbers(VectorNumbers):
    lanes, registers = 4, 24  # clear of v8 to v15, which would have to be saved
    _products: ClassVar[Mapping[Product, str]] = {
        Product.WORDS: "mul_add.32",
        Product.LOW_PAIRS: "mul_add",
        Product.REALS: "mac_reals",
        Product.MINUS_REALS: "msc_reals",
    }

    @cached_property
    def scalars(self) -> Numbers:
        return Aarch64Scalars(self.rows)

    def shift_right_by(self, x: Reg, amounts: Reg) -> Reg:
        return self._emit("shl_each", x, self.sub(self.constant(0), amounts))

    def low_halves(self, low: Reg, high: Reg) -> Reg:
        return self.code.value("transpose1_16", low, high)

    def high_halves(self, low: Reg, high: Reg) -> Reg:
        return self.code.value("transpose2_16", low, high)

    def mul_high(self, a: Reg, b: Reg, right: int = 32) -> Reg:
        return self._emit("odd_lanes", *(self._emit(f"widen_unsigned_{half}", a, b) for half in ("low", "high")))

    def _multiply_add(self, kind: Product, total: Reg, a: Reg, b: Reg) -> None:
        for name in ("mac_low", "mac_high") if kind is Product.PAIRS else [self._products[kind]]:
            self.code.emit(name, total, a, b)

    def settled(self, total: Reg) -> Reg:
        return self.add(total, self.shift(total, -16))

    def load_narrow(self, pointer: Pointer, offset: int, size: int) -> Reg:
        x = self.code.value(f"load_low{32 * size}", self.rows.address(pointer, offset))
        return self.code.value("extend", self.code.value("extend_bytes", x) if size == 1 else x)

    def store_total(self, x: Reg, pointer: Pointer, offset: int) -> None:
        self.code.emit("store_low32", self.rows.address(pointer, offset), self._emit("total", x))

    def _negatives(self, margin: Reg) -> tuple[Reg, Reg]:
        """One sum gives both."""
        marks = self.both(self.sign(margin), self.constant([512 + (1 << lane) for lane in range(self.lanes)]))
        total = self.code.value("low64", self._emit("total", marks))
        return self.scalars.field(total, 0, 8), self.scalars.shift(total, -8)

    def look_up(self, table: Pointer, index: Reg) -> Reg:
        found = self.zero()
        for lane in range(self.lanes):
            entry = self.at(table, self.code.value("lane.w", index, lane))
            self.code.emit("load_lane.32", found, Mem(entry.reg), lane)
        return found
