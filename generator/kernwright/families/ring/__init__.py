"""Polynomial rings, with a number-theoretic transform of their own or through auxiliary primes."""

from kernwright.families.ring.spec import RingSpec
from kernwright.family import Family, deferred

_own, _shared = deferred(__name__), deferred("kernwright.library.transforms")

FAMILY = Family(
    spec=RingSpec,
    headline="poly_mul",
    plan=_own("build.design:plan_ring"),
    build=_own("build.design:build_ring"),
    design=_own("build.design:design_ring"),
    explanation=_shared("description:explanation"),
    answers=_own("model.answers:ring_answers"),
    suite=_own("check.suite:RingSuite"),
    summary=_shared("description:summary"),
    sweep=_own("build.design:ring_sweep"),
    shared_keys=_own("build.design:shared_keys"),
    normal_keys=_own("model.reading:ring_keys"),
    claims=_own("check.claims:ring_claims"),
)
