"""Work on several things in worker processes, with the results, warnings and errors of working on them in turn."""

import _thread
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from typing import Any, NoReturn, TypeVar

from kernwright import progress
from kernwright.errors import InputError, KernwrightError, WorkerLostError

Item = TypeVar("Item")
Result = TypeVar("Result")
_Outcome = tuple[Any, list[tuple[str, type[Warning], str, int]]]  # a result or an error, and the warnings before it

# A forked worker starts with everything imported, but other systems' libraries do not survive a fork.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_PATIENCE_SECONDS = 2
_at_work, _is_dismissed = threading.Lock(), threading.Event()  # within a worker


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
    with _pool(min(jobs, len(items))) as pool:
        yield _results([(pool.submit(_attempt, work, item), name(item)) for item in items])


def apart(work: Callable[[], Result], name: str) -> Result:
    """In a process of its own, for work that may crash."""
    with _pool(1) as pool:
        result: Result = next(_results([(pool.submit(_attempt, work), name)]))
    return result


@contextmanager
def _pool(count: int) -> Iterator[ProcessPoolExecutor]:
    """Workers stop when the lifeline closes, as it also does if this process is killed. Their files go in any case."""
    context = multiprocessing.get_context(_START_METHOD)
    theirs, ours = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(prefix="kernwright-", ignore_cleanup_errors=True) as scratch:
        pool = ProcessPoolExecutor(count, context, _begin, (theirs, ours, scratch, progress.is_shown))
        try:
            with theirs, ours:
                yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def _results(futures: Sequence[tuple[Future[_Outcome], str]]) -> Iterator[Any]:
    shown: dict[str, dict[Any, Any]] = {}  # so that a repeated warning comes once, as is usual
    for future, name in futures:
        try:
            result, warned = future.result()
        except BrokenProcessPool:
            remedy = "If memory ran out, run again with fewer --jobs."
            raise WorkerLostError(f"a worker process was killed, and {name} is not done\n  {remedy}") from None
        for text, category, file, line in warned:
            warnings.warn_explicit(text, category, file, line, registry=shown.setdefault(file, {}))
        if isinstance(result, KernwrightError):
            raise result
        yield result


def _begin(lifeline: Connection, parents_end: Connection, scratch: str, shows_progress: bool) -> None:
    global _at_work, _is_dismissed
    _at_work, _is_dismissed = threading.Lock(), threading.Event()  # a worker's own workers inherit a lock that is held
    parents_end.close()
    tempfile.tempdir = scratch
    signal.signal(signal.SIGINT, _abandon_work)
    signal.signal(signal.SIGTERM, _leave)
    threading.Thread(target=_watch, args=[lifeline], daemon=True).start()
    if shows_progress:
        progress.show()


def _watch(lifeline: Connection) -> None:
    """A worker that left while it sent a result would hang the pool, so it leaves only once the parent is gone."""
    wait([lifeline])
    _is_dismissed.set()
    if _at_work.locked():
        _thread.interrupt_main()
    has_stopped = _at_work.acquire(timeout=_PATIENCE_SECONDS)  # native code sees no interrupt
    if has_stopped and (parent := multiprocessing.parent_process()):
        _at_work.release()
        parent.join()
    os._exit(1)


def _abandon_work(*_: object) -> None:
    """The parent decides what an interrupt from the terminal means."""
    if _is_dismissed.is_set() and _at_work.locked():
        raise KeyboardInterrupt


def _leave(number: int, _: object) -> NoReturn:
    signal.signal(number, lambda *_: None)  # a second signal must not cut the clean-up short
    if _at_work.locked():
        sys.exit()
    os._exit(1)


def _attempt(work: Callable[..., Any], *item: Any) -> _Outcome:
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            with _at_work:
                result = None if _is_dismissed.is_set() else work(*item)
        except KernwrightError as error:
            result = error
        except SystemExit:
            os._exit(1)  # the pool would take it for a result, and hand out more work
    return result, [(str(each.message), each.category, each.filename, each.lineno) for each in caught or ()]
