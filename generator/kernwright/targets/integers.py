"""Rows as lanes of signed integers, in which samplers are written. A general register is one lane."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from kernwright.asm.graph import Node
from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.rows import Rows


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
