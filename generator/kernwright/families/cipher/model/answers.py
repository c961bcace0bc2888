"""The known answers of a cipher bundle's self-test, from the reference model."""

from typing import Any

from kernwright.bundle.known_answers import digest, drawn_bytes
from kernwright.families.cipher.model.reading import ReferenceCipher
from kernwright.families.cipher.spec import CipherSpec

_BLOCKS, _CHAINED_BLOCKS = 133, 3


def cipher_answers(spec: CipherSpec) -> dict[str, Any]:
    cipher, size = ReferenceCipher(spec), spec.block // 8
    keys, data, iv = drawn_bytes((spec.rounds + 1) * size, 1), drawn_bytes(_BLOCKS * size, 2), drawn_bytes(size, 3)
    outputs = {
        "ecb_encrypt": cipher.ecb_encrypt(keys, data),
        "ecb_decrypt": cipher.ecb_decrypt(keys, data),
        "cbc_encrypt": b"".join(cipher.cbc_encrypt(keys, data[: _CHAINED_BLOCKS * size], iv)),
        "cbc_decrypt": b"".join(cipher.cbc_decrypt(keys, data, iv)),
        "ctr_xor": b"".join(cipher.ctr_xor(keys, data[:-3], iv)),
        "ofb_xor": b"".join(cipher.ofb_xor(keys, data[: _CHAINED_BLOCKS * size - 3], iv)),
    }
    if spec.key:
        outputs["set_key"] = cipher.ecb_encrypt(cipher.expand(drawn_bytes(spec.key // 8, 1)), data[:size])
    answers = {name: digest(output) for name, output in outputs.items()}
    return answers | {"blocks": _BLOCKS, "chained_blocks": _CHAINED_BLOCKS}
