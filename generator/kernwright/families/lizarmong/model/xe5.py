"""XE5, Saarinen's parity code as LizarMong uses it: 256 payload bits, 234 parity bits, any five errors corrected."""

import numpy as np
from numpy.typing import NDArray

PAYLOAD_BYTES = 32
BLOCK_BYTES = 64

_PAYLOAD_BITS = 8 * PAYLOAD_BYTES
_PERIODS = (16, 17, 19, 21, 23, 25, 29, 31, 37)
# With five errors, a wrong bit has six votes at least and a right one five at most.
VOTES_TO_FLIP = 6


def _cell_table() -> NDArray[np.int64]:
    """Entry [i, t] is the bit of the block, within register i, that payload bit t goes into."""
    t = np.arange(_PAYLOAD_BITS)
    rows = [_PAYLOAD_BITS + t // 16]
    start = _PAYLOAD_BITS + 16
    for period in _PERIODS:
        rows.append(start + t % period)
        start += period
    return np.array(rows)


CELLS = _cell_table()


def encode(payload: bytes) -> bytes:
    """The payload, then the ten registers, then 22 zero bits."""
    bits = _bits(payload, PAYLOAD_BYTES)
    block = np.bincount(CELLS[:, bits == 1].ravel(), minlength=8 * BLOCK_BYTES) % 2
    block[:_PAYLOAD_BITS] = bits
    return np.packbits(block, bitorder="little").tobytes()


def decode(block: bytes) -> bytes:
    """The payload after one round of voting. Too many errors may give a wrong one, and nothing says so."""
    received = _bits(block, BLOCK_BYTES)
    syndrome = received ^ _bits(encode(block[:PAYLOAD_BYTES]), BLOCK_BYTES)
    flips = syndrome[CELLS].sum(axis=0) >= VOTES_TO_FLIP
    return np.packbits(received[:_PAYLOAD_BITS] ^ flips, bitorder="little").tobytes()


def _bits(data: bytes, length: int) -> NDArray[np.uint8]:
    if len(data) != length:
        raise ValueError(f"expected {length} bytes, not {len(data)}")
    return np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
