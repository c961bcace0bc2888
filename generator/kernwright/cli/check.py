"""`kernwright check`."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernwright.cli.jobs import Jobs, chosen_jobs, reports_on
from kernwright.cli.options import AsJson, NoCache, Settings, Targets, chosen_targets, load_specs
from kernwright.cli.output import print_json, print_table, say
from kernwright.errors import InputError

if TYPE_CHECKING:
    from kernwright.harness.report import CheckReport, VectorReport
    from kernwright.spec.models import Spec

_MOST_FAILURES_SHOWN = 20

Subjects = Annotated[
    list[str], typer.Argument(metavar="SPEC-or-BUNDLE", help="A spec, a bundle, or a folder that holds some.")
]


class Level(StrEnum):
    quick = "quick"
    full = "full"


def subjects_named(names: Sequence[str], settings: Sequence[str] | None) -> "Iterator[Spec | Path]":
    from kernwright.api import is_bundle

    for name in names:
        if is_bundle(name):
            if settings:
                raise InputError(f"--set cannot change the bundle {name}\n  Name its spec: {Path(name, 'spec.toml')}")
            yield Path(name)
        elif not Path(name).is_dir():
            yield from load_specs([name], settings)
        elif any(Path(name).glob("*.[cS]")) and Path(name, "spec.toml").exists():
            raise InputError(
                f"{name} has no manifest.json\n  Restore it, or generate the bundle again from its spec.toml."
            )
        else:
            inside = [path for path in sorted(Path(name).iterdir()) if path.name[0] != "."]
            found = [str(path) for path in inside if is_bundle(path) or path.suffix.lower() == ".toml"]
            yield from subjects_named(found, settings) if found else load_specs([name], settings)


def check(
    subjects: Subjects,
    level: Annotated[Level, typer.Option(case_sensitive=False, help="Full adds inputs and builds.")] = Level.quick,
    vectors: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Test vectors to run as well.")] = None,
    brief: Annotated[bool, typer.Option("--brief", help="Print totals in place of the table.")] = False,
    settings: Settings = None,
    targets: Targets = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    no_cache: NoCache = False,
) -> None:
    """Compile, run and compare with the reference model."""
    from kernwright import api

    chosen = chosen_targets(targets)
    work = partial(api.check, targets=chosen, level=level.value, vectors=vectors or ())
    reports = reports_on(list(subjects_named(subjects, settings)), "checking", work, chosen_jobs(jobs))
    failures = [f"{report.name}: {failure}" for report in reports for failure in report.failures]
    if as_json:
        print_json({"passed": not failures, "bundles": [report.as_data() for report in reports]})
    elif brief:
        _print_totals(reports)
    else:
        rows = [
            (report.name, t.target, t.status, t.functions, t.calls, _how(t.ran))
            for report in reports
            for t in report.targets
        ]
        print_table(["bundle", "target", "result", "functions", "calls", "run"], rows)
        for report in (report for report in reports if report.vector_cases):
            print(f"{report.name}: that includes {report.vector_cases} cases from vector files")
            print("\n".join(line for file in report.vector_files for line in _account_of(file)))
        for report in reports:
            for target in (target for target in report.targets if target.skipped):
                print(f"{report.name}: not run on {target.target}, for its length: {'; '.join(target.skipped)}")
        for report in (report for report in reports if report.not_constant_time):
            print(f"{report.name}: NOT CONSTANT-TIME, as its spec asks: {', '.join(report.not_constant_time)}")
    for failure in failures[:_MOST_FAILURES_SHOWN]:
        say(f"FAILED {failure}")
    if len(failures) > _MOST_FAILURES_SHOWN:
        say(f"... and {len(failures) - _MOST_FAILURES_SHOWN} more, which --json lists")
    if failures:
        raise typer.Exit(1)


def _print_totals(reports: "Sequence[CheckReport]") -> None:
    targets = [target for report in reports for target in report.targets]
    calls, passed = sum(target.calls for target in targets), sum(report.passed for report in reports)
    print(f"{passed} of {len(reports)} bundles passed, in {calls:,} calls.")
    if long := [report.name for report in reports if any(target.skipped for target in report.targets)]:
        print(f"Too long to run in every build were functions of {', '.join(long)}; without --brief they are listed.")
    if leaky := [report.name for report in reports if report.not_constant_time]:
        print(f"NOT CONSTANT-TIME, as their specs ask: {', '.join(leaky)}")


def _account_of(file: "VectorReport") -> Iterator[str]:
    reasons = "; ".join(f"{cases}: {why}" if len(file.left_out) > 1 else why for why, cases in file.left_out.items())
    yield f"  {file.path}: {file.cases_run} run, {file.cases_left_out} left out" + (f" ({reasons})" if reasons else "")
    for why in dict.fromkeys(file.fields_not_checked.values()):
        names = ", ".join(name for name, its in file.fields_not_checked.items() if its == why)
        yield f"    not checked, as each {why}: {names}"


def _how(builds: Sequence[str]) -> str:
    return ", ".join(dict.fromkeys(f"{build.split()[0]} {build.split()[-1]}" for build in builds))
