"""All that a family decides and builds for one spec."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from kernwright.arithmetic.interval import Interval
from kernwright.asm.tables import Table
from kernwright.contracts import Contract
from kernwright.spec.models import Spec
from kernwright.targets.target import Kernel, Target


class Macro(NamedTuple):
    name: str  # without the prefix
    value: int
    meaning: str


@dataclass(frozen=True)
class TargetCode:
    target: Target
    kernels: dict[str, Kernel]  # every contract that is not glue
    tables: list[Table]
    ranges: dict[str, Interval]  # what the contracts' range names mean here
    order: list[int]  # which standard slot each position of a block holds, in the transform domain
    product_factor: int
    choices: dict[str, Any]  # for `explain`
    notes: dict[str, list[str]]  # comment lines for a function, beyond its contract


@dataclass(frozen=True)
class Design:
    spec: Spec  # with every default filled in
    title: str
    contracts: list[Contract]
    macros: list[Macro]
    range_meanings: dict[str, str]
    code: dict[str, TargetCode]
    choices: dict[str, Any]
