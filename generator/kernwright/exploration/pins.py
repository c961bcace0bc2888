"""Writes the winners into the user's spec, keeping its comments and its encoding."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from kernwright.errors import InputError
from kernwright.exploration.variants import Variant, is_tuning_key
from kernwright.paths import data_folder
from kernwright.spec.load import load_spec, with_settings
from kernwright.spec.models import Spec
from kernwright.spec.text import decoded, normal_key, normal_path, read_text


def refuse_other_keys(spec: Spec, targets: Sequence[str], varied: Iterable[str]) -> None:
    """Any other key changes what the code computes, and the fastest such variant is no winner."""
    for key in (*map(normal_path, varied), *spec.overridden):
        if not any(is_tuning_key(spec, target, key.rpartition(".")[2]) for target in targets):
            raise InputError(f"--write pins only tuning keys, and `{key}` is no tuning key\n  Set it in the file.")


def writable_path(spec: Spec) -> Path:
    path = Path(spec.file).resolve()
    if path.is_relative_to(data_folder("specs")) or not path.is_file():
        raise InputError(f"--write needs a spec file of your own, not {spec.file}\n  Copy it, and explore the copy.")
    return path


def pin_winners(spec: Spec, winners: Mapping[str, Variant]) -> None:
    pins = {f"{target}.{key}": value for target, winner in winners.items() for key, value in winner.settings.items()}
    if not pins:
        return
    path = writable_path(spec)
    original, wanted = path.read_bytes(), with_settings(load_spec(path), pins).as_data()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".kernwright-") as scratch:
        fresh = Path(scratch, path.name)
        try:
            document = tomlkit.parse(read_text(path))
            for key, value in pins.items():
                _set(document, key.split("."), value, top_level=True)
            old = decoded(original)
            text = document.as_string().replace("\n", "\r\n" if "\r\n" in (old.unicode_markup or "") else "\n")
            mark = original.removesuffix(old.markup)
            fresh.write_bytes(mark + text.encode(old.original_encoding or "utf-8"))
            is_right = load_spec(fresh).as_data() == wanted
        except (TOMLKitError, InputError, UnicodeError):
            is_right = False
        if not is_right:
            lines = "; ".join(f"{key} = {tomlkit.item(value).as_string()}" for key, value in pins.items())
            raise InputError(f"{path} cannot be edited safely, and is unchanged\n  Set these by hand: {lines}")
        shutil.copymode(path, fresh)
        fresh.replace(path)


def _set(table: Any, keys: list[str], value: Any, top_level: bool) -> None:
    spelt = next((key for key in table if normal_key(key, top_level) == keys[0]), keys[0])
    if len(keys) == 1:
        table[spelt] = value
    else:
        _set(table.setdefault(spelt, tomlkit.table()), keys[1:], value, top_level=False)
