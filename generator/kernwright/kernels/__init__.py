"""One folder per family of kernels: its plan and its builders."""

from collections.abc import Callable, Sequence
from typing import Any

from kernwright.kernels.design import Design
from kernwright.kernels.ring.design import design_ring
from kernwright.targets.target import Target

FAMILIES: dict[str, Callable[[Any, Sequence[Target]], Design]] = {"ring": design_ring}
