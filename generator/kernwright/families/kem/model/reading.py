"""ML-KEM and Aigis-enc, by the rules of docs/kinds/kems.md."""

from typing import Any

from kernwright.families.kem.model.kem import Kem
from kernwright.families.kem.spec import KemSpec
from kernwright.families.ring.model.reading import depth_of, depths, least_root, ring_of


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
