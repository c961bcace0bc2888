"""Module-lattice KEMs, made of ring, sampler and Keccak kernels."""

from kernwright.families.kem.spec import KemSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=KemSpec,
    headline="decaps",
    plan=_own("build.design:plan_kem"),
    build=_own("build.design:build_kem"),
    design=_own("build.design:design_kem"),
    explanation=_own("build.design:explanation"),
    answers=_own("model.answers:kem_answers"),
    suite=_own("check.suite:ModuleKemSuite"),
    summary=_own("build.design:summary"),
    normal_keys=_own("model.reading:kem_keys"),
    claims=_own("check.claims:KemClaims"),
    keys_without_effect=frozenset({"max_failure"}),
)
