"""Lane operations on two coefficients packed in a register, with Plantard's multiplication."""

from collections.abc import Sequence

from kernwright.arithmetic.modular import Modular
from kernwright.arithmetic.rounding import WordCompressor
from kernwright.asm.ir import Mem, Reg
from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract
from kernwright.targets.control import Pointer
from kernwright.targets.factors import Factor
from kernwright.targets.lanes import Wide
from kernwright.targets.m4.control import M4Control
from kernwright.targets.m4.instructions import INSTRUCTIONS
from kernwright.targets.shape import Shape, Shuffle
from kernwright.targets.word_lanes import WordLanes

_HALVES = "bt"


class M4Lanes(M4Control, WordLanes):
    unit_bytes = 4
    prefers_wide_products = True
    shape = Shape(
        lanes=2,
        shuffles=(Shuffle.exchanging("bottoms", "tops", 0, 1),),
        merged_layers=3,
        shuffled_layers=2,
        held_factors=3,
        body_budget=192,
        running_sums=1,
        vectors_told_apart=32,
        multiplies_pairs=True,
    )

    def __init__(self, contract: Contract, modular: Modular, tables: TablePool) -> None:
        super().__init__(INSTRUCTIONS, contract, modular, tables)
        self._unpacked_top: dict[Reg, Reg] = {}  # a product's odd lane, as it stood before packing

    def load_run(self, pointer: Pointer, offset: int, count: int) -> list[Reg] | None:
        return self._load_run(pointer, offset, count) if count in (2, 4, 8) else None

    def word(self, value: int) -> Reg:
        return self._once(value, lambda: self._constant(value))

    def splat(self, value: int) -> Reg:
        return self.word((value & 0xFFFF) * 0x10001)

    def _load_bytes(self, address: Mem) -> Reg:
        pair = self._op("load_half", address)
        return self._op("even_bytes", self._op("or_left", pair, pair, 8))

    def _store_bytes(self, vector: Reg, address: Mem) -> None:
        self._emit("store_short", address, self._op("or_right", vector, vector, 8))

    def _step(self, operation: str, *operands: Reg | int) -> Reg:
        if self.lane_bytes == 4 or operation not in ("shl", "shr"):
            return super()._step(operation, *operands)
        x, count = operands
        assert isinstance(count, int)
        name, kept = ("shift_left", 0xFFFF << count) if operation == "shl" else ("shift_right", 0xFFFF >> count)
        return self._op("and", self._op(name, x, count), self.splat(kept))

    def _tops(self, even: Reg, odd: Reg) -> Reg:
        return self._op("tops", odd, even)

    def shuffle(self, kind: Shuffle, a: Reg, b: Reg) -> tuple[Reg, Reg]:
        return self._op("bottom_shifted", a, b, 16), self._tops(a, b)

    def times(self, x: Reg, factor: Factor) -> Reg:
        q, offset = self.modular.q, self._plantard.offset
        halves = zip(_HALVES, (factor.regs[0], factor.regs[-1]), strict=True)
        if offset:
            both = self.word(q << 16 | offset)
            highs = [self._op(f"smlaw{half}", word, x, both) for half, word in halves]
            even, odd = (self._op("smulbt", high, both) for high in highs)
        else:
            highs = [self._op(f"smulw{half}", word, x) for half, word in halves]
            even, odd = (self._op("smlabb", high, self.word(q), self.word(self._plantard.bias)) for high in highs)
        result = self._tops(even, odd)
        self._unpacked_top[result] = odd
        return result

    def _lift(self, x: Reg) -> Reg:
        signs = self._op("and_right", self.splat(1), x, 15)
        return self.add(x, self._op("mul32", signs, self.word(self.modular.q)))

    def top_lanes(self, x: Reg, count: int) -> Reg:
        return self._op("shift_right", x, 16)

    def _multiply_into(self, wide: Wide | None, products: Sequence[tuple[str, str, Reg, Reg]]) -> Wide:
        if wide is None:
            return tuple(self._op(start, x, y) for start, _, x, y in products)
        for total, (_, add, x, y) in zip(wide, products, strict=True):
            self.code.emit(add, total, x, y, total)
        return wide

    def accumulate(self, wide: Wide | None, terms: Sequence[tuple[Reg, Reg]]) -> Wide:
        for x, y in terms:
            wide = self._multiply_into(wide, [("smulbb", "smlabb", x, y), ("smultt", "smlatt", x, y)])
        assert wide
        return wide

    def accumulate_pairs(self, wide: Wide | None, x: Reg, straight: Reg, crossed: Reg) -> Wide:
        return self._multiply_into(wide, [("smuad", "smlad", x, straight), ("smuadx", "smladx", x, crossed)])

    def straddle(self, low: Reg, high: Reg) -> Reg:
        return self._op("bottom_top", low, self._unpacked_top.get(high, high))

    def narrow(self, wide: Wide) -> Reg:
        inverse, q, bias = (self.word(v) for v in (self.modular.q_inverse, self.modular.q, self._plantard.bias))
        return self._tops(*(self._op("smlatb", self._op("mul32", total, inverse), q, bias) for total in wide))

    def add_squares(self, total: Wide, x: Reg) -> None:
        self.code.emit("smlald", *total, x, x)

    def return_squares(self, total: Wide) -> None:
        self._return(*total, places=[0, 1])

    def _raise_to(self, largest: Reg, x: Reg) -> None:
        self.code.emit("add", largest, largest, self._op("sub_saturating", x, largest))

    def add_to_bound_check(self, state: Wide, x: Reg) -> None:
        # Read as unsigned, the smaller of x and -x is the magnitude.
        self._raise_to(state[0], self.sub(x, self._op("sub_saturating", x, self.sub(self.word(0), x))))

    def return_bound_check(self, state: Wide, bound: Reg) -> None:
        self._raise_to(state[0], self._op("shift_right", state[0], 16))
        room = self._op("sub32", self._op("clamp16", bound), self.extract(state[0], 0, 16))
        self._return(self._op("shift_right", self._op("sub_constant", room, 1), 31), places=[0])

    def extract(self, bits: Reg, shift: int, width: int) -> Reg:
        return self._op("extract", bits, shift, width)

    def fields_of(self, vector: Reg, width: int, compressor: WordCompressor | None) -> list[Reg]:
        if compressor is None:
            return [self.extract(vector, 16 * lane, width) for lane in range(self.shape.lanes)]
        multiplier, addend = self.word(compressor.multiplier), self.word(compressor.addend)
        scaled = (self._op(f"smlaw{half}", multiplier, vector, addend) for half in _HALVES)
        return [self.extract(value, compressor.shift, width) for value in scaled]

    def vector_of(self, fields: Sequence[Reg], width: int, decompress: bool) -> Reg:
        if not decompress:
            return self._op("bottom_shifted", *fields, 16)
        scale, half = self.word(self.modular.q << (16 - width)), self.word(1 << 15)
        return self._tops(*(self._op("mla", field, scale, half) for field in fields))
