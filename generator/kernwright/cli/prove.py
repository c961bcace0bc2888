"""`kernwright prove`."""

from functools import partial
from itertools import groupby

import typer

from kernwright.cli.check import Subjects, subjects_named
from kernwright.cli.jobs import Jobs, chosen_jobs, reports_on
from kernwright.cli.options import AsJson, NoCache, Settings, Targets, chosen_targets
from kernwright.cli.output import print_json, print_table, say

_PROVER_ERROR = 4


def prove(
    subjects: Subjects,
    settings: Settings = None,
    targets: Targets = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    no_cache: NoCache = False,
) -> None:
    """Prove the emitted instructions right for all inputs."""
    from kernwright import api

    chosen, processes = chosen_targets(targets), chosen_jobs(jobs)
    named = list(subjects_named(subjects, settings))
    work = partial(api.prove, targets=chosen, jobs=max(processes // len(named), 1))
    reports = reports_on(named, "proving", work, processes)
    if as_json:
        print_json({"passed": all(each.passed for each in reports), "bundles": [each.as_data() for each in reports]})
    for report in [] if as_json else reports:
        outcomes = {(proof.function, proof.target): proof.outcome for proof in report.proofs}
        functions, columns = (list(dict.fromkeys(names)) for names in zip(*outcomes, strict=True))
        rows = [(name, *(outcomes.get((name, target), "") for target in columns)) for name in functions]
        print_table(["function", *columns], rows, report.name)
        untested = sorted(
            {(p.detail, p.function) for p in report.proofs if p.outcome == "tested only" and p.target != "c"}
        )
        for reason, pairs in groupby(untested, key=lambda pair: pair[0]):
            print(f"tested only, since {reason}: {', '.join(name for _, name in pairs)}")
    for report in reports:
        if all(proof.outcome == "tested only" for proof in report.proofs):
            say(f"Nothing of {report.name} was proved. Proofs cover the assembly targets, and not the portable C.")
        for failure in report.failures:
            say(f"FAILED {report.name}: {failure}")
        for error in report.errors:
            say(f"The prover broke, which says nothing of the code. Please report it. {report.name}: {error}")
    if not all(report.passed for report in reports):
        raise typer.Exit(1 if any(report.failures for report in reports) else _PROVER_ERROR)
