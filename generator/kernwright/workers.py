"""The processes behind `jobs.in_order`. The standard pools can neither stop a busy worker cleanly nor say what a
killed one was doing."""

import multiprocessing
import pickle
import signal
import sys
import tempfile
import traceback
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from kernwright.errors import KernwrightError

# A forked worker starts with everything imported, but other systems' libraries do not survive a fork.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"


@dataclass
class _Outcome:
    result: Any = None
    error: Exception | None = None
    warned: list[tuple[str, type[Warning], str, int]] = field(default_factory=list)  # text, category, file, line


def results_of_workers(
    work: Callable[[Any], Any], items: Sequence[Any], count: int, name: Callable[[Any], str]
) -> Generator[Any, None, None]:
    shown: defaultdict[str, dict[Any, Any]] = defaultdict(dict)  # so that a repeated warning comes once, as is usual
    # The workers' scratch folders lie in this one, which removes them even after a kill.
    with tempfile.TemporaryDirectory(prefix="kernwright-", ignore_cleanup_errors=True) as scratch:
        crew = _Crew(items, name)
        try:
            for _ in range(count):
                crew.hire(work, scratch)
            for index in range(len(items)):
                outcome = crew.outcome(index)
                for text, category, file, line in outcome.warned:
                    warnings.warn_explicit(text, category, file, line, registry=shown[file])
                if outcome.error:
                    raise outcome.error
                yield outcome.result
        finally:
            crew.dismiss()


class _Crew:
    """Each worker is sent the index of one item at a time."""

    def __init__(self, items: Sequence[Any], name: Callable[[Any], str]) -> None:
        self._items, self._name = items, name
        self._waiting = list(reversed(range(len(items))))
        self._processes: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, int] = {}
        self._done: dict[int, _Outcome] = {}

    def hire(self, work: Callable[[Any], Any], scratch: str) -> None:
        context: Any = multiprocessing.get_context(_START_METHOD)
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(work, self._items, theirs, [ours, *self._processes], scratch))
        with theirs:
            process.start()
            self._processes[ours] = process
        self._assign(ours)

    def _assign(self, connection: Connection) -> None:
        if self._waiting:
            self._busy[connection] = self._waiting.pop()
            with suppress(OSError):  # a dead worker is noticed when its answer is read
                connection.send(self._busy[connection])

    def outcome(self, index: int) -> _Outcome:
        while index not in self._done:
            ready = wait(list(self._busy))
            for connection in [each for each in self._busy if each in ready]:
                self._collect(connection)
        return self._done.pop(index)

    def _collect(self, connection: Connection) -> None:
        index = self._busy.pop(connection)
        try:
            self._done[index] = connection.recv()
        except (EOFError, OSError):
            self._done[index] = _Outcome(error=self._lost(self._processes[connection], index))
        if self._done[index].error:
            self._waiting.clear()  # their turn would never come
        self._assign(connection)

    def _lost(self, process: BaseProcess, index: int) -> KernwrightError:
        process.join()
        status = process.exitcode or 0
        fate = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
        return KernwrightError(
            f"the process that worked on {self._name(self._items[index])} {fate}\n"
            "  If memory ran out, run again with fewer --jobs."
        )

    def dismiss(self) -> None:
        for connection, process in self._processes.items():
            if connection in self._busy:
                process.terminate()
            connection.close()
        for process in self._processes.values():
            process.join()


def _serve(
    work: Callable[[Any], Any], items: Sequence[Any], parent: Connection, others: Sequence[Connection], scratch: str
) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # the parent acts on it; SIG_IGN would pass on to the compiler
    signal.signal(signal.SIGTERM, _leave)
    for connection in others:  # while a copy of the parent's end is open, its death goes unnoticed
        connection.close()
    tempfile.tempdir = scratch
    with suppress(EOFError, OSError):
        while True:
            parent.send(_attempt(work, items[parent.recv()]))


def _leave(number: int, _: object) -> None:
    signal.signal(number, lambda *_: None)  # a second signal must not cut the clean-up short
    sys.exit(128 + number)


def _attempt(work: Callable[[Any], Any], item: Any) -> _Outcome:
    outcome = _Outcome()
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            outcome.result = work(item)
        except Exception as error:
            outcome.error = _sendable(error)
    outcome.warned = [(str(each.message), each.category, each.filename, each.lineno) for each in caught or ()]
    return outcome


def _sendable(error: Exception) -> Exception:
    """Pickling drops the traceback, which the report of a bug needs, and not every exception survives it."""
    text = "".join(traceback.format_exception(error))
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(text)
    if not isinstance(copy, KernwrightError):
        copy.add_note(f"In a worker process:\n{text}")
    return copy
