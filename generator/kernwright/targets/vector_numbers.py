"""Numbers on targets with vectors and a byte shuffle."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.numbers import Numbers


class VectorNumbers(Numbers):
    _suffix = ".32"
    _names: ClassVar[Mapping[str, str]] = {
        **{name: name for name in ("zero", "load", "store", "and", "or", "xor")},
        **{"copy": "copy_vector", "add_halves": "add.16", "sub_halves": "sub.16"},
    }

    def pair_of_trits(self, x: Reg, start: int) -> Reg:
        return self.code.value("sar.16", self.code.value("shl.16", x, 14 - start) if start < 14 else x, 14)

    def splat(self, pointer: Pointer, offset: int) -> Reg:
        return self.rows.load_repeated(pointer, offset, 4)

    def splat_real(self, pointer: Pointer, offset: int) -> Reg:
        return self.rows.load_repeated(pointer, offset, 8)

    def _shuffled(self, x: Reg, sources: Sequence[int]) -> Reg:
        """The same bytes of each chunk, then zeros."""
        order = words_of(bytes(sources).ljust(16, b"\x80") * (self.lanes // 4))
        return self.code.value("shuffle_bytes", x, self.constant(order))

    @abstractmethod
    def _negatives(self, margin: Reg) -> tuple[Reg, Reg]:
        """In general registers: a bit for each negative lane, and twice their number."""

    def _order(self, purpose: str, orders: Sequence[bytes], pattern: Reg) -> Pointer:
        table = self.rows.lasting_table(purpose, 4, words_of(b"".join(orders)))
        index = self.scalars.shift(pattern, len(orders[0]).bit_length() - 4)
        return self.at(replace(table, element_bytes=8), index)

    def _patterns(self) -> list[list[int]]:
        return [[lane for lane in range(self.lanes) if pattern >> lane & 1] for pattern in range(1 << self.lanes)]

    def take_halves(self, stream: Pointer, position: Reg, margin: Reg) -> tuple[Reg, Reg]:
        orders = [
            bytes(
                2 * taken.index(lane) + at if lane in taken and at < 2 else 0x80
                for lane in range(self.lanes)
                for at in range(4)
            )
            for taken in self._patterns()
        ]
        pattern, size = self._negatives(margin)
        halves = self.rows.load_repeated(self.at(stream, position), 0, 16)
        spread = self.code.value("shuffle_bytes", halves, self.load(self._order("expansions", orders, pattern), 0))
        return spread, self.scalars.add(position, size)

    def put_halves(self, stream: Pointer, position: Reg, margin: Reg, x: Reg) -> Reg:
        orders = [
            bytes(2 * lane + at for lane in kept for at in range(2)).rjust(2 * self.lanes, b"\x80").ljust(16, b"\x80")
            for kept in self._patterns()
        ]
        pattern, size = self._negatives(margin)
        order = self.rows.load_repeated(self._order("packings", orders, pattern), 0, 16)
        packed = self.code.value("shuffle_bytes", self._narrowed(x, 2), order)
        self.code.emit(f"store_low{16 * self.lanes}", self.rows.address(self.at(stream, position), 0), packed)
        return self.scalars.sub(position, size)

    def _narrowed(self, x: Reg, size: int) -> Reg:
        """The low bytes of all lanes, side by side."""
        return self._shuffled(x, [4 * lane + at for lane in range(4) for at in range(size)])

    def store_narrow(self, x: Reg, pointer: Pointer, offset: int, size: int) -> None:
        address = self.rows.address(pointer, offset)
        self.code.emit(f"store_low{8 * size * self.lanes}", address, self._narrowed(x, size))


def words_of(data: bytes) -> list[int]:
    return [int.from_bytes(data[at : at + 4], "little") for at in range(0, len(data), 4)]
