"""`kernwright generate`."""

from pathlib import Path
from typing import Annotated

import typer

from kernwright.cli.jobs import Jobs, chosen_jobs
from kernwright.cli.options import AsJson, Settings, Specs, Targets, chosen_targets, load_specs
from kernwright.cli.output import print_json


def generate(
    specs: Specs,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Each bundle goes to DIR/NAME.")] = Path("generated"),
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that were edited or are not Kernwright's.")
    ] = False,
    settings: Settings = None,
    targets: Targets = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Write one bundle of C and assembly per spec."""
    from kernwright.api import generate_all

    loaded = load_specs(specs, settings)
    bundles = generate_all(loaded, out, targets=chosen_targets(targets), force=force, jobs=chosen_jobs(jobs))
    if as_json:
        print_json({"bundles": [vars(bundle) | {"path": str(bundle.path)} for bundle in bundles]})
        return
    for bundle in bundles:
        print(f"{bundle.path}: {', '.join(bundle.targets)}")
