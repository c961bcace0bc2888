"""Matrix products modulo a power of two."""

from kernwright.families.matmul.spec import MatmulSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=MatmulSpec,
    headline="matmul",
    plan=_own("build.design:plan_matmul"),
    build=_own("build.design:build_matmul"),
    design=_own("build.design:design_matmul"),
    explanation=_own("build.design:explanation"),
    answers=_own("model.answers:matmul_answers"),
    suite=_own("check.suite:MatmulSuite"),
    sweep=_own("build.design:matmul_sweep"),
)
