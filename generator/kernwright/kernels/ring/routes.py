"""The shuffles that bring the last layers' partners into separate vectors.

A coefficient's index bits are split between lanes and registers. A layer can run while its bit is a register bit; a
shuffle trades a register bit for a lane bit. The cheapest route is a shortest path.

Where the residues' degree has an odd factor, bit j stands for that factor times 2^j, except for the `raw` lane bits
that memory began with. Such a bit may leave the lanes only after all raw bits above it.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from operator import itemgetter
from typing import NamedTuple

from kernwright.targets.lanes import Shuffle

LaneBits = tuple[int, ...]


@dataclass(frozen=True)
class Trade:
    shuffle: Shuffle
    bit: int  # the register bit in which the two vectors differ
    is_raw: bool  # that bit is about to become a raw lane bit again


BitRoute = tuple[int | Trade, ...]  # an int is a layer, named by its bit


class Block(NamedTuple):
    shuffles: tuple[Shuffle, ...]
    bits: int
    layers: tuple[int, ...]
    base: int  # bits below this one tell a residue's coefficients apart
    has_odd_factor: bool


class Routes(NamedTuple):
    final: LaneBits  # of the transform domain
    forward: BitRoute
    inverse: BitRoute
    to_standard: BitRoute
    from_standard: BitRoute


class _Place(NamedTuple):
    lanes: LaneBits
    raw: int
    done: int  # layers


@cache
def routes(block: Block) -> Routes:
    for detours in count(1):
        down, up = (
            {lanes: (cost, route) for lanes, cost, route in reversed(list(_arrivals(block, backwards, detours)))}
            for backwards in (False, True)
        )
        if finals := [lanes for lanes in reversed(down) if lanes in up]:
            break
    final = min(finals, key=lambda lanes: down[lanes][0] + up[lanes][0])
    out, back = (
        next(route for lanes, _, route in _arrivals(block._replace(layers=()), backwards, None) if lanes == final)
        for backwards in (True, False)
    )
    return Routes(final, down[final][1], up[final][1], out, back)


def _arrivals(block: Block, backwards: bool, detours: int | None) -> Iterator[tuple[LaneBits, float, BitRoute]]:
    """Cheapest first, the ways from standard order through the layers, or, `backwards`, those ways home.

    A detour is a shuffle that leaves no fewer bits to bring out of the lanes.
    """
    width = len(block.shuffles[0].sources) - 1
    start = _Place(tuple(range(width)), width * block.has_odd_factor, 0)
    tick = count()
    queue: list[tuple[float, int, _Place, BitRoute]] = [(0.0, next(tick), start, ())]
    best = {start: 0.0}
    moves = [
        (shuffle, itemgetter(*(map(shuffle.sources.index, range(width + 1)) if backwards else shuffle.sources)))
        for shuffle in block.shuffles
    ]
    waiting = [{*range(block.base), *block.layers[done:]} for done in range(len(block.layers) + 1)]

    def to_leave(place: _Place) -> int:
        return sum(bit < place.raw or bit in waiting[place.done] for bit in place.lanes)

    def offer(cost: float, place: _Place, route: BitRoute, stage: int | Trade) -> None:
        if cost < best.get(place, float("inf")):
            shuffled = len(route) + 1 - place.done
            if detours is None or shuffled + to_leave(place) <= width + detours:
                best[place] = cost
                heapq.heappush(queue, (cost, next(tick), place, (*route, stage)))

    while queue:
        cost, _, place, route = heapq.heappop(queue)
        if cost > best[place]:
            continue
        lanes, raw, done = place
        registers = [bit for bit in range(block.bits) if bit not in lanes]
        if done == len(block.layers):
            if not to_leave(place):
                yield lanes, cost, route[::-1] if backwards else route
        elif (layer := block.layers[done]) in registers:
            factors = 1 << sum(bit > layer for bit in registers)
            offer(cost + factors * (1 if max(lanes) > layer else 0.5), _Place(lanes, raw, done + 1), route, layer)
        for shuffle, permute in moves:
            for bit in registers:
                *new, leaving = permute((*lanes, bit))
                if leaving >= raw - 1:
                    price = shuffle.price * (1 << len(registers))
                    trade = Trade(shuffle, leaving if backwards else bit, backwards and leaving < raw)
                    offer(cost + price, _Place(tuple(new), min(raw, leaving), done), route, trade)
