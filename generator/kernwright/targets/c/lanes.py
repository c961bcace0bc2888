"""Lane operations in C, one coefficient at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from kernwright.arithmetic.rounding import WordCompressor
from kernwright.asm.ir import Mem, Reg, instructions
from kernwright.contracts import Parameter
from kernwright.targets.c.control import CControl
from kernwright.targets.control import Pointer
from kernwright.targets.factors import Factor
from kernwright.targets.lanes import Wide
from kernwright.targets.shape import Shape
from kernwright.targets.word_lanes import WordLanes


class CLanes(CControl, WordLanes):
    unit_bytes = 1
    prefers_wide_products = False
    shape = Shape(
        lanes=1, shuffles=(), merged_layers=2, shuffled_layers=0, held_factors=3, body_budget=1, running_sums=1
    )

    def _argument(self, parameter: Parameter) -> Reg:
        return (
            self._op("largest_allowed", parameter.name) if parameter.kind == "int32" else super()._argument(parameter)
        )

    def table_pointer(self) -> tuple[Pointer, Callable[[str], None]]:
        pointer = Pointer(self._op("constant", 0), "", "", self.factor_word_bytes)

        def name_table(symbol: str) -> None:
            for instr, _ in instructions(self.code.open_items()):
                instr.operands = tuple(
                    replace(x, symbol=symbol) if isinstance(x, Mem) and x.base is pointer.reg else x
                    for x in instr.operands
                )

        return pointer, name_table

    def wipe(self, pointer: Pointer, offset: int) -> None:
        self._emit("wipe", self.address(pointer, offset))

    def word(self, value: int) -> Reg:
        return self._once(("word", value), lambda: self._op("word", value & 0xFFFFFFFF))

    def splat(self, value: int) -> Reg:
        return self._once(value, lambda: self._op("splat", value))

    def times(self, x: Reg, factor: Factor) -> Reg:
        return self._op("plantard", x, factor.regs[0], self.modular.q, self._plantard.bias)

    def _step(self, operation: str, *operands: Reg | int) -> Reg:
        return self._op("and_lane" if operation == "and" else operation, *operands)

    def _lift(self, x: Reg) -> Reg:
        return self._op("lift", x, *self._plantard.fraction_constants, self.modular.q)

    def wide_zero(self) -> Wide:
        return (self.zero(),)

    def accumulate(self, wide: Wide | None, terms: Sequence[tuple[Reg, Reg]]) -> Wide:
        if wide is None:
            wide, terms = (self._op("product", *terms[0]),), terms[1:]
        for term in terms:
            self._emit("add_product", wide[0], *term)
        return wide

    def narrow(self, wide: Wide) -> Reg:
        return self.times(wide[0], Factor((self.word(self.modular.q_inverse),)))

    def start_squares(self) -> Wide:
        return (self._op("zero64"),)

    def add_squares(self, total: Wide, x: Reg) -> None:
        self.code.emit("add_square", total[0], x)

    def return_squares(self, total: Wide) -> None:
        self.code.emit("return64", total[0])

    def start_bound_check(self, bound: Reg) -> Wide:
        return self.zero(), bound

    def add_to_bound_check(self, state: Wide, x: Reg) -> None:
        self.code.emit("add_excess", *state, x)

    def return_bound_check(self, state: Wide, bound: Reg) -> None:
        self.code.emit("return_sign", state[0])

    def extract(self, bits: Reg, shift: int, width: int) -> Reg:
        return self._op("extract", bits, shift, (1 << width) - 1)

    def fields_of(self, vector: Reg, width: int, compressor: WordCompressor | None) -> list[Reg]:
        x = self._op("unsigned", vector)
        if compressor is None:
            return [self.extract(x, 0, width)]
        if compressor.wide:
            scaled = self._op("scale_wide", x, *divmod(compressor.multiplier, 1 << 16), compressor.addend)
        else:
            scaled = self._op("scale", x, compressor.multiplier, compressor.addend)
        return [self.extract(scaled, compressor.shift, width)]

    def vector_of(self, fields: Sequence[Reg], width: int, decompress: bool) -> Reg:
        (field,) = fields
        if decompress and width == 1:
            field = self._op("scale", field, (self.modular.q + 1) // 2, 0)
        elif decompress:
            field = self._op("shift_right", self._op("scale", field, self.modular.q, 1 << (width - 1)), width)
        return self._op("signed", field)
