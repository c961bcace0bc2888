"""Writes the C functions that call one target's kernels. Each takes a work area first."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import wrap

from kernwright.bundle.module import glue_name
from kernwright.targets.target import block_comment

_COMMENT_COLUMNS = 116


class Glue:
    def __init__(self, prefix: str, target: str) -> None:
        self._prefix, self._target = prefix, target
        self._work, self._hidden = f"{self.own('work')} *w", f"static {prefix.upper()}_NOINLINE"
        self._lines: list[str] = []
        self._depth, self._counters = 1, dict[str, None]()
        self.functions: dict[str, str] = {}  # each before its callers

    def own(self, function: str) -> str:
        return glue_name(self._prefix, self._target, function)

    def line(self, text: str) -> None:
        self._lines.append("    " * self._depth + text)

    def call(self, function: str, *arguments: object) -> None:
        self.line(f"{self.own(function)}({', '.join(map(str, arguments))});")

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.line(f"{head} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    @contextmanager
    def loop(self, counter: str, times: int) -> Iterator[str]:
        """Gives the counter, or nothing if there is no need of one."""
        if times == 1:
            yield ""
            return
        self._counters[counter] = None
        with self.block(f"for ({counter} = 0; {counter} < {times}; {counter}++)"):
            yield counter

    @contextmanager
    def function(self, name: str, comment: str, parameters: Sequence[str], head: str = "") -> Iterator[None]:
        """One may be written in the middle of another. A name stands for one text, however often it is written."""
        outer, self._lines, self._depth, self._counters = (self._lines, self._depth, self._counters), [], 1, {}
        yield
        above = wrap(comment, _COMMENT_COLUMNS)
        text = [f"/* {comment} */"] if len(above) == 1 else block_comment(above)
        text += [f"{head or f'{self._hidden} void'} {self.own(name)}({', '.join([self._work, *parameters])})", "{"]
        text += [f"    size_t {', '.join(self._counters)};"] if self._counters else []
        self.functions.setdefault(name, "\n".join([*text, *self._lines, "}"]))
        self._lines, self._depth, self._counters = outer


def plus(start: object, *steps: tuple[int, str]) -> str:
    terms = [str(start), *(counter if size == 1 else f"{size} * {counter}" for size, counter in steps if counter)]
    return " + ".join(term for term in terms if term != "0") or "0"
