"""The known answers of a ring bundle's self-test, from the reference model."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernwright.bundle.known_answers import digest, draws
from kernwright.families.ring.model.reading import reference_ring
from kernwright.families.ring.spec import RingSpec


def _sample(n: int, state: int, magnitude: int) -> NDArray[np.int64]:
    return (np.array(draws(n, state), dtype=np.int64) * (2 * magnitude + 1) >> 16) - magnitude


def ring_answers(spec: RingSpec) -> dict[str, Any]:
    (ring, transform), second = reference_ring(spec), spec.small or spec.q - 1
    a, b = _sample(spec.n, 1, spec.q - 1), _sample(spec.n, 2, second)
    product, centered = ring.multiply(a, b), ring.center(a)
    digests: dict[str, Iterable[Any]] = {
        "product": product,
        "twice_product": ring.reduce(2 * product),
        "reduced": ring.reduce(a),
        "sum": ring.reduce(a + b),
        "difference": ring.reduce(a - b),
        "centered": centered,
        "packed": np.frombuffer(ring.pack(a), dtype=np.uint8),
    }
    if transform:
        digests |= {"ntt": transform.ntt(a), "ntt_product": transform.ntt(product)}
    for width in spec.compress:
        digests[f"compressed_{width}"] = np.frombuffer(ring.compress(a, width), dtype=np.uint8)
        digests[f"decompressed_{width}"] = ring.decompress(ring.compress(a, width), width)
    largest = int(np.abs(centered).max())
    return {name: digest(values) for name, values in digests.items()} | {
        "second": second,
        "norm": ring.norm_squared(centered),
        "largest": largest,
        "least_bound": largest + 1,
    }
