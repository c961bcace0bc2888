"""The four functions of FIPS 202, and their states."""

from typing import NamedTuple

STATE_BYTES = 200


class Hash(NamedTuple):
    rate: int
    padding: int  # the domain's bits, and the first of the padding
    digest_bytes: int  # 0 for an XOF


HASHES = {
    "shake128": Hash(168, 0x1F, 0),
    "shake256": Hash(136, 0x1F, 0),
    "sha3_256": Hash(136, 0x06, 32),
    "sha3_512": Hash(72, 0x06, 64),
}
