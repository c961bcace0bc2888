"""Checking, proving, measuring and loading a bundle."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kernwright.api.sources import (
    PathLike,
    Targets,
    is_bundle,
    name_of,
    opened_design,
    opened_subjects,
    refuse_a_library,
    spec_of,
    target_names,
)
from kernwright.bundle.manifest import MANIFEST, read_manifest
from kernwright.errors import InputError, TargetUnavailableError
from kernwright.family import VERILOG, hardware_family, library_family
from kernwright.jobs import in_order
from kernwright.spec.models import Spec
from kernwright.spec.values import show, suggestion

if TYPE_CHECKING:  # Each command loads only what it needs.
    from kernwright.calls.functions import Functions
    from kernwright.harness.bench import BenchReport
    from kernwright.harness.hardware.synthesis import HardwareReport
    from kernwright.harness.report import CheckReport
    from kernwright.proofs.report import ProveReport


def check(
    spec_or_bundle: Spec | PathLike,
    *,
    targets: Targets = None,
    level: Literal["quick", "full"] = "quick",
    vectors: Iterable[PathLike] = (),
) -> "CheckReport":
    """Compiles, runs and compares. What this host cannot run is emulated."""
    from kernwright.harness.check import check_bundle, damaged_manifest

    if level not in ("quick", "full"):
        raise InputError(f"unknown level {show(level)}\n  {suggestion(str(level), ['quick', 'full'])}")
    if not isinstance(spec_or_bundle, Spec) and is_bundle(folder := Path(spec_or_bundle)):
        manifest, intact = read_manifest(folder)
        if not intact:
            return damaged_manifest(str(manifest.spec.get("name", folder.name)), level)
    if hardware := hardware_family(spec := spec_of(spec_or_bundle)):
        with opened_design(spec_or_bundle, targets) as design:
            return hardware.check(design, design.spec, level, [Path(path) for path in vectors])
    with opened_subjects(spec_or_bundle, target_names(targets)) as (subjects, chosen):
        paths = [Path(path) for path in vectors]
        if library_family(spec):
            from kernwright.families.library.check.reports import one_check, share_vectors

            share_vectors(subjects, paths)
            return one_check(spec.name, [check_bundle(subject, chosen, level) for subject in subjects])
        if paths:
            subjects[0].suite.add_vectors(paths)
        return check_bundle(subjects[0], chosen, level)


def prove(spec_or_bundle: Spec | PathLike, *, targets: Targets = None, jobs: int = 1) -> "ProveReport":
    """Proves the assembly in a bundle's files right for all inputs. It runs none of the code.

    `jobs` processes share the targets.
    """
    from kernwright.families.library.check.reports import one_proof
    from kernwright.proofs.bundle import prove_target
    from kernwright.proofs.report import Proof, ProveReport

    if hardware := hardware_family(spec := spec_of(spec_or_bundle)):
        hardware.plan(spec)
        return ProveReport(
            spec.name, [Proof(VERILOG, spec.prefix, "tested only", "it is Verilog, which `check` simulates")]
        )
    reports = []
    with opened_subjects(spec_or_bundle, target_names(targets)) as (subjects, chosen):
        if not subjects[0].manifest_intact:
            cause = "its contracts are not what was generated; restore it, or generate it again"
            return ProveReport(spec.name, [Proof("c", MANIFEST, "failed", cause)])
        for subject in subjects:
            work = partial(prove_target, subject.folder, subject.manifest, subject.spec)
            with in_order(work, chosen, jobs, lambda target: f"{spec.name} for {target}") as proofs:
                reports.append(ProveReport(subject.spec.name, [proof for each in proofs for proof in each]))
    return one_proof(spec.name, reports) if library_family(spec) else reports[0]


def bench(
    spec_or_bundle: Spec | PathLike, *, targets: Targets = None, peer: PathLike | None = None
) -> "BenchReport | HardwareReport":
    """Measures beside the portable C and the library that the `peer` file names, whose code it loads and runs.

    Hardware is synthesized, and its clocks are counted in simulation.
    """
    from kernwright.families.library.check.reports import one_bench
    from kernwright.harness import host
    from kernwright.harness.bench import bench_bundle
    from kernwright.harness.hardware.synthesis import HardwareReport, synthesize
    from kernwright.harness.peer import Peer

    if is_bundle(spec_or_bundle) and not read_manifest(folder := Path(name_of(spec_or_bundle)))[1]:
        raise InputError(f"{folder / MANIFEST} is not what was generated\n  Generate the bundle again.")
    if hardware := hardware_family(spec := spec_of(spec_or_bundle)):
        if peer is not None:
            raise InputError("--peer names a library to time, and this is Verilog\n  Leave --peer out.")
        with opened_design(spec_or_bundle, targets) as design:
            return HardwareReport(design.spec.name, synthesize(design), hardware.measure(design, design.spec))
    if peer is not None and host.host_cpu() is None:
        raise TargetUnavailableError("a peer can be timed only on x86-64 or AArch64 Linux\n  Leave --peer out.")
    if peer is not None:
        refuse_a_library(spec, "--peer")
    loaded = None if peer is None else Peer(Path(peer))
    with opened_subjects(spec_or_bundle, target_names(targets)) as (subjects, chosen):
        reports = [bench_bundle(subject, chosen, loaded) for subject in subjects]
    return one_bench(spec.name, reports) if library_family(spec) else reports[0]


def load_functions(spec_or_bundle: Spec | PathLike) -> "Functions":
    """Compiles a bundle for this machine, and loads it, so that Python can call its functions."""
    from kernwright.calls.functions import Functions
    from kernwright.harness import host
    from kernwright.targets import TARGETS

    if hardware_family(spec := spec_of(spec_or_bundle)):
        raise InputError(f"{spec.name} is Verilog, and has no functions\n  Simulate it with `kernwright check`.")
    refuse_a_library(spec, "load_functions")
    if host.host_cpu() is None:
        raise TargetUnavailableError("a bundle can be loaded only on x86-64 or AArch64 Linux\n  Build it with CMake.")
    native = None if is_bundle(spec_or_bundle) else [name for name in TARGETS if host.runs_natively(name)]
    with opened_subjects(spec_or_bundle, native) as ((subject,), _):
        if not subject.manifest_intact:
            raise InputError(f"{subject.folder / MANIFEST} is not what was generated\n  Generate the bundle again.")
        return Functions(subject)
