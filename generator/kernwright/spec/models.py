"""The keys that every spec has, and the types from which a family makes its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Generic, TypeVar

import tomlkit
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

from kernwright.errors import SpecError
from kernwright.spec import values as spelled

FORMAT = 1
MOST_TABLE_ROWS = 1024


@dataclass(frozen=True)
class Source:
    """Where each key was given."""

    file: str = "spec"
    lines: Mapping[str, int] = field(default_factory=dict)
    overridden: Mapping[str, str] = field(default_factory=dict)  # the option that gave each
    are_options: bool = False  # of a command, not keys of a file
    whole: "tuple[Source, str, str] | None" = None  # of a part: the spec that holds it, under which key, and its title
    readers: tuple[str, ...] = ()  # the files that named this one, the outermost first

    def part(self, key: str, title: str) -> "Source":
        """Of a spec that stands as a table under one of these keys."""
        return Source(self.file, whole=(self, key, title), readers=self.readers)

    def error(self, key: str, cause: str, remedy: str, text_line: int = 0) -> SpecError:
        """`text_line` counts from 1 within the key's text, where that has several lines."""
        if self.whole:
            source, key, title = self.whole
            return source.error(key, f"{title}: {cause}", remedy)
        if self.are_options:
            return SpecError(f"--{key}", None, cause, remedy)
        if key in self.overridden:
            return SpecError(f"{self.file}: {self.overridden[key]} {key}", None, cause, remedy)
        if text_line and (first := self.lines.get(f"{key} text")):
            return SpecError(self.file, first + text_line - 1, cause, remedy)
        return SpecError(self.file, self.lines.get(key) or self.lines.get(key.partition(".")[0], 1), cause, remedy)


def within(low: int, high: int) -> BeforeValidator:
    return BeforeValidator(spelled.integer_within(low, high))


# Its family sets the limits, and knows a better remedy than the nearest of them.
_any_integer = spelled.integer_within(-(1 << spelled.MOST_BITS), 1 << spelled.MOST_BITS)

Number = Annotated[int, BeforeValidator(_any_integer)]
NumberSet = Annotated[tuple[int, ...], BeforeValidator(spelled.integer_set(_any_integer))]
NumberList = Annotated[tuple[int, ...], BeforeValidator(spelled.integer_list(MOST_TABLE_ROWS + 1))]
Word = Annotated[str, BeforeValidator(spelled.word)]
Chance = Annotated[str, BeforeValidator(spelled.probability)]
Flag = Annotated[bool, BeforeValidator(spelled.boolean)]
_Kind = TypeVar("_Kind", bound="Spec")


class Keys(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class M4Options(Keys):
    fpu: Flag = False
    reserve_r9: Flag = False


class Spec(Keys):
    """A spec that has the right shape. `load_spec` makes one."""

    family: ClassVar[str]  # its name in the registry, and that of its templates' folder

    format: Annotated[int, within(1, FORMAT)] = FORMAT
    kind: str
    name: Annotated[str, BeforeValidator(spelled.bundle_name)]
    license: Annotated[str, BeforeValidator(spelled.licence)] = "MIT-0"
    m4: M4Options = M4Options()
    _source: Source = PrivateAttr(default_factory=Source)

    @property
    def prefix(self) -> str:
        return self.name.replace("-", "_")

    @property
    def uses_arm_sha3(self) -> bool:
        return False

    @property
    def has_fast_arm_sha3(self) -> bool:
        return False

    @property
    def source(self) -> Source:
        return self._source

    @property
    def file(self) -> str:
        return self._source.file

    @property
    def overridden(self) -> frozenset[str]:
        """The dotted keys that did not come from the file."""
        return frozenset(self._source.overridden)

    def error(self, key: str, cause: str, remedy: str, text_line: int = 0) -> SpecError:
        source = self._source
        is_from_the_file = key in source.lines and key not in source.overridden and not text_line
        if is_from_the_file and "--set" in source.overridden.values():
            remedy += f" To leave the file as it is, give `{key}` with --set too."
        return source.error(key, cause, remedy, text_line)

    def derived(self, model: type[_Kind], **keys: Any) -> _Kind:
        """The spec of one of its parts. The keys are taken as they are, and an error points into this spec's file."""
        tables = {name: field.annotation for name, field in model.model_fields.items() if field.validate_default}
        empty = {name: table() for name, table in tables.items() if table}
        part = model.model_construct(kind=self.kind, name=self.name, **empty, **keys)
        part._source = self._source
        return part

    def tuning(self, target: str, key: str) -> tuple[str, Any]:
        """Returns the dotted key that decides for this target, and its value or None. The target's own table wins."""
        own = getattr(getattr(self, target), key)
        return (key, getattr(self, key)) if own is None else (f"{target}.{key}", own)

    def as_data(self) -> dict[str, Any]:
        data = self.model_dump(mode="json", exclude_none=True)
        return {key: value for key, value in data.items() if value != {}}

    def as_toml(self) -> str:
        data = self.as_data()
        texts = (key for key, value in data.items() if isinstance(value, str) and "\n" in value)
        return tomlkit.dumps(data | {key: tomlkit.string(data[key], multiline=True) for key in texts})


_Tuning = TypeVar("_Tuning", bound=Keys)
_M4Tuning = TypeVar("_M4Tuning", bound=M4Options)


def tuning_table() -> Any:
    return Field(default_factory=dict, validate_default=True)


class TunedSpec(Spec, Generic[_Tuning, _M4Tuning]):
    """A spec with tuning keys, which may stand at its top or in a target's own table."""

    c: _Tuning = tuning_table()
    avx2: _Tuning = tuning_table()
    avx512: _Tuning = tuning_table()
    neon: _Tuning = tuning_table()
    m4: _M4Tuning = tuning_table()


class NeonOptions(Keys):
    sha3: Flag = False
    fast_sha3: Flag = False


class HashingSpec(Spec):
    neon: NeonOptions = NeonOptions()

    @property
    def uses_arm_sha3(self) -> bool:
        return self.neon.sha3 or self.neon.fast_sha3

    @property
    def has_fast_arm_sha3(self) -> bool:
        return self.neon.fast_sha3


class FallibleSpec(HashingSpec):
    """Of a scheme whose decryption can fail."""

    max_failure: Chance = "2^-64"
