"""The option `--jobs`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from kernwright.cli.output import say
from kernwright.jobs import in_order, usable_cpus

if TYPE_CHECKING:
    from kernwright.spec.models import Spec

Report = TypeVar("Report")
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Processes that share the work. Default: one per CPU.")]


def chosen_jobs(jobs: int | None) -> int:
    return usable_cpus() if jobs is None else jobs


def reports_on(
    subjects: "Sequence[Spec | Path]", activity: str, work: "Callable[[Spec | Path], Report]", jobs: int
) -> list[Report]:
    """Says which subject it is waiting for."""
    from kernwright.api import name_of

    reports = []
    with in_order(work, subjects, jobs, name_of) as results:
        for subject in subjects:
            say(f"{activity} {name_of(subject)}")
            reports.append(next(results))
    return reports
