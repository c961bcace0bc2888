"""Files of test vectors: JSON with a list of `cases`, in which byte strings are hex."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernwright.errors import InputError
from kernwright.spec.load import shipped_specs
from kernwright.spec.text import read_text
from kernwright.spec.values import show

_MOST_BYTES = 64 << 20
_SHAPE = 'A vector file is JSON such as {"cases": [{"key": "00ff...", "plaintext": "...", "ciphertext": "..."}]}.'


@dataclass(frozen=True)
class VectorFile:
    path: Path
    is_named: bool  # by the user, not found in a folder
    head: dict[str, Any]
    cases: list[dict[str, Any]]

    def is_for(self, name: str) -> bool:
        titles = (self.path.stem, str(self.head.get("scheme")))
        return any(
            re.sub(r"[\W_]", "", title.lower().removesuffix("-seeded")) == re.sub(r"[\W_]", "", name)
            for title in titles
        )

    def error(self, number: int, cause: str, remedy: str = _SHAPE) -> InputError:
        return InputError(f"{self.path}: case {number}: {cause}\n  {remedy}")

    def hex_field(self, number: int, key: str) -> bytes:
        value = self.cases[number].get(key)
        try:
            return bytes.fromhex(re.sub(r"\s|^0[xX]", "", value))  # type: ignore[arg-type]
        except (TypeError, ValueError):
            problem = "is missing" if value is None else f"is not hex bytes: {show(value)}"
            raise self.error(number, f"`{key}` {problem}") from None


def _lowered(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in pairs}


def files_for(name: str, paths: Sequence[Path], reproduces: Callable[[VectorFile], bool]) -> list[VectorFile]:
    """Those that bear this name, or that the model reproduces, or that the user named.

    One command may check several specs, so a named file is passed over if it bears another shipped spec's name.
    """
    files = list(_read_vectors(paths))
    chosen = [
        file
        for file in files
        if file.is_for(name) or reproduces(file) or (file.is_named and not any(map(file.is_for, shipped_specs())))
    ]
    if not (chosen := chosen or [file for file in files if file.is_named]):
        raise InputError(f"--vectors {paths[0]}: no file there is for {name}\n  Name the file itself.")
    return chosen


def _read_vectors(paths: Sequence[Path]) -> Iterator[VectorFile]:
    """Within a folder, JSON of another shape is passed over."""
    for given in paths:
        for path in sorted(given.rglob("*.json")) if given.is_dir() else [given]:
            try:
                head = json.loads(read_text(path, _MOST_BYTES), object_pairs_hook=_lowered)
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path}: not valid JSON: {str(error)[:200]}\n  {_SHAPE}") from None
            head = {"cases": head} if isinstance(head, list) else head
            cases = head.get("cases") if isinstance(head, dict) else None
            if isinstance(cases, list) and cases and all(isinstance(case, dict) for case in cases):
                yield VectorFile(path, path is given, head, cases)
            elif path is given:
                raise InputError(f"{path}: it has no list of cases\n  {_SHAPE}")
