"""Which layers share a pass over memory, and which shuffles bring the last layers' partners into separate vectors.

A coefficient's index bits are split between lanes, registers and loop counters. A layer can run while its bit is a
register bit; a shuffle trades a register bit for a lane bit. The cheapest route is a shortest path.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import count
from operator import itemgetter

import numpy as np

from kernwright.arithmetic.factor_tree import FactorTree, Integers
from kernwright.targets.lanes import Shape, Shuffle


@dataclass(frozen=True)
class Move:
    shuffle: Shuffle
    bit: int  # the register bit in which the two vectors differ


Route = tuple[int | Move, ...]  # an int is a layer, named by its bit
LaneBits = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Pass:
    """Vector r is `r * stride` coefficients into a block; `entry` and `exit` say which coefficients its lanes hold."""

    stride: int
    route: Route
    entry: Integers
    exit: Integers

    @property
    def vectors(self) -> int:
        return len(self.entry)

    @property
    def span(self) -> int:
        return self.vectors * self.stride


@dataclass(frozen=True)
class Layout:
    forward: list[Pass]
    inverse: list[Pass]
    to_standard: Pass
    from_standard: Pass
    order: Integers  # the standard slot at each position of a block


def plan_layout(tree: FactorTree, shape: Shape) -> Layout:
    top, base = tree.n.bit_length() - 1, tree.base_degree.bit_length() - 1
    lane_bits = shape.lanes.bit_length() - 1
    in_place = lane_bits == 0 or (shape.multiplies_pairs and base >= lane_bits)
    floor = base if in_place else min(lane_bits + shape.shuffled_layers, top)
    forward = list(_plain_passes(top, floor, shape))
    inverse = [Pass(p.stride, p.route[::-1], p.exit, p.entry) for p in reversed(forward)]
    if in_place:
        standard = np.arange(shape.lanes).reshape(1, -1)
        unchanged = Pass(shape.lanes, (), standard, standard)
        return Layout(forward, inverse, unchanged, unchanged, standard.ravel())
    final, down, up, out, back = _routes(shape, floor, base)
    standard, own = _slots(tuple(range(lane_bits)), floor), _slots(final, floor)
    return Layout(
        [*forward, Pass(shape.lanes, down, standard, own)],
        [Pass(shape.lanes, up, own, standard), *inverse],
        Pass(shape.lanes, out, own, standard),
        Pass(shape.lanes, back, standard, own),
        own.ravel(),
    )


def _plain_passes(top: int, floor: int, shape: Shape) -> Iterator[Pass]:
    """As few passes as possible, the longer ones last, where factors cannot stay in registers anyway."""
    for left in range(-(-(top - floor) // shape.merged_layers), 0, -1):
        low = top - (top - floor) // left
        slots = (np.arange(1 << (top - low)) << low)[:, None] + np.arange(shape.lanes)
        yield Pass(1 << low, tuple(range(top - 1, low - 1, -1)), slots, slots)
        top = low


def _permuted_bits(sources: Sequence[int]) -> Integers:
    """For each index, the one that has its bit i at `sources[i]`."""
    positions = np.arange(1 << len(sources), dtype=np.int64)
    return reduce(np.add, ((positions >> place & 1) << bit for place, bit in enumerate(sources)))


def _slots(lanes: LaneBits, block_bits: int) -> Integers:
    registers = (bit for bit in range(block_bits) if bit not in lanes)
    return _permuted_bits([*lanes, *registers]).reshape(-1, 1 << len(lanes))


def shuffled_slots(shuffle: Shuffle, first: Integers, second: Integers) -> tuple[Integers, Integers]:
    moved = np.concatenate([first, second])[_permuted_bits(shuffle.sources)]
    return moved[: len(first)], moved[len(first) :]


@cache
def _routes(shape: Shape, block_bits: int, base: int) -> tuple[LaneBits, Route, Route, Route, Route]:
    """The transform domain's lane bits; then the routes of the transform, its inverse, export and import."""
    layers = tuple(range(block_bits - 1, base - 1, -1))
    down, up = (_shortest(shape, block_bits, layers, backwards) for backwards in (False, True))
    final = min((lanes for lanes in down if min(lanes) >= base and lanes in up), key=lambda x: down[x][0] + up[x][0])
    out, back = (_shortest(shape, block_bits, (), backwards)[final][1] for backwards in (True, False))
    return final, down[final][1], up[final][1], out, back


def _shortest(
    shape: Shape, block_bits: int, layers: tuple[int, ...], backwards: bool
) -> dict[LaneBits, tuple[float, Route]]:
    """The cheapest way from standard order through `layers` to each set of lane bits, or, `backwards`, home from it."""
    start = tuple(range(shape.lanes.bit_length() - 1))
    vectors = 1 << (block_bits - len(start))
    tick = count()
    queue: list[tuple[float, int, LaneBits, int, Route]] = [(0.0, next(tick), start, 0, ())]
    best: dict[tuple[LaneBits, int], float] = {(start, 0): 0.0}
    found: dict[LaneBits, tuple[float, Route]] = {}

    def offer(cost: float, lanes: LaneBits, done: int, route: Route, stage: int | tuple[Shuffle, int]) -> None:
        if cost < best.get((lanes, done), float("inf")):
            best[lanes, done] = cost
            heapq.heappush(
                queue, (cost, next(tick), lanes, done, (*route, stage if isinstance(stage, int) else Move(*stage)))
            )

    moves = [
        (shuffle, itemgetter(*(map(shuffle.sources.index, range(len(start) + 1)) if backwards else shuffle.sources)))
        for shuffle in shape.shuffles
    ]
    while queue:
        cost, _, lanes, done, route = heapq.heappop(queue)
        if cost > best[lanes, done]:
            continue
        registers = [bit for bit in range(block_bits) if bit not in lanes]
        if done == len(layers):
            found[lanes] = (cost, route[::-1] if backwards else route)
        elif (layer := layers[done]) in registers:
            factors = 1 << sum(bit > layer for bit in registers)
            offer(cost + factors * (1 if max(lanes) > layer else 0.5), lanes, done + 1, route, layer)
        for shuffle, permute in moves:
            for bit in registers:
                new = permute((*lanes, bit))
                offer(cost + vectors * shuffle.price, new[:-1], done, route, (shuffle, new[-1] if backwards else bit))
    return found
