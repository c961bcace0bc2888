"""`kernwright explain`."""

import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

from kernwright.cli.options import AsJson, NoCache, OneSpec, Settings, Targets, chosen_targets, load_specs
from kernwright.cli.output import print_json, print_table
from kernwright.cli.report_path import check_report_path, write_report
from kernwright.errors import InputError

_SCREEN_COLUMNS = 100
_FIGURES = ("instructions", "code_bytes", "stack_bytes", "spills")


def explain(
    spec: OneSpec,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Plot a sampler's distribution.")] = None,
    detail: Annotated[
        bool, typer.Option("--detail", help="Show every kernel, and each choice with its reason.")
    ] = False,
    settings: Settings = None,
    targets: Targets = None,
    as_json: AsJson = False,
    no_cache: NoCache = False,
) -> None:
    """Sum up sizes, time, stack, flash and proofs; or show what was chosen and why."""
    from kernwright import api
    from kernwright.family import family_named, hardware_family, library_family

    (loaded,) = load_specs([spec], settings)
    family = None if hardware_family(loaded) or library_family(loaded) else family_named(loaded.family)
    if report and not (family and family.has_distribution):
        raise InputError(
            f"--report plots a sampler, and the kind here is {loaded.kind}\n  `explore --report` plots variants."
        )
    if report:
        check_report_path(report)
    named = chosen_targets(targets, adds_c=False)
    facts = api.explain(loaded, targets=named, emulates=not (as_json or detail or report))
    if report:
        from kernwright.exploration.page import render_distribution

        write_report(report, render_distribution(facts))
    if as_json:
        print_json(facts)
        return
    print(f"{facts['name']}: {facts['title']}", *facts["notices"], sep="\n")
    if library_family(loaded):
        rows = [
            [name, x["kernels"], len(x["shared"]), x.get("linked_bytes", "")] for name, x in facts["targets"].items()
        ]
        print_table(["target", "kernels", "of them shared", "linked flash bytes"], rows)
        return
    if family is None:
        print(f"Modules: {', '.join(facts['modules'])}")
        if modes := facts["modes"]:
            print_table([key.replace("_", " ") for key in modes[0]], [list(mode.values()) for mode in modes], "Modes:")
        return
    shown = {name: target for name, target in facts["targets"].items() if not named or name in named}
    if detail:
        print(*family.summary(facts), sep="\n")
        for name, target in shown.items():
            print(f"\n== {name} ==", *family.explanation(target), sep="\n")
            _print_sizes(target)
        return
    print(*(line for line in family.summary(facts) if not line.startswith(" ") and not line.endswith(":")), sep="\n")
    _print_costs(facts["main_functions"], facts["bytes_per_call"], shown)
    print(textwrap.fill(family.proved.replace("It", "`kernwright prove`", 1), _SCREEN_COLUMNS))
    print("`--detail` shows every kernel and each choice, and `kernwright bench` measures time on this machine.")


def _print_costs(functions: list[str], call_bytes: dict[str, int], targets: dict[str, Any]) -> None:
    rows, sizes = list[list[Any]](), defaultdict[str, list[str]](list)
    for name, target in targets.items():
        figures = [target["functions"][function] for function in functions]
        for core in next((each["cycles"] for each in figures if "cycles" in each), ()):
            rows.append([name, f"modelled cycles, {core}", *(each.get("cycles", {}).get(core, "") for each in figures)])
        if not any("cycles" in each for each in figures) and any("instructions" in each for each in figures):
            rows.append([name, "instructions", *(each.get("instructions", "") for each in figures)])
        rows.append([name, "stack bytes, at most", *(each["stack_bytes"] for each in figures)])
        if any("work_bytes" in each for each in figures):
            rows.append([name, "work area bytes", *(each.get("work_bytes", "") for each in figures)])
        assembly = sum(each.get("code_bytes", 0) for each in target["functions"].values())
        if linked := target.get("linked_bytes"):
            sizes["Flash bytes, linked with its C"].append(f"{name} {linked}")
        elif assembly:
            sizes["Bytes of assembly and tables"].append(f"{name} {assembly + sum(target['table_bytes'].values())}")
    titles = [f"{name}, {call_bytes[name]} B" if name in call_bytes else name for name in functions]
    print()
    print_table(["target", "per call", *titles], rows)
    print("", *(f"{title}: {'; '.join(each)}" for title, each in sizes.items()), sep="\n")


def _print_sizes(target: dict[str, Any]) -> None:
    if tables := target["table_bytes"]:
        print("Table bytes: " + "; ".join(f"{key.replace('_', ' ')} {size}" for key, size in tables.items()))
    if linked := target.get("linked_bytes"):
        print(f"Flash: {linked} bytes, for each function in its plain form, at -Os, with unused sections left out.")
    functions = target["functions"]
    columns = [key for key in _FIGURES if any(key in figures for figures in functions.values())]
    rows = [[function, *(figures.get(key, "") for key in columns)] for function, figures in functions.items()]
    print_table(["function", *(key.replace("_", " ") for key in columns)], rows, "Per call, at the largest count:")
    if modelled := {name: figures["cycles"] for name, figures in functions.items() if "cycles" in figures}:
        rows = [[name, *cycles.values()] for name, cycles in modelled.items()]
        print_table(["kernel", *next(iter(modelled.values()))], rows, "Modelled cycles of those calls:")
