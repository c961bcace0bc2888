"""Sets up the reference models from a spec as its author wrote it.

Only the spec's syntax is shared with the builders. What each key means is read here a second time, so that a slip in
either reading makes `check` and `prove` fail. The builders have refused what is wrong by then.
"""

from collections.abc import Callable
from typing import Any

from kernwright.models.cipher import cipher_keys
from kernwright.models.kem import kem_keys, lizarmong_keys
from kernwright.models.ring import ring_keys
from kernwright.models.sampler import sampler_keys
from kernwright.spec.models import Spec
from kernwright.spec.values import TARGET_SPELLINGS

# These choose how the code works, and never what it computes.
_LEFT_TO_THE_BUILDERS = {*TARGET_SPELLINGS, "circuit", "inverse_circuit", "coeff_bits"}
_NORMAL_FORMS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "ring": ring_keys,
    "cipher": cipher_keys,
    "sampler": sampler_keys,
    "kem": kem_keys,
    "lizarmong": lizarmong_keys,
}


def meaning(spec: Spec) -> dict[str, Any]:
    """The spec's keys in one spelling and with their defaults, less those that are left to the builders."""
    written = {key: value for key, value in spec if key not in _LEFT_TO_THE_BUILDERS}
    return written | (_NORMAL_FORMS[spec.family](spec) if spec.family in _NORMAL_FORMS else {})
