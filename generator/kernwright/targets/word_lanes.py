"""What targets that work in 32-bit words share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from kernwright.arithmetic.factor_tree import Integers
from kernwright.arithmetic.modular import PlantardModular, Reduction
from kernwright.arithmetic.rounding import WordCompressor
from kernwright.asm.ir import Reg
from kernwright.targets.control import Pointer
from kernwright.targets.lanes import Factor, FactorStream, Lanes, is_uniform


class WordLanes(Lanes):
    """A field is an unsigned value alone in a register. Byte strings move in units of `unit_bytes`."""

    modular: PlantardModular
    factor_word_bytes = 4
    unit_bytes: int
    prefers_wide_products: bool

    @abstractmethod
    def word(self, value: int) -> Reg: ...

    def factor(self, stream: FactorStream, constants: Integers) -> Factor:
        (words,) = self.modular.encode(constants[:, :1] if is_uniform(constants) else constants)
        offsets = [stream.place(words[:, [lane]], 4) for lane in range(words.shape[1])]
        return Factor(tuple(stream.load(at, lambda address: (self._op("load_word", address(0)),))[0] for at in offsets))

    def fixed_factor(self, constant: int) -> Factor:
        (words,) = self.modular.encode(np.array([constant]))
        return Factor((self.word(int(words[0])),))

    def reduce(self, x: Reg, reduction: Reduction) -> Reg:
        return self.times(x, self.fixed_factor(1))

    def load_unit(self, pointer: Pointer, offset: int) -> Reg:
        return self._op("load_unit", self.address(pointer, offset))

    def store_unit(self, unit: Reg, pointer: Pointer, offset: int) -> None:
        self.code.emit("store_unit", self.address(pointer, offset), unit)

    def insert(self, bits: Reg | None, field: Reg, shift: int) -> Reg:
        """`bits` ORed with `field`, shifted left, or right by a negative count."""
        direction = "left" if shift >= 0 else "right"
        if bits is None:
            return self._op(f"shift_{direction}", field, abs(shift)) if shift else field
        return self._op(f"or_{direction}", bits, field, abs(shift))

    @abstractmethod
    def extract(self, bits: Reg, shift: int, width: int) -> Reg: ...

    @abstractmethod
    def fields_of(self, vector: Reg, width: int, compressor: WordCompressor | None) -> list[Reg]:
        """Each lane, which is in [0, q), compressed or as it is."""

    @abstractmethod
    def vector_of(self, fields: Sequence[Reg], width: int, decompress: bool) -> Reg: ...
