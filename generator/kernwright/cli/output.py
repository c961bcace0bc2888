"""Results go to standard output, and messages to standard error."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from kernwright.errors import KernwrightError, SpecError


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Silent for short work. A terminal gets one line that changes, and a log a line every few seconds."""
    is_terminal = sys.stderr.isatty()
    due, shown = time.monotonic() + 1, False

    def show(message: str) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + (0.2 if is_terminal else 4), True
            print(f"\r\x1b[K{message}" if is_terminal else f"{message}\n", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        print("\r\x1b[K" if shown and is_terminal else "", end="", file=sys.stderr, flush=True)


def report_error(error: KernwrightError) -> NoReturn:
    say(f"error: {error}")
    if "--json" in sys.argv[1:]:
        place = {"file": error.file, "line": error.line} if isinstance(error, SpecError) else {}
        print_json({"error": {"message": str(error), **place}})
    sys.exit(error.exit_status)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Columns of numbers are aligned right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(headers):
        is_numeric = any(isinstance(row[index], int | float) for row in rows)
        table.add_column(header, justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    if title:
        print(f"\n{title}")
    Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200).print(table)
