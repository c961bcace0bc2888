"""Lowering for C, one coefficient or one word at a time. A pointer is an index into a named array."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import ClassVar

from kernwright.arithmetic.modular import BarrettModular, Modular, PlantardModular
from kernwright.contracts import Parameter
from kernwright.lang.program import At, Constants, Pointer
from kernwright.lang.shape import LaneShape, Shape
from kernwright.lang.types import WORD, Vec
from kernwright.machine.graph import Node
from kernwright.machine.ir import Function, Instr, Mem, Phys, Reg
from kernwright.targets.c.barriers import hide_single_bits
from kernwright.targets.c.statements import TYPES
from kernwright.targets.generic.lowering import Wide
from kernwright.targets.generic.scalars import ScalarLowering

# A 64-bit product is priced high, since small CPUs have none or one whose time varies.
_PRICES = {
    **dict.fromkeys(("add", "sub", "and", "shl", "shr", "sar", "mul"), 1.0),
    **{"mul_sub": 2.0, "mul_high": 24.0, "mul_high_round": 25.0},
}
_ROW = Vec(64, 1)


@cache
def _modular16(q: int) -> Modular:
    return PlantardModular(q, times_price=5, packed=False)


def _modular32(q: int) -> Modular:
    return BarrettModular(q, 32, _PRICES, "mul_high_round")


_ONE_LANE = LaneShape(
    1, _modular16, {}, "words", (), merged_layers=2, shuffled_layers=0, held_factors=3, body_budget=1, running_sums=1
)
SHAPE = Shape(
    width=64,
    registers=16,
    sum_registers=14,
    gates="avx2",
    column_bits=(5, 4, 3, 2, 1),
    pipes=1,
    latency=0,
    most_chunk_bytes=512,
    by_lane_bits={16: _ONE_LANE, 32: replace(_ONE_LANE, modular=_modular32, prices=_PRICES)},
    strengths=frozenset({"reals"}),
    is_compiled=True,
)


class CLowering(ScalarLowering):
    """A signed 16-bit lane lies in a variable of 32 bits, and its sums do not wrap."""

    copies: ClassVar[Mapping[str, str]] = {bank: f"copy.{bank}" for bank in TYPES}

    def bank(self, type: Vec) -> str:
        if type.width >= 64:
            return "d" if type.kind == "real" else "s"
        return "v" if type.signed else "u"

    def spellings(self, op: str, type: Vec) -> Sequence[str]:
        return f"{op}.{self.bank(type)}{type.bits}", f"{op}.{self.bank(type)}"

    def new_constant(self, bits: int, type: Vec) -> Reg:
        bank = self.bank(type)
        number = bits - (bits >> type.bits - 1 << type.bits) if bank == "v" else bits
        return self.code.value(f"constant.{bank}", f"0x{bits:016x}" if bank == "s" else number)

    def lower(self) -> Function:
        function = super().lower()
        if self.kernel.contract.has_secrets:
            hide_single_bits(function)
        return function

    # Pointers and loops

    @cached_property
    def _symbols(self) -> dict[Pointer, str]:
        return {pointer: pointer.name for pointer in self.kernel.pointers.values()}

    def _argument(self, parameter: Parameter) -> Reg:
        if parameter.is_buffer:
            return self.code.value("constant", 0)
        return self.code.value("argument" if parameter.kind == "int32" else "count", parameter.name)

    def address(self, at: At) -> Mem:
        return replace(
            super().address(at), offset=at.offset // at.pointer.element_bytes, symbol=self._symbols[at.pointer]
        )

    def do_table(self, pointer: Pointer, constants: Constants) -> None:
        self._symbols[pointer] = self.table_symbol(constants, pointer.element_bytes)
        self._bind(pointer, self.code.value("constant", 0))

    def do_copy_pointer(self, pointer: Pointer, original: Pointer) -> None:
        self._symbols[pointer] = self._symbols[original]
        super().do_copy_pointer(pointer, original)

    def do_indexed(self, pointer: Pointer, original: Pointer, index: Reg) -> None:
        self._symbols[pointer] = self._symbols[original]
        super().do_indexed(pointer, original, index)

    def index(self, base: Reg, index: Reg, item_bytes: int, into: Reg | None = None) -> Reg:
        reg: Reg = self.emit(f"index.{index.bank}", [base, index], into=into)
        return reg

    def _move(self, base: Reg | Phys, distance: int, pointer: Pointer) -> None:
        self.code.emit("add_constant" if distance > 0 else "sub_constant", base, abs(distance) // pointer.element_bytes)

    def _skip_if_zero(self, counter: Reg, label: str) -> Instr:
        return self.code.instr("skip", counter)

    def _latch(self, counter: Reg, label: str) -> list[Instr]:
        return [self.code.instr("latch", counter)]

    def op_return_distance(self, t: Vec, pointer: Pointer, start: Pointer) -> Node:
        return self.effect("return.i", self.node(self.base, pointer))

    # Memory. Bytes are joined lowest first, and wider elements are taken as they are.

    def _access(self, way: str, t: Vec, at: At) -> str:
        items = max(at.size // at.pointer.element_bytes, 1)
        return f"{way}{items}x{8 * at.pointer.element_bytes}.{self.bank(t)}"

    def op_load(self, t: Vec, at: At) -> Node:
        return self.node(self._access("load", t, at), at)

    op_broadcast = op_load_widened = op_load

    def op_store(self, t: Vec, x: Node, at: At, first_byte: int) -> Node:
        return self.effect(self._access("store", t, at), at, x)

    def op_wipe(self, t: Vec, at: At) -> Node:
        size = at.pointer.element_bytes
        items = (At(at.pointer, at.offset + by, size, at.position + by) for by in range(0, at.size, size))
        return [self.effect(f"wipe{8 * size}", item) for item in items][-1]

    def op_compact(self, t: Vec, x: Node, margin: Node, at: At) -> Node:
        self.op_store(t, x, at, 0)
        return self.effect(lambda reg: self.code.emit("count_negative", self.base(at.pointer), reg), margin)

    # Values

    def op_cast(self, t: Vec, x: Node, source: Vec) -> Node:
        before, after = self.bank(source), self.bank(t)
        return x if before == after else self.node(f"cast.{before}{after}", x)

    def op_and(self, t: Vec, a: Node, b: Node) -> Node | None:
        return self.node("mask", a, f"0x{b.args[0]:016x}") if b.op == "constant" and self.bank(t) == "s" else None

    def op_sar(self, t: Vec, x: Node, right: int) -> Node | None:
        return self.node("sign", x) if (t.bits, right) == (64, 63) else None

    def op_field(self, t: Vec, x: Node, start: int, width: int) -> Node | None:
        return self.node("field", x, start, (1 << width) - 1) if t == WORD else None

    def op_mul_mod(self, t: Vec, modular: Modular, x: Node, *factor: Node) -> Node | None:
        if not isinstance(modular, PlantardModular):
            return None
        return self.node("plantard", x, *factor, modular.q, modular.bias)

    def op_lift(self, t: Vec, modular: Modular, x: Node) -> Node | None:
        if not isinstance(modular, PlantardModular):
            return None
        return self.node("lift", x, *modular.fraction_constants, modular.q)

    def op_add_products(self, t: Vec, total: Node | None, *factors: Node) -> Node | None:
        for term in zip(factors[::2], factors[1::2], strict=True):
            total = self.typed("add_product", t, total, *term) if total else self.typed("product", t, *term)
        return total

    def op_narrow(self, t: Vec, modular: Modular, wide: Node) -> Node | None:
        if t.bits == 16:
            return self.op_mul_mod(t, modular, wide, self.constant(WORD, modular.q_inverse))
        multiple = self.node("mul.v32", self.node("cast.sv", wide), self.constant(t, -modular.q_inverse))
        wide = self.node("add_product.s", wide, multiple, self.constant(t, modular.q))
        return self.node("cast.sv", self.node("shr.s64", wide, 32))

    def op_add_squares(self, t: Vec, total: Node | Wide, x: Node) -> Node | Wide:
        """The low words and the high words of 64-bit squares are summed apart."""
        if isinstance(total, Node):
            return self.node("add_square", total, x)
        square = self.node("product.s", x, x)
        halves = self.node("mask", square, "0xffffffff"), self.node("shr.s64", square, 32)
        return [self.update(part, "add.s64", part, half) for part, half in zip(total, halves, strict=True)]

    def op_return(self, t: Vec, x: Node | Wide) -> Node:
        if not isinstance(x, Node):
            low, high = x
            excess = self.node("shr.s64", self.node("add.s64", high, self.node("shr.s64", low, 32)), 32)
            overflows = self.node("sign", self.node("sub.s64", self.constant(_ROW, 0), excess))
            x = self.node("or.s", self.node("add.s64", low, self.node("shl.s64", high, 32)), overflows)
        return self.effect(f"return.{self.bank(t)}", x)
