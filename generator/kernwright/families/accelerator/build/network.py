"""The passes of the sorter's bitonic network.

A pair of rows holds 2^d keys. The top bit of a key's index within the pair chooses its bank, and the comparators face
the banks. So a layer compares whichever bit of the keys' positions is on top, and rotating the index brings up another.
The rotations that a bitonic network asks for are nearly all among four, which is what one LUT can choose from.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

LEAST_PAIR_BITS = 3  # so that a pass outlasts the sorter's pipeline


class Pass(NamedTuple):
    merge: int  # it helps to make sorted runs of 2 to this power
    bit: int | None  # of a key's position, which it compares; None if it only rotates
    top: int  # the bit that is on top meanwhile
    places: int  # by which it then rotates


@dataclass(frozen=True)
class Network:
    index_bits: int  # of a key within its pair of rows
    pair_bits: int

    @property
    def rotations(self) -> list[int]:
        return [places % self.index_bits for places in (0, 1, -1, -2)]

    @cached_property
    def passes(self) -> list[Pass]:
        home = self.index_bits - 1  # the bit that is on top while rows are compared, and at the end
        merges = range(1, self.index_bits + self.pair_bits + 1)
        layers = [(merge, bit) for merge in merges for bit in reversed(range(merge))]
        following = [*(min(bit, home) for _, bit in layers[1:]), home]
        return [
            each
            for (merge, bit), next_top in zip(layers, following, strict=True)
            for each in self._layer(merge, bit, min(bit, home), next_top)
        ]

    def _layer(self, merge: int, bit: int, top: int, next_top: int) -> Iterator[Pass]:
        places = (top - next_top) % self.index_bits
        if places in self.rotations:
            yield Pass(merge, bit, top, places)
            return
        first = next(each for each in self.rotations if (places - each) % self.index_bits in self.rotations)
        yield Pass(merge, bit, top, first)
        yield Pass(merge, None, (top - first) % self.index_bits, (places - first) % self.index_bits)

    def passes_for(self, pairs: int) -> int:
        return sum(each.merge <= self.index_bits + (pairs - 1).bit_length() for each in self.passes)

    @property
    def entries(self) -> Iterator[tuple[str, str]]:
        """For each pass, the fields of its entry in `passes.v`, and a remark."""
        home, row_bits = self.index_bits - 1, self.pair_bits + 1
        for merge, bit, top, places in self.passes:
            compares_rows = bit is not None and bit >= home
            # Runs alternate in direction with the bit above them, which lies in the pair's number or in the index.
            is_across_pairs = merge > home
            pairs = 1 << merge - self.index_bits if is_across_pairs else 0
            comparators = 0 if is_across_pairs or bit is None else 1 << home - (top - merge) % self.index_bits
            row_bit = 1 << max((bit or 0) - home, 0)
            flags = "".join(str(int(flag)) for flag in (bit is not None, compares_rows, is_across_pairs and bit == 0))
            fields = f"3'b{flags}, 2'd{self.rotations.index(places)}, {row_bits}'d{row_bit}, {row_bits}'d{pairs}"
            remark = "idle" if bit is None else f"runs of {1 << merge}, distance {1 << bit}"
            yield f"{fields}, {home}'d{comparators}", remark
