"""The known answers of a KEM bundle's self-test, from the reference model."""

from collections.abc import Callable
from itertools import count
from typing import Any

from kernwright.bundle.known_answers import digest, drawn_bytes
from kernwright.families.kem.model.reading import reference_kem
from kernwright.families.kem.spec import KemSpec


def coin_source() -> Callable[[int], bytes]:
    """As in the self-test, each draw's seed is one more than the last."""
    seeds = count(1)
    return lambda size: drawn_bytes(size, next(seeds))


def kem_digests(
    decaps: Callable[[bytes, bytes], bytes], keys: tuple[bytes, bytes], sealed: tuple[bytes, bytes]
) -> dict[str, Any]:
    (pk, sk), (ct, ss) = keys, sealed
    results = {"pk": pk, "sk": sk, "ct": ct, "ss": ss, "decapsulated": decaps(sk, ct)}
    results["rejected"] = decaps(sk, bytes([ct[0] ^ 1]) + ct[1:])
    return {name: digest(value) for name, value in results.items()}


def kem_answers(spec: KemSpec) -> dict[str, Any]:
    kem, draw = reference_kem(spec), coin_source()
    keys = kem.keypair(draw(64))
    return kem_digests(kem.decaps, keys, kem.encaps(keys[0], draw(32)))
