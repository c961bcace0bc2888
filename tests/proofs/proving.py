"""What the tests of `prove` share."""

import kernwright
from kernwright.bundle.manifest import read_manifest
from kernwright.proofs.bundle import prove_target

ASSEMBLY = ("avx2", "avx512", "neon", "m4")
SMALL_RING, SMALL_CIPHER = {"n": 64, "layers": 5}, {"rounds": 2, "blocks": "bulk", "r": 8}


def proofs(bundle, target, *only, manifest=None):
    spec = kernwright.load_spec(bundle / "spec.toml")
    return {p.function: p for p in prove_target(bundle, manifest or read_manifest(bundle)[0], spec, target, only)}


def unproved(bundle, target, *only):
    return {name: proof.outcome for name, proof in proofs(bundle, target, *only).items() if proof.outcome != "proved"}
