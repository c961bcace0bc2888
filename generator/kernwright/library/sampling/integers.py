"""The primitives of samplers: slicing, Hamming weight and comparison.

A lane may be wider than was asked for, as a general register is, so nothing may rely on its overflow.
"""

from collections.abc import Sequence
from functools import reduce
from operator import xor
from typing import NamedTuple

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Operand, Pointer, Value
from kernwright.lang.types import CHUNK_BYTES, Vec


def least_input_bytes(t: Vec) -> int:
    return min(t.bytes, CHUNK_BYTES)


def repeated(t: Vec, value: int) -> int:
    """Returns the 32-bit word whose broadcast puts this value in every lane."""
    return Vec(16, 2).pack([value]) if t.bits == 16 else value % (1 << 32)


def less(a: Value, b: Operand) -> Value:
    """Returns a mask. The difference must fit."""
    return a.kernel.sign(a - b)


def look_up(x: Value, table: Sequence[int]) -> Value | None:
    """Returns None where one byte shuffle cannot do it."""
    k, least = x.kernel, min(table)
    if x.type.lanes == 1 or len(table) > CHUNK_BYTES or max(table) - least > 0xFF:
        return None
    entries = bytes(entry - least for entry in table).ljust(CHUNK_BYTES, b"\0")
    found = k.shuffle_bytes(k.cast(k.constant(x.type.with_bits(8), entries), x.type), x)
    return found + (least - int.from_bytes(b"\0" + entries[:1] * (x.type.bits // 8 - 1), "little"))


def hamming_weight(x: Value, width: int) -> Value:
    """Counts the ones among at most 8 bits."""
    if width == 1:
        return x
    if x.type.lanes > 1 and "count_ones" in x.kernel.shape.strengths:
        return x.kernel.lanewise("count_ones", x)
    if x.type.lanes > 1 and width > 4:
        return hamming_weight(x & 0x0F, 4) + hamming_weight(x >> 4, 4)
    if found := look_up(x, [value.bit_count() for value in range(16)]):
        return found
    x -= x >> 1 & 0x55
    if width > 2:
        x = (x & 0x33) + (x >> 2 & 0x33)
    return x + (x >> 4) & 0x0F if width > 4 else x


class Fields(NamedTuple):
    """Where each lane's bits are in a byte string: lane i's begin at bit `start + i * stride`."""

    k: Kernel
    type: Vec
    pointer: Pointer
    start: int
    stride: int
    limit: int  # the bytes that may be read

    def take(self, offset: int, width: int) -> Value:
        """Returns `width` bits from `offset` on, unsigned."""
        return self._from_word(offset, width) if self.type.lanes == 1 else self._from_chunks(offset, width)

    def _from_word(self, offset: int, width: int) -> Value:
        first, t = self.start + offset, self.type
        at = min(first // t.bits * t.bytes, self.limit - t.bytes)
        taken = min(width, t.bits - (first - 8 * at))
        low = self.k.field(self.k.load(self.pointer, at, t), first - 8 * at, taken)
        return low if taken == width else low ^ self._from_word(offset + taken, width - taken) << taken

    def _from_chunks(self, offset: int, width: int) -> Value:
        bits, starts = self.type.bits, [self.start + offset + lane * self.stride for lane in range(self.type.lanes)]
        if max(start % 8 for start in starts) + width > bits:
            return self.take(offset, 8) ^ self.take(offset + 8, width - 8) << 8
        x = self._bytes([range(start // 8, (start + width + 7) // 8) for start in starts])
        room = [bits - width - start % 8 for start in starts]
        if len(set(room)) > 1:
            return self.k.shift_each(x, room) >> bits - width
        x >>= starts[0] % 8
        return x & (1 << width) - 1 if (starts[0] + width) % 8 else x

    def _bytes(self, wanted: Sequence[range]) -> Value:
        """Gathers each lane's bytes, through as few windows of a chunk's size as cover them."""
        size, parts = self.type.bits // 8, []
        per_chunk = CHUNK_BYTES // size
        waiting = [list(range(first, first + per_chunk)) for first in range(0, self.type.lanes, per_chunk)]
        is_short = wanted[-1].stop - wanted[0].start <= CHUNK_BYTES
        while any(waiting):
            firsts = [lanes[0] if lanes and not is_short else 0 for lanes in waiting]
            windows = [min(wanted[lane].start, self.limit - CHUNK_BYTES) for lane in firsts]
            gather: list[int | None] = [None] * self.type.bytes
            for lanes, window in zip(waiting, windows, strict=True):
                while lanes and wanted[lanes[0]].stop <= window + CHUNK_BYTES:
                    lane = lanes.pop(0)
                    gather[lane * size : lane * size + len(wanted[lane])] = [byte - window for byte in wanted[lane]]
            parts.append(self.k.shuffle_bytes(self.k.load_chunks(self.pointer, windows, self.type), gather))
        return reduce(xor, parts)
