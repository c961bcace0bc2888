"""The operations of the language. Offsets and sizes are in bytes; `Value` has those that are Python's operators."""

from collections.abc import Sequence

from kernwright.arithmetic.modular import Modular
from kernwright.arithmetic.recipes import Step, X
from kernwright.circuits.gates import Gate
from kernwright.lang.program import Operand, Pointer, Value
from kernwright.lang.recorder import Recorder
from kernwright.lang.shape import Shuffle
from kernwright.lang.types import CHUNK_BYTES, NO_BYTE, SIGNED_WORD, WORD, Vec

_SHIFTS = ("shl", "shr", "sar", "round_sar")


class Kernel(Recorder):
    """Builds one function for one shape."""

    def pattern(self, type: Vec, register: int) -> Value:
        """Returns the constant that has these bits."""
        return Value(self, "constant", type, (register,))

    def constant(self, type: Vec, lanes: int | Sequence[int]) -> Value:
        """Fewer values than lanes are repeated."""
        return self.pattern(type, type.pack([lanes] if isinstance(lanes, int) else lanes))

    def operand(self, type: Vec, x: Operand) -> Value:
        value = x if isinstance(x, Value) else self.constant(type, x)
        assert value.type == type, f"a {value.type} stands where a {type} belongs"
        return value

    def zeros(self, type: Vec) -> Value:
        """Returns a register of its own, to sum into."""
        return self.op("zero", type)

    def unknown(self, type: Vec) -> Value:
        """Returns an input of a sketch: a piece of code that is built only to be priced."""
        return self.op("unknown", type)

    def argument(self, name: str) -> Value:
        return self.op("argument", SIGNED_WORD, name).named(name)

    def give(self, x: Value) -> None:
        """Makes a word, or a `sum` saturated to 64 bits, the function's result."""
        self.effect("return", x, type=x.type)

    def give_distance(self, pointer: Pointer, start: Pointer) -> None:
        """Makes the number of elements between the two the function's result. `start` is at its buffer's start."""
        self.effect("return_distance", pointer, start)

    def cast(self, x: Value, type: Vec) -> Value:
        """Reads the same bits as another type. A single lane may also be extended, as its type says, or cut short."""
        assert x.type.width == type.width or x.type.lanes == type.lanes == 1
        if x.op == "constant" and x.type.width == type.width:
            return self.pattern(type, *x.args)
        return x if x.type == type else self.op("cast", type, x, x.type)

    # Lane by lane

    def lanewise(self, name: str, *operands: Operand) -> Value:
        """Applies an operation of `evaluator.LANEWISE` to operands of one type."""
        type = next(x.type for x in operands if isinstance(x, Value))
        return self.op(name, type, *(self.operand(type, x) for x in operands))

    def recipe(self, recipe: Step, x: Value) -> Value:
        values = {X: x}
        for step in recipe.steps():
            operands = [values[each] if isinstance(each, Step) else each for each in step.arguments]
            is_shift = step.operation in _SHIFTS
            values[step] = (
                self.op(step.operation, x.type, *operands) if is_shift else self.lanewise(step.operation, *operands)
            )
        return values[recipe]

    def gate(self, gate: Gate, operands: Sequence[Value]) -> Value:
        if gate.op == "lut3":
            return self.op("logic", operands[0].type, *operands, gate.table)
        return self.lanewise(gate.op, *operands)

    def and_not(self, a: Operand, b: Value) -> Value:
        return self.lanewise("andn", a, b)

    def sar(self, x: Value, right: int) -> Value:
        return self.op("sar", x.type, x, right)

    def sign(self, x: Value) -> Value:
        """Returns -1 where the top bit is set, and 0 elsewhere."""
        return self.sar(x, x.type.bits - 1)

    def select(self, margin: Value, if_negative: Value, otherwise: Value) -> Value:
        return self.lanewise("select", margin, if_negative, otherwise)

    def clamp(self, x: Value, most: int) -> Value:
        """Brings a public word, read as signed, into [0, most]."""
        self.reveal(x)
        return self.op("clamp", WORD, x, most)

    def rotate_left(self, x: Value, left: int) -> Value:
        return self.op("rotate_right", x.type, x, -left % x.type.bits) if left % x.type.bits else x

    def shift_each(self, x: Value, lefts: Sequence[int]) -> Value:
        """Shifts each lane by its own constant; a negative one goes right. Few shapes have "shifts both ways"."""
        return self.op("shift_each", x.type, x, tuple(lefts)) if any(lefts) else x

    def shifted(self, name: str, a: Value, b: Value, left: int) -> Value:
        """Returns `a` with `b << left` added, ORed or XORed in, which some CPUs do in one instruction."""
        return self.op(f"{name}_shifted", a.type, a, b, left)

    def field(self, x: Value, start: int, width: int) -> Value:
        return self.op("field", x.type, x, start, width) if width else self.zeros(x.type)

    def mul_shift(self, a: Value, b: Value, right: int) -> Value:
        """Returns the unsigned product of two words, shifted. `a` must be below 2^right."""
        return self.op("mul_shift", WORD, a, b, right)

    def scale_lane(self, x: Value, lane: int, multiplier: int, addend: int) -> Value:
        """Returns the word (x[lane] * multiplier >> 16) + addend, for a 16-bit lane that is not negative."""
        return self.op("scale_lane", WORD, x, lane, multiplier, addend)

    # Sums of products, and arithmetic modulo q

    def add_products(self, total: Value | None, terms: Sequence[tuple[Value, Value]]) -> Value:
        """Adds signed products to lanes of twice the width, or begins a sum with them."""
        return self.op("add_products", terms[0][0].type.doubled, total, *(x for term in terms for x in term))

    def add_complex(self, total: Value | None, x: Value, straight: Value, crossed: Value) -> Value:
        """Where the shape `multiplies_pairs`: adds x0 s0 + x1 s1 to the even lane, and x0 c1 + x1 c0 to the odd one."""
        return self.op("add_complex", x.type.doubled, total, x, straight, crossed)

    def add_squares(self, total: Value, x: Value) -> Value:
        """Adds the squares of all lanes to a `sum` that is four times as wide as a lane."""
        return self.op("add_squares", total.type, total, x)

    def mul_mod(self, modular: Modular, x: Value, factor: Sequence[Value]) -> Value:
        """Multiplies by a constant modulo q, which is given in the words of `modular.encode`."""
        return self.op("mul_mod", x.type, modular, x, *factor)

    def narrow(self, modular: Modular, wide: Value) -> Value:
        """Returns lanes of half the width that are congruent to the sums times `modular.product_factor`."""
        return self.op("narrow", wide.type._replace(bits=modular.lane_bits), modular, wide)

    def lift(self, modular: Modular, x: Value) -> Value:
        """Brings lanes from `modular.lift_domain` to [0, q)."""
        return x & modular.q - 1 if modular.is_power_of_two else self.op("lift", x.type, modular, x)

    # Across lanes

    def _parts(self, whole: Value, count: int) -> list[Value]:
        return [self.op("part", whole.type, whole, index) for index in range(count)]

    def sort_pair(self, a: Value, b: Value) -> list[Value]:
        """Returns the smaller and the larger, of unsigned 32-bit values."""
        return self._parts(self.op("sort_pair", a.type, a, b), 2)

    def shuffle(self, kind: Shuffle, a: Value, b: Value) -> list[Value]:
        return self._parts(self.op("shuffle", a.type, kind, a, b), 2)

    def exchange(self, a: Value, b: Value, bit: int) -> list[Value]:
        """Swaps the positions of `a` in whose number this bit is 1 with the positions of `b` in which it is 0."""
        return self._parts(self.op("exchange", a.type, a, b, bit), 2)

    def shuffle_bytes(self, x: Value, sources: Value | Sequence[int | None]) -> Value:
        """Takes each byte from the given place in its own chunk, or makes it 0."""
        if not isinstance(sources, Value):
            sources = self.constant(x.type.with_bits(8), [NO_BYTE if each is None else each for each in sources])
        return self.op("shuffle_bytes", x.type, x, sources)

    def swap_lanes(self, x: Value, bit: int) -> Value:
        """Each lane trades places with the one whose number differs in this bit."""
        return self.op("swap_lanes", x.type, x, bit)

    def lane(self, x: Value, index: int) -> Value:
        """Puts one lane in all. It is only for a factor, where the shape takes those by "element"."""
        return self.op("lane", x.type, x, index)

    def in_pairs(self, x: Value) -> Value:
        """States that each odd lane equals the even one before it, which the evaluator checks."""
        return self.op("in_pairs", x.type, x)

    def total(self, x: Value) -> Value:
        """Returns a vector whose lowest lane is the sum of all."""
        return self.op("total", x.type, x) if x.type.lanes > 1 else x

    def largest(self, x: Value) -> Value:
        """Returns the largest unsigned lane, as a word."""
        return self.op("largest", WORD, x, x.type)

    def join_narrowed(self, a: Value, b: Value) -> Value:
        """Returns the 32-bit lanes of both, in order, as signed 16-bit lanes, which they must fit."""
        return self.op("join_narrowed", Vec(16, 2 * a.type.lanes, signed=True), a, b)

    def merge_fields(self, vectors: Sequence[Value], width: int) -> Value:
        """Joins the fields in the 16-bit lanes of 2^k vectors, in order, 2^k to a lane."""
        return self.op("merge_fields", vectors[0].type, width, *vectors)

    # Memory

    def load(self, pointer: Pointer, offset: int, type: Vec, size: int = 0, copy: int = 0) -> Value:
        """Fewer bytes than the type's are repeated in a vector, and zero-extended in a single lane."""
        at = self.at(pointer, offset, size or type.bytes, copy)
        return self.op("load" if at.size == type.bytes else "broadcast", type, at)

    def load_low(self, pointer: Pointer, offset: int, type: Vec, size: int) -> Value:
        """Loads the lowest bytes of a vector. Nothing may depend on the others."""
        return self.op("load" if size == type.bytes else "load_low", type, self.at(pointer, offset, size))

    def load_lanes(self, pointer: Pointer, offset: int, type: Vec, item_bytes: int) -> Value:
        """Loads an item for each lane. A byte is zero-extended, and two are sign-extended."""
        at = self.at(pointer, offset, type.lanes * item_bytes)
        return self.op("load" if at.size == type.bytes else "load_widened", type, at)

    def load_run(self, pointer: Pointer, offset: int, type: Vec, count: int) -> list[Value]:
        return self._parts(self.op("load_run", type, self.at(pointer, offset, count * type.bytes)), count)

    def load_chunks(self, pointer: Pointer, offsets: Sequence[int], type: Vec) -> Value:
        """Loads each chunk from its own offset."""
        places = [self.at(pointer, offset, CHUNK_BYTES) for offset in offsets]
        return self.op("load_chunks" if len(places) > 1 else "load", type, *places)

    def store(self, x: Value, pointer: Pointer, offset: int, size: int = 0, first_byte: int = 0) -> None:
        """Stores all of a value, or a part that begins at a multiple of its size."""
        at = self.at(pointer, offset, size or x.type.bytes)
        self.effect("store", x, at, first_byte, type=x.type)

    def store_lanes(self, x: Value, pointer: Pointer, offset: int, item_bytes: int) -> None:
        """Stores an item for each lane. An unsigned lane is cut short; a signed one must fit as `load_lanes` has it."""
        at = self.at(pointer, offset, x.type.lanes * item_bytes)
        if at.size == x.type.bytes or x.type.lanes == 1:
            self.store(x, pointer, offset, at.size)
        else:
            self.effect("store_narrowed", x, at, type=x.type)

    def store_low_bits(self, vectors: Sequence[Value], pointer: Pointer, offset: int) -> None:
        """Packs bit 0 of each 16-bit lane of two vectors, where the shape has that strength."""
        self.effect("store_low_bits", *vectors, self.at(pointer, offset, vectors[0].type.lanes // 4))

    def store_big_endian(self, x: Value, pointer: Pointer) -> None:
        """Stores the two low bytes of a word, the higher first."""
        self.effect("store_big_endian", x, self.at(pointer, 0, 2))

    def wipe(self, pointer: Pointer, offset: int, type: Vec) -> None:
        """Stores zeros that no compiler may drop."""
        self.effect("wipe", self.at(pointer, offset, type.bytes), type=type)

    def prefetch(self, pointer: Pointer, offset: int, size: int, cache_level: int = 1) -> None:
        """Hints at bytes, which may lie beyond any buffer."""
        self.effect("prefetch", pointer, offset, size, cache_level)

    # None of the rest is constant-time.

    def look_up(self, table: Pointer, index: Value) -> Value:
        """Returns, in each lane, the word of the table that the lane names."""
        self.reveal(index)
        return self.op("look_up", index.type, self.at(table, 0, 4), index)

    def compact(self, x: Value, margin: Value, pointer: Pointer) -> None:
        """Stores the lanes whose margin is negative, and moves the pointer past them. It may write for all lanes."""
        self.reveal(margin)
        self.effect("compact", x, margin, self.at(pointer, 0, x.type.lanes * pointer.element_bytes), type=x.type)

    def compact_down(self, x: Value, margin: Value, stream: Pointer, position: Value) -> Value:
        """Writes two bytes for each lane from `position` on, last those whose margin is negative, which are counted.

        Returns the position less the bytes that count.
        """
        self.reveal(margin)
        at = self.at(self.indexed(stream, position), 0, 2 * x.type.lanes)
        return position - self.op("compact_down", WORD, x, margin, at, x.type, has_effect=True)

    def expand(self, margin: Value, stream: Pointer, position: Value) -> tuple[Value, Value]:
        """Gives each lane whose margin is negative the next two bytes, and the others 0. Also returns the position."""
        self.reveal(margin)
        at = self.at(self.indexed(stream, position), 0, 2 * margin.type.lanes)
        both = self.op("expand", margin.type, margin, at)
        return self.op("part", margin.type, both, 0), position + self.op("part", WORD, both, 1)
