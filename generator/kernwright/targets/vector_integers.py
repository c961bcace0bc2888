"""Integer lanes on targets with a byte shuffle."""

from abc import abstractmethod
from collections.abc import Sequence

from kernwright.asm.graph import Node
from kernwright.targets.control import Pointer
from kernwright.targets.integers import Fields, Integers
from kernwright.targets.vector_rows import packed_indices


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
