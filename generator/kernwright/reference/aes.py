"""AES-256 block encryption (FIPS 197). It serves known-answer tests only, and does not run in constant time."""


def encrypt_block(key: bytes, block: bytes) -> bytes:
    """One 16-byte block under a 32-byte key."""
    if (len(key), len(block)) != (32, 16):
        raise ValueError(f"expected a key of 32 bytes and a block of 16, got {len(key)} and {len(block)}")
    schedule = _expand(key)
    state = _xor(block, schedule[:16])
    for number in range(1, 15):
        state = mixed_columns(last_round(state)) if number < 14 else last_round(state)
        state = _xor(state, schedule[16 * number : 16 * number + 16])
    return state


def last_round(state: bytes) -> bytes:
    """Without its key. Byte i is in row i mod 4, and row r moves r columns of 4 bytes."""
    return bytes(SBOX[state[(i + 4 * (i % 4)) % 16]] for i in range(16))


def mixed_columns(state: bytes) -> bytes:
    return b"".join(_mix(state[start : start + 4]) for start in range(0, 16, 4))


def _xor(left: bytes, right: bytes) -> bytes:
    return bytes(x ^ y for x, y in zip(left, right, strict=True))


def _double(x: int) -> int:
    return x << 1 ^ (0x11B if x & 0x80 else 0)


def _mix(column: bytes) -> bytes:
    """Multiplies by the circulant matrix of (2, 3, 1, 1)."""
    turns = (column[row:] + column[:row] for row in range(4))
    return bytes(_double(a ^ b) ^ b ^ c ^ d for a, b, c, d in turns)


def _expand(key: bytes) -> bytes:
    """The 15 round keys, one after another."""
    schedule = key
    for i in range(8, 60):
        word = schedule[-4:]
        if i % 4 == 0:
            word = word.translate(SBOX)
        if i % 8 == 0:
            # The seven round constants stay below 256, so a shift does for the field's doubling.
            word = bytes([word[1] ^ 1 << (i // 8 - 1), word[2], word[3], word[0]])
        schedule += _xor(schedule[-32:-28], word)
    return schedule


def _make_sbox() -> bytes:
    powers = [1]  # of 3, which generates the field's units
    while len(powers) < 255:
        powers.append(_double(powers[-1]) ^ powers[-1])
    inverses = {0: 0} | {power: powers[-e] for e, power in enumerate(powers)}
    # The affine map is a product with 1 + x + x^2 + x^3 + x^4 modulo x^8 + 1, plus a constant.
    products = (y ^ y << 1 ^ y << 2 ^ y << 3 ^ y << 4 for _, y in sorted(inverses.items()))
    return bytes((product ^ product >> 8 ^ 0x63) & 0xFF for product in products)


SBOX = _make_sbox()
