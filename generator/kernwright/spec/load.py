"""From a path or a shipped name, and any overrides, to a spec of the right shape."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from kernwright.errors import InputError, SpecError
from kernwright.family import kinds, record_for
from kernwright.paths import data_folder
from kernwright.spec.models import FORMAT, Source, Spec
from kernwright.spec.text import normal_key, normal_path, parse_toml, read_text
from kernwright.spec.values import BadValueError, guess, show, suggestion, target_named

# What papers and standards call a key. By spelling alone, eta2 would be taken for eta_s.
_OTHER_NAMES = {"degree": "n", "prime": "q", "k": "rank", "eta1": "eta_s", "eta2": "eta_e"}


def shipped_specs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(data_folder("specs").glob("*/*.toml"))}


def parse_override(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, with a TOML value or else bare text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {show(text)} is not KEY=VALUE\n  For example, --set q=7681 or --set m4.fpu=true.")
    try:
        (parsed,) = tomllib.loads(f"value = {value}").values()
    except (ValueError, RecursionError):
        parsed = value.strip()
    return key, parsed


def load_spec(spec: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Spec:
    """Reads a spec file, or the shipped spec of that name. `overrides` maps dotted keys to values."""
    path = _locate(os.fspath(spec))
    tables, lines = parse_toml(read_text(path), str(path))
    return spec_from_tables(tables, Source(str(path), lines), overrides, default_name=path.stem)


def load_part(name: str, whole: Source, key: str) -> Spec:
    """Reads a spec that another names: a file beside that one, or else a shipped spec.

    Where the key was given on the command line, the path may also start from the current folder.
    """
    typed = Path(name.strip().replace("\\", "/"))
    beside = Path(whole.file).parent / typed
    if key in whole.overridden and not os.path.isfile(beside):  # noqa: PTH113
        beside = typed
    shipped = None if os.path.isfile(beside) else shipped_specs().get(_shipped_name(name.strip()))  # noqa: PTH113
    path = shipped or _locate(str(beside))
    readers = (*whole.readers, os.path.realpath(whole.file))
    if os.path.realpath(path) in readers:
        raise InputError(f"{path} would be a part of itself\n  Name another spec.")
    tables, lines = parse_toml(read_text(path), str(path))
    return spec_from_tables(tables, Source(str(path), lines, readers=readers), default_name=path.stem)


def with_settings(spec: Spec, overrides: Mapping[str, Any], option: str = "--set") -> Spec:
    """An error in one of these keys names `option` as its place."""
    return spec_from_tables(spec.model_dump(exclude_unset=True), spec._source, overrides, option=option)


def _shipped_name(name: str) -> str:
    return name.lower().replace("_", "-")


def _locate(name: str) -> Path:
    shipped, is_folder = shipped_specs(), os.path.isdir(name)  # noqa: PTH112 (Path raises on overlong names)
    if os.path.exists(name) and not is_folder:  # noqa: PTH110
        return Path(name)
    if found := shipped.get(_shipped_name(name)):
        return found
    if nearby := [path for path in (Path(f"{name}.toml"), Path(name, "spec.toml")) if os.path.isfile(path)]:  # noqa: PTH113
        remedy = f"Did you mean `{nearby[0]}`?"
    elif is_folder:
        remedy = "Name a .toml file."
    elif name in kinds():
        remedy = f"That is a kind. Start a spec with: kernwright new {name} > my-{name}.toml"
    elif target_named(name):
        remedy = "That is a target. Join targets with commas and no spaces, as in --target avx2,m4."
    else:
        remedy = f"{guess(Path(name).name, shipped)}`kernwright list` shows the shipped specs."
    cause = "is a folder, not a spec" if is_folder else "is neither a file nor a shipped spec"
    raise InputError(f"{name!r} {cause}\n  {remedy}")


def spec_from_tables(
    tables: Mapping[str, Any],
    source: Source,
    overrides: Mapping[str, Any] | None = None,
    default_name: str = "",
    option: str = "--set",
) -> Spec:
    data = _normal_keys(tables, source)
    settings = {normal_path(key): value for key, value in (overrides or {}).items()}
    source = replace(source, overridden={**source.overridden, **dict.fromkeys(settings, option)})
    for key, value in settings.items():
        _override(data, key, value, source)
    if isinstance(data.get("format"), int) and data["format"] > FORMAT:
        remedy = f"This release reads format {FORMAT}; upgrade Kernwright."
        raise source.error("format", f"format {show(data['format'])} is from a later release", remedy)
    model = _model_for(data, source)
    _refuse_unknown_keys(data, model, source)
    data.setdefault("name", default_name)
    try:
        spec = model.model_validate(data, context=source)
    except ValidationError as error:
        raise _first_error(error, model, source) from None
    spec._source = source
    return spec


def _normal_keys(tables: Mapping[str, Any], source: Source, within: str = "") -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in tables.items():
        name = normal_key(key, top_level=not within)
        if isinstance(value, dict) and not within:
            value = _normal_keys(value, source, f"{name}.")
            if isinstance(earlier := data.get(name), dict) and earlier.keys().isdisjoint(value):
                value |= data.pop(name)
        if name in data:
            raise source.error(within + name, f"{show(within + name)} is given twice, in two spellings", "Keep one.")
        data[name] = value
    return data


def _override(data: dict[str, Any], key: str, value: Any, source: Source) -> None:
    *tables, last = key.split(".")
    for name in tables:
        data = data.setdefault(name, {})
        if not isinstance(data, dict):
            raise source.error(key, f"{show(name)} is not a table", f"Write --set {name}=VALUE.")
    data[last] = _normal_keys(value, source, f"{key}.") if isinstance(value, dict) else value


def _model_for(data: dict[str, Any], source: Source) -> type[Spec]:
    if "kind" not in data:
        likely = max(kinds(), key=lambda kind: len(data.keys() & record_for(kind).spec.model_fields.keys()))
        _refuse_unknown_keys(data, record_for(likely).spec, source)
        remedy = f'Add kind = "{likely}". The kinds are: {", ".join(kinds())}.'
        raise source.error("kind", "the key `kind` is missing", remedy)
    kind = data["kind"].strip().lower() if isinstance(data["kind"], str) else ""
    if kind not in kinds():
        raise source.error("kind", f"unknown kind {show(data['kind'])}", suggestion(kind, kinds()))
    data["kind"] = kind
    return record_for(kind, "".join(filter(str.isalnum, str(data.get("scheme")).lower()))).spec


def _tables_of(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    annotations = {name: field.annotation for name, field in model.model_fields.items() if not field.exclude}
    return {name: kind for name, kind in annotations.items() if isinstance(kind, type) and issubclass(kind, BaseModel)}


def _refuse_unknown_keys(data: Mapping[str, Any], model: type[BaseModel], source: Source) -> None:
    tables = _tables_of(model)
    known = [name for name, field in model.model_fields.items() if name not in tables and not field.exclude]
    known += [f"{name}.{key}" for name, table in tables.items() for key in table.model_fields]
    for name, value in data.items():
        is_table = isinstance(value, dict) and name not in known
        for key in [f"{name}.{inner}" for inner in value] if is_table else [name]:
            if key not in known:
                raise source.error(key, f"unknown key {show(key)}", _key_remedy(key, known))
        if is_table and name not in tables:
            raise source.error(name, f"unknown table {show(name)}", suggestion(name, tables))


def _key_remedy(key: str, known: Sequence[str]) -> str:
    table, _, inner = key.partition(".")
    if key in ("target", "targets"):
        return "A spec serves every target. Choose some on the command line, as in --target avx2,m4."
    if inner in known:
        return f"Move `{inner}` above the [{table}] line: it belongs to no table."
    meant = _OTHER_NAMES[key] if _OTHER_NAMES.get(key) in known else key
    distinct = [name for name in known if name.partition(".")[2] not in known]  # not each target's tuning keys again
    return f"{guess(meant, known if inner else distinct)}The choices are: {', '.join(distinct)}."


def _first_error(error: ValidationError, model: type[BaseModel], source: Source) -> SpecError:
    details = error.errors()[0]
    key = ".".join(map(str, details["loc"]))
    if details["type"] == "missing":
        missing = [str(each["loc"][0]) for each in error.errors() if each["type"] == "missing"]
        first, *others = (f"{name} = {(model.model_fields[name].examples or ['...'])[0]}" for name in missing)
        remedy = f"Add it, as in {first}." + (f" Also missing, with examples: {'; '.join(others)}." if others else "")
        return source.error(key, f"the key `{key}` is missing", remedy)
    reason = details.get("ctx", {}).get("error")
    if isinstance(reason, BadValueError):
        return source.error(key, f"`{key}` {reason.cause}", reason.remedy)
    return source.error(key, f"`{key}`: {details['msg']}", "`kernwright new KIND` prints an example.")
