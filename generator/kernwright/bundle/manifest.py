"""`manifest.json`: a bundle's contracts, and the record of which files Kernwright wrote."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError, model_validator

from kernwright.contracts import Contract, Identifier, Record
from kernwright.errors import InputError
from kernwright.spec.load import spec_from_tables
from kernwright.spec.models import Source, Spec
from kernwright.spec.text import read_text

MANIFEST = "manifest.json"
FORMAT = 1
_MOST_BYTES = 8 << 20


class FunctionRecord(Record):
    stack_bytes: int
    instructions: int | None = None  # executed per call at the largest count; None where a compiler decides


class Auxiliary(Record):
    """A further transform, modulo a prime of the generator's choice."""

    prime: int
    length: int
    radices: tuple[int, ...]
    root: int
    product_factor: int
    order: list[int]


class TargetRecord(Record):
    source: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*\.[cS]$")]
    ranges: dict[str, tuple[int, int]] = Field(default_factory=dict)
    order: list[int] = Field(default_factory=list)
    product_factor: int = 1
    auxiliaries: list[Auxiliary] = Field(default_factory=list)
    kernels: list[Contract] = Field(default_factory=list)  # those that only this target's glue calls
    functions: dict[Identifier, FunctionRecord]


class Manifest(Record):
    format: int = FORMAT
    generator: str
    license: str
    prefix: Identifier
    spec: dict[str, Any]
    contracts: list[Contract]
    targets: dict[Identifier, TargetRecord]
    code: dict[str, str]  # of each library file, a digest that ignores comments and spacing
    files: dict[str, str]  # SHA-256 of every other file that Kernwright wrote, with LF line endings
    clocks: list[tuple[int, int]] | None = None  # of hardware: each mode's latency and interval
    members: list["Manifest"] | None = None  # of a library
    library: Identifier | None = None  # of a member: the prefix of the library, whose files it names
    checksum: str = ""  # of all the above

    @property
    def assembly_prefix(self) -> str:
        """Of the macros that its assembly files ask for."""
        return self.library or self.prefix

    @model_validator(mode="after")
    def _is_consistent(self) -> "Manifest":
        ranges = {name for c in self.contracts for p in c.parameters for name in (p.takes, p.gives) if name}
        for name, target in self.targets.items():
            complete = ranges <= target.ranges.keys() and all(
                c.name in target.functions for c in self.contracts + target.kernels
            )
            if not complete or sorted(target.order) != list(range(len(target.order))):
                raise ValueError(f"the record of {name} is incomplete")
        return self

    def to_json(self) -> str:
        data = self.model_dump(mode="json", exclude={"checksum"})
        data = {key: value for key, value in data.items() if value is not None}
        return _layout(data | {"checksum": _checksum(data)}, depth=0) + "\n"


def file_digest(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _checksum(data: dict[str, Any]) -> str:
    return file_digest(json.dumps({k: v for k, v in data.items() if k != "checksum"}, sort_keys=True).encode())


def _layout(value: Any, depth: int) -> str:
    """Indented down to single records, each of which keeps to one line."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    if depth > 1 and not any(isinstance(member, dict) or str(member).startswith("[{") for member in members):
        return json.dumps(value)
    if isinstance(value, dict):
        lines, brackets = [f"{json.dumps(key)}: {_layout(item, depth + 1)}" for key, item in value.items()], "{}"
    elif isinstance(value, list):
        lines, brackets = [_layout(item, depth + 1) for item in value], "[]"
    else:
        return json.dumps(value)
    inside = ",\n".join("  " * (depth + 1) + line for line in lines)
    return f"{brackets[0]}\n{inside}\n{'  ' * depth}{brackets[1]}"


def read_manifest(folder: Path) -> tuple[Manifest, bool]:
    """The manifest, and whether it is as Kernwright wrote it."""
    path = folder / MANIFEST
    remedy = f"Restore it, or generate the bundle again from {folder / 'spec.toml'}, into another folder."
    try:
        data = json.loads(read_text(path, _MOST_BYTES))
        if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
            raise InputError(f"{path}: format {data['format']} is from a later release\n  Upgrade Kernwright.")
        return Manifest.model_validate(data), data.get("checksum") == _checksum(data)
    except ValidationError as error:
        detail = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, detail['loc']))}: {detail['msg']}\n  {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {str(error)[:200]}\n  {remedy}") from None


def source_text(folder: Path, name: str) -> str:
    """A missing file is empty, so that whatever looks into it says what it lacks."""
    return path.read_text(errors="replace") if (path := folder / name).is_file() else ""


def recorded_spec(folder: Path, manifest: Manifest) -> Spec:
    return spec_from_tables(manifest.spec, Source(str(folder / MANIFEST)))
