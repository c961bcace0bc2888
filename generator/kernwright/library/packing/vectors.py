"""Fields of up to 15 bits between 16-bit lanes and a byte string, lowest bit first, by byte shuffles."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import gcd

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Pointer, Value
from kernwright.lang.types import CHUNK_BYTES
from kernwright.library.loops import unrolling
from kernwright.library.zq import Zq

GROUP = 64  # fields; a count must be a multiple of it
_FIELDS = 8  # in a chunk, which therefore packs into `width` bytes


def _bodies(k: Kernel, iterations: int, strides: Mapping[Pointer, int], peel: bool) -> Iterator[bool]:
    """Yields once for a loop's body and, if `peel`, once more for the last iteration, which must stop at the end."""
    if looped := iterations - 1 if peel else iterations:
        with k.repeat(looped, strides):
            yield False
    if peel:
        yield True


def takes_low_bits(z: Zq, width: int) -> bool:
    """Says whether `pack` ignores what lies above a field."""
    return width == 1 and z.type.bits == 16 and "store_low_bits" in z.k.shape.strengths


def _loaded(z: Zq, source: Pointer, vector: int, narrows: bool) -> Value:
    k, t = z.k, z.type
    if not narrows:
        return k.load(source, vector * t.bytes, t)
    return k.join_narrowed(*(k.load(source, (2 * vector + half) * t.bytes, t.with_bits(32)) for half in range(2)))


def pack(
    z: Zq, n: int, width: int, source: Pointer, out: Pointer, field_of: Callable[[Value], Value], narrows: bool = False
) -> None:
    """`field_of` turns a loaded vector into fields, with nothing above their `width` bits unless `takes_low_bits`.

    If it `narrows`, the coefficients have 32 bits in memory, and must fit a lane.
    """
    k, vectors, by_low_bits = z.k, n // z.type.lanes, takes_low_bits(z, width)
    group = 2 if by_low_bits else 1
    while not by_low_bits and width * group <= 8 and vectors % (2 * group) == 0:
        group *= 2
    merged, group_bytes = width * group, width * group * z.type.lanes // 8
    copies = unrolling(z, 24 * group, vectors // group)
    strides = {source: copies * group * z.type.bytes * (1 + narrows), out: copies * group_bytes}
    for is_last in _bodies(k, vectors // group // copies, strides, peel=not by_low_bits and merged < 16):
        for copy in range(copies):
            fields = [field_of(_loaded(z, source, copy * group + index, narrows)) for index in range(group)]
            if by_low_bits:
                k.store_low_bits(fields, out, copy * group_bytes)
            elif merged == 16:
                k.store(k.merge_fields(fields, width), out, copy * group_bytes)
            else:
                ends = is_last and copy == copies - 1
                _store_fields(k, k.merge_fields(fields, width), merged, out, copy * group_bytes, ends)


def _store_fields(k: Kernel, x: Value, width: int, out: Pointer, offset: int, ends_buffer: bool) -> None:
    """With 8 bits or more to a field, a byte holds the start of at most one field and the rest of at most one."""
    starts, chunks = [divmod(field * width, 8) for field in range(_FIELDS)], x.type.bytes // CHUNK_BYTES
    shifts = [bit for _, bit in starts]
    fits_lane = max(shifts) + width <= 16
    heads: list[int | None] = [None] * CHUNK_BYTES
    rests: list[int | None] = [None] * CHUNK_BYTES
    for field, (byte, bit) in enumerate(starts):
        heads[byte] = 2 * field
        for later in range(1, (bit + width + 7) // 8):
            rests[byte + later] = 2 * field + (later if fits_lane else later - 1)

    def per_chunk(sources: list[int | None]) -> list[int | None]:
        # The buffer's last chunk goes as two overlapping halves, so that nothing is written past the end.
        return sources * (chunks - 1) + (sources[:8] + sources[width - 8 : width] if ends_buffer else sources)

    shifted = k.shift_each(x, shifts)
    packed = k.shuffle_bytes(shifted, per_chunk(heads))
    if width > 8:
        rest = shifted if fits_lane else k.shift_each(x, [shift - 8 for shift in shifts])
        packed |= k.shuffle_bytes(rest, per_chunk(rests))
    for chunk in range(chunks):
        at, first = offset + chunk * width, chunk * CHUNK_BYTES
        if ends_buffer and chunk == chunks - 1:
            k.store(packed, out, at, 8, first)
            k.store(packed, out, at + width - 8, 8, first + 8)
        else:
            k.store(packed, out, at, CHUNK_BYTES, first)


def unpack(
    z: Zq, n: int, width: int, source: Pointer, out: Pointer, position: int, finish: Callable[[Value], Value]
) -> None:
    """`finish` gets each vector with its fields at bit `position` and zeros around them."""
    vectors, vector_bytes = n // z.type.lanes, width * z.type.lanes // 8
    copies = gcd(min(max(unrolling(z, 16, vectors), 8), 16), vectors)
    body_bytes = copies * vector_bytes
    for is_last in _bodies(z.k, vectors // copies, {source: body_bytes, out: copies * z.type.bytes}, peel=True):
        for copy in range(copies):
            data, starts = _windows(z, source, copy * vector_bytes, width, body_bytes * (1 if is_last else 2))
            z.k.store(finish(_aligned_fields(z.k, data, starts, width, position)), out, copy * z.type.bytes)


def _windows(z: Zq, source: Pointer, offset: int, width: int, limit: int) -> tuple[Value, list[int]]:
    """Brings `width` consecutive bytes into each of one or two chunks, reading only within [0, limit).

    Also returns where in each chunk its bytes start.
    """
    k, t = z.k, z.type
    firsts = range(offset, offset + width * t.bytes // CHUNK_BYTES, width)
    if firsts.stop - offset <= CHUNK_BYTES:
        window = 8 if firsts.stop - offset <= 8 else CHUNK_BYTES
        start = min(offset, limit - window)
        data = k.load_low(source, start, t, window) if len(firsts) == 1 else k.load(source, start, t, window)
        return data, [first - start for first in firsts]
    centred = firsts[1] - CHUNK_BYTES
    if centred >= 0 and centred + t.bytes <= limit:
        return k.load(source, centred, t), [CHUNK_BYTES - width, 0]
    start = min(firsts[1], limit - CHUNK_BYTES)
    return k.load_chunks(source, [offset, start], t), [0, firsts[1] - start]


def _aligned_fields(k: Kernel, data: Value, starts: Sequence[int], width: int, position: int) -> Value:
    first_bytes = [field * width // 8 for field in range(_FIELDS)]
    last_bytes = [(field * width + width - 1) // 8 for field in range(_FIELDS)]

    def gather(lows: Sequence[int]) -> Value:
        """Takes two bytes for each lane, from `lows` on; those that are no part of the lane's field become 0."""
        return k.shuffle_bytes(
            data,
            [
                start + byte if first <= byte <= last else None
                for start in starts
                for low, first, last in zip(lows, first_bytes, last_bytes, strict=True)
                for byte in (low, low + 1)
            ],
        )

    offsets = [field * width % 8 for field in range(_FIELDS)]
    fits_lane = max(offsets) + width <= 16
    mask = ((1 << width) - 1) << position
    if fits_lane and ("shifts both ways" in k.shape.strengths or max(offsets) <= position):
        return k.shift_each(gather(first_bytes), [position - offset for offset in offsets]) & mask
    if fits_lane:
        topmost = k.shift_each(gather(first_bytes), [16 - width - offset for offset in offsets])
    else:
        spare = [-(field + 1) * width % 8 for field in range(_FIELDS)]
        topmost = k.shift_each(gather([last - 1 for last in last_bytes]), spare)
        topmost |= k.shift_each(gather([last - 3 for last in last_bytes]), [bits - 16 for bits in spare])
    lowered = topmost >> 16 - width - position
    return lowered & mask if position else lowered
