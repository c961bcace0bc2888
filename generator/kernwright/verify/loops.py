"""Skips the middle of a long loop.

The walk knows integers and addresses only through sums. So if two iterations in a row take the same branches and move
every value by the same steps, all later ones do. Their addresses then lie between those of the first and of the last,
which are both walked.
"""

from collections.abc import Mapping, MutableMapping
from typing import Any, NamedTuple

from kernwright.verify.state import STACK, Address, Value

WORTH_SKIPPING = 8  # as what is left of a loop's counter

_Steps = dict[Any, int]


class Lap(NamedTuple):
    """The state at the branch that closes a loop."""

    stores: tuple[dict[Any, Value], ...]  # copies of the registers and of memory
    counter: int  # what the branch compares with 0
    executed: int
    inner_branches: list[int]  # what those within this iteration compared with 0


class Stride(NamedTuple):
    """From one lap to the next."""

    steps: tuple[_Steps, ...]
    counter: int
    executed: int
    inner_branches: list[int]


def _steps(before: Mapping[Any, Value], after: Mapping[Any, Value]) -> _Steps | None:
    """None if anything else changed, or if a pointer moves over the stack, whose every cell the walk keeps."""
    steps = {}
    for place, new in after.items():
        if (old := before.get(place)) == new:
            continue
        if type(old) is int and type(new) is int:
            steps[place] = new - old
        elif isinstance(old, Address) and isinstance(new, Address) and old.region == new.region != STACK:
            steps[place] = new.offset - old.offset
        else:
            return None
    return steps


def _stride(before: Lap, after: Lap) -> Stride | None:
    steps = [_steps(*pair) for pair in zip(before.stores, after.stores, strict=True)]
    if None in steps:
        return None
    moves = after.counter - before.counter, after.executed - before.executed
    return Stride(tuple(each or {} for each in steps), *moves, after.inner_branches)


def steady_stride(first: Lap, second: Lap, third: Lap) -> tuple[Stride, int] | None:
    """With the number of iterations that can be skipped, which is all but the last."""
    stride = _stride(second, third)
    if stride is None or stride != _stride(first, second) or stride.counter == 0:
        return None
    left, rest = divmod(third.counter, -stride.counter)
    return (stride, left - 1) if left > 0 and rest == 0 else None


def advance(store: MutableMapping[Any, Value], steps: _Steps, times: int) -> None:
    for place, step in steps.items():
        value = store[place]
        if isinstance(value, Address):
            store[place] = Address(value.region, value.offset + step * times)
        elif isinstance(value, int):
            store[place] = value + step * times
