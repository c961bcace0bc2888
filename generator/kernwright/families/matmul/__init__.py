"""Matrix products modulo a power of two."""

from kernwright.families.matmul.spec import MatmulSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=MatmulSpec,
    headline="matmul",
    plan=_own("build.module:plan_matmul"),
    build=_own("build.module:build_matmul"),
    link=_own("build.module:link_matmul"),
    explanation=_own("build.module:explanation"),
    answers=_own("model.answers:matmul_answers"),
    suite=_own("check.suite:MatmulSuite"),
    claims=_own("check.claims:MatmulClaims"),
    proved=(
        "It covers the assembly kernels, except for 17-bit entries on some targets and very long sums. The C that "
        "tiles a product is only tested."
    ),
    sweep=_own("build.module:matmul_sweep"),
)
