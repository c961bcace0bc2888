"""What targets with 128-bit byte shuffles share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from kernwright.arithmetic.modular import Reduction, VectorModular
from kernwright.arithmetic.recipes import Prices, Step, X
from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.lanes import Factor, Lanes, Wide

CHUNK_BYTES = 16
_SHIFTS = ("shl", "shr", "sar", "round_sar")
_NO_BYTE = 0xFF  # every byte shuffle gives 0 for this index


class VectorLanes(Lanes):
    """A vector is one or more chunks of eight lanes, and bytes move only within a chunk."""

    modular: VectorModular
    prices: Prices
    factor_word_bytes = 2
    shifts_both_ways = False  # one `shift_each` may go left in some lanes and right in others

    @property
    def chunks(self) -> int:
        return self.vector_bytes // CHUNK_BYTES

    @abstractmethod
    def vector(self, words: Sequence[int]) -> Reg:
        """A constant, given as one word per lane of a chunk or of the whole vector."""

    def splat(self, value: int) -> Reg:
        return self.vector([value] * 8)

    def apply(self, recipe: Step, x: Reg) -> Reg:
        values = {X: x}
        for step in recipe.steps():
            operands = [
                values[a] if isinstance(a, Step) else a if step.operation in _SHIFTS else self.splat(a)
                for a in step.arguments
            ]
            values[step] = self._step(step.operation, *operands)
        return values[recipe]

    def _step(self, operation: str, *operands: Reg | int) -> Reg:
        return self._op(operation, *operands)

    def fixed_factor(self, constant: int) -> Factor:
        return Factor(tuple(self.splat(int(word[0])) for word in self.modular.encode(np.array([constant]))))

    def reduce(self, x: Reg, reduction: Reduction) -> Reg:
        assert reduction.recipe
        return self.apply(reduction.recipe, x)

    def lift(self, x: Reg) -> Reg:
        return self._op("min_unsigned", x, self.add(x, self.splat(self.modular.q)))

    def wide_zero(self) -> Wide:
        return self.zero(), self.zero()

    def start_bound_check(self, bound: Reg) -> Wide:
        return (self.zero(),)

    def bit_or(self, a: Reg, b: Reg) -> Reg:
        return self._op("or", a, b)

    def shuffle_bytes(self, x: Reg, sources: Sequence[int | None]) -> Reg:
        """Each byte from the given place in its own chunk, or 0."""
        indices = [_NO_BYTE if source is None else source for source in sources]
        words = [low | high << 8 for low, high in zip(indices[::2], indices[1::2], strict=True)]
        return self._op("shuffle_bytes", x, self.vector(words))

    @abstractmethod
    def shift_each(self, x: Reg, shifts: Sequence[int]) -> Reg:
        """Shifts each lane of a chunk left by its own count, or right, bringing in zeros, by a negative one."""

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
    def load_chunks(self, pointer: Pointer, offset: int, width: int, limit: int) -> tuple[Reg, list[int]]:
        """Brings `width` consecutive bytes into each chunk, reading only within [0, limit).

        Also returns where in each chunk its bytes start.
        """
