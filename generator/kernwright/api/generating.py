"""Writing bundles, and finding a spec to start from."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from kernwright.api.sources import (
    Bundle,
    PathLike,
    Targets,
    loaded_spec,
    name_of,
    named_or_all,
    refuse_a_library,
    rendered_for,
    stored,
    target_names,
)
from kernwright.bundle.generation import module_for
from kernwright.errors import InputError
from kernwright.family import hardware_family, kinds
from kernwright.jobs import in_order
from kernwright.paths import data_folder
from kernwright.spec.load import load_spec, shipped_specs
from kernwright.spec.models import Spec
from kernwright.spec.values import guess, show, suggestion

PASSES = ("program", "lowered", "scheduled", "allocated")


def generate_all(
    specs: Iterable[Spec | PathLike],
    out: PathLike = "generated",
    *,
    targets: Targets = None,
    force: bool = False,
    jobs: int = 1,
) -> list[Bundle]:
    """Writes `out/NAME` for every spec, or nothing if any spec or folder is at fault. `jobs` processes share them."""
    specs = list(specs)
    work = partial(rendered_for, targets=target_names(targets), jobs=jobs if len(specs) == 1 else 1)
    with in_order(work, specs, jobs, name_of) as results:
        bundles = list(results)
    for prefix, count in Counter(each.prefix for each in bundles).items():
        if count > 1:
            raise InputError(f"{count} specs would make a bundle with the prefix {prefix}\n  Give each its own `name`.")
    return stored(bundles, Path(out), force)


def generate(
    spec: Spec | PathLike, out: PathLike = "generated", *, targets: Targets = None, force: bool = False
) -> Bundle:
    """Writes `out/NAME`. Only with `force` does it replace a file that Kernwright did not write or that was edited."""
    return generate_all([spec], out, targets=targets, force=force)[0]


def dump(spec: Spec | PathLike, after: str, *, targets: Targets = None) -> str:
    """Returns every kernel as it stands after one of the `PASSES`. The text is for reading, and may change."""
    if after not in PASSES:
        raise InputError(f"--dump: unknown pass {show(after)}\n  {suggestion(after, PASSES)}")
    if hardware_family(spec := loaded_spec(spec)):
        raise InputError(
            f"--dump prints kernels, and {spec.name} is Verilog\n  Generate it, and read its `rtl` folder."
        )
    refuse_a_library(spec, "--dump")
    module = module_for(spec, named_or_all(targets), dump=after)
    kernels = (kernel for code in module.code.values() for kernel in code.kernels.values())
    return "\n".join(line for kernel in kernels for line in (f"{kernel.symbol}:", *kernel.dump, ""))


def list_specs() -> dict[str, Spec]:
    """The shipped specs, by name."""
    return {name: load_spec(path) for name, path in shipped_specs().items()}


def new_spec(kind: str) -> str:
    """A spec to start from: a commented one of that kind, or else the shipped one of that name."""
    word, shipped = kind.strip().lower(), shipped_specs()
    if word in kinds():
        return (data_folder("templates") / word / "starter.toml").read_text(encoding="utf-8")
    if (name := word.removesuffix(".toml").replace("_", "-")) not in shipped:
        choices = f"The kinds are: {', '.join(kinds())}. `kernwright list` shows the shipped specs."
        raise InputError(f"unknown kind or shipped spec {show(kind)}\n  {guess(kind, [*kinds(), *shipped])}{choices}")
    return shipped[name].read_text(encoding="utf-8")
