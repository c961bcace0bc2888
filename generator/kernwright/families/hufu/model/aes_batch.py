"""AES-256 on many blocks at once, for key streams of megabytes."""

import numpy as np

from kernwright.reference.aes import SBOX, _double, _expand

_SUBSTITUTED = np.frombuffer(SBOX, np.uint8)
_DOUBLED = np.array([_double(x) for x in range(256)], np.uint8)
_SHIFT_ROWS = [(i + 4 * (i % 4)) % 16 for i in range(16)]


def encrypt_blocks(key: bytes, blocks: bytes) -> bytes:
    """Each 16 bytes on their own, under a 32-byte key."""
    if len(key) != 32 or len(blocks) % 16:
        raise ValueError(f"expected a key of 32 bytes and whole blocks of 16, got {len(key)} and {len(blocks)}")
    round_keys = np.frombuffer(_expand(key), np.uint8).reshape(15, 16, 1)
    # One block to a column, so that moving a byte of the state moves a whole row of the array.
    state = np.frombuffer(blocks, np.uint8).reshape(-1, 16).T ^ round_keys[0]
    for number in range(1, 15):
        state = _SUBSTITUTED.take(state[_SHIFT_ROWS])
        if number < 14:
            a, b, c, d = (state[[i - i % 4 + (i + turn) % 4 for i in range(16)]] for turn in range(4))
            state = _DOUBLED.take(a ^ b) ^ b ^ c ^ d
        state ^= round_keys[number]
    return bytes(state.T.tobytes())
