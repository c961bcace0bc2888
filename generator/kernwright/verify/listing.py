"""Reads a `.S` file back into functions and tables."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from kernwright.verify.state import Violation

_WORD_BYTES = {".short": 2, ".long": 4, ".quad": 8}
_UNWIND = (".cfi_", "cfi ", "seh ")


class Statement(NamedTuple):
    line: int
    text: str


@dataclass
class Listing:
    functions: dict[str, list[Statement]] = field(default_factory=dict)
    tables: dict[str, bytes] = field(default_factory=dict)


def _statements(source: str) -> Iterator[Statement]:
    bare = re.sub(r"/\*.*?\*/|//[^\n]*", lambda comment: " " + "\n" * comment[0].count("\n"), source, flags=re.DOTALL)
    for number, line in enumerate(bare.split("\n"), 1):
        if text := " ".join(line.split()):
            yield Statement(number, text)


def code_digest(source: str) -> str:
    """Of C or assembly. Comments, spacing and line endings do not change it."""
    return hashlib.sha256("\n".join(statement.text for statement in _statements(source)).encode()).hexdigest()


def _data(words: str, size: int) -> bytes:
    """A word that is not a plain number ends the line, so that the table is too short for whatever reads it."""
    numbers = takewhile(re.compile(r" ?-?(0x[0-9a-fA-F]+|0|[1-9]\d*)").fullmatch, words.split(",")) if size else ()
    return b"".join((int(number, 0) % 256**size).to_bytes(size, "little") for number in numbers)


def destination(labels: Mapping[str, list[int]], reference: str, index: int) -> int:
    """Numeric labels repeat: `2b` is the nearest 2 backwards, and `2f` the nearest forwards."""
    places = labels.get(reference[:-1], [])
    found = (
        [at for at in places if at < index][-1:] if reference.endswith("b") else [at for at in places if at >= index]
    )
    if not found:
        raise Violation("instructions", "the branch has no label to go to")
    return found[0]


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
                listing.tables[table] = listing.tables.get(table, b"") + _data(rest, _WORD_BYTES.get(word, 0))
        elif word in ("#if", "#else", "#endif"):
            active = rest == f"defined({defined})" if word == "#if" else word == "#endif" or not active
        elif active and not statement.text.startswith(_UNWIND):
            body.append(statement)
    return listing
