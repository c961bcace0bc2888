"""One folder per family of kernels: its plan and its builders."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from kernwright.kernels.cipher import description as cipher_description
from kernwright.kernels.cipher.design import cipher_sweep, design_cipher
from kernwright.kernels.design import Design
from kernwright.kernels.hufu import design as hufu
from kernwright.kernels.keccak import design as keccak
from kernwright.kernels.kem import design as kem
from kernwright.kernels.lizarmong import design as lizarmong
from kernwright.kernels.matrix import design as matrix
from kernwright.kernels.rans import design as rans
from kernwright.kernels.ring import description as ring_description
from kernwright.kernels.ring.design import design_ring, ring_sweep, shared_keys
from kernwright.kernels.sampler import design as sampler
from kernwright.kernels.sampler import distribution
from kernwright.targets.target import Target


class Family(NamedTuple):
    design: Callable[[Any, Sequence[Target]], Design]
    explanation: Callable[[Mapping[str, Any]], list[str]]  # of one target's choices
    headline: str  # how the name of the function begins by which `explore` ranks variants
    sweep: Callable[[Any, Target], list[dict[str, Any]]] = lambda spec, target: [{}]  # its tuning keys' values
    shared_keys: Callable[[Any], set[str]] = lambda spec: set()  # tuning keys that change what this spec computes
    summary: Callable[[Mapping[str, Any]], list[str]] = lambda facts: []  # of the choices that all targets share


FAMILIES = {
    "ring": Family(
        design_ring, ring_description.explanation, "poly_mul", ring_sweep, shared_keys, ring_description.summary
    ),
    "cipher": Family(design_cipher, cipher_description.explanation, "ecb_encrypt", cipher_sweep),
    "keccak": Family(keccak.design_keccak, keccak.explanation, "shake128_x4"),
    "sampler": Family(sampler.design_sampler, sampler.explanation, "sample", summary=distribution.summary),
    "kem": Family(kem.design_kem, kem.explanation, "decaps", summary=kem.summary),
    "lizarmong": Family(lizarmong.design_lizarmong, lizarmong.explanation, "decaps", summary=lizarmong.summary),
    "hufu": Family(hufu.design_hufu, hufu.explanation, "open", summary=hufu.summary),
    "matmul": Family(matrix.design_matmul, matrix.explanation, "matmul", matrix.matmul_sweep),
    "rans": Family(rans.design_rans, rans.explanation, "decode", summary=rans.summary),
}
