"""Work on several things in worker processes, with the results, warnings and errors of working on them in turn."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TypeVar

from kernwright.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cpus() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def in_order(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int, name: Callable[[Item], str] = str
) -> Iterator[Iterator[Result]]:
    """Like `map`. An item's warnings and error come when its turn does, and no worker outlives the block."""
    if jobs < 1:
        raise InputError(f"--jobs {jobs} is below 1\n  With --jobs 1, everything runs in one process.")
    if min(jobs, len(items)) <= 1:
        yield map(work, items)
        return
    from kernwright.workers import results_of_workers

    with closing(results_of_workers(work, items, min(jobs, len(items)), name)) as results:
        yield results
