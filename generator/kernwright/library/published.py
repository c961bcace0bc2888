"""How a spec differs from the shipped one that it is named after, so that no bundle passes for what it is not."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from kernwright.spec.load import load_spec, shipped_specs
from kernwright.spec.models import Spec

DefiningKeys = Callable[[Any], Mapping[str, Any]]  # of a spec, in normal form: those that decide what it computes

_LONGEST_VALUE = 24


class Likeness(NamedTuple):
    name: str  # of the shipped spec
    differences: dict[str, tuple[Any, Any]]  # by key, our value and its value

    @property
    def changes(self) -> str:
        """Our side of the differences."""
        return ", ".join(_setting(key, ours) for key, (ours, _) in self.differences.items())

    def is_misnamed(self, spec: Spec) -> bool:
        """Whether the spec equals this one, and bears the name of another."""
        return not self.differences and _shipped_name(spec) not in (None, self.name)

    def notices(self, spec: Spec) -> list[str]:
        if self.is_misnamed(spec):
            return [f"Despite its name, this bundle has the parameters of {self.name}."]
        if not self.differences:
            return []
        contrasts = "; ".join(_contrast(key, *values) for key, values in self.differences.items())
        return [f"This is not {self.name} as published, and does not interoperate with it: {contrasts}."]


def _text(value: object) -> str:
    """Empty where it is too long to show."""
    text = json.dumps(value).strip('"')
    return text if value is not None and len(text) <= _LONGEST_VALUE else ""


def _setting(key: str, value: object) -> str:
    return f"{key} = {_text(value)}" if _text(value) else f"{key} differs"


def _contrast(key: str, ours: object, theirs: object) -> str:
    return _setting(key, ours) + (f" in place of {_text(theirs)}" if _text(ours) and _text(theirs) else "")


def _shipped_name(spec: Spec) -> str | None:
    name = spec.name.replace("_", "-")
    return name if name in shipped_specs() else None


def _likeness(keys: Mapping[str, Any], shipped: Spec, defining: DefiningKeys) -> Likeness:
    theirs = defining(shipped)
    return Likeness(shipped.name, {key: (value, theirs[key]) for key, value in keys.items() if value != theirs[key]})


def nearest_published(spec: Spec, defining: DefiningKeys) -> Likeness:
    """Of its scheme's shipped sets: one that it equals, or else the one that it is named after, or else the closest."""
    keys, scheme = defining(spec), spec.model_dump()["scheme"].lower()
    of_this_kind = (load_spec(path) for path in shipped_specs().values() if path.parent.name == spec.kind)
    sets = [_likeness(keys, each, defining) for each in of_this_kind if each.model_dump()["scheme"] == scheme]
    return min(sets, key=lambda each: (bool(each.differences), each.name != _shipped_name(spec), len(each.differences)))


def borrowed_name_notices(spec: Spec, defining: DefiningKeys) -> list[str]:
    """For a spec that is no scheme. Its name claims something only if a shipped spec bears it too."""
    name = _shipped_name(spec)
    if name is None or (shipped := load_spec(shipped_specs()[name])).family != spec.family:
        return []
    differences = _likeness(defining(spec), shipped, defining).differences
    contrasts = "; ".join(_contrast(key, *values) for key, values in differences.items())
    return [f"Despite its name, this is not the shipped {name}: {contrasts}."] if differences else []
