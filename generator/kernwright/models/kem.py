"""The KEMs, by the rules of docs/kems.md and docs/lizarmong.md."""

from typing import Any

from kernwright.models.ring import depth_of, depths, least_root, ring_of
from kernwright.reference.kem import Kem
from kernwright.reference.lizarmong import LizarMong
from kernwright.spec.models import KemSpec, LizarMongSpec


def reference_kem(spec: KemSpec) -> Kem:
    ring = ring_of(spec.q, spec.n, "x^n+1")
    depth, (_, deepest_order) = depth_of(ring, spec.layers), depths(ring)[0]
    assert depth, "a KEM has a transform"
    radices, order = depth
    if spec.root is not None:
        root = spec.root % spec.q
    elif deepest_order % order == 0:
        root = pow(least_root(spec.q, deepest_order), deepest_order // order, spec.q)
    else:
        root = least_root(spec.q, order)
    scheme = "aigis-enc" if "".join(filter(str.isalnum, spec.scheme)) == "aigisenc" else "ml-kem"
    keys = spec.model_dump(include={"q", "n", "rank", "eta_s", "eta_e", "d_t", "d_u", "d_v", "hash"})
    return Kem(scheme, **keys, radices=radices, root=root)


def kem_keys(spec: KemSpec) -> dict[str, Any]:
    kem = reference_kem(spec)
    return {"scheme": kem.scheme, "layers": len(kem.radices), "root": kem.root}


def reference_lizarmong(spec: LizarMongSpec) -> LizarMong:
    return LizarMong(spec.n, spec.weight, spec.p, spec.k, spec.variant)


def lizarmong_keys(spec: LizarMongSpec) -> dict[str, Any]:
    return {"scheme": "lizarmong"}
