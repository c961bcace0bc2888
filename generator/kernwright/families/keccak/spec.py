"""The keys of Keccak."""

from kernwright.spec.models import HashingSpec


class KeccakSpec(HashingSpec):
    family = "keccak"
