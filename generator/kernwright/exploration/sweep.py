"""Examines variants on all cores, then times the native ones in turn."""

import statistics
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from kernwright.errors import InputError
from kernwright.exploration.variants import Variant, examine, spec_of, variants_of
from kernwright.family import family_named
from kernwright.harness.subject import Subject
from kernwright.harness.timer import Contender, Timer, Turn, Workspace, take_turns
from kernwright.jobs import in_order
from kernwright.progress import activity
from kernwright.spec.models import Spec
from kernwright.spec.text import normal_path
from kernwright.targets import TARGETS, targets_for


@dataclass
class ExploreReport:
    name: str
    function: str  # by which variants are ranked
    variants: list[Variant]  # by target, the best first

    @property
    def winners(self) -> dict[str, Variant]:
        return {variant.target: variant for variant in self.variants if variant.rank == 1}

    def as_data(self) -> dict[str, Any]:
        return asdict(self) | {"winners": {name: variant.settings for name, variant in self.winners.items()}}

    def as_html(self) -> str:
        """One page that needs no other file."""
        from kernwright.exploration.page import render_page

        return render_page(self.name, self.function, self.variants)


def sweep(
    spec: Spec,
    targets: Sequence[str],
    vary: Mapping[str, Sequence[Any]],
    progress: Callable[[str], None],
    only_tuning: bool,
    jobs: int,
) -> ExploreReport:
    family = family_named(spec.family)
    for key in map(normal_path, vary):
        if (table := key.partition(".")[0]) in TARGETS and table not in targets:
            raise InputError(f"--vary {key}: {table} is not explored\n  Add it to --target.")
    variants = [variant for target in targets for variant in variants_of(spec, target, vary, only_tuning)]
    for variant in variants:  # refuses a bad value before any work
        family.sweep(spec_of(spec, variant), targets_for(spec)[variant.target])
    with tempfile.TemporaryDirectory(prefix="kernwright-") as scratch:
        examined = _examine_all(spec, variants, Path(scratch), progress, jobs)
        variants = [variant for variant, _ in examined]
        refused = [variant for variant in variants if variant.status == "not built"]
        if refused and (vary or len(refused) == len(variants)):
            raise InputError(refused[0].reason)
        progress("timing")
        _measure(variants, [library for _, library in examined], Path(scratch), family.headline)
    variants.sort(key=lambda v: (targets.index(v.target), not _cost(v), _cost(v)))
    for target in targets:
        for rank, variant in enumerate((v for v in variants if v.target == target and _cost(v)), 1):
            variant.rank = rank
    return ExploreReport(spec.name, family.headline, variants)


def _cost(variant: Variant) -> tuple[float, ...]:
    """The figure that the table shows first. It is empty for a variant that has none."""
    if variant.cycles_are != "measured" and variant.nanoseconds_per_call:
        return (variant.nanoseconds_per_call,)
    return tuple(filter(None, (variant.cycles_per_byte, variant.cycles_per_call)))


def _examine_all(
    spec: Spec, variants: Sequence[Variant], scratch: Path, progress: Callable[[str], None], jobs: int
) -> list[tuple[Variant, Path | None]]:
    places, examined = [(each, scratch / str(number)) for number, each in enumerate(variants)], []
    with in_order(
        partial(_examine, spec), places, jobs, lambda place: f"{place[0].target}, {place[0].label}"
    ) as results:
        for variant, library in results:
            examined.append((variant, library))
            progress(f"{len(examined)} of {len(variants)}: {variant.target}, {variant.label}: {variant.status}")
    return examined


def _examine(spec: Spec, place: tuple[Variant, Path]) -> tuple[Variant, Path | None]:
    with activity(f"examining {place[0].target}, {place[0].label}"):
        return examine(spec, *place)


def _measure(variants: Sequence[Variant], libraries: Sequence[Path | None], scratch: Path, function: str) -> None:
    contenders, spaces, sizes = {}, [], {}
    for number, (variant, library) in enumerate(zip(variants, libraries, strict=True)):
        if variant.status == "passed":
            subject = Subject(scratch / str(number) / "bundle", scratch)
            contract = subject.suite.headline(function)
            sizes[number] = subject.suite.bytes_processed(contract)
            if library:
                timer = Timer(library)
                spaces.append(Workspace(contract, subject.suite.workload(variant.target, contract), timer))
                address = timer.address(subject.symbol(contract.name, variant.target))
                contenders[number] = Contender(timer, address, spaces[-1].arguments())
    medians = {
        number: Turn(*map(statistics.median, zip(*turns, strict=True)))
        for number, turns in take_turns(contenders).items()
    }
    # One rate for all, so that the two units cannot put variants in different orders.
    rate = statistics.median([turn.ticks / turn.nanoseconds for turn in medians.values()] or [0])
    for number, turn in medians.items():
        variant = variants[number]
        variant.nanoseconds_per_call = round(turn.ticks / rate if rate else turn.nanoseconds, 1)
        variant.cycles_per_call, variant.cycles_are = (round(turn.ticks, 1), "measured") if rate else (None, None)
    for number, size in sizes.items():
        if size and (cycles := variants[number].cycles_per_call):
            variants[number].cycles_per_byte = round(cycles / size, 3)
