"""The signature scheme HuFu."""

from kernwright.families.hufu.spec import HufuSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=HufuSpec,
    headline="open",
    plan=_own("build.design:plan_hufu"),
    build=_own("build.design:build_hufu"),
    design=_own("build.design:design_hufu"),
    explanation=_own("build.design:explanation"),
    answers=_own("model.answers:hufu_answers"),
    suite=_own("check.suite:HufuSuite"),
    summary=_own("build.design:summary"),
)
