"""Leaves out a shuffle that ends the round for many rows, and lets the columns drift instead.

The S-box does not care in which order the columns are. The other shuffles then differ from round to round, so they come
from a table, and the round keys are stored in the order of their round. After the last round the drift must be nil.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import xor

from kernwright.families.cipher.build.keys import KeyPoints
from kernwright.families.cipher.build.layout import Layout
from kernwright.families.cipher.build.linear import Matrix
from kernwright.families.cipher.build.moves import BYTE_BITS, Moves, shuffle_indices
from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Constants, Pointer, Value
from kernwright.lang.shape import Shape

ORDER_BYTES = 16
_TEMPORARIES = 3

_Frame = Mapping[int, int]  # where each column really is
_Orders = tuple[int, ...]  # one shuffle's indices, for each round in turn


@dataclass(frozen=True)
class Shuffles:
    """Of one direction. By step and row, each source comes with the number of its shuffle, if it needs one."""

    terms: list[list[list[tuple[int, int | None]]]]
    orders: list[_Orders]

    def apply(self, k: Kernel, step: int, state: Sequence[Value], orders: Sequence[Value]) -> list[Value]:
        return [
            reduce(xor, [state[row] if n is None else k.shuffle_bytes(state[row], orders[n]) for row, n in each])
            for each in self.terms[step]
        ]


@dataclass(frozen=True)
class Drift:
    forward: Shuffles
    backward: Shuffles
    key_orders: list[_Orders]  # for a key that comes before the last step, and for one that follows it


def shuffle_table(k: Kernel, orders: Sequence[_Orders]) -> Pointer:
    indices = [order for each_round in zip(*orders, strict=True) for order in each_round]
    return k.table(Constants("shuffles", [order >> half for order in indices for half in (0, 64)]), 8)


def find_drift(
    shape: Shape, layout: Layout, forward: Sequence[Matrix], backward: Sequence[Matrix], rounds: int, spare: int
) -> Drift | None:
    """None unless it saves shuffles, and its indices fit in the `spare` registers."""
    if not shape.has_vectors or layout.column_mask & ~BYTE_BITS or spare <= _TEMPORARIES:
        return None
    if not forward or any(len(sources) > 1 for sources in forward[-1]):
        return None
    forward_terms, backward_terms = ([layout.sliced(step) for step in steps] for steps in (forward, backward))
    every_moves = [moves for step in (*forward_terms, *backward_terms) for terms in step for _, moves in terms]
    if any(len(dict(moves)) < len(moves) for moves in every_moves):
        return None
    still = {position: position for position in layout.state_bits[0]}
    endings = Counter(tuple(sorted(terms[0][1])) for terms in forward_terms[-1] if len(terms) == 1)
    skipped = max(endings, key=endings.__getitem__, default=())
    frames: list[_Frame] = [still]
    for _ in range(rounds):
        frames.append({to: frames[-1][source] for to, source in skipped})
    if frames[-1] != still or endings[skipped] <= endings[tuple(still.items())]:
        return None

    def orders_of(moves: Moves, ends: Sequence[tuple[_Frame, _Frame]]) -> _Orders | None:
        placed = [tuple((after[to], before[source]) for to, source in moves) for after, before in ends]
        if all(dict(each) == still for each in placed):
            return None
        return tuple(shuffle_indices(each, layout.column_mask) for each in placed)

    def shuffles(sliced: list[list[list[tuple[int, Moves]]]], ends: list[list[tuple[_Frame, _Frame]]]) -> Shuffles:
        numbers: dict[_Orders, int] = {}

        def number(orders: _Orders | None) -> int | None:
            return numbers.setdefault(orders, len(numbers)) if orders else None

        terms = [
            [
                sorted(((row, number(orders_of(moves, end))) for row, moves in each), key=lambda t: t[1] is not None)
                for each in step
            ]
            for step, end in zip(sliced, ends, strict=True)
        ]
        return Shuffles(terms, list(numbers))

    pairs = list(zip(frames[1:], frames, strict=False))
    ends = [[(before, before) for _, before in pairs]] * (len(forward) - 1) + [pairs]
    undone = [[pair[::-1] for pair in reversed(end)] for end in reversed(ends)]
    placings = [tuple((at, column) for column, at in frame.items()) for frame in frames]
    key_orders = tuple(shuffle_indices(moves, layout.column_mask) for moves in placings)
    drift = Drift(shuffles(forward_terms, ends), shuffles(backward_terms, undone), [key_orders[:-1], key_orders[1:]])
    counts = (len(drift.forward.orders), len(drift.backward.orders))
    return drift if 0 < min(counts) <= max(counts) <= spare - _TEMPORARIES else None


def emit_drift_keys(k: Kernel, drift: Drift, points: KeyPoints, row_bytes: int) -> None:
    """Shuffles all round keys after the first."""
    keys, table, t = k.pointers["keys"], shuffle_table(k, drift.key_orders), k.shape.row
    with k.repeat(len(drift.key_orders[0]), {keys: len(points) * row_bytes, table: 2 * ORDER_BYTES}):
        for row, point in enumerate(points):
            order = k.load(table, ORDER_BYTES if point == len(drift.forward.terms) else 0, t, ORDER_BYTES)
            at = (len(points) + row) * row_bytes
            k.store(k.shuffle_bytes(k.load(keys, at, t, row_bytes), order), keys, at, row_bytes)
