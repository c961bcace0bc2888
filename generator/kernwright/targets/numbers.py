"""Wrapping 32-bit numbers, one to a lane, emitted in the order written. A general register is one lane.

Matrix products, rANS and ChaCha20 are written in these. A vector may also hold doubles, half as many.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import ClassVar

from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.rows import Rows

_LINE_BYTES = 64
PAGE_BYTES = 4096  # a CPU's own prefetcher stops at the end of one

Value = Reg | int  # an integer stands in every lane


class Product(Enum):
    """What `multiply_add` adds to a sum. A pair is a lane's two halves, as signed 16-bit numbers."""

    WORDS = auto()
    PAIRS = auto()  # both products; each lane is right if the target `has_lane_pairs`, and their total always
    LOW_PAIRS = auto()  # the same modulo 2^16, once the sum has been `settled`
    BITS = auto()  # XOR of AND
    REALS = auto()
    MINUS_REALS = auto()


class Numbers(ABC):
    lanes = 1
    registers: int
    has_lane_pairs = False
    has_reals = True
    _suffix: str  # that makes an operation's name that of its instruction
    _names: ClassVar[Mapping[str, str]] = {}  # the exceptions
    _products: ClassVar[Mapping[Product, str]] = {}  # that are one instruction, whose first operand is the sum

    def __init__(self, rows: Rows) -> None:
        self.rows, self.code = rows, rows.code
        self.vector_bytes, self.real_lanes = 4 * self.lanes, max(self.lanes // 2, 1)
        self._constants: dict[tuple[int, ...], Reg] = {}

    @property
    def scalars(self) -> "Numbers":
        """The general registers of the same function."""
        return self

    def _name(self, operation: str) -> str:
        return self._names.get(operation, operation + self._suffix)

    def _emit(self, operation: str, first: Reg, *others: Value) -> Reg:
        name = self._name(operation)
        if self.code.instruction_set.ops[name].roles[0] != "x":
            return self.code.value(name, first, *others)
        self.code.emit(name, result := self.copy(first), *others)
        return result

    def copy(self, x: Reg) -> Reg:
        return self.code.value(self._name("copy"), x)

    def constant(self, value: Value | Sequence[int]) -> Reg:
        """Made once, ahead of any loop."""
        if isinstance(value, Reg):
            return value
        words = tuple(word % (1 << 32) for word in ([value] * self.lanes if isinstance(value, int) else value))
        if words not in self._constants:
            with self.code.outside_loops():
                self._constants[words] = self._constant(sum(word << 32 * lane for lane, word in enumerate(words)))
        return self._constants[words]

    def _constant(self, bits: int) -> Reg:
        return self.rows.constant_register(bits)

    def zero(self) -> Reg:
        """A register of its own, to sum into."""
        return self.code.value(self._name("zero"))

    def _binary(self, operation: str, a: Reg, b: Value) -> Reg:
        return self._emit(operation, a, self.constant(b))

    def add(self, a: Reg, b: Value, bits: int = 32) -> Reg:
        """With 16 `bits`, each half on its own."""
        return self._binary("add" if bits == 32 else "add_halves", a, b)

    def sub(self, a: Reg, b: Value, bits: int = 32) -> Reg:
        return self._binary("sub" if bits == 32 else "sub_halves", a, b)

    def plus_eight_times(self, a: Reg, b: Reg) -> Reg:
        return self.add(a, self.shift(b, 3))

    def mul(self, a: Reg, b: Value) -> Reg:
        return self._binary("mul", a, b)

    def both(self, a: Reg, b: Value) -> Reg:
        return a if b == (1 << 32) - 1 else self._binary("and", a, b)

    def either(self, a: Reg, b: Value) -> Reg:
        return self._binary("or", a, b)

    def xor(self, a: Reg, b: Value) -> Reg:
        return self._binary("xor", a, b)

    def shift(self, x: Reg, left: int) -> Reg:
        """To the right, it brings in zeros."""
        return self._emit("shl" if left > 0 else "shr", x, abs(left)) if left else x

    def shift_right_by(self, x: Reg, amounts: Reg) -> Reg:
        return self._emit("shr_each", x, amounts)

    def sign(self, x: Reg) -> Reg:
        """-1 where it is negative, else 0."""
        return self._emit("sar", x, 31)

    def field(self, x: Reg, start: int, width: int) -> Reg:
        x = self.shift(x, -start)
        return x if start + width == 32 else self.both(x, (1 << width) - 1)

    def rotated_left(self, x: Reg, left: int) -> Reg:
        return self.either(self.shift(x, left), self.shift(x, left - 32))

    def where_negative(self, margin: Reg, chosen: Reg, otherwise: Reg) -> Reg:
        return self.xor(self.both(self.xor(chosen, otherwise), self.sign(margin)), otherwise)

    def low_halves(self, low: Reg, high: Reg) -> Reg:
        """The pair of the two."""
        return self.either(self.both(low, 0xFFFF), self.shift(high, 16))

    def high_halves(self, low: Reg, high: Reg) -> Reg:
        return self.either(self.shift(low, -16), self.both(high, 0xFFFF0000))

    def pair_of_trits(self, x: Reg, start: int) -> Reg:
        """Two bits of each half, with their sign extended."""
        fields = self.both(self.shift(x, -start), 0x00030003)
        return self.either(fields, self.mul(self.both(fields, 0x00020002), 0x7FFE))

    @abstractmethod
    def mul_high(self, a: Reg, b: Reg, right: int = 32) -> Reg:
        """The unsigned product, shifted. Only one lane may ask for 31, and `a` is then below 2^31."""

    def multiply_add(self, kind: Product, total: Reg, a: Reg, b: Reg) -> None:
        """In place."""
        if kind is Product.BITS:
            self._update("xor", total, self.both(a, b))
        else:
            self._multiply_add(kind, total, a, b)

    def _multiply_add(self, kind: Product, total: Reg, a: Reg, b: Reg) -> None:
        self.code.emit(self._products[kind], total, a, b)

    def _update(self, operation: str, total: Reg, other: Reg) -> None:
        name = self._name(operation)
        self.code.emit(name, *[total] * (len(self.code.instruction_set.ops[name].roles) - 1), other)

    def settled(self, total: Reg) -> Reg:
        return total

    def load(self, pointer: Pointer, offset: int) -> Reg:
        return self.code.value(self._name("load"), self.rows.address(pointer, offset))

    def store(self, x: Reg, pointer: Pointer, offset: int) -> None:
        self.code.emit(self._name("store"), self.rows.address(pointer, offset), x)

    def wipe(self, pointer: Pointer, offset: int) -> None:
        self.store(self.constant(0), pointer, offset)

    def splat(self, pointer: Pointer, offset: int) -> Reg:
        """One word in every lane."""
        return self.load(pointer, offset)

    def load_narrow(self, pointer: Pointer, offset: int, size: int) -> Reg:
        """One or two bytes for each lane. Two are a signed number."""
        return self.code.value(self._name(f"load{8 * size}"), self.rows.address(pointer, offset))

    def store_narrow(self, x: Reg, pointer: Pointer, offset: int, size: int) -> None:
        self.code.emit(self._name(f"store{8 * size}"), self.rows.address(pointer, offset), x)

    def store_reversed(self, x: Reg, pointer: Pointer) -> None:
        """The two low bytes of one lane, the higher first."""
        self.store_narrow(x, pointer, 1, 1)
        self.store_narrow(self.shift(x, -8), pointer, 0, 1)

    def prefetch(self, pointer: Pointer, offset: int, size: int, op: str = "prefetch") -> None:
        """A hint, so the bytes may lie beyond any buffer."""
        if op in self.code.instruction_set.ops:
            for line in range(offset, offset + size, _LINE_BYTES):
                self.code.emit(op, self.rows.address(pointer, 0).base or 0, line)

    def store_total(self, x: Reg, pointer: Pointer, offset: int) -> None:
        """The sum of the lanes, as one word."""
        self.store(x, pointer, offset)

    def zero_reals(self) -> Reg:
        return self.zero()

    def load_reals(self, pointer: Pointer, offset: int) -> Reg:
        return self.load(pointer, offset)

    def store_reals(self, x: Reg, pointer: Pointer, offset: int) -> None:
        self.store(x, pointer, offset)

    def splat_real(self, pointer: Pointer, offset: int) -> Reg:
        return self.load_reals(pointer, offset)

    def add_reals(self, a: Reg, b: Reg) -> Reg:
        return self.code.value("add_reals", a, b)

    # None of the rest is constant-time.

    def at(self, pointer: Pointer, index: Reg) -> Pointer:
        """So many elements further on. The index is in a general register."""
        base = self.rows.address(pointer, 0).base
        assert base
        return replace(pointer, reg=self.code.value("index", base, index, self._scale(pointer.element_bytes)))

    def _scale(self, element_bytes: int) -> int:
        return element_bytes.bit_length() - 1

    def look_up(self, table: Pointer, index: Reg) -> Reg:
        return self.load(self.at(table, index), 0)

    def take_halves(self, stream: Pointer, position: Reg, margin: Reg) -> tuple[Reg, Reg]:
        """Each lane whose margin is negative gets the next two bytes, and the others 0. Also the new position."""
        half = self.both(self.load_narrow(self.at(stream, position), 0, 2), 0xFFFF)
        return self.both(half, self.sign(margin)), self.add(position, self.shift(self.shift(margin, -31), 1))

    def put_halves(self, stream: Pointer, position: Reg, margin: Reg, x: Reg) -> Reg:
        """The reverse. It writes two bytes for each lane from the position on, and those that count come last."""
        self.store_narrow(x, self.at(stream, position), 0, 2)
        return self.sub(position, self.shift(self.shift(margin, -31), 1))
