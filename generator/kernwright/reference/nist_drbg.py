"""The random source behind NIST's known-answer files."""

from kernwright.reference.aes import encrypt_block


class Drbg:
    """CTR_DRBG of SP 800-90A on AES-256, with no derivation function, personalisation or reseeding."""

    def __init__(self, seed: bytes) -> None:
        if len(seed) != 48:
            raise ValueError(f"the seed must have 48 bytes, not {len(seed)}")
        self._key = bytes(32)
        self._counter = 0
        self._update(seed)

    def draw(self, n: int) -> bytes:
        """One call of `randombytes`. Each call ends by changing the key, so two draws differ from one long draw."""
        if n < 0:
            raise ValueError(f"n must be at least 0, not {n}")
        output = self._keystream(n)
        self._update(bytes(48))
        return output

    def _keystream(self, n: int) -> bytes:
        blocks = []
        for _ in range(0, n, 16):
            self._counter = (self._counter + 1) % 2**128
            blocks.append(encrypt_block(self._key, self._counter.to_bytes(16, "big")))
        return b"".join(blocks)[:n]

    def _update(self, data: bytes) -> None:
        state = bytes(x ^ y for x, y in zip(self._keystream(48), data, strict=True))
        self._key, self._counter = state[:32], int.from_bytes(state[32:], "big")
