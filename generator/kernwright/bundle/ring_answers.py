"""The known answers of a ring bundle's self-test, from the reference model."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernwright.reference.ring import Ring
from kernwright.spec.models import RingSpec

_FNV_START, _FNV_PRIME = 2166136261, 16777619
_LCG_FACTOR, _LCG_STEP = 1664525, 1013904223
_WORD = 1 << 32


def reference_ring(spec: RingSpec) -> Ring:
    assert spec.layers and spec.root, "the spec is resolved"
    return Ring(spec.q, spec.n, spec.layers, spec.root)


def _digest(values: Iterable[int]) -> int:
    state = _FNV_START
    for value in values:
        state = (state ^ int(value) % _WORD) * _FNV_PRIME % _WORD
    return state


def _sample(n: int, state: int, magnitude: int) -> NDArray[np.int64]:
    values = []
    for _ in range(n):
        state = (state * _LCG_FACTOR + _LCG_STEP) % _WORD
        values.append(((state >> 16) * (2 * magnitude + 1) >> 16) - magnitude)
    return np.array(values, dtype=np.int64)


def ring_answers(spec: RingSpec) -> dict[str, Any]:
    ring, second = reference_ring(spec), spec.small or spec.q - 1
    a, b = _sample(spec.n, 1, spec.q - 1), _sample(spec.n, 2, second)
    product, centered = ring.multiply(a, b), ring.center(a)
    digests: dict[str, Iterable[Any]] = {
        "product": product,
        "twice_product": ring.reduce(2 * product),
        "ntt": ring.ntt(a),
        "ntt_product": ring.ntt(product),
        "reduced": ring.reduce(a),
        "sum": ring.reduce(a + b),
        "difference": ring.reduce(a - b),
        "centered": centered,
        "packed": np.frombuffer(ring.pack(a), dtype=np.uint8),
    }
    for width in spec.compress:
        digests[f"compressed_{width}"] = np.frombuffer(ring.compress(a, width), dtype=np.uint8)
        digests[f"decompressed_{width}"] = ring.decompress(ring.compress(a, width), width)
    return {name: f"0x{_digest(values):08x}u" for name, values in digests.items()} | {
        "constants": {"fnv": (_FNV_START, _FNV_PRIME), "lcg": (_LCG_FACTOR, _LCG_STEP), "second": second},
        "norm": ring.norm_squared(centered),
        "largest": int(np.abs(centered).max()),
    }
