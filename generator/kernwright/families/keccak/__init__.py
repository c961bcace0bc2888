"""Keccak-f[1600], SHAKE and SHA-3."""

from kernwright.families.keccak.spec import KeccakSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=KeccakSpec,
    headline="shake128_x4",
    main_functions=("permute", "sha3_256", "shake128_x4"),
    plan=lambda spec: spec,
    build=_own("build.module:build_keccak"),
    link=_own("build.module:link_keccak"),
    explanation=_own("build.module:explanation"),
    answers=_own("model.answers:keccak_answers"),
    suite=_own("check.suite:KeccakSuite"),
    claims=_own("check.claims:KeccakClaims"),
    proved=(
        "It covers every assembly kernel, each permutation round by round. The sponge around them is C, and is "
        "only tested."
    ),
)
