"""The record of a family, and the registry of all families."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from kernwright.spec.models import Spec
from kernwright.spec.values import TARGET_SPELLINGS

if TYPE_CHECKING:
    from kernwright.bundle.manifest import Manifest
    from kernwright.bundle.module import Module, TargetCode
    from kernwright.harness.hardware.design import Design
    from kernwright.harness.hardware.synthesis import ModeTiming
    from kernwright.harness.report import CheckReport
    from kernwright.harness.subject import Subject
    from kernwright.harness.suite import Fault, Suite
    from kernwright.proofs.claims import Claims
    from kernwright.proofs.code import Code
    from kernwright.targets.target import Target

VERILOG = "verilog"  # the one target of hardware
MOST_TIMED_BYTES = 1 << 18  # of a call that `explore` ranks by
Facts = Mapping[str, Any]  # as `explain --json` prints them


class Entry(NamedTuple):
    """A line of the registry. A spec chooses its family by `kind`, and by `scheme` where two share a kind."""

    package: str  # it holds the record, as FAMILY
    kind: str
    scheme: str = ""


REGISTRY = {
    "ring": Entry("kernwright.families.ring", "ring"),
    "cipher": Entry("kernwright.families.cipher", "cipher"),
    "keccak": Entry("kernwright.families.keccak", "keccak"),
    "sampler": Entry("kernwright.families.sampler", "sampler"),
    "kem": Entry("kernwright.families.kem", "kem"),
    "lizarmong": Entry("kernwright.families.lizarmong", "kem", scheme="lizarmong"),
    "hufu": Entry("kernwright.families.hufu", "signature"),
    "mldsa": Entry("kernwright.families.mldsa", "signature", scheme="mldsa"),
    "matmul": Entry("kernwright.families.matmul", "matmul"),
    "rans": Entry("kernwright.families.rans", "rans"),
    "accelerator": Entry("kernwright.families.accelerator", "accelerator"),
    "library": Entry("kernwright.families.library", "library"),
}


class Tradeoff(NamedTuple):
    """What a KEM's designer weighs beside its speed."""

    sizes: dict[str, int]
    log2_failure_probability: float | None  # None if it is too small to tell
    fails_too_often: bool  # for its `max_failure`
    lattice: dict[str, int]  # the keys that set the problem on which its security rests


@dataclass(frozen=True)
class Family:
    """All that the engines know of a family. Its functions are `deferred`, so a command loads only what it calls."""

    spec: type[Spec]
    headline: str  # how the name of the function begins by which `explore` ranks variants
    plan: Callable[[Any], Any]  # checks a spec, and decides what all targets share, whichever of them are asked for
    build: "Callable[[Any, Target], TargetCode]"  # from that plan
    link: "Callable[[Any, dict[str, TargetCode]], Module]"  # from the plan, and each target's code
    explanation: Callable[[Facts], list[str]]  # of one target's choices
    answers: Callable[[Any], dict[str, Any]]  # for the self-test, from the model
    suite: "Callable[[Manifest, Any], Suite]"
    claims: "Callable[[Code, Any], Claims] | None" = None
    # Of a scheme whose procedures are proved: on one target, each function whose compiled calls are not its source's,
    # or which could not be traced.
    trace: "Callable[[Subject, str], Iterable[tuple[str, Fault | None]]] | None" = None
    # Those of them that exist are summed up by `explain`. By default, the first three are.
    main_functions: tuple[str, ...] = ()
    proved: str = (
        "It covers none of this bundle, which is only tested."  # what `prove` covers, for its README and for `explain`
    )
    summary: Callable[[Facts], list[str]] = lambda facts: []  # of the choices that all targets share
    sweep: "Callable[[Any, Target], list[dict[str, Any]]]" = lambda spec, target: [{}]  # its tuning keys' values
    shared_keys: Callable[[Any], set[str]] = lambda spec: set()  # tuning keys that change what this spec computes
    normal_keys: Callable[[Any], dict[str, Any]] = lambda spec: {}  # as the model reads them, with their defaults
    builders_keys: frozenset[str] = frozenset()  # the builders fill them in, and the model does not read them
    keys_without_effect: frozenset[str] = frozenset()  # further keys that never change a result
    title_endings: Mapping[str, Facts] = field(default_factory=dict)  # of a vector file's title, and the keys meant
    # Where a spec is tuned for a length of call: the keys that ask for so many bytes, and that length by target.
    keys_for_bytes: Callable[[Any, int], dict[str, Any]] | None = None
    typical_bytes: Callable[[Any, str], int] = lambda spec, target: 0
    tradeoff: Callable[[Any], Tradeoff] | None = None  # of a KEM, without building anything
    has_distribution: bool = False  # for `explain --report` to plot


@dataclass(frozen=True)
class HardwareFamily:
    """A family whose bundles hold Verilog, in `rtl/`, with a top module that is named after the spec."""

    spec: type[Spec]
    plan: Callable[[Any], Any]  # checks a spec; the result has it as `spec`, with every default filled in
    examples: Callable[[Any], Any]  # for the testbench, from the model
    files: Callable[[Any, Any], dict[str, bytes]]  # from the plan and the examples
    facts: Callable[[Any], dict[str, Any]]  # from the plan, for `explain`
    check: "Callable[[Design, Any, str, Sequence[Path]], CheckReport]"  # with the spec, the level and the vectors
    measure: "Callable[[Design, Any], list[ModeTiming]]"
    sweep: Mapping[str, Sequence[Any]]  # what `explore` varies unless it is told


@dataclass(frozen=True)
class LibraryFamily:
    """The family whose bundles hold other specs. The engines take those one at a time."""

    spec: type[Spec]
    files: Callable[[Any, Sequence[str], int], dict[str, bytes]]  # from the spec, the targets and a number of jobs


def deferred(package: str) -> Callable[[str], Callable[..., Any]]:
    """Returns a way to name a function of this package, as `module:name`, that imports it only when it is called."""
    return lambda path: lambda *arguments: resolve_name(f"{package}.{path}")(*arguments)


def _record_named(name: str) -> Family | HardwareFamily | LibraryFamily:
    record: Family | HardwareFamily | LibraryFamily = import_module(REGISTRY[name].package).FAMILY
    return record


def family_named(name: str) -> Family:
    family = _record_named(name)
    assert isinstance(family, Family)
    return family


def hardware_family(spec: Spec) -> HardwareFamily | None:
    return family if isinstance(family := _record_named(spec.family), HardwareFamily) else None


def library_family(spec: Spec) -> LibraryFamily | None:
    return family if isinstance(family := _record_named(spec.family), LibraryFamily) else None


def kinds() -> list[str]:
    return list(dict.fromkeys(entry.kind for entry in REGISTRY.values()))


def record_for(kind: str, scheme: str = "") -> Family | HardwareFamily | LibraryFamily:
    names = {entry.scheme: name for name, entry in REGISTRY.items() if entry.kind == kind}
    return _record_named(names.get(scheme) or names[""])


def meaning(spec: Spec) -> dict[str, Any]:
    """Returns the keys that decide what a spec computes, in one spelling and with their defaults.

    The model reads each key a second time, apart from the builders, so that a slip in either reading makes `check` and
    `prove` fail. The builders have refused what is wrong by then.
    """
    family = family_named(spec.family)
    written = {key: value for key, value in spec if key not in {*TARGET_SPELLINGS, *family.builders_keys}}
    return written | family.normal_keys(spec)
