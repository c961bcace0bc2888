"""`kernwright generate`."""

from pathlib import Path
from typing import Annotated

import typer

from kernwright.cli.jobs import Jobs, chosen_jobs
from kernwright.cli.options import AsJson, NoCache, Settings, Specs, Targets, chosen_targets, load_specs
from kernwright.cli.output import print_json


def generate(
    specs: Specs,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Each bundle goes to DIR/NAME.")] = Path("generated"),
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that were edited or are not Kernwright's.")
    ] = False,
    dump: Annotated[
        str | None,
        typer.Option(metavar="PASS", help="Write nothing; print the kernels: program, lowered, scheduled, allocated."),
    ] = None,
    settings: Settings = None,
    targets: Targets = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    no_cache: NoCache = False,
) -> None:
    """Write one bundle per spec: C and assembly, or Verilog."""
    from kernwright import api

    loaded = load_specs(specs, settings)
    if dump is not None:
        print("\n".join(api.dump(spec, dump.strip().lower(), targets=chosen_targets(targets)) for spec in loaded))
        return
    bundles = api.generate_all(loaded, out, targets=chosen_targets(targets), force=force, jobs=chosen_jobs(jobs))
    if as_json:
        print_json({"bundles": [vars(bundle) | {"path": str(bundle.path)} for bundle in bundles]})
        return
    for bundle in bundles:
        print(f"{bundle.path}: {', '.join(bundle.targets)}")
