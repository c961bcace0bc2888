"""What a planner may know of a target. A program is built for one shape."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from kernwright.arithmetic.modular import Modular
from kernwright.arithmetic.recipes import Prices
from kernwright.lang.types import Vec

ONE_WORD, SHORT_VECTORS, ANY_VECTORS = 64, 256, 512  # limits on the width of a kernel's registers, in bits
WORD_COLUMN_BITS = (4, 3, 2, 1, 0)  # of a 32-bit general register


@dataclass(frozen=True)
class Shuffle:
    """Two instructions that rearrange two vectors, seen as a permutation of index bits.

    Bits 0 and up number the lanes, and the last tells the vectors apart. New bit i is old bit `sources[i]`.
    """

    first: str
    second: str
    sources: tuple[int, ...]
    price: float = 1

    @classmethod
    def exchanging(cls, first: str, second: str, lane_bit: int, lane_bits: int, price: float = 1) -> "Shuffle":
        sources = list(range(lane_bits + 1))
        sources[lane_bit], sources[lane_bits] = lane_bits, lane_bit
        return cls(first, second, tuple(sources), price)


@dataclass(frozen=True)
class LaneShape:
    """Arithmetic modulo q in lanes of one size."""

    lanes: int
    modular: Callable[[int], Modular]  # the method for a q
    prices: Prices  # of the operations that a recipe may use
    # Constant factors are single words, or vectors with a broadcast where all lanes agree, or with a lane of one.
    factors: Literal["words", "broadcast", "element"]
    shuffles: tuple[Shuffle, ...]
    merged_layers: int  # the most in one pass over memory
    shuffled_layers: int  # log2 of the vectors held in the pass that shuffles
    held_factors: int  # constant factors that fit beside four vectors of data
    body_budget: int  # the vector operations that one loop body should hold, about
    running_sums: int  # vectors of double-width sums that fit beside a product's operands
    narrows_each_up_to: int = 1  # a sum of so few products is cheaper if each is narrowed on its own
    chained_layers: int | None = None  # more in a pass that shuffles make a longer chain than the CPU looks past
    vectors_told_apart: int = 0  # a pass may be unrolled over so many, to reduce only those that need it
    shared_budget: int | None = None  # in its place, where many kernels run in turn and must fit a cache together
    forward_budget: int | None = None  # in its place in a forward transform, whose iterations overlap poorly
    pairs_layers: bool = False  # holding the factors of two layers saves more than a pass of three does
    wraps_sums: bool = False  # products are its limit, so terms that wrap around are summed before their constant
    multiplies_pairs: bool = False  # it has a dot product of adjacent lanes, so pairs need not be taken apart


@dataclass(frozen=True, eq=False)
class Shape:
    width: int  # bits of a register
    registers: int  # that hold data
    sum_registers: int  # that a tile of running sums may take, together with its operands
    gates: str  # the name of its gate set
    column_bits: tuple[int, ...]  # the bits of a position along which data moves cheaply, the cheapest first
    pipes: int  # logic operations per cycle
    latency: int
    most_chunk_bytes: int  # of data that a cipher mode should keep on the stack
    by_lane_bits: Mapping[int, LaneShape]
    strengths: frozenset[str]  # the operations that it has or does well, where a planner has a choice
    run_lengths: tuple[int, ...] = ()  # so many adjacent registers are loaded faster together than apart
    rotates_operands: bool = False  # a gate's second operand can be rotated for nothing
    is_compiled: bool = False  # a C compiler has the last word on registers
    is_small: bool = False  # stack is scarce
    all_registers: int = 0  # with those for pointers and counters, where data shares their kind

    @property
    def has_vectors(self) -> bool:
        """Vectors come with a byte shuffle. Without them, bits move by rotating a register."""
        return self.width > ONE_WORD

    @property
    def row(self) -> Vec:
        """A whole register, for logic."""
        return Vec(self.width, 1).with_bits(min(self.width, 64))

    @property
    def words(self) -> Vec:
        return Vec(32, self.width // 32 if self.has_vectors else 1)

    @property
    def reals(self) -> Vec:
        return Vec(64, max(self.width // 64, 1), kind="real")

    def integers(self, bits: int) -> Vec:
        """Returns the lanes that hold integers of this size. A general register holds one, whatever its size."""
        return self.row.with_bits(bits) if self.has_vectors else self.row
