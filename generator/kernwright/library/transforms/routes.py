"""The shuffles that bring the last layers' partners into separate vectors.

A coefficient's index bits are split between lanes and registers. A layer can run while its bit is a register bit; a
shuffle trades a register bit for a lane bit. The cheapest route is a shortest path.

Where the residues' degree has an odd factor, bit j stands for that factor times 2^j, except for the `raw` lane bits
that memory began with. Such a bit may leave the lanes only after all raw bits above it.
"""

import heapq
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from math import inf
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from kernwright.lang.shape import Shuffle

LaneBits = tuple[int, ...]
TABLE = Path(__file__).with_suffix(".json")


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


_Place = tuple[LaneBits, int, int]  # the lanes, how many of them are raw, and the layers done


@cache
def routes(block: Block) -> Routes:
    """The large searches depend on no spec, so `tools/routes.py` has done them, and a test repeats them."""
    group, entry = table_keys(block)
    if (stored := _table().get(group, {}).get(entry)) is None:
        return search(block)
    final, *ways = stored
    trades = ([x if isinstance(x, int) else Trade(block.shuffles[x[0]], x[1], False) for x in way] for way in ways)
    return Routes(tuple(final), *map(tuple, trades))


def table_keys(block: Block) -> tuple[str, str]:
    return str([(each.sources, each.price) for each in block.shuffles]), str(block[1:])


@cache
def _table() -> Any:
    return json.loads(TABLE.read_text())


def search(block: Block) -> Routes:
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
    start = tuple(range(width)), width * block.has_odd_factor, 0
    tick = count()
    queue: list[tuple[float, int, _Place, BitRoute]] = [(0.0, next(tick), start, ())]
    best = {start: 0.0}
    moves = [
        (shuffle, itemgetter(*(map(shuffle.sources.index, range(width + 1)) if backwards else shuffle.sources)))
        for shuffle in block.shuffles
    ]
    waiting = [{*range(block.base), *block.layers[done:]} for done in range(len(block.layers) + 1)]

    @cache
    def to_leave(lanes: LaneBits, raw: int, done: int) -> int:
        return sum(bit < raw or bit in waiting[done] for bit in lanes)

    @cache
    def trades(lanes: LaneBits) -> list[tuple[Shuffle, int, LaneBits, int]]:
        """Each shuffle with each register bit, the lanes that they give, and the bit that leaves them."""
        registers = [bit for bit in range(block.bits) if bit not in lanes]
        moved = ((shuffle, bit, permute((*lanes, bit))) for shuffle, permute in moves for bit in registers)
        return [(shuffle, bit, bits[:-1], bits[-1]) for shuffle, bit, bits in moved]

    def improves(cost: float, place: _Place, stages: int) -> bool:
        if cost >= best.get(place, inf):
            return False
        return detours is None or stages - place[2] + to_leave(*place) <= width + detours

    def offer(cost: float, place: _Place, route: BitRoute) -> None:
        best[place] = cost
        heapq.heappush(queue, (cost, next(tick), place, route))

    while queue:
        cost, _, place, route = heapq.heappop(queue)
        if cost > best[place]:
            continue
        lanes, raw, done = place
        registers = [bit for bit in range(block.bits) if bit not in lanes]
        if done == len(block.layers):
            if not to_leave(*place):
                yield lanes, cost, route[::-1] if backwards else route
        elif (layer := block.layers[done]) in registers:
            factors = 1 << sum(bit > layer for bit in registers)
            total = cost + factors * (1 if max(lanes) > layer else 0.5)
            if improves(total, after := (lanes, raw, done + 1), len(route) + 1):
                offer(total, after, (*route, layer))
        for shuffle, bit, new, leaving in trades(lanes):
            total = cost + shuffle.price * (1 << len(registers))
            if leaving >= raw - 1 and improves(total, after := (new, min(raw, leaving), done), len(route) + 1):
                offer(
                    total, after, (*route, Trade(shuffle, leaving if backwards else bit, backwards and leaving < raw))
                )
