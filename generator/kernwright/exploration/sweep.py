"""Examines variants on all cores, then times the native ones in turn."""

import os
import signal
import statistics
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kernwright.errors import InputError
from kernwright.exploration.variants import Variant, examine, spec_of, variants_of
from kernwright.harness.subject import Subject
from kernwright.harness.timer import Contender, Timer, Workspace, take_turns
from kernwright.kernels import FAMILIES
from kernwright.spec.models import Spec
from kernwright.spec.text import normal_path
from kernwright.targets import TARGETS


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
) -> ExploreReport:
    family = FAMILIES[spec.family]
    for key in map(normal_path, vary):
        if (table := key.partition(".")[0]) in TARGETS and table not in targets:
            raise InputError(f"--vary {key}: {table} is not explored\n  Add it to --target.")
    variants = [variant for target in targets for variant in variants_of(spec, target, vary, only_tuning)]
    for variant in variants:  # refuses a bad value before any work
        family.sweep(spec_of(spec, variant), TARGETS[variant.target](spec))
    with tempfile.TemporaryDirectory(prefix="kernwright-") as scratch:
        examined = _examine_all(spec, variants, Path(scratch), progress)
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


def _cost(variant: Variant) -> float:
    return variant.nanoseconds_per_call or variant.cycles_per_call or 0


def _examine_all(
    spec: Spec, variants: Sequence[Variant], scratch: Path, progress: Callable[[str], None]
) -> list[tuple[Variant, Path | None]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ProcessPoolExecutor(cores, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        futures = [pool.submit(examine, spec, each, scratch / str(number)) for number, each in enumerate(variants)]
        for done, future in enumerate(as_completed(futures), 1):
            variant, _ = future.result()
            progress(f"{done} of {len(futures)}: {variant.target}, {variant.label}: {variant.status}")
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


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
    for number, turns in take_turns(contenders).items():
        nanoseconds, ticks = (round(statistics.median(figures), 1) for figures in zip(*turns, strict=True))
        variants[number].nanoseconds_per_call = nanoseconds
        if ticks:
            variants[number].cycles_per_call, variants[number].cycles_are = ticks, "measured"
    for number, size in sizes.items():
        if size and (cycles := variants[number].cycles_per_call):
            variants[number].cycles_per_byte = round(cycles / size, 3)
