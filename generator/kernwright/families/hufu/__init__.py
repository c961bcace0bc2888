"""The signature scheme HuFu."""

from kernwright.families.hufu.spec import HufuSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=HufuSpec,
    headline="open",
    main_functions=("keypair", "sign", "open"),
    plan=_own("build.definition:define_hufu"),
    build=_own("build.module:build_hufu"),
    link=_own("build.module:link_hufu"),
    explanation=_own("build.module:explanation"),
    answers=_own("model.answers:hufu_answers"),
    suite=_own("check.suite:HufuSuite"),
    summary=_own("build.module:summary"),
)
