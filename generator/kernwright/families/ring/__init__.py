"""Polynomial rings, with a number-theoretic transform of their own or through auxiliary primes."""

from kernwright.families.ring.spec import RingSpec
from kernwright.family import Family, deferred

_own, _shared = deferred(__name__), deferred("kernwright.library.transforms")

FAMILY = Family(
    spec=RingSpec,
    headline="poly_mul",
    main_functions=("poly_mul", "ntt", "basemul", "invntt_product"),
    plan=_own("build.module:plan_ring"),
    build=_own("build.module:build_ring"),
    link=_own("build.module:link_ring"),
    explanation=_shared("description:explanation"),
    answers=_own("model.answers:ring_answers"),
    suite=_own("check.suite:RingSuite"),
    summary=_shared("description:summary"),
    sweep=_own("build.module:ring_sweep"),
    shared_keys=_own("build.module:shared_keys"),
    normal_keys=_own("model.reading:ring_keys"),
    claims=_own("check.claims:RingClaims"),
    proved=(
        "It covers every function on the assembly targets: each kernel, and the calls that make a product of "
        "them. If q is even and no power of two, arithmetic modulo q is only tested."
    ),
)
