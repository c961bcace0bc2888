"""Which state bit sits where, and the exchanges that put it there.

A unit is the blocks that fill block / r registers. As they are loaded, a bit's address is a position in a register
and the register's number. An exchange swaps one bit of the position with one of the number, and undoes itself.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernwright.families.cipher.build.linear import Matrix
from kernwright.families.cipher.build.moves import Moves
from kernwright.lang.shape import Shape

_NIBBLE_BITS = 2  # of a state bit's index. They always number rows, so that an S-box takes four whole registers
_BYTE_BITS = 3  # these count down in the state, where bit 0 is the top one, and up in a register


class Exchange(NamedTuple):
    row_bit: int
    position_bit: int
    flipped: bool  # the two registers trade roles, which inverts the bit that enters the position


@dataclass(frozen=True)
class Layout:
    block: int
    width: int
    columns: Mapping[int, int]  # by bit of a position, the bit of a state bit's index that it holds
    exchanges: tuple[Exchange, ...]

    @property
    def r(self) -> int:
        return 1 << len(self.columns)

    @property
    def rows(self) -> int:
        return self.block // self.r

    @property
    def blocks(self) -> int:
        return self.width // self.r

    @property
    def column_mask(self) -> int:
        return sum(1 << bit for bit in self.columns)

    @cached_property
    def _addresses(self) -> NDArray[np.int64]:
        """By row and position."""
        grid = np.arange(self.rows * self.width).reshape(self.rows, self.width)
        for row_bit, position_bit, flipped in self.exchanges:
            split = grid.reshape(-1, 2, 1 << row_bit, self.width >> position_bit + 1, 2, 1 << position_bit)
            grid = split[:, :: -1 if flipped else 1].swapaxes(1, 4).reshape(grid.shape)
        return grid

    @cached_property
    def state_bits(self) -> list[dict[int, int]]:
        """For each row, the state bit in each of block 0's positions."""
        positions = [position for position in range(self.width) if not position & ~self.column_mask]
        bits = self._addresses[:, positions] % self.block ^ (1 << _BYTE_BITS) - 1
        return [dict(zip(positions, row, strict=True)) for row in bits.tolist()]

    @cached_property
    def block_numbers(self) -> list[int]:
        """By position; they are the same in every row."""
        return [int(number) for number in self._addresses[0] // self.block]

    @cached_property
    def places(self) -> dict[int, tuple[int, int]]:
        """The row and position of each state bit."""
        return {bit: (row, position) for row, bits in enumerate(self.state_bits) for position, bit in bits.items()}

    def column(self, position: int) -> int:
        """The mask of the positions that hold the same state bit as this one."""
        return sum(1 << other for other in range(self.width) if other & self.column_mask == position)

    def sbox_rows(self) -> list[list[int]]:
        """The four rows of each S-box, least significant first."""
        tops = (bits[0] for bits in self.state_bits if bits[0] % 4 == 0)
        return [[self.places[top + offset][0] for offset in (3, 2, 1, 0)] for top in tops]

    def sliced(self, matrix: Matrix) -> list[list[tuple[int, Moves]]]:
        """For each row of the result, the rows that go into it, and how their bits move."""
        terms: list[dict[int, list[tuple[int, int]]]] = [defaultdict(list) for _ in range(self.rows)]
        for output, sources in enumerate(matrix):
            row, to = self.places[output]
            for source_row, position in map(self.places.__getitem__, sources):
                terms[row][source_row].append((to, position))
        return [[(source, tuple(moves)) for source, moves in each.items()] for each in terms]


def column_choices(block: int, r: int) -> Iterator[tuple[int, ...]]:
    """Each set of index bits that could number the columns."""
    return combinations(range(_NIBBLE_BITS, block.bit_length() - 1), r.bit_length() - 1)


def layouts(block: int, chosen: tuple[int, ...], shape: Shape) -> Iterator[Layout]:
    """The ways to place these index bits that a target can tell apart."""
    places = shape.column_bits[: len(chosen)]
    if not shape.has_vectors:
        for turn in range(max(len(chosen), 1)):
            order = (chosen[turn:] + chosen[:turn])[::-1]
            yield _planned(block, dict(zip(places, order, strict=True)), shape)
        return
    in_bytes, beyond = shape.column_bits[:4], shape.column_bits[4]
    for extra in chosen if len(chosen) > len(in_bytes) else (None,):
        columns = {bit: bit for bit in chosen if bit in in_bytes and bit != extra}
        vacant = [place for place in in_bytes if place not in columns]
        columns |= zip(vacant, (bit for bit in chosen if bit not in columns.values() and bit != extra), strict=False)
        yield _planned(block, columns | ({} if extra is None else {beyond: extra}), shape)


def _planned(block: int, columns: dict[int, int], shape: Shape) -> Layout:
    state_bits, position_bits = block.bit_length() - 1, shape.width.bit_length() - 1
    held = list(range(state_bits + position_bits - len(columns)))  # the address bit at each place, rows last
    inverted = [bit < _BYTE_BITS for bit in held]
    slots = list(range(position_bits, len(held)))
    exchanges = []

    def suits(position: int, place: int) -> bool:
        return held[place] == columns[position] if position in columns else held[place] >= state_bits

    def is_wrong(position: int) -> bool:
        return not suits(position, position) or (position in columns and not shape.has_vectors and inverted[position])

    while wrong := [position for position in reversed(range(position_bits)) if is_wrong(position)]:
        fixes = [(position, slot) for position in wrong for slot in slots if suits(position, slot)]
        trapped = next((position for position in wrong if held[position] in columns.values()), wrong[0])
        position, slot = fixes[0] if fixes else (trapped, slots[0])
        exchanges.append(Exchange(slot - position_bits, position, inverted[slot]))
        held[position], held[slot] = held[slot], held[position]
        inverted[position], inverted[slot] = False, inverted[position]
    return Layout(block, shape.width, columns, tuple(exchanges))
