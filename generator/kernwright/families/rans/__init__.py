"""rANS, with one state or with interleaved ones."""

from kernwright.families.rans.spec import RansSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=RansSpec,
    headline="decode",
    plan=_own("build.design:plan_rans"),
    build=_own("build.design:build_rans"),
    design=_own("build.design:design_rans"),
    explanation=_own("build.design:explanation"),
    answers=_own("model.answers:rans_answers"),
    suite=_own("check.suite:RansSuite"),
    summary=_own("build.design:summary"),
)
