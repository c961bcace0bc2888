"""What planning needs to know of a target's vectors."""

from dataclasses import dataclass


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
class Shape:
    lanes: int
    shuffles: tuple[Shuffle, ...]
    merged_layers: int  # the most in one pass over memory
    shuffled_layers: int  # log2 of the vectors held in the pass that shuffles
    held_factors: int  # constant factors that fit beside four vectors of data
    body_budget: int  # the vector operations that one loop body should hold, about
    running_sums: int  # vectors of double-width sums that fit beside a product's operands
    narrows_each_up_to: int = 1  # a sum of so few products is cheaper if each is narrowed on its own
    chained_layers: int | None = None  # more in a pass that shuffles make a longer chain than the CPU looks past
    vectors_told_apart: int = 0  # a pass may be unrolled over so many, to reduce only those that need it
    multiplies_pairs: bool = False  # it has a dot product of adjacent lanes, so pairs need not be taken apart
