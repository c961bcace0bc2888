"""Finished searches on disk. An entry that is damaged, or a cache that cannot be written, is as good as none."""

import hashlib
import json
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from kernwright.paths import cache_folder

_MOST_BYTES = 1 << 20


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@cache
def _search_digest() -> str:
    """A changed search would find other circuits, and what the cache holds must not depend on its history."""
    return _digest([path.read_text() for path in sorted(Path(__file__).parent.glob("*.py"))])


def _path(question: object) -> Path:
    return cache_folder() / "circuits" / f"{_digest(_search_digest(), question)}.json"


def recall(question: object) -> Any:
    with suppress(OSError, ValueError, RecursionError, TypeError, KeyError), _path(question).open("rb") as file:
        entry = json.loads(file.read(_MOST_BYTES))
        return entry["answer"] if entry["checksum"] == _digest(question, entry["answer"]) else None
    return None


def remember(question: object, answer: object) -> None:
    path = _path(question)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            fresh = Path(scratch, path.name)
            fresh.write_text(json.dumps({"answer": answer, "checksum": _digest(question, answer)}))
            fresh.replace(path)
