"""LizarMong: a Ring-LWE key and a Ring-LWR ciphertext over bytes, with sparse ternary secrets and the XE5 code."""

from kernwright.families.lizarmong.spec import LizarMongSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=LizarMongSpec,
    headline="decaps",
    plan=_own("build.module:plan_lizarmong"),
    build=_own("build.module:build_lizarmong"),
    link=_own("build.module:link_lizarmong"),
    explanation=_own("build.module:explanation"),
    answers=_own("model.answers:lizarmong_answers"),
    suite=_own("check.suite:LizarMongSuite"),
    claims=_own("check.claims:LizarMongClaims"),
    proved=(
        "It covers the assembly kernels, except those that draw a sparse secret, kwon20's noise and the product "
        "that is not constant-time. The C that calls them is only tested."
    ),
    summary=_own("build.module:summary"),
    tradeoff=_own("build.module:tradeoff"),
    normal_keys=lambda spec: {"scheme": "lizarmong"},
    keys_without_effect=frozenset({"layers", "max_failure", "constant_time"}),
    title_endings={"kwon20": {"variant": "kwon20"}},
)
