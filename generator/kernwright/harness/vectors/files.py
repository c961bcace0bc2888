"""From files to groups of cases. The form, JSON or NIST's `.rsp`, is told by content."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from kernwright.errors import InputError
from kernwright.harness.vectors.case import Case, hex_bytes, is_data
from kernwright.spec.text import read_text
from kernwright.spec.values import show

_MOST_BYTES = 64 << 20
_FORMS = "A vector file is JSON with a list of `cases`, ACVP's JSON, or NIST's lines of `name = value`."
_PROMPT, _ANSWERS = "prompt.json", "expectedResults.json"
_TITLES = ("parameterset", "scheme", "sampler")
_PARTS = ("signatures", "resultsarray")  # a case that has these is still a case itself

# What editors and chat windows leave in JSON: comments, a Markdown fence, a last comma. Strings are kept as they are.
_ASIDE = r"(?://|#|```)[^\n]*+|/\*(?s:.*?)\*/"
_NOT_JSON = re.compile(rf"""("(?:[^"\\]++|\\.)*+")|{_ASIDE}|,(?=\s*+[\]}}])""")
_JSON_START = re.compile(rf"(?>\s+|{_ASIDE})*+(\[(?>\s+|{_ASIDE})*+[{{\]]|\{{)")

_Object = dict[str, Any]


@dataclass
class Group:
    title: str  # what it says it is for, or else its file's name
    cases: list[Case]
    stray_line: InputError | None = None  # which matters only if the group is for the spec


@dataclass
class VectorFile:
    path: Path
    is_named: bool  # by the user, not found in a folder
    groups: list[Group] = field(default_factory=list)
    why_empty: str = "it holds no test vectors"


def read_files(paths: Sequence[Path]) -> Iterator[VectorFile]:
    named = {path.resolve() for path in paths}
    for path in {path.resolve(): path for given in paths for path in _files_in(given)}.values():
        file = VectorFile(path, path.resolve() in named)
        if not file.is_named and path.stat().st_size > _MOST_BYTES:
            file.why_empty = f"it has more than {_MOST_BYTES >> 20} MiB"
        elif path.name == _ANSWERS and path.with_name(_PROMPT).is_file():
            if file.is_named and path.with_name(_PROMPT).resolve() not in named:
                raise InputError(f"{path}: it has only the answers\n  Name {_PROMPT}, which lies beside it.")
            file.why_empty = f"it is read with {_PROMPT}"
        else:
            file.groups = _groups_in(path, file.is_named)
            if file.is_named and not file.groups:
                raise InputError(f"{path}: it has no cases\n  {_FORMS}")
        for group in file.groups:
            for before, case in pairwise(group.cases):
                case.before = before
        yield file


def _files_in(given: Path) -> list[Path]:
    if not given.is_dir():
        return [given]
    visible = (path for path in given.rglob("*") if not any(part[0] == "." for part in path.relative_to(given).parts))
    return sorted(path for path in visible if path.is_file())


def _groups_in(path: Path, is_named: bool) -> list[Group]:
    text = read_text(path, _MOST_BYTES).strip("\ufeff\x1a")
    is_prose = (
        not is_named and text.rpartition("```")[2].strip() and text.count("```") > 1
    )  # it goes on after an example
    if _JSON_START.match(text) and not is_prose:
        return _json_groups(path, text)
    groups = _response_groups(path, text)
    is_damaged_json = not groups and path.suffix.lower() == ".json" and text.strip()
    return _json_groups(path, text) if is_damaged_json else groups


def _object(path: Path, pairs: list[tuple[str, Any]]) -> _Object:
    found: _Object = {}
    for key, value in pairs:
        if found.setdefault(key.strip().lower(), value) != value:
            raise InputError(f"{path}: one object has the key {show(key)} twice\n  Merge the two, or rename one.")
    return found


def _json(path: Path, text: str) -> Any:
    try:
        return json.loads(_NOT_JSON.sub(r"\1", text), object_pairs_hook=partial(_object, path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {str(error)[:200]}\n  {_FORMS}") from None


def _json_groups(path: Path, text: str) -> list[Group]:
    document = _json(path, text)
    if path.name == _PROMPT and (answers := path.with_name(_ANSWERS)).is_file():
        _add_answers(document, _json(answers, read_text(answers, _MOST_BYTES)), answers)
    if isinstance(document, list):  # the ACVP server puts a version before its document
        document = {"cases": [each for each in document if not (isinstance(each, dict) and [*each] == ["acvversion"])]}
    try:
        return list(_groups_under(path, document, {}, ""))
    except RecursionError:
        raise InputError(f"{path}: it is nested too deeply\n  {_FORMS}") from None


def _lists(path: Path, node: _Object, place: str) -> dict[str, list[_Object]]:
    """Every list of objects holds cases or groups, whatever its name."""
    lists = {key: x for key, x in node.items() if isinstance(x, list) and any(isinstance(each, dict) for each in x)}
    for key, items in lists.items():
        for number in (number for number, item in enumerate(items) if not isinstance(item, dict)):
            raise InputError(f"{path}: {place}{key}[{number}] is {show(items[number])}, not a case\n  {_FORMS}")
    return lists


def _groups_under(path: Path, node: _Object, inherited: _Object, place: str) -> Iterator[Group]:
    """An object's own fields pass to all that is listed in it."""
    lists = _lists(path, node, place)
    fields = inherited | {key: value for key, value in node.items() if key not in lists and value != []}
    if lists.keys() <= set(_PARTS):
        cases, lists = (list(_cases(path, node, inherited, "its one case")) if fields else []), {}
    else:
        cases = []
        _refuse_unused_fields(
            path,
            {key: x for key, x in node.items() if key not in lists},
            [item for items in lists.values() for item in items],
            place,
        )
    for key, items in lists.items():
        for number, item in enumerate(items):
            if _lists(path, item, place).keys() <= set(_PARTS):
                cases += _cases(
                    path, item, fields, place + (f"case {number}" if key == "cases" else f"{key}[{number}]")
                )
            else:
                yield from _groups_under(path, item, fields, f"{place}{key}[{number}].")
    titles = [str(next(filter(None, map(case.fields.get, _TITLES)), path.stem)) for case in cases]
    for title in dict.fromkeys(titles):
        yield Group(title, [case for case, its in zip(cases, titles, strict=True) if its == title])


def _refuse_unused_fields(path: Path, node: _Object, items: Sequence[_Object], place: str) -> None:
    for key, value in node.items():
        if is_data(key, value) and not isinstance(value, dict) and all(item.get(key, value) != value for item in items):
            cause = (
                f"{place.rstrip('.') or 'the top level'} has {show(key)}, and so has every case that is listed in it"
            )
            raise InputError(f"{path}: {cause}\n  List cases side by side, not inside each other.")


def _cases(path: Path, node: _Object, inherited: _Object, place: str) -> Iterator[Case]:
    parts = _lists(path, node, place)
    fields = inherited | {key: value for key, value in node.items() if key not in parts and value != []}
    place = f"tcId {node['tcid']}" if "tcid" in node else place
    yield Case(path, place, fields, has_parts=bool(parts))
    for key, items in parts.items():
        for number, item in enumerate(items):
            yield Case(path, f"{place}, {key}[{number}]", fields | item)


def _tests(document: Any) -> list[_Object]:
    head = document[-1] if isinstance(document, list) else document
    return [test for group in head["testgroups"] for test in group["tests"]]


def _add_answers(prompt: Any, answers: Any, path: Path) -> None:
    try:
        questions, known = (sorted(_tests(each), key=lambda test: test["tcid"]) for each in (prompt, answers))
        is_answered = [test["tcid"] for test in questions] == [test["tcid"] for test in known]
    except (LookupError, TypeError):
        is_answered = False
    if not is_answered:
        raise InputError(f"{path}: its tests are not those of {_PROMPT}\n  Use internalProjection.json.")
    for question, answer in zip(questions, known, strict=True):
        question.update(answer)


def _response_groups(path: Path, text: str) -> list[Group]:
    """A record ends where a name comes again, and `count` always begins one. `[name = value]` holds for those below."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    comments = [line.lstrip("# ") for _, line in lines if line[0] == "#"]
    group = Group(comments[0] if comments else path.stem, [])
    section: _Object = {}
    record: set[str] = set()
    for number, line in (each for each in lines if each[1][0] != "#"):
        if header := re.fullmatch(r"\[([^=\]]*)=?([^\]]*)\]", line):
            section, record = section | {header[1].strip().lower(): header[2].strip()}, set()
        elif entry := re.fullmatch(r"(\w+)\s*=\s*([^#]*?)\s*(#.*)?", line):
            if (name := entry[1].lower()) in record or name == "count" or not record:
                group.cases.append(Case(path, f"the record at line {number}", dict(section), " ".join(comments[:9])))
                record = set()
            group.cases[-1].fields[name] = entry[2]
            record.add(name)
        else:
            cause = f"{path}:{number}: {show(line)} is not `name = value`\n  Keep each value on one line."
            group.stray_line = group.stray_line or InputError(cause)
    has_data = any(len(hex_bytes(value) or b"") > 1 for case in group.cases for value in case.fields.values())
    return [group] if has_data or (group.cases and not group.stray_line) else []
