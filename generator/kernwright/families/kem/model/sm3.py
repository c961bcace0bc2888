"""The SM3 hash function of GB/T 32905, which hashlib has only in some builds."""

import struct

_MASK = 0xFFFFFFFF
_INITIAL = (0x7380166F, 0x4914B2B9, 0x172442D7, 0xDA8A0600, 0xA96F30BC, 0x163138AA, 0xE38DEE4D, 0xB0FB0E4E)


def sm3(message: bytes) -> bytes:
    """The 32-byte digest."""
    padded = message + b"\x80" + bytes(-(len(message) + 9) % 64) + struct.pack(">Q", 8 * len(message))
    state: tuple[int, ...] = _INITIAL
    for block in struct.iter_unpack(">16I", padded):
        state = _compress(state, block)
    return struct.pack(">8I", *state)


def _rotate(x: int, count: int) -> int:
    return (x << count | x >> 32 - count) & _MASK


_CONSTANTS = [_rotate(0x79CC4519 if j < 16 else 0x7A879D8A, j % 32) for j in range(64)]


def _compress(state: tuple[int, ...], block: tuple[int, ...]) -> tuple[int, ...]:
    w = list(block)
    while len(w) < 68:
        x = w[-16] ^ w[-9] ^ _rotate(w[-3], 15)
        w.append(x ^ _rotate(x, 15) ^ _rotate(x, 23) ^ _rotate(w[-13], 7) ^ w[-6])
    a, b, c, d, e, f, g, h = state
    for j, constant in enumerate(_CONSTANTS):
        if j < 16:
            ff, gg = a ^ b ^ c, e ^ f ^ g
        else:
            ff, gg = (a & b) | (a & c) | (b & c), (e & f) | (~e & g)
        turned = _rotate(a, 12)
        ss1 = _rotate((turned + e + constant) & _MASK, 7)
        tt1 = (ff + d + (ss1 ^ turned) + (w[j] ^ w[j + 4])) & _MASK
        tt2 = (gg + h + ss1 + w[j]) & _MASK
        a, b, c, d = tt1, a, _rotate(b, 9), c
        e, f, g, h = tt2 ^ _rotate(tt2, 9) ^ _rotate(tt2, 17), e, _rotate(f, 19), g
    return tuple(old ^ new for old, new in zip(state, (a, b, c, d, e, f, g, h), strict=True))
