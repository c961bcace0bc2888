"""What targets that work in 32-bit words share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from kernwright.arithmetic.factor_tree import Integers
from kernwright.arithmetic.modular import PlantardModular
from kernwright.arithmetic.rounding import WordCompressor
from kernwright.asm.ir import Mem, Reg
from kernwright.targets.control import Pointer
from kernwright.targets.factors import Factor, FactorStream, is_uniform
from kernwright.targets.lanes import Lanes


class WordLanes(Lanes):
    """A field is an unsigned value alone in a register. Byte strings move in units of `unit_bytes`, or as bytes."""

    unit_bytes: int
    prefers_wide_products: bool

    @property
    def factor_word_bytes(self) -> int:
        return 4

    @property
    def _plantard(self) -> PlantardModular:
        """The method of 16-bit lanes."""
        assert isinstance(self.modular, PlantardModular)
        return self.modular

    @abstractmethod
    def word(self, value: int) -> Reg: ...

    def factor(self, stream: FactorStream, constants: Integers) -> Factor:
        """Each of its words, once or for each lane."""
        encoded = self.modular.encode(constants[:, :1] if is_uniform(constants) else constants)
        offsets = [stream.place(words[:, [lane]], 4) for words in encoded for lane in range(words.shape[1])]
        return Factor(tuple(stream.load(at, lambda address: (self._factor_word(address(0)),))[0] for at in offsets))

    def _factor_word(self, address: Mem) -> Reg:
        return self._op("load_word", address)

    def fixed_factor(self, constant: int) -> Factor:
        return Factor(tuple(self.word(int(words[0])) for words in self.modular.encode(np.array([constant]))))

    def load_one(self, pointer: Pointer, offset: int) -> Reg:
        """Only the first lane."""
        return self.load(pointer, offset) if self.shape.lanes == 1 else self._load_short(self.address(pointer, offset))

    def store_one(self, vector: Reg, pointer: Pointer, offset: int) -> None:
        if self.shape.lanes == 1:
            self.store(vector, pointer, offset)
        else:
            self._store_short(vector, self.address(pointer, offset))

    def load_unit(self, pointer: Pointer, offset: int, size: int) -> Reg:
        return self._op("load_byte" if size == 1 else "load_word", self.address(pointer, offset))

    def store_unit(self, unit: Reg, pointer: Pointer, offset: int, size: int) -> None:
        self.code.emit("store_byte" if size == 1 else "store", self.address(pointer, offset), unit)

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
