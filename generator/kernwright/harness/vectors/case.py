"""One case of a vector file, which keeps track of the fields that were read."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kernwright.errors import InputError
from kernwright.spec.values import show

_LEAST_DATA_BYTES = 4
_DESCRIPTIONS = re.compile(r"(\w+_)?(source|comments?|notes?|name|id|count|date|version|commit|params|generator)")


class LeftOutError(Exception):
    """The case is understood, and cannot be run. The message says why."""


def hex_bytes(value: object) -> bytes | None:
    try:
        return bytes.fromhex(re.sub(r"[\s\u200b]|^\s*0[xX]", "", value))  # type: ignore[call-overload]
    except (TypeError, ValueError):
        return None


def is_data(name: str, value: object) -> bool:
    """Whether a field that nothing reads could hold an answer."""
    waiting = [(name, value)]
    while waiting:
        name, value = waiting.pop()
        if _DESCRIPTIONS.fullmatch(name):
            continue
        if isinstance(value, dict | list):
            waiting += value.items() if isinstance(value, dict) else (("", item) for item in value)
        elif (not name and isinstance(value, int)) or len(hex_bytes(value) or b"") >= _LEAST_DATA_BYTES:
            return True
    return False


def bare(text: object) -> str:
    """So that `ML-KEM-768`, `ml_kem_768` and `MLKEM768` are one name."""
    return re.sub(r"[\W_]", "", str(text).lower())


@dataclass
class Case:
    path: Path
    place: str  # within the file, in words
    fields: dict[str, Any]  # by their names in lower case, those of its group included
    heading: str = ""  # the comments that open a .rsp file
    before: "Case | None" = None  # the case that precedes it in its group
    has_parts: bool = False  # the cases that follow were listed inside it
    read: set[str] = field(default_factory=set)
    not_checked: dict[str, str] = field(default_factory=dict)  # why, by field

    @property
    def label(self) -> str:
        return f"{self.path.name}, {self.place}"

    def error(self, cause: str, remedy: str) -> InputError:
        return InputError(f"{self.path}: {self.place}: {cause}\n  {remedy}")

    def spelling(self, *names: str) -> str | None:
        return next((name for name in names if self.fields.get(name) is not None), None)

    def size(self, *names: str) -> int | None:
        """Of a field of hex bytes, without taking it."""
        data = hex_bytes(self.fields.get(self.spelling(*names) or ""))
        return None if data is None else len(data)

    def take(self, *names: str) -> Any:
        """The field that has one of these names, or None."""
        if (name := self.spelling(*names)) is None:
            return None
        self.read.add(name)
        return self.fields[name]

    def take_bytes(self, *names: str) -> bytes | None:
        if (value := self.take(*names)) is not None and hex_bytes(value) is None:
            raise self.error(f"`{self.spelling(*names)}` is not hex bytes: {show(value)}", "Write two digits a byte.")
        return hex_bytes(value)

    def take_number(self, *names: str) -> int | None:
        if (value := self.take(*names)) is not None and not re.fullmatch(r"\s*\d{1,12}\s*", str(value), re.ASCII):
            raise self.error(f"`{self.spelling(*names)}` is not a count: {show(value)}", "Write it in decimal.")
        return None if value is None else int(value)

    def need_bytes(self, shape: str, *names: str) -> bytes:
        if (data := self.take_bytes(*names)) is None:
            raise self.error(f"`{names[0]}` is missing", shape)
        return data

    def leave(self, reason: str, *names: str) -> None:
        self.not_checked |= {name: reason for name in names if name in self.fields}
