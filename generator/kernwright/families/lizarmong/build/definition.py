"""A LizarMong spec, checked; its sizes; and how much of its sampler's stream a fixed schedule must visit."""

from dataclasses import dataclass
from functools import cached_property
from math import log2

import numpy as np

from kernwright.families.lizarmong.spec import LizarMongSpec
from kernwright.library.keccak.hashes import HASHES
from kernwright.spec.values import suggestion

Q = 256
SEED_BYTES = 32
_VARIANTS, _SIZES = ("reference", "kwon20"), (512, 1024)
_LEAST_WEIGHT = 8
_LOG2_UNFINISHED = -80  # the most that a fixed schedule may leave


@dataclass(frozen=True)
class LizarMong:
    spec: LizarMongSpec

    @property
    def is_kwon(self) -> bool:
        return self.spec.variant == "kwon20"

    @property
    def sizes(self) -> dict[str, int]:
        n = self.spec.n
        return {
            "pk": SEED_BYTES + n,
            "sk": n + n // 8 + SEED_BYTES + n,
            "ct": 2 * n,
            "ss": n // 16,
            "packed": n * sum(self.widths) // 8,
        }

    @property
    def widths(self) -> tuple[int, int]:
        """The bits that each half of a ciphertext keeps."""
        return self.spec.p.bit_length() - 1, self.spec.k.bit_length() - 1

    @property
    def draws_an_offset(self) -> bool:
        """The public implementations draw a byte that affects nothing, and their vectors count it."""
        return not self.is_kwon or self.spec.n == _SIZES[-1]

    @property
    def buffer_bytes(self) -> int:
        return self.spec.weight * (3 if self.is_kwon else 4)

    @property
    def blocks(self) -> range:
        """Of the error-correcting code."""
        return range(self.spec.n // 512)

    @property
    def stride(self) -> int:
        """Bytes between the places at which a draw may begin."""
        return 2 if self.is_kwon else 1

    @property
    def steps_per_buffer(self) -> int:
        return -(-(self.buffer_bytes - 2) // 2) if self.is_kwon else self.buffer_bytes - 3

    def _steps_for(self, duplicates: int) -> int:
        h = self.spec.weight
        return h + duplicates if self.is_kwon else 3 * (h - 1) + 2 * duplicates + 1

    @cached_property
    def _more_duplicates_than(self) -> list[float]:
        """The chance of that, for each count. The duplicates before each new position are geometric."""
        n, most = self.spec.n, 4 * self.spec.weight + 200
        law = np.ones(1)
        for taken in range(1, self.spec.weight):
            law = np.convolve(law, (1 - taken / n) * (taken / n) ** np.arange(most))[:most]
        return [float(chance) for chance in np.cumsum(law[:0:-1])[::-1]]

    @cached_property
    def schedule(self) -> list[tuple[int, int]]:
        """For each buffer, the bytes to squeeze and the steps to take. The last stops at the end of a block."""
        duplicates = next(d for d, chance in enumerate(self._more_duplicates_than) if chance < 2.0**_LOG2_UNFINISHED)
        whole, rest = divmod(self._steps_for(duplicates) - 1, self.steps_per_buffer)
        rate, reach = HASHES["shake256"].rate, 2 if self.is_kwon else 3
        last = min(-(-(rest * self.stride + reach) // rate) * rate, self.buffer_bytes)
        steps = min((last - reach) // self.stride + 1, self.steps_per_buffer)
        return [(self.buffer_bytes, self.steps_per_buffer)] * whole + [(last, steps)]

    @property
    def log2_rarity(self) -> float:
        """The schedule ends before the weight is reached at most once in 2 to this power."""
        visited = sum(steps for _, steps in self.schedule)
        served = [chance for d, chance in enumerate(self._more_duplicates_than) if self._steps_for(d) <= visited]
        return -round(log2(max(served[-1], 2.0**-1000)), 1)


def define_lizarmong(spec: LizarMongSpec) -> LizarMong:
    if spec.variant not in _VARIANTS:
        raise spec.error("variant", f"unknown variant {spec.variant[:40]!r}", suggestion(spec.variant, _VARIANTS))
    if spec.n not in _SIZES:
        nearest = min(_SIZES, key=lambda n: abs(n - spec.n))
        raise spec.error(
            "n", f"n = {spec.n} is not 512 or 1024, for which the scheme has a hash", f"Write n = {nearest}."
        )
    if not _LEAST_WEIGHT <= spec.weight <= spec.n // 2:
        remedy = f"The nearest that works is weight = {min(max(spec.weight, _LEAST_WEIGHT), spec.n // 2)}."
        raise spec.error("weight", f"weight = {spec.weight} is not between {_LEAST_WEIGHT} and n / 2", remedy)
    for key, value in (("p", spec.p), ("k", spec.k)):
        if value not in (powers := [1 << bits for bits in range(1, Q.bit_length())]):
            remedy = f"The nearest that works is {key} = {min(powers, key=lambda power: abs(power - value))}."
            raise spec.error(key, f"{key} = {value} is not a power of two from 2 to {Q}", remedy)
    return LizarMong(spec.model_copy(update={"scheme": "lizarmong"}))
