"""The byte generator of HuFu's round-1 code: ChaCha20, keyed by one bare Keccak permutation of the seed."""

import numpy as np
from numpy.typing import NDArray

from kernwright.families.hufu.model.parameters import SEED_BYTES
from kernwright.families.keccak.model import keccak

_GROUP_BLOCKS = 8
_GROUP_BYTES = 64 * _GROUP_BLOCKS
_FEWEST_GROUPS = 32  # of a refill, to spread NumPy's cost per call
_COLUMNS = [(0, 4, 8, 12), (1, 5, 9, 13), (2, 6, 10, 14), (3, 7, 11, 15)]
_DIAGONALS = [(0, 5, 10, 15), (1, 6, 11, 12), (2, 7, 8, 13), (3, 4, 9, 14)]


class Stream:
    """The bytes of one seed. How they are split into reads does not change them."""

    def __init__(self, seed: bytes) -> None:
        if len(seed) != SEED_BYTES:
            raise ValueError(f"a seed must have {SEED_BYTES} bytes, not {len(seed)}")
        state = keccak.permute(seed.ljust(200, b"\0"))
        self._words = np.frombuffer(b"expand 32-byte k" + state[32:80], "<u4")
        self._counter = int.from_bytes(state[80:88], "little")
        self._unread = bytearray()

    def read(self, length: int) -> bytes:
        if length > len(self._unread):
            self._unread += self._next_groups(max(_FEWEST_GROUPS, length // _GROUP_BYTES + 1))
        data = bytes(self._unread[:length])
        del self._unread[:length]
        return data

    def integer(self, length: int) -> int:
        """The next bytes as a little-endian number."""
        return int.from_bytes(self.read(length), "little")

    def _next_groups(self, groups: int) -> bytes:
        blocks = groups * _GROUP_BLOCKS
        counters = np.arange(blocks, dtype=np.uint64) + np.uint64(self._counter)
        self._counter = (self._counter + blocks) % 2**64
        inputs = np.repeat(self._words[:, None], blocks, axis=1)
        inputs[14] ^= counters.astype(np.uint32)
        inputs[15] ^= (counters >> 32).astype(np.uint32)
        # The axes go from (word, group, block) to (group, word, block).
        return _chacha20(inputs).reshape(16, groups, _GROUP_BLOCKS).transpose(1, 0, 2).astype("<u4").tobytes()


def _chacha20(inputs: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """The block function on each column."""
    x = inputs.copy()
    for a, b, c, d in (_COLUMNS + _DIAGONALS) * 10:
        for total, addend, turned, distance in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
            x[total] += x[addend]
            mixed = x[turned] ^ x[total]
            x[turned] = mixed << distance | mixed >> 32 - distance
    return x + inputs
