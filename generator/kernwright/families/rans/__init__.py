"""rANS, with one state or with interleaved ones."""

from kernwright.families.rans.spec import RansSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=RansSpec,
    headline="decode",
    plan=_own("build.definition:define_rans"),
    build=_own("build.module:build_rans"),
    link=_own("build.module:link_rans"),
    explanation=_own("build.module:explanation"),
    answers=_own("model.answers:rans_answers"),
    suite=_own("check.suite:RansSuite"),
    summary=_own("build.module:summary"),
)
