"""Moves of columns within a row, and the XOR of rows so moved.

With vectors, columns are bytes of a chunk, which one shuffle moves at will. In a general register they are runs of
bits, which move by a rotation and a mask.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import xor

from kernwright.lang.program import Value
from kernwright.lang.types import CHUNK_BYTES, NO_BYTE, low_halves

BYTE_BITS = 0b1111000  # of a position
_NIBBLE, _CHUNK = 4, 128  # the bits of a position that a fifth column bit may be
_BOTTOM, _TOP = 0xFFFF, 0xFFFF0000

# Pairs of positions, to and from. They are those of block 0, and every other block's bits move alike.
Moves = tuple[tuple[int, int], ...]
_Gather = tuple[int | None, ...]  # for each byte of a row, the byte of the same chunk that goes there


def mix(terms: Sequence[tuple[Value, Moves]], columns: int) -> Value:
    """Returns the XOR of all that is moved. `columns` has the bits of a position that do not number the block."""
    if not terms[0][0].kernel.shape.has_vectors:
        return _mix_by_rotations(terms, columns)
    parts = [
        part for x, moves in terms for part in (_by_nibbles if columns & _NIBBLE else _by_chunks)(x, moves, columns)
    ]
    return reduce(xor, sorted(parts, key=lambda part: all(part is not x for x, _ in terms)))


def shuffle_indices(moves: Moves, columns: int) -> int:
    """Returns the 16 bytes with which one shuffle makes these moves, in which no column has two sources."""
    (gather,) = _gathers(moves, columns, CHUNK_BYTES)
    return int.from_bytes(bytes(NO_BYTE if source is None else source for source in gather), "little")


@cache
def _gathers(moves: Moves, columns: int, row_bytes: int) -> list[_Gather]:
    """Returns as few as can be: a byte that has several sources needs as many."""
    sources: dict[int, list[int]] = defaultdict(list)
    offsets = [byte for byte in range(row_bytes) if not byte & columns >> 3]
    for to, source in sorted(moves, key=lambda move: (move[0] ^ move[1]) & BYTE_BITS):
        for offset in offsets:
            sources[to >> 3 | offset].append((source >> 3 | offset) % CHUNK_BYTES)
    return [
        tuple(sources[byte][layer] if layer < len(sources[byte]) else None for byte in range(row_bytes))
        for layer in range(max(map(len, sources.values()), default=0))
    ]


def _shuffled(x: Value, gather: _Gather) -> Value:
    if all(source in (None, byte % CHUNK_BYTES) for byte, source in enumerate(gather)):
        return x & x.kernel.pattern(
            x.type, sum(0xFF << 8 * byte for byte, source in enumerate(gather) if source is not None)
        )
    return x.kernel.shuffle_bytes(x, gather)


def _by_chunks(x: Value, moves: Moves, columns: int) -> Iterator[Value]:
    """Yields parts whose XOR is `x` moved, as does the next."""
    for crossing in (0, _CHUNK):
        chosen = tuple(move for move in moves if (move[0] ^ move[1]) & _CHUNK == crossing)
        for gather in _gathers(chosen, columns, x.type.bytes):
            yield _shuffled(x.kernel.swap_lanes(x, 1) if crossing else x, gather)


def _by_nibbles(x: Value, moves: Moves, columns: int) -> Iterator[Value]:
    k, low_nibbles = x.kernel, low_halves(x.type.bits, 2)
    low, rising, falling, high = (
        _gathers(tuple(move for move in moves if (move[0] & _NIBBLE, move[1] & _NIBBLE) == ends), columns, x.type.bytes)
        for ends in ((0, 0), (_NIBBLE, 0), (0, _NIBBLE), (_NIBBLE, _NIBBLE))
    )
    for gather in dict.fromkeys(low + high):
        yield _shuffled(x & ((low_nibbles if gather in low else 0) | (~low_nibbles if gather in high else 0)), gather)
    for left, gathers in ((_NIBBLE, rising), (-_NIBBLE, falling)):
        yield from (_shuffled(k.cast(k.cast(x, x.type.with_bits(8)) << left, x.type), gather) for gather in gathers)


def _mix_by_rotations(terms: Sequence[tuple[Value, Moves]], columns: int) -> Value:
    k, width = terms[0][0].kernel, terms[0][0].type.width
    column = sum(1 << position for position in range(width) if not position & columns)
    masks: dict[tuple[Value, int], int] = defaultdict(int)  # of the source, by how far it turns right
    for x, moves in terms:
        for to, source in moves:
            masks[x, (source - to) % width] |= column << source
    parts = sorted(((x, mask, turn) for (x, turn), mask in masks.items()), key=lambda part: part[2])
    joined = _joined_halves(parts) if "blend_halves" in k.shape.strengths and len(parts) == 2 else None
    return joined or reduce(xor, [k.rotate_left(x & mask, -turn) for x, mask, turn in parts])


def _joined_halves(parts: Sequence[tuple[Value, int, int]]) -> Value | None:
    """Where each half of the result is a half of a source, one or two instructions make it."""
    if not all(mask in (_BOTTOM, _TOP) and turn in (0, 16) for _, mask, turn in parts):
        return None
    by_whether_on_top = {(mask == _TOP) != bool(turn): (x, bool(turn)) for x, mask, turn in parts}
    if len(by_whether_on_top) < 2:
        return None
    (low, falls), (high, rises), k = by_whether_on_top[False], by_whether_on_top[True], parts[0][0].kernel
    if falls and rises:
        return k.rotate_left(k.lanewise("blend_halves", high, low), 16)
    return k.lanewise("high_halves" if falls else "low_halves" if rises else "blend_halves", low, high)
