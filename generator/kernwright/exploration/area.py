"""Variants of a piece of hardware, ranked by throughput for their area."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from kernwright.bundle.generation import rendered_bundle
from kernwright.bundle.store import store_bundles
from kernwright.errors import InputError
from kernwright.exploration.columns import Table
from kernwright.exploration.variants import MOST_VARIANTS, label_of
from kernwright.family import hardware_family
from kernwright.harness.hardware.design import Design, require_yosys
from kernwright.harness.hardware.synthesis import METHOD, ModeTiming, synthesize
from kernwright.jobs import in_order
from kernwright.spec.load import with_settings
from kernwright.spec.models import Spec
from kernwright.spec.text import normal_path

_THROUGHPUT = "Throughput is outputs per clock, as the geometric mean over the modes."


@dataclass
class AreaVariant:
    settings: dict[str, Any]
    status: str = "not built"  # or passed, failed
    reason: str = ""
    rank: int | None = None
    luts: int | None = None
    flip_flops: int | None = None
    logic_depth: int | None = None
    outputs_per_clock: float | None = None
    outputs_per_clock_and_1000_luts: float | None = None
    modes: list[ModeTiming] = field(default_factory=list)

    @property
    def label(self) -> str:
        return label_of(self.settings)


@dataclass
class AreaReport:
    name: str
    variants: list[AreaVariant]  # in the order of the sweep
    method: str = METHOD

    @property
    def table(self) -> Table:
        headers = [
            "rank",
            "variant",
            "check",
            "outputs/clock",
            "LUTs",
            "flip-flops",
            "depth",
            "outputs/clock/1000 LUTs",
        ]
        rows = [
            (
                *(each.rank, each.label, each.status, each.outputs_per_clock),
                *(each.luts, each.flip_flops, each.logic_depth, each.outputs_per_clock_and_1000_luts),
            )
            for each in self.variants
        ]
        return headers, [["" if cell is None else cell for cell in row] for row in rows]

    @property
    def notes(self) -> list[str]:
        reasons = (f"{each.label}: {each.status}: {each.reason}" for each in self.variants if each.reason)
        return [_THROUGHPUT, self.method, *reasons]

    def as_data(self) -> dict[str, Any]:
        return asdict(self)

    def as_html(self) -> str:
        """One page that needs no other file."""
        from kernwright.exploration.page import render_area

        return render_area(self)


def sweep_area(spec: Spec, vary: Mapping[str, Sequence[Any]], progress: Callable[[str], None], jobs: int) -> AreaReport:
    """Without `vary`, it sweeps what the family names, but an override holds its key."""
    require_yosys()
    family = hardware_family(spec)
    assert family
    keys = {normal_path(key): values for key, values in vary.items()}
    keys = keys or {key: values for key, values in family.sweep.items() if key not in spec.overridden}
    variants = [AreaVariant(dict(zip(keys, values, strict=True))) for values in product(*keys.values())]
    if len(variants) > MOST_VARIANTS:
        raise InputError(f"--vary asks for more than {MOST_VARIANTS} variants\n  Give fewer values.")
    for variant in variants:  # refuses a bad value before any work
        try:
            family.plan(with_settings(spec, variant.settings, "--vary"))
        except InputError as error:
            variant.reason = str(error)
            if vary or all(each.reason for each in variants):
                raise
    examined = []
    with in_order(partial(_examine, spec), variants, jobs, lambda variant: variant.label) as results:
        for variant in results:
            examined.append(variant)
            progress(f"{len(examined)} of {len(variants)}: {variant.label}: {variant.status}")
    passed = [variant for variant in examined if variant.status == "passed"]
    for rank, variant in enumerate(sorted(passed, key=lambda each: -(each.outputs_per_clock_and_1000_luts or 0)), 1):
        variant.rank = rank
    return AreaReport(spec.name, examined)


def _examine(spec: Spec, variant: AreaVariant) -> AreaVariant:
    if variant.reason or not (family := hardware_family(spec)):
        return variant
    with tempfile.TemporaryDirectory(prefix="kernwright-") as scratch:
        files = rendered_bundle(with_settings(spec, variant.settings, "--vary"), [], jobs=1).files
        store_bundles(Path(scratch), {"bundle": files}, force=False)
        design = Design(Path(scratch, "bundle"))
        if failures := family.check(design, design.spec, "quick", ()).failures:
            variant.status, variant.reason = "failed", str(failures[0])
            return variant
        area, variant.modes, variant.status = synthesize(design), family.measure(design, design.spec), "passed"
    throughput = geometric_mean(mode.n / mode.interval for mode in variant.modes)
    variant.luts, variant.flip_flops, variant.logic_depth = area.luts, area.flip_flops, area.logic_depth
    variant.outputs_per_clock = round(throughput, 3)
    variant.outputs_per_clock_and_1000_luts = round(1000 * throughput / area.luts, 3)
    return variant
