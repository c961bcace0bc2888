"""Writes the table of shuffle routes. Run it after changing their search, or a target's shuffles."""

import json
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations_with_replacement
from math import perm

from kernwright.lang.shape import ANY_VECTORS, SHORT_VECTORS
from kernwright.library.transforms.routes import TABLE, Block, search, table_keys
from kernwright.targets import TARGETS
from kernwright.targets.target import Options

_FEWEST_PLACES = 800  # a search among fewer orders of the lanes is over at once


def large_blocks() -> Iterator[Block]:
    shapes = (make(Options()).shape(most) for make in TARGETS.values() for most in (SHORT_VECTORS, ANY_VECTORS))
    lanes = {each.shuffles: each for shape in shapes for each in shape.by_lane_bits.values() if each.shuffles}
    for shuffles, shape in lanes.items():
        width = shape.lanes.bit_length() - 1
        for bits in range(width, width + min(shape.shuffled_layers, shape.merged_layers) + 1):
            for base, top in combinations_with_replacement(range(bits + 1), 2):
                if perm(bits, width) >= _FEWEST_PLACES and base <= bits - width and top >= width:
                    yield Block(shuffles, bits, tuple(reversed(range(base, top))), base, False)


def _entry(block: Block) -> list[object]:
    final, *ways = search(block)
    return [
        final,
        *([x if isinstance(x, int) else [block.shuffles.index(x.shuffle), x.bit] for x in way] for way in ways),
    ]


if __name__ == "__main__":
    blocks, groups = list(large_blocks()), dict[str, dict[str, object]]()
    with ProcessPoolExecutor() as pool:
        for (group, key), entry in zip(map(table_keys, blocks), pool.map(_entry, blocks), strict=True):
            groups.setdefault(group, {})[key] = entry
    lines = (f"{json.dumps(group)}: {json.dumps(entries)}" for group, entries in groups.items())
    TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
