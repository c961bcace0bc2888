"""The known answers of a Keccak bundle's self-test, from hashlib."""

import hashlib
from typing import Any

from kernwright.bundle.known_answers import digest, drawn_bytes
from kernwright.spec.models import Spec

_LENGTH = 201


def keccak_answers(spec: Spec) -> dict[str, Any]:
    """Instance i hashes the bytes from i on."""
    messages = [drawn_bytes(_LENGTH + 8, 1)[start : start + _LENGTH] for start in range(8)]
    outputs = {
        "shake128": [hashlib.shake_128(message).digest(_LENGTH) for message in messages],
        "shake256": [hashlib.shake_256(message).digest(_LENGTH) for message in messages],
        "sha3_256": [hashlib.sha3_256(message).digest() for message in messages],
        "sha3_512": [hashlib.sha3_512(message).digest() for message in messages],
    }
    answers = {name: {ways: digest(b"".join(each[:ways])) for ways in (1, 4, 8)} for name, each in outputs.items()}
    return {"digests": answers, "length": _LENGTH}
