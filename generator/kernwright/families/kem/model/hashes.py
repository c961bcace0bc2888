"""The symmetric functions of the KEMs, from SHA-3 or from SM3."""

import hashlib
from collections.abc import Iterator
from itertools import count, islice

from kernwright.families.kem.model.sm3 import sm3


class ShakeHashes:
    """H, G, PRF and XOF as in FIPS 203."""

    first_blocks = 3  # XOF blocks in Aigis-enc's first buffer

    def h(self, data: bytes) -> bytes:
        return hashlib.sha3_256(data).digest()

    def g(self, data: bytes) -> bytes:
        return hashlib.sha3_512(data).digest()

    def prf(self, data: bytes, length: int) -> bytes:
        return hashlib.shake_256(data).digest(length)

    def xof(self, data: bytes) -> Iterator[bytes]:
        """The endless stream, in blocks of 168 bytes."""
        shake = hashlib.shake_128(data)
        stream = b""
        for end in count(168, 168):
            if end > len(stream):
                # hashlib always squeezes from the start, so asking well ahead keeps the work linear.
                stream = shake.digest(4 * end)
            yield stream[end - 168 : end]


class Sm3Hashes:
    """Aigis-enc's other mode, in which all four functions are prefixes of one stream. So H is not plain SM3."""

    first_blocks = 15

    def h(self, data: bytes) -> bytes:
        return self.prf(data, 32)

    def g(self, data: bytes) -> bytes:
        return self.prf(data, 64)

    def prf(self, data: bytes, length: int) -> bytes:
        return b"".join(islice(self.xof(data), (length + 31) // 32))[:length]

    def xof(self, data: bytes) -> Iterator[bytes]:
        """The endless stream, in blocks of 32 bytes."""
        return (sm3(counter.to_bytes(4, "big") + data) for counter in count())


HASHES: dict[str, ShakeHashes | Sm3Hashes] = {"shake": ShakeHashes(), "sm3": Sm3Hashes()}
