"""Lane operations in NEON."""

from collections.abc import Callable, Sequence

import numpy as np

from kernwright.arithmetic.factor_tree import Integers
from kernwright.asm.ir import Mem, Reg
from kernwright.targets.control import Pointer
from kernwright.targets.factors import Factor, FactorStream, is_uniform
from kernwright.targets.lanes import Wide
from kernwright.targets.neon.control import NeonControl
from kernwright.targets.neon.instructions import ELEMENT_REGISTERS
from kernwright.targets.shape import Shape, Shuffle
from kernwright.targets.vector_lanes import CHUNK_BYTES, VectorLanes

PRICES = {
    **dict.fromkeys(("add", "sub", "and", "greater", "shl", "shr", "sar", "round_sar"), 1.0),
    **dict.fromkeys(("mul", "mul_sub", "mul_doubled_high", "mul_round"), 1.75),
}
_BYTE_MOVES = {16: ("load", "store"), 4: ("load_low32", "store_low32"), 1: ("load_byte", "store_byte")}
_PAIR_REACH = 1008  # the largest offset of ldp


def shape_for(lane_bits: int) -> Shape:
    units = [bits for bits in (16, 32, 64) if bits >= lane_bits]
    return Shape(
        lanes=1 << len(units),
        shuffles=tuple(
            Shuffle.exchanging(f"transpose1_{bits}", f"transpose2_{bits}", place, len(units))
            for place, bits in enumerate(units)
        ),
        merged_layers=4,
        shuffled_layers=3,
        held_factors=15,
        body_budget=96,
        running_sums=4,
    )


class NeonLanes(NeonControl, VectorLanes):
    prices = PRICES
    shifts_both_ways = reduces_in_place = True
    shape = shape_for(16)
    byte_moves = _BYTE_MOVES
    _element_registers: tuple[int, ...] | None = ELEMENT_REGISTERS

    def vector(self, words: Sequence[int], word_bytes: int = 2) -> Reg:
        data = b"".join((word % 256**word_bytes).to_bytes(word_bytes, "little") for word in words)

        def make() -> Reg:
            if data == data[:2] * (len(data) // 2):
                return self._op("splat", self._op("constant", int.from_bytes(data[:2], "little")))
            return self._op("load", Mem(self.code.value("address", self.tables.add_vector(word_bytes, words))))

        return self._once(data, make)

    def _step(self, operation: str, *operands: Reg | int) -> Reg:
        if operation != "mul_sub":
            return self._op(operation, *operands)
        self._emit(operation, *operands)
        assert isinstance(operands[0], Reg)
        return operands[0]

    def _load_bytes(self, address: Mem) -> Reg:
        return self._op("extend_bytes", self._op("load_low64", address))

    def _store_bytes(self, vector: Reg, address: Mem) -> None:
        self._emit("store_low64", address, self._op("even_bytes", vector, vector))

    def _load_two(self, first: Mem, second: Callable[[], Mem]) -> tuple[Reg, Reg]:
        if first.offset > _PAIR_REACH:
            return self._op("load", first), self._op("load", second())
        pair = Reg("vec"), Reg("vec")
        self.code.emit("load_two", *pair, first)
        return pair

    def factor(self, stream: FactorStream, constants: Integers) -> Factor:
        words = self.modular.encode(constants)
        if not is_uniform(constants):
            offset = stream.place(np.hstack(words), CHUNK_BYTES)
            return Factor(stream.load(offset, lambda address: self._load_two(address(0), lambda: address(CHUNK_BYTES))))
        stream.keep_aligned(CHUNK_BYTES)
        offset = stream.place(np.hstack([word[:, :1] for word in words]), 2 * self.lane_bytes)
        chunk, within = divmod(offset, CHUNK_BYTES)
        regs = stream.load(
            chunk * CHUNK_BYTES, lambda address: (self.code.value("load", address(0), choices=self._element_registers),)
        )
        return Factor(regs, within // self.lane_bytes)

    def times(self, x: Reg, factor: Factor) -> Reg:
        if factor.element is None:
            quotient, product = self._op("mul_round", x, factor.regs[1]), self._op("mul", x, factor.regs[0])
        else:
            quotient = self._op("mul_round_element", x, factor.regs[0], factor.element + 1)
            product = self._op("mul_element", x, factor.regs[0], factor.element)
        return self._step("mul_sub", product, quotient, self.splat(self.modular.q))

    def accumulate(self, wide: Wide | None, terms: Sequence[tuple[Reg, Reg]]) -> Wide:
        if wide is None:
            wide, terms = (self._op("widen_low", *terms[0]), self._op("widen_high", *terms[0])), terms[1:]
        for term in terms:
            self._emit("mac_low", wide[0], *term)
            self._emit("mac_high", wide[1], *term)
        return wide

    def narrow(self, wide: Wide) -> Reg:
        multiple = self._op("mul", self._op("even_lanes", *wide), self.splat(self.modular.q_inverse))
        for name, part in zip(("msc_low", "msc_high"), wide, strict=True):
            self._emit(name, part, multiple, self.splat(self.modular.q))
        return self._op("odd_lanes", *wide)

    def add_squares(self, total: Wide, x: Reg) -> None:
        for running, squares in zip(total, self.accumulate(None, [(x, x)]), strict=True):
            self.code.emit("add_pairs_long", running, squares)

    def return_squares(self, total: Wide) -> None:
        self._return(self._op("low64", self._op("sum64", self._op("add64", *total))), places=[0])

    def return_bound_check(self, state: Wide, bound: Reg) -> None:
        self.code.emit("compare32", self._op("low64", self._op("largest", state[0])), bound)
        self._return(self._op("set_not_less"), places=[0])

    def shift_each(self, x: Reg, shifts: Sequence[int]) -> Reg:
        return self._op("shift_each", x, self.lane_values(shifts))

    def merge_fields(self, vectors: Sequence[Reg], width: int) -> Reg:
        if len(vectors) == 1:
            return vectors[0]
        half = len(vectors) // 2
        pair = self.merge_fields(vectors[:half], width), self.merge_fields(vectors[half:], width)
        if width * half == 8:
            return self._op("even_bytes", *pair)
        merged = self._op("even_lanes", *pair)
        self.code.emit("shift_insert", merged, self._op("odd_lanes", *pair), width * half)
        return merged

    def store_chunk(self, vector: Reg, chunk: int, pointer: Pointer, offset: int, second_half: int = 8) -> None:
        self.code.emit("store" if second_half == 8 else "store_low64", self.address(pointer, offset), vector)
        if second_half != 8:
            high = self._op("high64", vector)
            self.code.emit("store_low64", self.address(pointer, offset + second_half), high)

    def gather_chunks(self, pointer: Pointer, offsets: Sequence[int]) -> Reg:
        return self.load(pointer, *offsets)

    def chunks_before(self, earlier: Reg, x: Reg) -> Reg:
        return earlier

    def load_chunks(self, pointer: Pointer, offset: int, width: int, limit: int) -> tuple[Reg, list[int]]:
        window, load = (8, "load_low64") if width <= 8 else (CHUNK_BYTES, "load")
        start = min(offset, limit - window)
        return self._op(load, self.address(pointer, start)), [offset - start]
