"""How the KEMs turn streams of bytes into matrix entries and noise."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from kernwright.families.ring.model.rings import Poly


def binomial(data: bytes, eta: int) -> Poly:
    """One coefficient for every 2 * eta bits: the ones in their first half less the ones in their second."""
    bits = np.unpackbits(np.frombuffer(data, dtype=np.uint8), bitorder="little")
    weights: Poly = bits.reshape(-1, eta).sum(axis=1, dtype=np.int64)
    return weights[0::2] - weights[1::2]


def uniform_gapless(blocks: Iterator[bytes], q: int, n: int) -> tuple[Poly, int]:
    """ML-KEM's rule: the first n fields below q. Also returns the size of the blocks that they reach into."""
    width = (q - 1).bit_length()
    stream = b""
    while True:
        stream += next(blocks)
        if 8 * len(stream) < n * width:
            continue
        # Reading from the start each time takes care of fields that straddle two blocks.
        kept = _accepted(stream, width, q)
        if len(kept) >= n:
            return np.array(kept[:n], dtype=np.int64), len(stream)


def uniform_refilled(blocks: Iterator[bytes], first_blocks: int, q: int, n: int) -> tuple[Poly, int]:
    """Aigis-enc's rule, which reorders bytes and drops bits at a refill. Also returns the size of the blocks taken."""
    width = (q - 1).bit_length()
    kept: list[int] = []
    buffer = b"".join(islice(blocks, first_blocks))
    squeezed = len(buffer)
    while True:
        read = len(buffer) - len(buffer) % width  # a group of `width` bytes is 8 fields
        kept += _accepted(buffer[:read], width, q)
        if n - len(kept) < 8:
            remainder = buffer[read:]
            kept += _accepted(remainder, width, q)
            # A byte is spent once any of its bits is.
            read += (8 * len(remainder) // width * width + 7) // 8
        if len(kept) >= n:
            return np.array(kept[:n], dtype=np.int64), squeezed
        block = next(blocks)
        squeezed += len(block)
        buffer = block + buffer[read:]


def _accepted(data: bytes, width: int, q: int) -> list[int]:
    """Those of the whole fields of `width` bits that are below q."""
    bits = np.unpackbits(np.frombuffer(data, dtype=np.uint8), bitorder="little")
    fields = bits[: len(bits) - len(bits) % width].reshape(-1, width) @ 2 ** np.arange(width, dtype=np.int64)
    accepted: list[int] = fields[fields < q].tolist()
    return accepted
