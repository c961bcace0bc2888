"""The signature scheme ML-DSA."""

from kernwright.families.mldsa.spec import MlDsaSpec
from kernwright.family import Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=MlDsaSpec,
    headline="verify",
    main_functions=("keypair", "sign_detached", "verify"),
    plan=_own("build.definition:define_mldsa"),
    build=_own("build.building:build_mldsa"),
    link=_own("build.module:link_mldsa"),
    explanation=_own("build.module:explanation"),
    answers=_own("model.answers:mldsa_answers"),
    suite=_own("check.suite:MlDsaSuite"),
    claims=_own("check.claims:MlDsaClaims"),
    proved=(
        "It covers every assembly kernel, and shows that key generation, detached signing and verification compute "
        "what FIPS 204 says, for one length of message, two attempts and two patterns of rejection. `sign`, `open`, "
        "messages in pieces, and the C that samples challenges and encodes hints are only tested."
    ),
    trace=deferred("kernwright.proofs")("schemes.trace:trace_faults"),
    summary=_own("build.module:summary"),
    sweep=lambda spec, target: [{"memory": "fast"}, {"memory": "small"}],
    normal_keys=lambda spec: {"scheme": "ml-dsa"},
    keys_without_effect=frozenset({"memory"}),
)
