"""Seeded random numbers that are the same everywhere: NumPy keeps only its raw streams stable between releases."""

import numpy as np
from numpy.typing import NDArray


class Chance:
    def __init__(self, seed: int) -> None:
        self._bits = np.random.PCG64(seed)

    def below(self, limit: int | NDArray[np.int64], *shape: int) -> NDArray[np.int64]:
        raw: NDArray[np.uint64] = np.asarray(self._bits.random_raw(shape))
        return (raw >> np.uint64(33)).view(np.int64) * limit >> 31

    def pick(self, limit: int) -> int:
        return (int(self._bits.random_raw()) >> 33) * limit >> 31

    def order(self, count: int) -> list[int]:
        return [int(index) for index in np.argsort(self.below(1 << 31, count), kind="stable")]
