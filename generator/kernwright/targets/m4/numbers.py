"""One number in a register of the Cortex-M4."""

from collections.abc import Mapping
from typing import ClassVar

from kernwright.asm.ir import Reg
from kernwright.targets.numbers import Numbers, Product
from kernwright.targets.rows import Rows


class M4Numbers(Numbers):
    has_lane_pairs, has_reals = True, False
    _suffix = ".32"
    _names: ClassVar[Mapping[str, str]] = {
        **{name: name for name in ("copy", "zero", "load", "store", "and", "or", "xor", "extract")},
        **{"add_halves": "add", "sub_halves": "sub"},
        **{"load8": "load_byte", "load16": "load_short", "store8": "store_byte", "store16": "store_short"},
    }

    def __init__(self, rows: Rows, registers: int) -> None:
        super().__init__(rows)
        self.registers = registers - 3  # a loop's two pointers and its counter

    def field(self, x: Reg, start: int, width: int) -> Reg:
        return self._emit("extract", x, start, width) if width else self.zero()

    def where_negative(self, margin: Reg, chosen: Reg, otherwise: Reg) -> Reg:
        return self.xor(self.code.value("and_sign", self.xor(chosen, otherwise), margin), otherwise)

    def low_halves(self, low: Reg, high: Reg) -> Reg:
        return self.code.value("bottom_shifted", low, high, 16)

    def high_halves(self, low: Reg, high: Reg) -> Reg:
        return self.code.value("tops", high, low)

    def mul_high(self, a: Reg, b: Reg, right: int = 32) -> Reg:
        self.code.emit("umull", Reg("gpr"), high := Reg("gpr"), self.shift(a, 32 - right), b)
        return high

    def _multiply_add(self, kind: Product, total: Reg, a: Reg, b: Reg) -> None:
        self.code.emit("mla" if kind is Product.WORDS else "smlad", total, a, b, total)
