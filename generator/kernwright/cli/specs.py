"""`kernwright list` and `kernwright new`."""

from typing import Annotated

import typer

from kernwright.cli.options import AsJson, NoCache
from kernwright.cli.output import print_json, print_table


def list_specs(as_json: AsJson = False, no_cache: NoCache = False) -> None:
    """List the shipped specs."""
    from kernwright import api

    specs = api.list_specs().values()
    if as_json:
        print_json({"specs": [spec.as_data() for spec in specs]})
        return
    given = [spec.model_dump(mode="json", exclude_unset=True, exclude={"name", "kind"}) for spec in specs]
    rows = [
        (s.name, s.kind, ", ".join(f"{k} = {v}" for k, v in keys.items() if len(str(v)) < 40))
        for s, keys in zip(specs, given, strict=True)
    ]
    print_table(["name", "kind", "keys"], rows)


def new(
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND-or-NAME",
            help="ring, cipher, keccak, sampler, kem, signature, matmul, rans, accelerator, library; or a shipped spec",
        ),
    ],
    as_json: AsJson = False,
    no_cache: NoCache = False,
) -> None:
    """Print a spec to start from: a commented one of some kind, or a shipped one."""
    from kernwright import api

    if as_json:
        print_json({"spec": api.new_spec(kind)})
    else:
        print(api.new_spec(kind), end="")
