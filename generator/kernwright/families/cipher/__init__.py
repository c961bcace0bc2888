"""Bitsliced block ciphers whose rounds and key schedule are data."""

from kernwright.families.cipher.spec import CipherSpec
from kernwright.family import MOST_TIMED_BYTES, Family, deferred

_own = deferred(__name__)

FAMILY = Family(
    spec=CipherSpec,
    headline="ecb_encrypt",
    main_functions=("set_key", "ecb_encrypt", "ctr_xor"),
    plan=_own("build.definition:define"),
    build=_own("build.module:build_cipher"),
    link=_own("build.module:link_cipher"),
    explanation=_own("build.description:explanation"),
    answers=_own("model.answers:cipher_answers"),
    suite=_own("check.suite:CipherSuite"),
    sweep=_own("build.module:cipher_sweep"),
    keys_for_bytes=lambda spec, size: {"blocks": -(-8 * size // spec.block)},
    typical_bytes=lambda spec, target: min((spec.typical_blocks(target) or 0) * spec.block // 8, MOST_TIMED_BYTES),
    normal_keys=_own("model.reading:cipher_keys"),
    claims=_own("check.claims:CipherClaims"),
    proved=(
        "It covers the assembly's rounds, key schedule, transpositions and wipe. The kernels that copy and count, "
        "and the modes, which are C, are only tested."
    ),
    builders_keys=frozenset({"circuit", "inverse_circuit"}),
    keys_without_effect=frozenset({"blocks", "r", "interleave"}),
)
