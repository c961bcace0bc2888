"""A module: all that a family decides and builds for one spec, ready to be written out."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kernwright.arithmetic.interval import Interval
from kernwright.bundle.manifest import Auxiliary
from kernwright.contracts import Contract
from kernwright.machine.tables import Table
from kernwright.spec.models import Spec
from kernwright.targets.target import Compiled, Target

PERMUTATIONS = ("permute", "permute_split", "permute_wide")  # Keccak's kernels, for which a user may supply their own


def glue_name(prefix: str, target: str, function: str) -> str:
    """By which glue calls a function of its own target."""
    name = f"{prefix}_{function}_{target}"
    return f"{prefix.upper()}_KECCAK({name})" if function in PERMUTATIONS else name


class Macro(NamedTuple):
    name: str  # without the prefix
    value: int
    meaning: str


@dataclass(frozen=True)
class TargetCode:
    target: Target
    kernels: dict[str, Compiled]  # every contract that is not glue, and any that only this target's glue calls
    tables: list[Table]
    choices: dict[str, Any]  # for `explain`
    notes: dict[str, list[str]]  # comment lines for a function, beyond its contract
    ranges: dict[str, Interval] = field(default_factory=dict)  # what the contracts' range names mean here
    order: list[int] = field(default_factory=list)  # which standard slot each position of a transformed block holds
    product_factor: int = 1
    auxiliaries: list[Auxiliary] = field(default_factory=list)
    glue_stack_bytes: dict[str, int] = field(default_factory=dict)  # of each templated function
    glue: Any = None  # the family's plan of this target's C, which its templates know as `facts`


@dataclass(frozen=True)
class Module:
    spec: Spec  # with every default filled in
    title: str
    contracts: list[Contract]
    macros: list[Macro]
    code: dict[str, TargetCode]
    choices: dict[str, Any] = field(default_factory=dict)
    range_meanings: dict[str, str] = field(default_factory=dict)
    glue: Any = None  # the family's plan of the C that all targets share
    internal_coeff_bits: int = 0  # where only its kernels take coefficients
    notices: list[str] = field(default_factory=list)  # what a user must know, for the top of the header and README
    helpers: tuple[str, ...] = ()  # of its glue, which are the same for any spec
    more_files: dict[str, str] = field(default_factory=dict)  # files in subfolders, and their templates
    cortex_m_work_bytes: dict[str, int] = field(default_factory=dict)  # by function, where a build there takes less
