"""An rANS spec, checked, and the ranges of its states."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from kernwright.spec.models import RansSpec

_ALPHABET = 256
_BYTEWISE_LOW_BITS = 23
_STREAMS = (1, 8, 16, 32)
_MOST_SLOTS = 1 << 16


@dataclass(frozen=True)
class Rans:
    frequencies: tuple[int, ...]
    streams: int

    @property
    def slot_bits(self) -> int:
        return sum(self.frequencies).bit_length() - 1

    @property
    def low_bits(self) -> int:
        """A state is at least 2 to this power."""
        return _BYTEWISE_LOW_BITS if self.streams == 1 else max(self.slot_bits, 15)

    @property
    def state_bits(self) -> int:
        return self.low_bits + (8 if self.streams == 1 else 16)

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        """The first slot and the frequency of every byte."""
        frequencies = [*self.frequencies, *[0] * (_ALPHABET - len(self.frequencies))]
        return list(zip(accumulate(frequencies, initial=0), frequencies, strict=False))


def define_rans(spec: RansSpec) -> Rans:
    frequencies, total = spec.frequencies, sum(spec.frequencies)
    if spec.streams not in _STREAMS:
        nearest = min(_STREAMS, key=lambda streams: abs(streams - spec.streams))
        raise spec.error("streams", f"streams = {spec.streams} is not 1, 8, 16 or 32", f"The nearest is {nearest}.")
    if len(frequencies) > _ALPHABET:
        cause = f"there are {len(frequencies)} frequencies, and a symbol is one byte"
        raise spec.error("frequencies", cause, f"Give at most {_ALPHABET}.")
    for symbol in (symbol for symbol, size in enumerate(frequencies) if not 0 <= size <= _MOST_SLOTS):
        cause = f"the frequency of symbol {symbol} is outside 0 to {_MOST_SLOTS}"
        raise spec.error("frequencies", cause, "Use 0 for a symbol that never occurs.")
    if total.bit_count() != 1 or total > _MOST_SLOTS:
        wanted, largest = min(1 << max(total - 1, 0).bit_length(), _MOST_SLOTS), max(frequencies)
        change = f"Raising the largest to {largest + wanted - total} makes it {wanted}."
        remedy = change if total < wanted else f"Scale them down to a sum of {wanted}."
        raise spec.error("frequencies", f"the frequencies sum to {total}, which is no power of two up to 2^16", remedy)
    return Rans(frequencies, spec.streams)
