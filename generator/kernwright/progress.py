"""Says now and then what a long command is doing. The Python API stays silent."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SECONDS_BETWEEN_LINES = 10
_activities: list[tuple[str, float]] = []  # the outermost first, each with the time at which it began
is_shown = False


@contextmanager
def activity(text: str) -> Iterator[None]:
    _activities.append((text, time.monotonic()))
    try:
        yield
    finally:
        _activities.pop()


def show() -> None:
    """In this process, from now on."""
    global is_shown
    is_shown = True
    _activities.clear()  # a worker has inherited its parent's
    threading.Thread(target=_report, daemon=True).start()


def _report() -> None:
    """It writes past `sys.stderr`, whose lock a forked worker could inherit while it is held."""
    while True:
        time.sleep(_SECONDS_BETWEEN_LINES)
        if (now := list(_activities)) and (seconds := time.monotonic() - now[0][1]) >= _SECONDS_BETWEEN_LINES:
            with suppress(OSError):
                os.write(2, f"{', '.join(text for text, _ in now)} ({seconds:.0f} s)\n".encode(errors="replace"))
