"""One folder per target: its instructions and their timings, its calling convention, and its lane operations."""

from collections.abc import Callable

from kernwright.spec.models import Spec
from kernwright.targets.c.target import PortableC
from kernwright.targets.m4.target import CortexM4
from kernwright.targets.neon.target import Neon
from kernwright.targets.target import Target
from kernwright.targets.x86.target import Avx2, Avx512

TARGETS: dict[str, Callable[[Spec], Target]] = {
    "c": lambda spec: PortableC(),
    "avx2": lambda spec: Avx2(),
    "avx512": lambda spec: Avx512(),
    "neon": lambda spec: Neon(spec.uses_arm_sha3),
    "m4": lambda spec: CortexM4(spec.m4.fpu, spec.m4.reserve_r9),
}
