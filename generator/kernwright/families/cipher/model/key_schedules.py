"""The key schedules of uBlock, PRESENT and GIFT. Keys and round keys are big-endian, as the designers print them."""

from collections.abc import Iterator, Sequence
from itertools import count, islice

# The nibble permutation PK, by block and key size. It gathers.
_UBLOCK_PK = {
    (128, 128): [6, 0, 8, 13, 1, 15, 5, 10, 4, 9, 12, 2, 11, 3, 7, 14],
    (128, 256): [10, 5, 15, 0, 2, 7, 8, 13, 14, 6, 4, 12, 1, 3, 11, 9, *range(24, 32), *range(16, 24)],
    (256, 256): [10, 5, 15, 0, 2, 7, 8, 13, 1, 14, 4, 12, 9, 11, 3, 6, *range(24, 32), *range(16, 24)],
}

# Doubling in GF(16) modulo x^4 + x + 1.
_UBLOCK_T = [0, 2, 4, 6, 8, 10, 12, 14, 3, 1, 7, 5, 11, 9, 15, 13]


def round_keys(schedule: str, key: bytes, block: int, rounds: int, sbox: Sequence[int]) -> bytes:
    """rounds + 1 blocks. The schedules of uBlock and PRESENT use `sbox`; that of GIFT has no S-box."""
    if not 1 <= rounds <= 128:
        raise ValueError(f"rounds must be between 1 and 128, not {rounds}")
    if len(sbox) != 16 or not all(0 <= value < 16 for value in sbox):
        raise ValueError("the S-box must be 16 values from 0 to 15")
    register, key_bits = int.from_bytes(key, "big"), 8 * len(key)
    match schedule, block, key_bits:
        case ("ublock", 128, 128 | 256) | ("ublock", 256, 256):
            keys = _ublock(register, key_bits, block, sbox)
        case ("present", 64, 80 | 128):
            keys = _present(register, key_bits, sbox)
        case ("gift", 64 | 128, 128):
            keys = _gift(register, block)
        case _:
            raise ValueError(f"no key schedule {schedule!r} for a block of {block} bits and a key of {key_bits}")
    return b"".join(round_key.to_bytes(block // 8, "big") for round_key in islice(keys, rounds + 1))


def _ublock(register: int, key_bits: int, block: int, sbox: Sequence[int]) -> Iterator[int]:
    quarter = key_bits // 4
    for constant in _ublock_constants():
        yield register >> (key_bits - block)
        nibbles = _split(register, key_bits, 4)
        a, b = _split(_join([nibbles[source] for source in _UBLOCK_PK[block, key_bits]], 4), 2 * quarter, quarter)
        _, _, k2, k3 = _split(register, key_bits, quarter)
        k2 ^= _substitute(a ^ (constant << (quarter - 32)), quarter, sbox)
        k3 ^= _substitute(b, quarter, _UBLOCK_T)
        register = _join([k2, k3, b, a], quarter)


def _ublock_constants() -> Iterator[int]:
    """RC_1, RC_2 and so on."""
    bits = [0, 1, 1, 0, 1, 1, 0, 0]
    while True:
        bits.append(bits[-2] ^ bits[-3] ^ bits[-7] ^ bits[-8])
        window = _join(bits[-8:], 1)
        yield _join([window ^ mask for mask in (0x40, 0x54, 0x11, 0x05)], 8)


def _present(register: int, key_bits: int, sbox: Sequence[int]) -> Iterator[int]:
    substituted_nibbles, counter_position = (1, 15) if key_bits == 80 else (2, 62)
    for counter in count(1):
        yield register >> (key_bits - 64)
        nibbles = _split(_rotate_left(register, key_bits, 61), key_bits, 4)
        for j in range(substituted_nibbles):
            nibbles[j] = sbox[nibbles[j]]
        register = _join(nibbles, 4) ^ (counter % 32 << counter_position)


def _gift(register: int, block: int) -> Iterator[int]:
    """Words and bits are numbered from the least significant end here, as the designers do."""
    yield 0  # GIFT's round ends with its key, so nothing precedes the first S-box.
    k = _split(register, 128, 16)[::-1]
    constant = 0
    while True:
        constant = (constant << 1 & 0x3F) | ((constant >> 5 ^ constant >> 4 ^ 1) & 1)
        if block == 64:
            key_part = _spread(k[1]) << 1 | _spread(k[0])
        else:
            key_part = _spread(k[5] << 16 | k[4]) << 2 | _spread(k[1] << 16 | k[0]) << 1
        yield 1 << (block - 1) | _spread(constant) << 3 | key_part
        k = [*k[2:], _rotate_left(k[0], 16, -12), _rotate_left(k[1], 16, -2)]


def _spread(value: int) -> int:
    """The bit of weight 2^i goes to weight 2^(4i)."""
    return sum((value >> i & 1) << 4 * i for i in range(value.bit_length()))


def _split(value: int, bits: int, width: int) -> list[int]:
    """Fields of `width` bits, the most significant first."""
    return [(value >> shift) % 2**width for shift in reversed(range(0, bits, width))]


def _join(fields: Sequence[int], width: int) -> int:
    """The inverse of `_split`."""
    return sum(field << width * i for i, field in enumerate(reversed(fields)))


def _substitute(value: int, bits: int, table: Sequence[int]) -> int:
    return _join([table[nibble] for nibble in _split(value, bits, 4)], 4)


def _rotate_left(value: int, bits: int, amount: int) -> int:
    amount %= bits
    return (value << amount | value >> (bits - amount)) & ((1 << bits) - 1)
