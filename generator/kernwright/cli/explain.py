"""`kernwright explain`."""

from typing import Annotated, Any

import typer

from kernwright.cli.options import AsJson, Settings, Targets, chosen_targets, load_specs
from kernwright.cli.output import print_json, print_table

_FIGURES = ("instructions", "code_bytes", "stack_bytes", "spills")


def explain(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="A spec file, or the name of a shipped spec.")],
    settings: Settings = None,
    targets: Targets = None,
    as_json: AsJson = False,
) -> None:
    """Show what was chosen and why: constants, bounds, layout, counts and sizes."""
    from kernwright import api
    from kernwright.kernels import FAMILIES

    facts = api.explain(load_specs([spec], settings)[0], targets=chosen_targets(targets))
    if as_json:
        print_json(facts)
        return
    print(f"{facts['name']}: {facts['title']}")
    if chosen := [f"{key.replace('_', ' ')} {value}" for key, value in facts.items() if isinstance(value, int)]:
        print(", ".join(chosen))
    for name, target in facts["targets"].items():
        print(f"\n== {name} ==", *FAMILIES[facts["spec"]["kind"]].explanation(target), sep="\n")
        _print_sizes(target)


def _print_sizes(target: dict[str, Any]) -> None:
    if tables := target["table_bytes"]:
        print("Table bytes: " + "; ".join(f"{key.replace('_', ' ')} {size}" for key, size in tables.items()))
    columns = [key for key in _FIGURES if any(key in figures for figures in target["functions"].values())]
    rows = [[function, *(figures.get(key, "") for key in columns)] for function, figures in target["functions"].items()]
    print_table(["function", *(key.replace("_", " ") for key in columns)], rows, "Per call, at the largest count:")
