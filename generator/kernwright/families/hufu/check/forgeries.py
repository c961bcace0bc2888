"""Signed messages at the edge of what a verifier may accept and just beyond it, and keys that a signer must refuse."""

from collections.abc import Iterator
from math import isqrt

import numpy as np

from kernwright.families.hufu.model import hufu
from kernwright.families.hufu.model.reading import solved_key

_PAGE = 4096

Case = tuple[str, bytes, bytes]  # a label, a public key and a signed message


def damaged(scheme: hufu.Parameters, pk: bytes, signed: bytes, flips: int) -> Iterator[Case]:
    yield "extended", pk, signed + b"\0"
    for length in (len(signed) - 1, scheme.body_bytes // 2, 41, 2, 1, 0):
        yield f"cut to {length} bytes", pk, signed[:length]
    number = int.from_bytes(signed, "little")
    for bit in [0, 8, 47, *np.random.default_rng(0).integers(8 * len(signed), size=flips).tolist()]:
        yield f"bit {bit} flipped", pk, (number ^ 1 << bit).to_bytes(len(signed), "little")


def on_the_bound(scheme: hufu.Parameters, pk: bytes) -> Iterator[Case]:
    """Each key is solved for its message, so nothing but the test in question can refuse it."""
    x1, x2, limit = np.zeros(scheme.n, np.int64), np.zeros(scheme.m, np.int64), scheme.modulus // 2
    x1[0], x2[0] = -min(128 * scheme.symbols - 1, scheme.bound // 2), 1
    parts = hufu.Signed(x1, x2, bytes(40), b"edge")
    signed = hufu.encode_signed(scheme, *parts)
    assert signed, "small entries fit any body"
    for label, excess in (("norm on the bound", 0), ("norm just over the bound", 1)):
        x0, left = np.zeros(scheme.m, np.int64), scheme.bound**2 + excess - int(x1 @ x1) - 1
        for index in range(scheme.m):
            x0[index] = -min(isqrt(left), limit)
            left -= int(x0[index]) ** 2
        yield label, solved_key(scheme, pk[:32], parts, x0), signed
    yield "squares that wrap 32 bits", solved_key(scheme, pk[:32], parts, np.full(scheme.m, -limit)), signed
    last = scheme.body_bytes - 1 if scheme.encoding == "padded" else len(signed) - len(parts.salt + parts.message) - 1
    yield "negative zero", solved_key(scheme, pk[:32], parts, x2), signed[:last] + b"\x80" + signed[last + 1 :]


def damaged_keys(scheme: hufu.Parameters, sk: bytes) -> Iterator[tuple[str, bytes]]:
    """In each part of a secret key: a page of zeros, and one flipped bit that changes no length or norm."""
    trapdoor = scheme.public_key_bytes
    factor = trapdoor + (scheme.m + scheme.n) * scheme.m // 4
    for part, (start, end) in {"B": (32, trapdoor), "R": (trapdoor, factor), "L": (factor, len(sk))}.items():
        size = min(_PAGE, (end - start) // 4)
        middle = start + (end - start) // 16 * 8 + 8
        yield f"a key with zeros in {part}", sk[:middle] + bytes(size) + sk[middle + size :]
    signed_entry = next(at for at in range(factor - scheme.m // 4, factor) if sk[at] & 1)
    flips = {"the seed": (3, 0x10), "B": (trapdoor - 1, 0x80), "R": (signed_entry, 2), "L": (len(sk) - 9, 0x80)}
    for part, (at, bit) in flips.items():
        yield f"a key with a bit flipped in {part}", sk[:at] + bytes([sk[at] ^ bit]) + sk[at + 1 :]
