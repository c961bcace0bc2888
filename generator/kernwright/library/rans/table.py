"""The frequencies of an rANS coder, and the ranges of its states."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

ALPHABET = 256
_BYTEWISE_LOW_BITS = 23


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

    @property
    def state_bytes(self) -> int:
        """Of all streams' states together."""
        return 4 * self.streams

    @property
    def stream_bits(self) -> int:
        return self.streams.bit_length() - 1

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        """The first slot and the frequency of every byte."""
        frequencies = [*self.frequencies, *[0] * (ALPHABET - len(self.frequencies))]
        return list(zip(accumulate(frequencies, initial=0), frequencies, strict=False))
