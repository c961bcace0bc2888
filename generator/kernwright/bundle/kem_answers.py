"""The known answers of a KEM bundle's self-test, from the reference model."""

from collections.abc import Callable
from itertools import count
from typing import Any

from kernwright.bundle.known_answers import digest, drawn_bytes
from kernwright.models.kem import reference_kem, reference_lizarmong
from kernwright.reference.kem import Kem
from kernwright.reference.lizarmong import LizarMong
from kernwright.spec.models import KemSpec, LizarMongSpec


def _source() -> Callable[[int], bytes]:
    """As in the self-test, each draw's seed is one more than the last."""
    seeds = count(1)
    return lambda size: drawn_bytes(size, next(seeds))


def _digests(kem: Kem | LizarMong, keys: tuple[bytes, bytes], sealed: tuple[bytes, bytes]) -> dict[str, Any]:
    (pk, sk), (ct, ss) = keys, sealed
    results = {"pk": pk, "sk": sk, "ct": ct, "ss": ss, "decapsulated": kem.decaps(sk, ct)}
    results["rejected"] = kem.decaps(sk, bytes([ct[0] ^ 1]) + ct[1:])
    return {name: digest(value) for name, value in results.items()}


def kem_answers(spec: KemSpec) -> dict[str, Any]:
    kem, draw = reference_kem(spec), _source()
    keys = kem.keypair(draw(64))
    return _digests(kem, keys, kem.encaps(keys[0], draw(32)))


def lizarmong_answers(spec: LizarMongSpec) -> dict[str, Any]:
    kem, draw = reference_lizarmong(spec), _source()
    keys = kem.keypair(draw)
    sealed = kem.encaps(keys[0], draw)
    assert sealed, "the message is not all zeros"
    return _digests(kem, keys, sealed)
