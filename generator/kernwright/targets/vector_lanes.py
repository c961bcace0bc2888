"""What targets with 128-bit byte shuffles share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.factors import Factor
from kernwright.targets.lanes import Lanes, Wide

CHUNK_BYTES = 16
_NO_BYTE = 0xFF  # every byte shuffle gives 0 for this index


class VectorLanes(Lanes):
    """A vector is one or more chunks of 16 bytes, and bytes move only within a chunk."""

    shifts_both_ways = False  # one `shift_each` may go left in some lanes and right in others
    byte_moves: Mapping[int, tuple[str, str]]  # by size, falling: the load and the store

    @property
    def chunks(self) -> int:
        return self.vector_bytes // CHUNK_BYTES

    @abstractmethod
    def vector(self, words: Sequence[int], word_bytes: int = 2) -> Reg:
        """A constant, given as the words of a chunk or of the whole vector."""

    def lane_values(self, values: Sequence[int]) -> Reg:
        return self.vector(values, self.lane_bytes)

    def splat(self, value: int) -> Reg:
        return self.lane_values([value] * (CHUNK_BYTES // self.lane_bytes))

    def fixed_factor(self, constant: int) -> Factor:
        return Factor(tuple(self.splat(int(word[0])) for word in self.modular.encode(np.array([constant]))))

    def _lift(self, x: Reg) -> Reg:
        return self._op("min_unsigned", x, self.add(x, self.splat(self.modular.q)))

    def top_lanes(self, x: Reg, count: int) -> Reg:
        return self._op("and", x, self.lane_values([0] * (self.shape.lanes - count) + [-1] * count))

    def _add_halves(self, total: Wide, x: Reg) -> None:
        """Sums the low and the high halves of 64-bit lanes apart."""
        halves = self._op("and", x, self.vector([-1, 0] * 2, 4)), self._op("shr64", x, 32)
        for running, half in zip(total, halves, strict=True):
            self._emit("add64", running, running, half)

    def _saturated(self, low: Reg, high: Reg) -> Reg:
        """low + 2^32 high in 64-bit lanes, or all ones."""
        excess = self._op("shr64", self._op("add64", high, self._op("shr64", low, 32)), 32)
        overflows = self._op("shr64", self._op("sub64", self.zero(), excess), 63)
        total = self._op("add64", low, self._op("shl64", high, 32))
        return self.bit_or(total, self._op("sub64", self.zero(), overflows))

    def add_to_bound_check(self, state: Wide, x: Reg) -> None:
        self._emit("max_unsigned", state[0], state[0], self._op("abs", x))

    def copy_bytes(self, size: int, source: Pointer, start: int, destination: Pointer, to: int) -> None:
        unit, (load, store) = next((unit, names) for unit, names in self.byte_moves.items() if unit <= size)
        for at in (*range(0, size - unit, unit), size - unit):
            value = self.code.value(load, self.address(source, start + at))
            self.code.emit(store, self.address(destination, to + at), value)

    def bit_or(self, a: Reg, b: Reg) -> Reg:
        return self._op("or", a, b)

    def shuffle_bytes(self, x: Reg, sources: Sequence[int | None]) -> Reg:
        """Each byte from the given place in its own chunk, or 0."""
        indices = [_NO_BYTE if source is None else source for source in sources]
        return self._op("shuffle_bytes", x, self.vector(indices, 1))

    @abstractmethod
    def shift_each(self, x: Reg, shifts: Sequence[int]) -> Reg:
        """Shifts each lane left by its own count, or right, bringing in zeros, by a negative one."""

    @abstractmethod
    def merge_fields(self, vectors: Sequence[Reg], width: int) -> Reg:
        """Joins the fields of 2^k vectors, in order, 2^k to a lane."""

    def store_single_bits(self, vectors: Sequence[Reg], pointer: Pointer, offset: int) -> None:
        """Packs bit 0 of each lane of `single_bit_group` vectors."""
        raise NotImplementedError

    single_bit_group = 0  # 0: no special way to pack single bits

    @abstractmethod
    def store_chunk(self, vector: Reg, chunk: int, pointer: Pointer, offset: int, second_half: int = 8) -> None:
        """Stores 16 bytes, the last eight at `offset + second_half`. Stores may overlap, and keep their order."""

    @abstractmethod
    def gather_chunks(self, pointer: Pointer, offsets: Sequence[int]) -> Reg:
        """Each chunk from its own offset."""

    @abstractmethod
    def chunks_before(self, earlier: Reg, x: Reg) -> Reg:
        """In each odd-numbered chunk of a run of vectors, the chunk before it."""

    @abstractmethod
    def load_chunks(self, pointer: Pointer, offset: int, width: int, limit: int) -> tuple[Reg, list[int]]:
        """Brings `width` consecutive bytes into each chunk, reading only within [0, limit).

        Also returns where in each chunk its bytes start.
        """
