"""Rows as lanes of signed integers, in which samplers are written. A general register is one lane."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from kernwright.asm.graph import Node
from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.rows import Rows
from kernwright.targets.vector_rows import packed_indices


class Fields(NamedTuple):
    """Where each lane's bits are in a byte string: lane i's begin at bit `start + i * stride`."""

    pointer: Pointer
    start: int
    stride: int
    limit: int  # the bytes that may be read


class Integers(ABC):
    """Lanes may be wider than was asked for, so nothing may rely on their overflow."""

    load_bytes: int  # the least that an input must have

    def __init__(self, rows: Rows, bits: int) -> None:
        self.rows, self.bits, self.lanes = rows, bits, rows.shape.width // bits

    def _op(self, name: str, *operands: Node | int) -> Node:
        return self.rows.node(f"{name}.{self.bits}", *operands)

    def constant(self, values: Sequence[int]) -> Node:
        return self.rows.constant(
            sum(value % (1 << self.bits) << self.bits * lane for lane, value in enumerate(values))
        )

    def splat(self, value: int) -> Node:
        return self.constant([value] * self.lanes)

    def add(self, a: Node, b: Node | int) -> Node:
        return a if b == 0 else self._op("add", a, self.splat(b) if isinstance(b, int) else b)

    def sub(self, a: Node, b: Node) -> Node:
        return self._op("sub", a, b)

    def mul(self, a: Node, b: Node) -> Node:
        """Only the low 32 bits are right."""
        return self._op("mul", a, b)

    def shift(self, x: Node, left: int) -> Node:
        """To the right, it brings in zeros."""
        return self._op("shl" if left > 0 else "shr", x, abs(left)) if left else x

    def low_bits(self, x: Node, mask: int) -> Node:
        return self.rows.masked(x, self.splat(mask).args[0])

    def sign(self, x: Node) -> Node:
        """-1 where it is negative, else 0."""
        return self._op("sar", x, self.bits - 1)

    def less(self, a: Node, b: Node) -> Node:
        """As a mask. The difference must fit."""
        return self.sign(self.sub(a, b))

    def equal(self, a: Node, b: Node) -> Node:
        """As a mask. Neither may be negative."""
        return self.sign(self.add(self.rows.xor(a, b), -1))

    def power_of_two(self, x: Node) -> Node:
        """2 to the power of x modulo the lane's width."""
        power = self.splat(1)
        for bit in range(self.bits.bit_length() - 1):
            change = self.rows.xor(power, self.shift(power, 1 << bit))
            power = self.rows.xor(power, self.rows.both(change, self.sign(self.shift(x, self.bits - 1 - bit))))
        return power

    def repeated(self, value: int) -> int:
        """The 32-bit word from which `broadcast` puts this value in every lane."""
        return value % (1 << 16) * 0x10001 if self.bits == 16 else value % (1 << 32)

    def broadcast(self, pointer: Pointer, offset: int) -> Node:
        return self.rows.load(pointer, offset, 4)

    def look_up(self, x: Node, table: Sequence[int]) -> Node | None:
        """None where there is no instruction for it."""
        return None

    def weight(self, x: Node, width: int) -> Node:
        """The number of ones among at most 8 bits."""
        if width > 1:
            x = self.sub(x, self.low_bits(self.shift(x, -1), 0x55))
        if width > 2:
            x = self.add(self.low_bits(x, 0x33), self.low_bits(self.shift(x, -2), 0x33))
        return self.low_bits(self.add(x, self.shift(x, -4)), 0x0F) if width > 4 else x

    def swapped(self, x: Node, bit: int) -> Node:
        """Each lane trades places with the one whose number differs in this bit."""
        raise NotImplementedError

    @abstractmethod
    def field(self, fields: Fields, offset: int, width: int) -> Node:
        """`width` bits from `offset` on, unsigned."""

    @abstractmethod
    def ordered(self, a: Node, b: Node) -> tuple[Node, Node]:
        """The smaller and the larger, as unsigned 32-bit values."""

    @abstractmethod
    def store(self, x: Node, pointer: Pointer, index: int) -> None:
        """As elements of the pointer's size."""

    @abstractmethod
    def append(self, values: Reg, margins: Reg, pointer: Pointer) -> None:
        """Emits a store of the lanes whose margin is negative, and moves the pointer past them. It may write all."""

    @abstractmethod
    def return_distance(self, pointer: Pointer, start: Pointer) -> None:
        """In elements."""


class WordIntegers(Integers):
    def __init__(self, rows: Rows, bits: int) -> None:
        super().__init__(rows, rows.shape.width)
        self.load_bytes = rows.row_bytes

    def field(self, fields: Fields, offset: int, width: int) -> Node:
        first = fields.start + offset
        at = min(first // self.bits * self.load_bytes, fields.limit - self.load_bytes)
        skipped = first - 8 * at
        taken = min(width, self.bits - skipped)
        low = self._extract(self.rows.load(fields.pointer, at), skipped, taken)
        if taken == width:
            return low
        return self.rows.xor(low, self.shift(self.field(fields, offset + taken, width - taken), taken))

    def store(self, x: Node, pointer: Pointer, index: int) -> None:
        self.rows.store(x, pointer, index * pointer.element_bytes, pointer.element_bytes)

    def append(self, values: Reg, margins: Reg, pointer: Pointer) -> None:
        self.store(self.rows.given(values), pointer, 0)
        self.rows.flush()
        self._advance_if_negative(pointer, margins)

    @abstractmethod
    def _advance_if_negative(self, pointer: Pointer, margin: Reg) -> None: ...

    def _extract(self, word: Node, start: int, width: int) -> Node:
        return self.low_bits(self.shift(word, -start), (1 << width) - 1)


class VectorIntegers(Integers):
    load_bytes = 16

    def field(self, fields: Fields, offset: int, width: int) -> Node:
        starts = [fields.start + offset + lane * fields.stride for lane in range(self.lanes)]
        if max(start % 8 for start in starts) + width > self.bits:
            return self.rows.xor(
                self.field(fields, offset, 8), self.shift(self.field(fields, offset + 8, width - 8), 8)
            )
        x = self._bytes(fields, [range(start // 8, (start + width + 7) // 8) for start in starts])
        room = [self.bits - width - start % 8 for start in starts]
        if len(set(room)) > 1:
            return self.shift(self._shift_each(x, room), width - self.bits)
        x = self.shift(x, -(starts[0] % 8))
        return self.low_bits(x, (1 << width) - 1) if (starts[0] + width) % 8 else x

    def equal(self, a: Node, b: Node) -> Node:
        has_compare = f"equal.{self.bits}" in self.rows.code.instruction_set.ops
        return self._op("equal", a, b) if has_compare else super().equal(a, b)

    def power_of_two(self, x: Node) -> Node:
        return self._op("shl_each", self.splat(1), self.low_bits(x, self.bits - 1))

    def _bytes(self, fields: Fields, wanted: Sequence[range]) -> Node:
        """Each lane's bytes, through as few windows of 16 bytes per chunk as cover them."""
        size, parts = self.bits // 8, []
        per_chunk = 16 // size
        waiting = [list(range(first, first + per_chunk)) for first in range(0, self.lanes, per_chunk)]
        is_short = wanted[-1].stop - wanted[0].start <= 16
        while any(waiting):
            firsts = [0 if is_short else lanes[0] if lanes else 0 for lanes in waiting]
            windows = tuple(min(wanted[lane].start, fields.limit - 16) for lane in firsts)
            gather: list[int | None] = [None] * self.rows.row_bytes
            for lanes, window in zip(waiting, windows, strict=True):
                while lanes and wanted[lanes[0]].stop <= window + 16:
                    lane = lanes.pop(0)
                    gather[lane * size : lane * size + len(wanted[lane])] = [byte - window for byte in wanted[lane]]
            parts.append(self._gathered(self._windows(fields.pointer, windows), gather))
        return self.rows.xor(*parts)

    def _gathered(self, x: Node, gather: Sequence[int | None]) -> Node:
        return self.rows.node("shuffle_bytes", x, self.rows.constant(packed_indices(gather)))

    def _windows(self, pointer: Pointer, starts: Sequence[int]) -> Node:
        return self.rows.load(pointer, starts[0], 16)

    def _shift_each(self, x: Node, lefts: Sequence[int]) -> Node:
        return self._op("shl_each", x, self.constant(lefts))

    def look_up(self, x: Node, table: Sequence[int]) -> Node | None:
        least = min(table)
        if len(table) > 16 or max(table) - least > 0xFF:
            return None
        entries = bytes(entry - least for entry in table).ljust(16, b"\0") * (self.rows.row_bytes // 16)
        found = self.rows.node("shuffle_bytes", self.rows.constant(int.from_bytes(entries, "little")), x)
        return self.add(found, least - int.from_bytes(b"\0" + entries[:1] * (self.bits // 8 - 1), "little"))

    def weight(self, x: Node, width: int) -> Node:
        if width > 4:
            return self.add(self.weight(self.low_bits(x, 0x0F), 4), self.weight(self.shift(x, -4), 4))
        return x if width == 1 else self.look_up(x, [value.bit_count() for value in range(16)]) or x

    def swapped(self, x: Node, bit: int) -> Node:
        return self._gathered(x, [(byte ^ self.bits // 8 << bit) % 16 for byte in range(self.rows.row_bytes)])

    def ordered(self, a: Node, b: Node) -> tuple[Node, Node]:
        with self.rows.together():
            return self._op("min", a, b), self._op("max", a, b)

    def store(self, x: Node, pointer: Pointer, index: int) -> None:
        size = pointer.element_bytes
        self.rows.store(x if 8 * size == self.bits else self._narrowed(x), pointer, index * size, self.lanes * size)

    @abstractmethod
    def _narrowed(self, x: Node) -> Node:
        """The low halves of 32-bit lanes, in the low half of the row."""

    def _compactions(self, lanes: int, unit: int) -> Pointer:
        """For each pattern of accepted lanes, the indices that bring them to the front; a lane has `unit` of them."""
        indices = b"".join(
            bytes(lane * unit + at for lane in range(lanes) if pattern >> lane & 1 for at in range(unit)).ljust(
                lanes * unit, b"\0"
            )
            for pattern in range(1 << lanes)
        )
        return self.rows.lasting_table("compactions", 4, memoryview(indices).cast("I").tolist())
