"""Keccak-f[1600], one function for each step of FIPS 202, section 3.2."""

Lanes = dict[tuple[int, int], int]  # by (x, y)

_ROUNDS = 24
_STATE_BYTES = 200
_POSITIONS = [(x, y) for y in range(5) for x in range(5)]  # in memory order


def permute(state: bytes) -> bytes:
    """The permutation of 25 little-endian lanes, with lane (x, y) at byte 8(x + 5y)."""
    if len(state) != _STATE_BYTES:
        raise ValueError(f"expected a state of {_STATE_BYTES} bytes, got {len(state)}")
    lanes = {position: int.from_bytes(state[8 * i : 8 * i + 8], "little") for i, position in enumerate(_POSITIONS)}
    for constant in ROUND_CONSTANTS:
        lanes = _iota(_chi(_pi(_rho(_theta(lanes)))), constant)
    return b"".join(lanes[position].to_bytes(8, "little") for position in _POSITIONS)


def before_chi(state: int) -> int:
    """The linear steps of a round, on a state whose bit 64(x + 5y) + z is bit z of lane (x, y)."""
    lanes = _pi(_rho(_theta({position: state >> 64 * i & 2**64 - 1 for i, position in enumerate(_POSITIONS)})))
    return sum(lanes[position] << 64 * i for i, position in enumerate(_POSITIONS))


def _theta(lanes: Lanes) -> Lanes:
    parity = [lanes[x, 0] ^ lanes[x, 1] ^ lanes[x, 2] ^ lanes[x, 3] ^ lanes[x, 4] for x in range(5)]
    return {(x, y): lanes[x, y] ^ parity[(x - 1) % 5] ^ _rotate_left(parity[(x + 1) % 5], 1) for x, y in _POSITIONS}


def _rho(lanes: Lanes) -> Lanes:
    rotated = {(0, 0): lanes[0, 0]}
    x, y = 1, 0
    for t in range(24):  # the walk visits each other lane once
        rotated[x, y] = _rotate_left(lanes[x, y], (t + 1) * (t + 2) // 2 % 64)
        x, y = y, (2 * x + 3 * y) % 5
    return rotated


def _pi(lanes: Lanes) -> Lanes:
    return {(x, y): lanes[(x + 3 * y) % 5, x] for x, y in _POSITIONS}


def _chi(lanes: Lanes) -> Lanes:
    return {(x, y): lanes[x, y] ^ (~lanes[(x + 1) % 5, y] & lanes[(x + 2) % 5, y]) for x, y in _POSITIONS}


def _iota(lanes: Lanes, constant: int) -> Lanes:
    return lanes | {(0, 0): lanes[0, 0] ^ constant}


def _rotate_left(lane: int, distance: int) -> int:
    return (lane << distance | lane >> (64 - distance)) % 2**64


def _round_constant_bit(t: int) -> int:
    """The standard's rc(t): the constant term of x^t modulo x^8 + x^6 + x^5 + x^4 + 1."""
    remainder = 1
    for _ in range(t):
        remainder <<= 1
        if remainder >> 8:
            remainder ^= 0b1_0111_0001
    return remainder & 1


ROUND_CONSTANTS = [sum(_round_constant_bit(7 * i + j) << (2**j - 1) for j in range(7)) for i in range(_ROUNDS)]
