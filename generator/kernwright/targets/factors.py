"""Constant factors: in registers, and in the tables that loops read them from."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kernwright.arithmetic.factor_tree import Integers
from kernwright.asm.ir import Mem, Reg

if TYPE_CHECKING:
    from kernwright.targets.lanes import Lanes


class Factor(NamedTuple):
    """A constant factor in registers; `element` is its lane, where registers hold several."""

    regs: tuple[Reg, ...]
    element: int | None = None


class FactorStream:
    """A table with one record per loop iteration, laid out in the order in which the loop's body asks for factors."""

    def __init__(self, lanes: "Lanes", purpose: str) -> None:
        self._lanes, self._purpose = lanes, purpose
        self.pointer, self._name_table = lanes.table_pointer()
        self._columns: list[Integers] = []
        self._offsets: dict[bytes, int] = {}
        self._loaded: dict[int, tuple[Reg, ...]] = {}
        self._size = 0
        self._alignment = 1

    def place(self, columns: Integers, alignment: int) -> int:
        """The offset of these words (a row per iteration) within a record."""
        key = columns.tobytes()
        if key not in self._offsets:
            self._align(alignment, len(columns))
            self._offsets[key] = self._size
            self._columns.append(columns)
            self._size += columns.shape[1] * self.pointer.element_bytes
        return self._offsets[key]

    def keep_aligned(self, alignment: int) -> None:
        self._alignment = max(self._alignment, alignment)

    def _align(self, alignment: int, rows: int) -> None:
        self.keep_aligned(alignment)
        if gap := -self._size % alignment:
            self._columns.append(np.zeros((rows, gap // self.pointer.element_bytes), dtype=np.int64))
            self._size += gap

    def load(self, offset: int, loader: Callable[[Callable[[int], Mem]], tuple[Reg, ...]]) -> tuple[Reg, ...]:
        """Runs `loader`, with a way to address bytes from `offset` on, unless its registers are still at hand."""
        if offset not in self._loaded:
            self._loaded[offset] = loader(lambda extra: self._lanes.address(self.pointer, offset + extra))
        return self._loaded[offset]

    def forget(self) -> None:
        self._loaded.clear()

    def close(self) -> int:
        """Stores the table, and returns the size of a record."""
        if self._columns:
            self._align(self._alignment, len(self._columns[0]))
            words = np.hstack(self._columns).ravel().tolist()
            records, modular = len(self._columns[0]), self._lanes.modular
            note = (
                f"Each factor w is {modular.encoding}, in the order of use"
                + f": {records} records of {self._size} bytes" * (records > 1)
            )
            self._name_table(self._lanes.tables.add(self._purpose, self.pointer.element_bytes, words, note=f"{note}."))
        return self._size


def is_uniform(constants: Integers) -> bool:
    return bool((constants == constants[:, :1]).all())
