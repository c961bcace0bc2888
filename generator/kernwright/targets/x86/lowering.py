"""Lowering for x86-64: general registers, memory and bit moves, as far as AVX2 and AVX-512 share them."""

from collections.abc import Sequence
from typing import Any

from kernwright.lang.program import At, Pointer
from kernwright.lang.types import CHUNK_BYTES, WORD, Vec
from kernwright.machine.graph import Node
from kernwright.machine.ir import Mem, Phys, Reg
from kernwright.machine.tables import signed
from kernwright.targets.generic.lowering import Wide
from kernwright.targets.generic.vectors import VectorLowering
from kernwright.targets.x86.instructions import R11

SWAP_HALVES, SWAP_NEIGHBOURS, ODD_LANES = 0b01_00_11_10, 0b10_11_00_01, 0b10101010
_CACHE_LINE_BYTES = 64
_LARGEST_SCALE = 8


class X86Lowering(VectorLowering):
    frame_register = R11  # points to the spill area, aligned so that no vector in it crosses a cache line
    _just_loaded: Reg | None = None

    def spellings(self, op: str, type: Vec) -> Sequence[str]:
        """Instructions on one chunk have names of their own."""
        names = super().spellings(op, type)
        return [*(f"{name}.x" for name in names), *names] if 128 in (type.width, self.shape.width) else names

    def _move(self, base: Reg | Phys, distance: int, pointer: Pointer) -> None:
        self.code.emit("add_constant", base, distance)

    def index(self, base: Reg, index: Reg, item_bytes: int, into: Reg | None = None) -> Reg:
        if item_bytes > _LARGEST_SCALE:
            index = self.emit("shl.w", [index, item_bytes.bit_length() - _LARGEST_SCALE.bit_length()], [index])
        reg: Reg = self.emit("index", [base, index, min(item_bytes, _LARGEST_SCALE)], into=into)
        return reg

    def held_constant(self, bits: int, type: Vec) -> Reg:
        """The allocator decides whether a vector is read from its table each time."""
        if self.bank(type) == "gpr":
            return super().held_constant(bits, type)
        size = max(type.bytes, 32)
        return self.once((bits, size), lambda: Reg("vec", home=Mem(None, symbol=self.vector_table(bits, type, size))))

    def emit_node(self, op: Any, operands: list[Any], dying: Sequence[Reg], into: Reg | None) -> Any:
        if op == "xor.q":  # it overwrites its first operand, and its second can be memory
            operands.sort(key=lambda reg: (reg not in dying, reg is self._just_loaded))
        result = super().emit_node(op, operands, dying, into)
        if op == "load.q":
            self._just_loaded = result
        return result

    # General registers

    def _with_immediate(self, name: str, t: Vec, a: Node, b: Node) -> Node | None:
        return self.node(name, a, signed(b.args[0], 32)) if t == WORD and b.op == "constant" else None

    def op_add(self, t: Vec, a: Node, b: Node) -> Node | None:
        return self._with_immediate("add_constant.w", t, a, b)

    def op_and(self, t: Vec, a: Node, b: Node) -> Node | None:
        return self._with_immediate("and_constant.w", t, a, b)

    def op_add_shifted(self, t: Vec, a: Node, b: Node, left: int) -> Node | None:
        return self.node("add_eightfold.w", a, b) if (t, left) == (WORD, 3) else None

    def op_select(self, t: Vec, margin: Node, chosen: Node, otherwise: Node) -> Node | None:
        if t.lanes > 1:
            return None
        self.effect("test.w", margin)
        return self.node("select_negative.w", otherwise, chosen)

    def op_reaches(self, t: Vec, a: Node, b: Node) -> Node:
        self.effect("compare32", a, b)
        return self.node("select_not_less", self.op_zero(t), self.constant(t, 1))

    def op_mul_shift(self, t: Vec, a: Node, b: Node, right: int) -> Node:
        return self.node("shift_right", self.node("mul_wide.w", b, a), right)

    # Memory

    def op_broadcast(self, t: Vec, at: At) -> Node:
        return self.typed(f"broadcast{8 * at.size}", t, at)

    def op_load_widened(self, t: Vec, at: At) -> Node:
        return self.typed(f"load{8 * at.size // t.lanes}", t, at)

    def op_load_chunks(self, t: Vec, first: At, *others: At) -> Node:
        x = self.node("broadcast128", first)
        for chunk, at in enumerate(others, 1):
            x = x if at == first else self.node("insert_chunk", x, at, chunk)
        return x

    def op_store(self, t: Vec, x: Node, at: At, first_byte: int) -> Node:
        chunk, within = divmod(first_byte, CHUNK_BYTES)
        if chunk and at.size == CHUNK_BYTES:
            return self.effect("store_high_chunk", at, x)
        x = self.shared("high_chunk", x) if chunk else x
        return self.effect("store_high64", at, x) if within else super().op_store(t, x, at, 0)

    def op_store_big_endian(self, t: Vec, x: Node, at: At) -> Node:
        return self.effect("store_reversed16.w", at, x)

    def op_prefetch(self, t: Vec, pointer: Pointer, offset: int, size: int, cache_level: int) -> Wide:
        lines = range(offset, offset + size, _CACHE_LINE_BYTES)
        return [self.effect(f"prefetch{cache_level}", self.node(self.base, pointer), line) for line in lines]

    def op_look_up(self, t: Vec, table: At, index: Node) -> Node:
        base = self.node(self.base, table.pointer)
        return self.node("look_up.w", base, index) if t.lanes == 1 else self._gather(base, index)

    def _gather(self, base: Node, index: Node) -> Node:
        return self.parts(self.node("gather", self.node("zero"), base, index, self.node("ones")), 1)[0]

    # Across lanes

    def op_exchange(self, t: Vec, a: Node, b: Node, bit: int) -> Wide | None:
        with self.together():
            if bit == 6:
                return self.node("unpack_low64", a, b), self.node("unpack_high64", a, b)
            return self._exchange_chunks(a, b, bit) if bit >= 7 else self._exchange_within_words(a, b, bit)

    def _exchange_chunks(self, a: Node, b: Node, bit: int) -> Wide:
        return self.node("low_chunks", a, b), self.node("high_chunks", a, b)

    def _exchange_within_words(self, a: Node, b: Node, bit: int) -> Wide | None:
        if bit < 4:
            return None
        first = self.node(f"blend{1 << bit}", a, self.node("shl.64", b, 1 << bit), ODD_LANES)
        return first, self.node(f"blend{1 << bit}", self.node("shr.64", a, 1 << bit), b, ODD_LANES)

    def op_low_halves(self, t: Vec, a: Node, b: Node) -> Node | None:
        return both[0] if (both := self._exchange_within_words(a, b, 4)) else None

    def op_high_halves(self, t: Vec, a: Node, b: Node) -> Node | None:
        return both[1] if (both := self._exchange_within_words(a, b, 4)) else None

    def op_swap_lanes(self, t: Vec, x: Node, bit: int) -> Node | None:
        if t.bits << bit == 256:
            return self.node("swap_halves", x)
        return self.node("permute64", x, SWAP_HALVES) if t.bits << bit == 128 else None

    def op_total(self, t: Vec, x: Node) -> Node:
        swaps = [("permute64", SWAP_HALVES), ("shuffle32", SWAP_HALVES), ("shuffle32", SWAP_NEIGHBOURS)]
        for name, *order in [("swap_halves",), *swaps] if t.width == 512 else swaps:
            x = self.node("add.32", x, self.node(name, x, *order))
        return x

    def op_shift_each(self, t: Vec, x: Node, lefts: Sequence[int]) -> Node:
        goes_left = min(lefts) >= 0
        if t.bits == 32:
            return self.node("shl_by.32" if goes_left else "shr_by.32", x, self.constant(t, list(map(abs, lefts))))
        factors = self.constant(t, [1 << (left if goes_left else 16 + left) for left in lefts])
        return self.node("mul.16" if goes_left else "mul_high_unsigned.16", x, factors)

    def twice_the_count(self, pattern: Node) -> tuple[Node, Node]:
        count = self.node("count_ones.w", pattern)
        return pattern, self.node("add.w", count, count)
