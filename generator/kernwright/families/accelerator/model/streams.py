"""Seeded inputs for a method, and seeded run-time parameters. Both lean towards the edges."""

import hashlib
from collections.abc import Sequence
from itertools import count
from typing import TypeVar

from kernwright.families.accelerator.model.methods import METHODS, Method, Program
from kernwright.families.sampler.model.reading import cdt_rows, drawn_positions, field_bits

Item = TypeVar("Item")


class Dice:
    """Its results depend on the seed alone, on any release of Python, so that a bundle's vectors do too."""

    def __init__(self, *seed: object) -> None:
        self._seed, self._throws = repr(seed), count()

    def bytes(self, size: int) -> bytes:
        return hashlib.shake_128(f"{self._seed}{next(self._throws)}".encode()).digest(size)

    def between(self, low: int, high: int) -> int:
        return low + int.from_bytes(self.bytes((high - low).bit_length() // 8 + 4), "little") % (high - low + 1)

    def one_of(self, items: Sequence[Item]) -> Item:
        return items[self.between(0, len(items) - 1)]

    def near_edges(self, low: int, high: int) -> int:
        return self.one_of([low, high, self.between(low, high), self.between(low, high)])


def packed(fields: Sequence[int], bits: int) -> bytes:
    number = int("0" + "".join(f"{field:0{bits}b}" for field in reversed(fields)), 2)
    return number.to_bytes(-(-len(fields) * bits // 8), "little")


def _around(value: int, bits: int, dice: Dice) -> int:
    """The value, a neighbour, or one that differs in a single bit, so that each part of a comparison must decide."""
    return dice.one_of([value, value + 1, value - 1, value ^ 1 << dice.between(0, bits - 1)]) % (1 << bits)


def rejection_pattern(method: Method, dice: Dice, rejected_in_four: int) -> list[bool]:
    """Says which candidates are accepted. It ends with the last that the job needs."""
    can_reject = (method.spec.bound or 0) < 1 << (method.spec.keep_bits or field_bits(method.spec))
    pattern: list[bool] = []
    for _ in range(method.spec.n):
        while can_reject and dice.between(0, 3) < rejected_in_four:
            pattern.append(False)
        pattern.append(True)
    return pattern


def candidates(method: Method, pattern: Sequence[bool], dice: Dice) -> bytes:
    bits, bound = field_bits(method.spec), method.spec.bound or 0
    kept, fields = method.spec.keep_bits or bits, []
    for is_accepted in pattern:
        low, high = (0, bound - 1) if is_accepted else (bound, (1 << kept) - 1)
        value = _around(bound, kept, dice)
        value = value if low <= value <= high and dice.between(0, 1) else dice.near_edges(low, high)
        fields.append(value | dice.between(0, (1 << bits - kept) - 1) << kept)
    return packed(fields, bits)


def shortest_input(method: Method, dice: Dice, has_edges: bool = False) -> bytes:
    """An input that just suffices."""
    spec, bits = method.spec, field_bits(method.spec)
    if method.rejects:
        return candidates(method, rejection_pattern(method, dice, dice.between(0, 3) if has_edges else 1), dice)
    if not has_edges:
        return dice.bytes(method.sampler.input_bytes or 0)
    rows = [2 * row + 1 if spec.convention == "frodo" else row for row in cdt_rows(spec)]
    edges = rows or [0, 1 << bits - 1, dice.between(0, (1 << bits) - 1)]
    return packed([_around(dice.one_of(edges), bits, dice) for _ in range(drawn_positions(spec))], bits)


def drawn_program(method: int, most_n: int, dice: Dice) -> Program:
    """Every word is in range. Those that the method does not use hold anything."""
    n, name = dice.near_edges(1, most_n), METHODS[method]
    bits, keep_bits, bound, addend, row_count = (dice.between(0, 2**32 - 1) for _ in range(5))
    rows: list[int] = []
    if name == "cbd":
        bits = dice.between(1, 8)
    elif name == "uniform":
        bits = dice.near_edges(1, 31)
    elif name == "fixed-weight":
        bound = 2 * dice.near_edges(0, (n - 1) // 2)
    elif name == "rejection":
        bits = dice.near_edges(1, 32)
        keep_bits = dice.near_edges(1, min(bits, 31))
        bound = dice.near_edges(1, 1 << keep_bits)
    elif name == "cdt":
        bits, rises = dice.between(8, dice.one_of([16, 32, 64, 128])), method == METHODS.index("cdt")
        row_count = dice.between(1, dice.one_of([4, 16]))
        rows = sorted((dice.near_edges(0, (1 << bits - rises) - 1) for _ in range(row_count)), reverse=not rises)
    return Program(method, n, bits, keep_bits, bound, addend, dice.between(0, 2**32 - 1), row_count, rows)
