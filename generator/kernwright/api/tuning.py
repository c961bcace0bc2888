"""Searching among variants of a spec, and among moduli."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from kernwright.api.sources import (
    PathLike,
    Targets,
    loaded_spec,
    note_idle_targets,
    one_target,
    refuse_a_library,
    target_names,
)
from kernwright.errors import InputError
from kernwright.family import hardware_family
from kernwright.jobs import usable_cpus
from kernwright.spec.load import spec_from_tables
from kernwright.spec.models import Source, Spec
from kernwright.spec.values import TARGET_SPELLINGS, show

if TYPE_CHECKING:  # Each command loads only what it needs.
    from kernwright.exploration.area import AreaReport
    from kernwright.exploration.sweep import ExploreReport
    from kernwright.families.ring.build.moduli import Prime

_MOST_PRIMES = 100


def explore(
    spec: Spec | PathLike,
    *,
    targets: Targets = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    write: bool = False,
    progress: Callable[[str], None] | None = None,
    jobs: int | None = None,
    call_bytes: int | None = None,
    builds: bool = True,
) -> "ExploreReport | AreaReport":
    """Builds, checks and ranks variants: those of `vary`, or of every tuning key. `write` pins the winners in the file.

    Here `c` is a target like any other, included only if it is named or none is. `jobs` processes share the
    variants; by default there is one for each CPU. `call_bytes` tunes a cipher for calls of that length.
    Unless it `builds`, it only computes a KEM's sizes and failure probabilities.
    """
    from kernwright.exploration.area import sweep_area
    from kernwright.exploration.parameters import survey
    from kernwright.exploration.pins import pin_winners, refuse_other_keys, writable_path
    from kernwright.exploration.sweep import sweep

    spec, jobs = loaded_spec(spec), usable_cpus() if jobs is None else jobs
    refuse_a_library(spec, "explore")
    if not builds:
        if write or targets is not None or call_bytes is not None:
            raise InputError("--no-build makes no code to tune\n  Leave out --write, --target and --bytes.")
        return survey(spec, vary or {}, jobs)
    if hardware_family(spec):
        if write:
            raise InputError("--write pins tuning keys, and these variants differ in their ports\n  Leave it out.")
        if call_bytes is not None:
            raise InputError("--bytes: hardware is not tuned for a length of call\n  Leave it out.")
        note_idle_targets(spec, targets)
        return sweep_area(spec, vary or {}, progress or (lambda _: None), jobs)
    chosen = target_names(targets, adds_c=False) or list(TARGET_SPELLINGS)
    if write:
        refuse_other_keys(spec, chosen, vary or ())
        writable_path(spec)
    report = sweep(
        spec, chosen, vary or {}, progress or (lambda _: None), only_tuning=write, jobs=jobs, call_bytes=call_bytes
    )
    if write:
        pin_winners(spec, report.winners)
    return report


def find_primes(
    n: int,
    bits: int,
    *,
    modulus: str = "x^n+1",
    count: int = 3,
    target: str = "avx2",
    progress: Callable[[str], None] | None = None,
) -> "list[Prime]":
    """Primes of exactly so many bits that have a transform, `count` of each depth, by the cost of a product."""
    from kernwright.families.ring.build.definition import LARGEST_Q
    from kernwright.families.ring.build.moduli import MOST_BITS, cheapest_primes
    from kernwright.families.ring.spec import RingSpec
    from kernwright.targets import targets_for

    for name, value, low, high in (("bits", bits, 2, MOST_BITS), ("count", count, 1, _MOST_PRIMES)):
        if not low <= value <= high:
            nearest = min(max(value, low), high)
            raise InputError(f"--{name} {show(value)} is outside {low} to {high}\n  The nearest allowed is {nearest}.")
    chosen = one_target(target)
    keys = {"kind": "ring", "name": "primes", "q": LARGEST_Q, "n": n, "modulus": modulus}
    spec = spec_from_tables(keys, Source("primes", are_options=True))
    assert isinstance(spec, RingSpec)
    return cheapest_primes(spec, bits, count, targets_for(spec)[chosen], progress or (lambda _: None))
