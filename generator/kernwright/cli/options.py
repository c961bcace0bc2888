"""The arguments that several commands share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from kernwright.cli.output import say

if TYPE_CHECKING:
    from kernwright.spec.models import Spec

_SPEC = "A spec file, or the name of a shipped spec."
OneSpec = Annotated[str, typer.Argument(metavar="SPEC", help=_SPEC)]
Specs = Annotated[list[str], typer.Argument(metavar="SPEC", help=_SPEC)]
Settings = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key. Repeatable.")]
Targets = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="LIST", help="Of c, avx2, avx512, neon and m4, with commas. Default: all."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def _disable_cache(wanted: bool) -> None:
    if wanted:
        from kernwright import cache

        cache.disable()


NoCache = Annotated[
    bool, typer.Option("--no-cache", callback=_disable_cache, help="Build everything anew, and keep none of it.")
]


def load_specs(names: Sequence[str], settings: Sequence[str] | None) -> "list[Spec]":
    from kernwright.spec.load import load_spec, parse_override

    overrides = dict(map(parse_override, settings or ()))
    specs = [load_spec(name, overrides) for name in names]
    for spec in specs:
        tables = {name: table for name, table in spec.as_data().items() if isinstance(table, dict)}
        for own in (f"{name}.{key}" for name, table in tables.items() for key in spec.overridden & table.keys()):
            if own not in spec.overridden:
                say(f"warning: {spec.file} sets {own}, which wins on that target; --set {own}=... changes it")
    return specs


def chosen_targets(lists: Sequence[str] | None, adds_c: bool = True) -> list[str] | None:
    from kernwright.api import target_names

    return target_names(",".join(lists), adds_c) if lists else None
