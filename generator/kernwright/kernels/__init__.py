"""One folder per family of kernels: its plan and its builders."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from kernwright.kernels.cipher import description as cipher_description
from kernwright.kernels.cipher.design import cipher_sweep, design_cipher
from kernwright.kernels.design import Design
from kernwright.kernels.keccak import design as keccak
from kernwright.kernels.ring import description as ring_description
from kernwright.kernels.ring.design import design_ring
from kernwright.targets import TARGETS
from kernwright.targets.target import Target


class Family(NamedTuple):
    design: Callable[[Any, Sequence[Target]], Design]
    explanation: Callable[[Mapping[str, Any]], list[str]]  # of one target's choices
    headline: str  # the function by which `explore` ranks variants
    sweep: Callable[[Any, Target], list[dict[str, Any]]] = lambda spec, target: [{}]  # its tuning keys' values
    targets: Sequence[str] = tuple(TARGETS)


FAMILIES = {
    "ring": Family(design_ring, ring_description.explanation, "poly_mul", targets=("c", "avx2", "neon", "m4")),
    "cipher": Family(design_cipher, cipher_description.explanation, "ecb_encrypt", cipher_sweep),
    "keccak": Family(keccak.design_keccak, keccak.explanation, "shake128_x4"),
}
