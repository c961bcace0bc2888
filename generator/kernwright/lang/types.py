"""The types of values."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Vec(NamedTuple):
    """So many lanes of so many bits, lowest first. A general register is one lane.

    A `real` lane is a double. A `sum` is one number whose parts lie wherever the target likes.
    """

    bits: int
    lanes: int
    signed: bool = False
    kind: Literal["int", "real", "sum"] = "int"

    @property
    def width(self) -> int:
        return self.bits * self.lanes

    @property
    def bytes(self) -> int:
        return self.width // 8

    @property
    def all_ones(self) -> int:
        return (1 << self.width) - 1

    @property
    def doubled(self) -> "Vec":
        """The type of a full product."""
        return self._replace(bits=2 * self.bits)

    def with_bits(self, bits: int) -> "Vec":
        """Returns the type that cuts the same register into unsigned lanes of this size."""
        return Vec(bits, self.width // bits)

    def pack(self, values: Sequence[int]) -> int:
        """Returns the register that holds these lanes. Fewer values than lanes are repeated."""
        pattern = sum(value % (1 << self.bits) << self.bits * lane for lane, value in enumerate(values))
        return pattern * (self.all_ones // ((1 << self.bits * len(values)) - 1))

    def unpack(self, register: int) -> list[int]:
        return [register >> at & (1 << self.bits) - 1 for at in range(0, self.width, self.bits)]

    def __str__(self) -> str:
        letter = {"real": "f", "sum": "sum"}.get(self.kind) or ("s" if self.signed else "u")
        return f"{letter}{self.bits}" if self.lanes == 1 else f"{letter}{self.bits}x{self.lanes}"


WORD, SIGNED_WORD = Vec(32, 1), Vec(32, 1, signed=True)
CHUNK_BYTES = 16  # a byte shuffle moves bytes only within a chunk
NO_BYTE = 0x80  # every byte shuffle gives 0 for this index


def low_halves(width: int, bit: int) -> int:
    """Returns the mask of the positions in whose number this bit is 0."""
    return ((1 << width) - 1) // ((1 << (1 << bit)) + 1)
