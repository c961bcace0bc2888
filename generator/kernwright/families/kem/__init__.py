"""Module-lattice KEMs, made of ring, sampler and Keccak kernels."""

from kernwright.families.kem.spec import KemSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=KemSpec,
    headline="decaps",
    plan=_own("build.module:plan_kem"),
    build=_own("build.module:build_kem"),
    link=_own("build.module:link_kem"),
    explanation=_own("build.module:explanation"),
    answers=_own("model.answers:kem_answers"),
    suite=_own("check.suite:ModuleKemSuite"),
    summary=_own("build.module:summary"),
    tradeoff=_own("build.module:tradeoff"),
    normal_keys=_own("model.reading:kem_keys"),
    claims=_own("check.claims:KemClaims"),
    proved=(
        "It covers every assembly kernel, and shows that each function computes what the scheme's standard says, "
        "for two patterns of rejection. A few helpers in C are only tested."
    ),
    trace=deferred("kernwright.proofs")("schemes.trace:trace_faults"),
    keys_without_effect=frozenset({"max_failure"}),
)
