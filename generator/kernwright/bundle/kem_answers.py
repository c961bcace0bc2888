"""The known answers of a KEM bundle's self-test, from the reference model."""

from typing import Any

from kernwright.bundle.known_answers import CONSTANTS, digest, drawn_bytes
from kernwright.kernels.kem.definition import define_kem
from kernwright.reference.kem import Kem
from kernwright.spec.models import KemSpec


def reference_kem(spec: KemSpec) -> Kem:
    tree = (kem := define_kem(spec)).tree
    keys = kem.spec.model_dump(include={"scheme", "q", "n", "rank", "eta_s", "eta_e", "d_t", "d_u", "d_v", "hash"})
    return Kem(**keys, radices=tree.splitting.radices, root=tree.root)


def kem_answers(spec: KemSpec) -> dict[str, Any]:
    """A draw's length is its generator's seed."""
    kem = reference_kem(spec)
    pk, sk = kem.keypair(drawn_bytes(64, 64))
    ct, ss = kem.encaps(pk, drawn_bytes(32, 32))
    results = {"pk": pk, "sk": sk, "ct": ct, "ss": ss, "decapsulated": kem.decaps(sk, ct)}
    results["rejected"] = kem.decaps(sk, bytes([ct[0] ^ 1]) + ct[1:])
    return {name: digest(value) for name, value in results.items()} | {"constants": CONSTANTS}
