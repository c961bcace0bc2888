"""LizarMong: a Ring-LWE key and a Ring-LWR ciphertext over bytes, with sparse ternary secrets and the XE5 code."""

from kernwright.families.lizarmong.spec import LizarMongSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=LizarMongSpec,
    headline="decaps",
    plan=_own("build.design:plan_lizarmong"),
    build=_own("build.design:build_lizarmong"),
    design=_own("build.design:design_lizarmong"),
    explanation=_own("build.design:explanation"),
    answers=_own("model.answers:lizarmong_answers"),
    suite=_own("check.suite:LizarMongSuite"),
    summary=_own("build.design:summary"),
    normal_keys=_own("model.reading:lizarmong_keys"),
    keys_without_effect=frozenset({"layers", "max_failure", "constant_time"}),
    title_endings={"kwon20": {"variant": "kwon20"}},
)
