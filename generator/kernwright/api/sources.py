"""What the operations take: specs, bundles and names of targets."""

import os
import re
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kernwright.bundle.generation import Rendered, rendered_bundle
from kernwright.bundle.manifest import MANIFEST, read_manifest, recorded_spec
from kernwright.bundle.store import store_bundles
from kernwright.errors import InputError
from kernwright.family import hardware_family, library_family
from kernwright.spec.load import load_spec
from kernwright.spec.models import Spec
from kernwright.spec.values import TARGET_SPELLINGS, show, suggestion, target_named

if TYPE_CHECKING:  # Each command loads only what it needs.
    from kernwright.harness.hardware.design import Design
    from kernwright.harness.subject import Subject

PathLike = str | os.PathLike[str]
Targets = Iterable[str] | str | None


@dataclass(frozen=True)
class Bundle:
    """A generated folder."""

    name: str
    path: Path
    targets: tuple[str, ...]
    files: tuple[str, ...]

    def __fspath__(self) -> str:
        return str(self.path)


def target_names(targets: Targets, adds_c: bool = True) -> list[str] | None:
    """In their standard spellings and order. Every bundle needs `c`. None stays None, and means all."""
    if targets is None:
        return None
    named = {"c"} if adds_c else set()
    for word in [word.strip() for word in (targets.split(",") if isinstance(targets, str) else targets)]:
        if word.lower() == "all":
            return None
        named.add(one_target(word))
    return [name for name in TARGET_SPELLINGS if name in named]


def one_target(word: str) -> str:
    if name := target_named(word):
        return name
    remedy = suggestion(word, TARGET_SPELLINGS)
    if re.fullmatch(r"(cortex[\s_-]?|c)?m\d+\D*", word.lower()):
        remedy = "Take m4. Its assembly serves any Cortex-M with the DSP extension, and the other cores get its C."
    raise InputError(f"--target: unknown target {show(word)}\n  {remedy}")


def named_or_all(targets: Targets) -> list[str]:
    return target_names(targets) or list(TARGET_SPELLINGS)


def loaded_spec(spec: Spec | PathLike) -> Spec:
    return spec if isinstance(spec, Spec) else load_spec(spec)


def note_idle_targets(spec: Spec, targets: Targets) -> None:
    """One command may name software and hardware, so this is no error."""
    if target_names(targets) and hardware_family(spec):
        warnings.warn(f"--target chooses CPUs, and does not apply to {spec.name}, which is Verilog", stacklevel=2)


def rendered_for(source: Spec | PathLike, targets: Targets, jobs: int = 1) -> Rendered:
    note_idle_targets(spec := loaded_spec(source), targets)
    return rendered_bundle(spec, named_or_all(targets), jobs)


def stored(bundles: Sequence[Rendered], out: Path, force: bool) -> list[Bundle]:
    store_bundles(out, {each.name: each.files for each in bundles}, force)
    return [Bundle(each.name, out / each.name, each.targets, tuple(sorted(each.files))) for each in bundles]


def name_of(source: Spec | PathLike) -> str:
    """For messages."""
    return source.name if isinstance(source, Spec) else os.fspath(source)


def is_bundle(path: Spec | PathLike) -> bool:
    return not isinstance(path, Spec) and os.path.isfile(os.path.join(path, MANIFEST))  # noqa: PTH113, PTH118


def spec_of(source: Spec | PathLike) -> Spec:
    if isinstance(source, Spec) or not is_bundle(source):
        return loaded_spec(source)
    return recorded_spec(Path(source), read_manifest(Path(source))[0])


@contextmanager
def opened_design(source: Spec | PathLike, targets: Targets) -> "Iterator[Design]":
    """The hardware bundle itself, or a spec's in a scratch folder."""
    from kernwright.harness.hardware.design import Design

    with tempfile.TemporaryDirectory(prefix="kernwright-") as scratch:
        if isinstance(source, Spec) or not is_bundle(source):
            source = stored([rendered_for(source, None)], Path(scratch), force=False)[0].path
        design = Design(Path(source))
        note_idle_targets(design.spec, targets)
        yield design


@contextmanager
def opened_subjects(
    source: Spec | PathLike | Rendered, targets: list[str] | None
) -> "Iterator[tuple[list[Subject], list[str]]]":
    """The bundle itself or a spec's in a scratch folder, or else a library's members; and the targets to work on."""
    from kernwright.harness.subject import Subject

    with tempfile.TemporaryDirectory(prefix="kernwright-") as scratch:
        if isinstance(source, Rendered | Spec) or not is_bundle(source):
            bundle = source if isinstance(source, Rendered) else rendered_for(source, targets)
            source = stored([bundle], Path(scratch, "bundle"), force=False)[0].path
        members = read_manifest(folder := Path(source))[0].members or []
        subjects = [Subject(folder, Path(scratch), member) for member in members] or [Subject(folder, Path(scratch))]
        if missing := [name for name in targets or () if name not in subjects[0].manifest.targets]:
            raise InputError(
                f"{source} holds no {missing[0]} code\n  Generate it with that target, or leave --target out."
            )
        yield subjects, targets or list(subjects[0].manifest.targets)


def refuse_a_library(spec: Spec, action: str) -> None:
    if library_family(spec):
        raise InputError(f"{action} takes one spec, and {spec.name} is a library\n  Name one of its members.")
