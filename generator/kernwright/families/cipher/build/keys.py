"""Where in the linear layer each row's round key enters, and the keys as they must be stored for that.

A key that joins a row just before another row does costs nothing where a gate has three operands.
"""

from collections.abc import Sequence

from kernwright.families.cipher.build.layout import Layout
from kernwright.families.cipher.build.linear import Matrix
from kernwright.families.cipher.build.moves import mix
from kernwright.lang.kernel import Kernel

KeyPoints = tuple[int, ...]  # by row, the number of forward steps that come before its key


def keys_last(layout: Layout, backward: Sequence[Matrix]) -> KeyPoints:
    return (len(backward),) * layout.rows


def keys_early(layout: Layout, backward: Sequence[Matrix]) -> KeyPoints:
    """Follows a key back through the steps, leaving a row of it at each sum. If any is left over, keys go last."""
    points: dict[int, int] = {}
    remaining = set(range(layout.rows))
    for undone, step in enumerate(backward, 1):
        sliced = layout.sliced(step)
        remaining = {row for row, terms in enumerate(sliced) if any(source in remaining for source, _ in terms)}
        sums = {row for row in remaining - points.keys() if len(sliced[row]) > 1 and row in dict(sliced[row])}
        points |= dict.fromkeys(sums, len(backward) - undone)
        remaining -= sums
    if remaining or len(points) < layout.rows:
        return keys_last(layout, backward)
    return tuple(points[row] for row in range(layout.rows))


def emit_keep_key(k: Kernel, layout: Layout, backward: Sequence[Matrix], points: KeyPoints, row_bytes: int) -> str:
    sliced_key, stored, t = k.pointers["rows"], k.pointers["key"], k.shape.row
    key = {row: k.load(sliced_key, row * t.bytes, t) for row in range(layout.rows)}
    for point in range(len(backward), min(points) - 1, -1):
        if point < len(backward):
            steps = layout.sliced(backward[-1 - point])
            known = [[(key[source], moves) for source, moves in terms if source in key] for terms in steps]
            key = {row: mix(terms, layout.column_mask) for row, terms in enumerate(known) if terms}
        for row in (row for row in range(layout.rows) if points[row] == point):
            k.store(key.pop(row), stored, row * row_bytes, row_bytes)
    if min(points) == len(backward):
        return "a copy, since every row of a key enters after the linear layer."
    return "a row that enters within the linear layer is taken back through the later steps."
