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

    facts = api.explain(load_specs([spec], settings)[0], targets=chosen_targets(targets))
    if as_json:
        print_json(facts)
        return
    print(f"{facts['name']}: {facts['title']}")
    print(f"{facts['layers']} layers with the root {facts['root']}, of order {facts['root_order']},", end=" ")
    print(f"leave residues of degree {facts['base_degree']}.")
    for name, target in facts["targets"].items():
        _print_target(name, target)


def _print_target(name: str, target: dict[str, Any]) -> None:
    from kernwright.kernels.ring.description import transform_notes

    print(f"\n== {name}: {target['lanes']} lane(s), {target['multiplication']} products with constants ==")
    constants = target["constants"] | {"inverse scale": target["inverse_scale"]}
    print("Constants: " + "; ".join(f"{key} = {value}" for key, value in constants.items()))
    for reduction in target["reductions"]:
        print(f"Reduction ({reduction['name']}): {reduction['formula']} takes any lane to {reduction['range']}")
    print("Ranges: " + "; ".join(f"after {key} {target['ranges'][key]}" for key in ("ntt", "product", "invntt")))
    order = target["order"]
    is_standard = order == sorted(order)
    print(
        "Order: standard"
        if is_standard
        else f"Order: blocks of {len(order)}, holding the slots {str(order[:10])[1:-1]}, ..."
    )
    for function, passes in target["transforms"].items():
        print("\n  ".join([f"{function}:", *transform_notes(passes)]))
    for function, text in (target["products"] | target["rounding"]).items():
        print(f"{function}: {text}")
    print("Table bytes: " + "; ".join(f"{key.replace('_', ' ')} {size}" for key, size in target["table_bytes"].items()))
    columns = [key for key in _FIGURES if any(key in figures for figures in target["functions"].values())]
    rows = [[function, *(figures.get(key, "") for key in columns)] for function, figures in target["functions"].items()]
    print_table(["function", *(key.replace("_", " ") for key in columns)], rows, "Per call, at the largest k:")
