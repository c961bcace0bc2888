"""Files of test vectors: JSON with a list of `cases`, in which byte strings are hex; or one of NIST's forms."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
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

    def hex_field(self, number: int, key: str, remedy: str = _SHAPE) -> bytes:
        value = self.cases[number].get(key)
        try:
            return bytes.fromhex(re.sub(r"\s|^0[xX]", "", value))  # type: ignore[arg-type]
        except (TypeError, ValueError):
            problem = "is missing" if value is None else f"is not hex bytes: {show(value)}"
            raise self.error(number, f"`{key}` {problem}", remedy) from None


def _lowered(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in pairs}


def files_for(name: str, paths: Sequence[Path], reproduces: Callable[[VectorFile], bool]) -> list[VectorFile]:
    """Those that bear this name, or that the model reproduces, or that the user named.

    One command may check several specs, so a named file is passed over if it bears another shipped spec's name.
    """
    files = list(read_vectors(paths))
    chosen = [
        file
        for file in files
        if file.is_for(name) or reproduces(file) or (file.is_named and not any(map(file.is_for, shipped_specs())))
    ]
    if not (chosen := chosen or [file for file in files if file.is_named]):
        raise InputError(f"--vectors {paths[0]}: no file there is for {name}\n  Name the file itself.")
    return chosen


def read_vectors(paths: Sequence[Path]) -> Iterator[VectorFile]:
    """Within a folder, a file of another shape is passed over."""
    for given in paths:
        found = sorted(path for path in given.rglob("*") if path.suffix.lower() in (".json", ".rsp") and path.is_file())
        for path in found if given.is_dir() else [given]:
            text = read_text(path, _MOST_BYTES)
            heads = [_response_file(text)] if path.suffix.lower() == ".rsp" else _json_heads(path, text)
            usable = [head for head in heads if _is_cases(head.get("cases"))]
            yield from (VectorFile(path, path is given, head, head["cases"]) for head in usable)
            if path is given and not usable:
                raise InputError(
                    f"{path}: it has no list of cases\n  {_SHAPE} A KEM's may also be NIST's ACVP or .rsp."
                )


def _is_cases(cases: object) -> bool:
    return isinstance(cases, list) and bool(cases) and all(isinstance(case, dict) for case in cases)


def _json_heads(path: Path, text: str) -> list[dict[str, Any]]:
    """An ACVP file counts as one file for each group, whose own fields pass to its cases."""
    try:
        head = json.loads(text, object_pairs_hook=_lowered)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {str(error)[:200]}\n  {_SHAPE}") from None
    if isinstance(head, list):  # the ACVP server wraps its document in a list, after a version
        head = next((each for each in head if isinstance(each, dict) and "testgroups" in each), {"cases": head})
    if not isinstance(head, dict) or not _is_cases(groups := head.get("testgroups")):
        return [_with_all_cases(head)] if isinstance(head, dict) else []
    if not all(isinstance(group.get("tests"), list) for group in head["testgroups"]):
        raise InputError(f"{path}: a group's `tests` is not a list\n  Is the file whole?")
    return [
        {"scheme": group.get("parameterset"), "cases": [group | test for test in group["tests"]]}
        for group in _with_expected_results(path, groups)
        if _is_cases(group.get("tests"))
    ]


def _with_all_cases(head: dict[str, Any]) -> dict[str, Any]:
    """Lists such as `refill_cases` join the plain ones. A signature scheme's cases are its keys, or its one key."""
    if "cases" not in head:
        return head | {"cases": [head] if "key_seed" in head else head.get("keys")}
    lists = [cases for key, cases in head.items() if key.endswith("_cases") and _is_cases(cases)]
    return head | {"cases": list(chain(head["cases"], *lists))} if _is_cases(head.get("cases")) else head


def _with_expected_results(path: Path, groups: Any) -> Any:
    """ACVP's prompt.json has only the inputs, and the file beside it the answers."""
    answers = path.with_name("expectedResults.json")
    if path.name != "prompt.json" or not answers.is_file():
        return [] if path == answers and path.with_name("prompt.json").is_file() else groups
    try:
        known = json.loads(read_text(answers, _MOST_BYTES), object_pairs_hook=_lowered)["testgroups"]
        by_number = {test["tcid"]: test for group in known for test in group["tests"]}
        return [group | {"tests": [test | by_number[test["tcid"]] for test in group["tests"]]} for group in groups]
    except (ValueError, RecursionError, LookupError, TypeError):
        raise InputError(f"{answers}: it does not answer {path.name}\n  Use internalProjection.json.") from None


def _response_file(text: str) -> dict[str, Any]:
    """NIST's known answers: lines of `name = value`, in records that begin with `count`."""
    cases: list[dict[str, str]] = []
    for name, value in re.findall(r"^[ \t]*(\w+)[ \t]*=[ \t]*(.*?)\s*$", text, re.MULTILINE):
        cases += [{} for _ in range(name.lower() == "count" or not cases)]
        cases[-1][name.lower()] = value
    title = re.match(r"\s*#(.*)", text)
    return {"scheme": title and title[1].strip(), "cases": cases}
