"""Fields of up to 30 bits between 32-bit lanes and a byte string, lowest bit first, by byte shuffles.

Eight fields, in two chunks, make `width` bytes. Every access takes a whole chunk, so it reaches past those bytes.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import zip_longest
from operator import or_

from kernwright.lang.program import Pointer, Value
from kernwright.lang.types import CHUNK_BYTES
from kernwright.library.loops import unrolling
from kernwright.library.zq import Zq

FIELDS, _PER_CHUNK = 8, 4
_DIRECT_GROUP = 32  # fields in the body of a loop
_CHUNK_BIT = 7  # of a position


def reach(width: int) -> int:
    """Returns how many bytes an access may touch beyond the last field."""
    return width // 2 + CHUNK_BYTES - width


def _each_vector(
    z: Zq, n: int, width: int, coeffs: Pointer, packed: Pointer
) -> Iterator[tuple[int, list[int], list[int]]]:
    """Yields each vector's offset, the offset of each of its chunks' bytes, and each lane's first bit within those."""
    copies = unrolling(z, 32, n // FIELDS)
    with z.k.repeat(n // FIELDS // copies, {coeffs: 4 * FIELDS * copies, packed: width * copies}):
        for first in range(0, copies * FIELDS, z.type.lanes):
            fields = range(first, first + z.type.lanes)
            offsets = [field * width // 8 for field in fields[::_PER_CHUNK]]
            starts = [field * width - 8 * offsets[lane // _PER_CHUNK] for lane, field in enumerate(fields)]
            yield 4 * first, offsets, starts


def _routed(x: Value, origins: Sequence[Sequence[int]]) -> list[Value]:
    """Returns vectors whose OR has, in each byte, all the bytes of x that are listed for it."""
    return [x.kernel.shuffle_bytes(x, sources) for sources in zip_longest(*origins)]


def pack(z: Zq, n: int, width: int, source: Pointer, out: Pointer, field_of: Callable[[Value], Value]) -> None:
    k, earlier = z.k, None
    for offset, offsets, starts in _each_vector(z, n, width, source, out):
        x = field_of(k.load(source, offset, z.type))
        bodies, overflows, shared = ([list[int]() for _ in range(z.type.bytes)] for _ in range(3))
        for lane, start in enumerate(starts):
            chunk, place = divmod(lane, _PER_CHUNK)
            for byte in range((start % 8 + width + 7) // 8):
                origins = (bodies if byte < 4 else overflows)[chunk * CHUNK_BYTES + start // 8 + byte]
                origins.append(4 * place + min(byte, 3))
            if start and not place:  # with an odd width, the second chunk begins in the last byte of the first
                shared[chunk * CHUNK_BYTES].append(width // 2)
        shifts = [start % 8 for start in starts]
        parts = _routed(k.shift_each(x, shifts), bodies)
        if any(overflows):
            parts += _routed(k.shift_each(x, [shift - 8 for shift in shifts]), overflows)
        packed = reduce(or_, parts)
        if any(shared):
            packed |= _routed(
                k.exchange(packed, packed, _CHUNK_BIT)[0] if len(offsets) > 1 else earlier or packed, shared
            )[0]
        for chunk, at in enumerate(offsets):
            k.store(packed, out, at, CHUNK_BYTES, chunk * CHUNK_BYTES)
        earlier = packed


def _fields(data: Value, starts: Sequence[int], width: int) -> Value:
    """Each lane's field begins at the given bit of its own chunk."""
    k, shifts = data.kernel, [start % 8 for start in starts]
    spans = [range(start // 8, (start + width + 7) // 8) for start in starts]
    x = k.shuffle_bytes(data, [span[byte] if byte < len(span) else None for span in spans for byte in range(4)])
    x = k.shift_each(x, [-shift for shift in shifts])
    if max(map(len, spans)) > 4:
        fifths = [span[4] if byte == 0 and len(span) > 4 else None for span in spans for byte in range(4)]
        x |= k.shift_each(k.shuffle_bytes(data, fifths), [32 - shift for shift in shifts])
    return x & (1 << width) - 1


def unpack(z: Zq, n: int, width: int, source: Pointer, out: Pointer, finish: Callable[[Value], Value]) -> None:
    for offset, offsets, starts in _each_vector(z, n, width, out, source):
        z.k.store(finish(_fields(z.k.load_chunks(source, offsets, z.type), starts, width)), out, offset)


def can_unpack_directly(n: int, width: int) -> bool:
    return n % _DIRECT_GROUP == 0 and n * width >= 8 * CHUNK_BYTES


def unpack_directly(z: Zq, n: int, width: int, source: Pointer, out: Pointer, finish: Callable[[Value], Value]) -> None:
    """Reads nothing past the last field: the loads of the last groups begin early."""
    k, t, size, group_bytes = z.k, z.type, n * width // 8, _DIRECT_GROUP * width // 8
    in_a_word = t.lanes * width <= 32 and t.lanes * width % 8 == 0
    looped = max((size - (4 if in_a_word else CHUNK_BYTES)) // group_bytes, 0)

    def vector(first: int, limit: int) -> Value:
        bits = range(first * width, (first + t.lanes) * width, width)
        if in_a_word:
            at = min(bits[0] // 8, limit - 4)
            return k.shift_each(k.load(source, at, t, 4), [8 * at - bit for bit in bits]) & (1 << width) - 1
        shares = bits[0] % 8 + t.lanes * width <= 8 * CHUNK_BYTES  # one load serves every chunk
        windows = [min(bits[0 if shares else lane] // 8, limit - CHUNK_BYTES) for lane in range(0, t.lanes, _PER_CHUNK)]
        starts = [bit - 8 * windows[lane // _PER_CHUNK] for lane, bit in enumerate(bits)]
        return _fields(k.load_chunks(source, windows, t), starts, width)

    if looped:
        with k.repeat(looped, {source: group_bytes, out: 4 * _DIRECT_GROUP}):
            for first in range(0, _DIRECT_GROUP, t.lanes):
                k.store(finish(vector(first, size)), out, 4 * first)
    for first in range(0, n - looped * _DIRECT_GROUP, t.lanes):
        k.store(finish(vector(first, size - looped * group_bytes)), out, 4 * first)
