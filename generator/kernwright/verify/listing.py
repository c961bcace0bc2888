"""Reads a `.S` file back into functions and tables."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_WORD_BYTES = {".short": 2, ".long": 4, ".quad": 8}
_UNWIND = (".cfi_", "cfi ", "seh ")


class Statement(NamedTuple):
    line: int
    text: str


@dataclass
class Listing:
    functions: dict[str, list[Statement]] = field(default_factory=dict)
    table_bytes: dict[str, int] = field(default_factory=dict)


def _statements(source: str) -> Iterator[Statement]:
    bare = re.sub(r"/\*.*?\*/|//[^\n]*", lambda comment: " " + "\n" * comment[0].count("\n"), source, flags=re.DOTALL)
    for number, line in enumerate(bare.split("\n"), 1):
        if text := " ".join(line.split()):
            yield Statement(number, text)


def code_digest(source: str) -> str:
    """Of C or assembly. Comments, spacing and line endings do not change it."""
    return hashlib.sha256("\n".join(statement.text for statement in _statements(source)).encode()).hexdigest()


def read_listing(source: str, defined: str = "") -> Listing:
    """Within functions, `defined` is the one macro that `#if defined(...)` finds."""
    listing = Listing()
    body: list[Statement] | None = None
    table = ""
    active = True
    for statement in _statements(source):
        word, _, rest = statement.text.partition(" ")
        if word == "begin_function":
            body, table = listing.functions.setdefault(rest.partition(",")[0], []), ""
        elif word == "end_function":
            body = None
        elif body is None:
            table = rest if word == "begin_table" else table if word in _WORD_BYTES else ""
            if table:
                added = _WORD_BYTES.get(word, 0) * len(rest.split(","))
                listing.table_bytes[table] = listing.table_bytes.get(table, 0) + added
        elif word in ("#if", "#else", "#endif"):
            active = rest == f"defined({defined})" if word == "#if" else word == "#endif" or not active
        elif active and not statement.text.startswith(_UNWIND):
            body.append(statement)
    return listing
