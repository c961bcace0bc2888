"""Lane operations in AVX2 and AVX-512."""

from collections.abc import Sequence

import numpy as np

from kernwright.arithmetic.factor_tree import Integers
from kernwright.arithmetic.modular import BarrettModular, Modular
from kernwright.asm.ir import Mem, Reg
from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract
from kernwright.targets.control import Pointer
from kernwright.targets.factors import Factor, FactorStream, is_uniform
from kernwright.targets.lanes import Wide
from kernwright.targets.shape import Shape, Shuffle
from kernwright.targets.vector_lanes import CHUNK_BYTES, VectorLanes
from kernwright.targets.x86.control import X86Control
from kernwright.targets.x86.instructions import INSTRUCTIONS, RAX, WIDE_INSTRUCTIONS

PRICES = {
    **dict.fromkeys(("add", "sub", "and", "greater", "shl", "shr", "sar"), 1.0),
    **dict.fromkeys(("mul", "mul_high", "mul_high_unsigned", "mul_round", "round_sar"), 1.75),
    "mul_sub": 2.75,
}
_BYTE_MOVES = {16: ("load.x", "store.x"), 4: ("broadcast32.x", "store_low32"), 1: ("load_byte", "store_byte")}
ORDER_AFTER_ONE_PACK = 0b11_01_10_00
_ORDER_AFTER_TWO_PACKS = (0, 4, 1, 5, 2, 6, 3, 7)
_LOW_HALVES_FIRST = [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15]


def shape_for(lane_bits: int, vector_bits: int) -> Shape:
    units = [bits for bits in (16, 32, 64) if bits >= lane_bits]
    chunk, last = len(units), (vector_bits // lane_bits).bit_length() - 1  # index bits: the first chunk's, the vector's

    def unpacking(bits: int) -> Shuffle:
        lowest = units.index(bits)
        sources = [*range(lowest), last, *range(lowest, chunk - 1), *range(chunk, last), chunk - 1]
        return Shuffle(f"unpack_low{bits}", f"unpack_high{bits}", tuple(sources))

    shuffles = [unpacking(bits) for bits in reversed(units)]
    if vector_bits > 128:
        shuffles.append(Shuffle.exchanging("low_chunks", "high_chunks", last - 1, last, price=1.5))
    if is_avx512 := vector_bits == 512:
        shuffles.append(Shuffle("even_chunks", "odd_chunks", (*range(chunk), chunk + 1, last, chunk), price=1.5))
    return Shape(
        1 << last,
        tuple(shuffles),
        merged_layers=3,
        shuffled_layers=4 if is_avx512 and lane_bits == 32 else 3,
        held_factors=7 if is_avx512 else 3,
        body_budget=512,
        running_sums=4 if is_avx512 else 2,
        narrows_each_up_to=2 if lane_bits == 16 else 1,
        chained_layers=3 if is_avx512 else 2,
    )


class X86Lanes(X86Control, VectorLanes):
    """Packing, norms and bounds need 256-bit vectors."""

    prices = PRICES
    single_bit_group = 2
    byte_moves = _BYTE_MOVES

    def __init__(self, contract: Contract, modular: Modular, tables: TablePool, vector_bits: int) -> None:
        super().__init__(WIDE_INSTRUCTIONS if vector_bits == 512 else INSTRUCTIONS, contract, modular, tables)
        self.shape = shape_for(modular.lane_bits, vector_bits)
        self._interleaved: dict[tuple[Reg, Reg], tuple[Reg, Reg]] = {}
        self._twisted: dict[Reg, Reg] = {}  # x times q^-1
        self._odd: dict[Reg, Reg] = {}  # the odd 32-bit lanes, moved down

    def _named(self, name: str) -> str:
        return f"{name}.x" if self.chunks == 1 else super()._named(name)

    def vector(self, words: Sequence[int], word_bytes: int = 2) -> Reg:
        copies = max(self.vector_bytes, 32) // word_bytes // len(words)
        symbol = self.tables.add_vector(word_bytes, list(words) * copies)
        return self._once(symbol, lambda: Reg("vec", home=Mem(None, symbol=symbol)))

    def _store_bytes(self, vector: Reg, address: Mem) -> None:
        if self.chunks == 4:
            super()._store_bytes(vector, address)
        else:
            packed = self._op("permute64", self._op("pack_unsigned", vector, vector), ORDER_AFTER_ONE_PACK)
            self._emit("store.x", address, packed)

    def _step(self, operation: str, *operands: Reg | int) -> Reg:
        if operation == "mul_sub":
            return self._op("sub", operands[0], self._op("mul", *operands[1:]))
        if operation == "round_sar":
            assert isinstance(operands[1], int)
            return self._op("mul_round", operands[0], self.splat(1 << (15 - operands[1])))
        return self._op(operation, *operands)

    def factor(self, stream: FactorStream, constants: Integers) -> Factor:
        words = self.modular.encode(constants)
        # A 32-bit broadcast needs no shuffle unit, so a factor that all lanes share is stored twice.
        size, load = (4, "broadcast32") if is_uniform(constants) else (self.vector_bytes, "load")
        offset = stream.place(np.hstack([word[:, : size // 2] for word in words]), size)
        twisted, plain = stream.load(offset, lambda address: tuple(self._op(load, address(at)) for at in (size, 0)))
        return Factor((plain, twisted))

    def times(self, x: Reg, factor: Factor) -> Reg:
        plain, twisted = factor.regs
        if isinstance(self.modular, BarrettModular):
            return self._less_multiple(x, plain, self._op("mul_round", x, twisted))
        multiple = self._op("mul", x, twisted)
        return self._subtract_multiple(self._op("mul_high", x, plain), multiple)

    def _less_multiple(self, x: Reg, plain: Reg, quotient: Reg) -> Reg:
        return self._step("mul_sub", self._op("mul", x, plain), quotient, self.splat(self.modular.q))

    def _subtract_multiple(self, high: Reg, multiple: Reg) -> Reg:
        return self.sub(high, self._op("mul_high", multiple, self.splat(self.modular.q)))

    def dot(self, terms: Sequence[tuple[Reg, Reg]]) -> Reg:
        if len(terms) > 1:
            return super().dot(terms)
        x, y = terms[0]
        if x not in self._twisted:
            self._twisted[x] = self._op("mul", x, self.splat(self.modular.q_inverse))
        return self.times(y, Factor((x, self._twisted[x])))

    def _interleave(self, a: Reg, b: Reg) -> tuple[Reg, Reg]:
        if (a, b) not in self._interleaved:
            self._interleaved[a, b] = self._op("unpack_low16", a, b), self._op("unpack_high16", a, b)
        return self._interleaved[a, b]

    def accumulate(self, wide: Wide | None, terms: Sequence[tuple[Reg, Reg]]) -> Wide:
        for start in range(0, len(terms), 2):
            x, y = terms[start]
            if start + 1 < len(terms):
                xs, ys = self._interleave(x, terms[start + 1][0]), self._interleave(y, terms[start + 1][1])
                sums = tuple(self._op("dot_words", *pair) for pair in zip(xs, ys, strict=True))
            else:
                sums = self._interleave(self._op("mul", x, y), self._op("mul_high", x, y))
            for total, part in zip(wide or (), sums, strict=False):
                self._emit("add32", total, total, part)
            wide = wide or sums
        assert wide
        return wide

    def narrow(self, wide: Wide) -> Reg:
        first, second = (self.shuffle_bytes(part, _LOW_HALVES_FIRST) for part in wide)
        multiple = self._op("mul", self._op("unpack_low64", first, second), self.splat(self.modular.q_inverse))
        return self._subtract_multiple(self._op("unpack_high64", first, second), multiple)

    def add_squares(self, total: Wide, x: Reg) -> None:
        self._add_halves(total, self._op("dot_words", x, x))

    def _fold_lanes(self, operation: str, x: Reg, lane_bytes: int) -> Reg:
        x = self.code.value(f"{operation}.x", x, self._op("high_chunk", x))
        for distance in (distance for distance in (8, 4, 2) if distance >= lane_bytes):
            x = self.code.value(f"{operation}.x", x, self.code.value("shr_bytes.x", x, distance))
        return x

    def return_squares(self, total: Wide) -> None:
        self._return(self._op("low64", self._fold_lanes("add64", self._op("add64", *total), 8)), places=[RAX.number])

    def return_bound_check(self, state: Wide, bound: Reg) -> None:
        self._return_whether_reached(self._op("low16", self._fold_lanes("max_unsigned", state[0], 2)), bound)

    def _return_whether_reached(self, largest: Reg, bound: Reg) -> None:
        result, one = self._op("constant", 0), self._op("constant", 1)
        self.code.emit("compare32", largest, bound)
        self.code.emit("select_not_less", result, one)
        self._return(result, places=[RAX.number])

    def shift_each(self, x: Reg, shifts: Sequence[int]) -> Reg:
        if min(shifts) >= 0:
            return self._op("mul", x, self.vector([1 << shift for shift in shifts]))
        return self._op("mul_high_unsigned", x, self.vector([1 << (16 + shift) for shift in shifts]))

    def merge_fields(self, vectors: Sequence[Reg], width: int) -> Reg:
        packs = 0  # each interleaves the chunks of its two sources; one permutation undoes up to two
        while len(vectors) > 1:
            vectors = [self._op("pack_unsigned", *pair) for pair in zip(vectors[::2], vectors[1::2], strict=True)]
            if width < 8:
                vectors = [self._op("dot_bytes", self.splat(1 | 256 << width), vector) for vector in vectors]
            width, packs = 2 * width, packs + 1
            if packs == 2:
                order = self.vector(_ORDER_AFTER_TWO_PACKS, 4)
                vectors, packs = [self._op("permute32", order, vector) for vector in vectors], 0
        return self._op("permute64", vectors[0], ORDER_AFTER_ONE_PACK) if packs else vectors[0]

    def store_single_bits(self, vectors: Sequence[Reg], pointer: Pointer, offset: int) -> None:
        signs = self._op("pack_signed", *(self._op("shl", vector, 15) for vector in vectors))
        bits = self._op("byte_signs", self._op("permute64", signs, ORDER_AFTER_ONE_PACK))
        self.code.emit("store32", self.address(pointer, offset), bits)

    def store_chunk(self, vector: Reg, chunk: int, pointer: Pointer, offset: int, second_half: int = 8) -> None:
        address = self.address(pointer, offset)
        if second_half == 8:
            self.code.emit("store_high_chunk" if chunk else "store.x", address, vector)
            return
        vector = self._op("high_chunk", vector) if chunk else vector
        self.code.emit("store_low64", address, vector)
        self.code.emit("store_high64", self.address(pointer, offset + second_half), vector)

    def load_chunks(self, pointer: Pointer, offset: int, width: int, limit: int) -> tuple[Reg, list[int]]:
        if width <= 8:
            window = 8 if width <= 4 else CHUNK_BYTES
            start = min(offset, limit - window)
            both = self._op(f"broadcast{8 * window}", self.address(pointer, start))
            return both, [offset - start, offset - start + width]
        centred = offset + width - CHUNK_BYTES
        if centred >= 0 and centred + self.vector_bytes <= limit:
            return self.load(pointer, centred), [CHUNK_BYTES - width, 0]
        start = min(offset + width, limit - CHUNK_BYTES)
        return self.gather_chunks(pointer, [offset, start]), [0, offset + width - start]

    def gather_chunks(self, pointer: Pointer, offsets: Sequence[int]) -> Reg:
        low, high = (self.address(pointer, offset) for offset in offsets)
        return self._op("load_high_chunk", self._op("load.x", low), high)

    def chunks_before(self, earlier: Reg, x: Reg) -> Reg:
        return self._op("low_chunks", x, x)
