"""Fields of up to 15 bits between 16-bit lanes and a byte string, lowest bit first, by byte shuffles."""

from collections.abc import Callable, Iterator, Sequence
from math import gcd

from kernwright.arithmetic.recipes import X, step
from kernwright.asm.ir import Reg
from kernwright.kernels.loops import unrolling
from kernwright.targets.control import Pointer
from kernwright.targets.vector_lanes import CHUNK_BYTES, VectorLanes

GROUP = 64  # fields; a count must be a multiple of it
_FIELDS = 8  # in a chunk, which therefore packs into `width` bytes


def _bodies(lanes: VectorLanes, iterations: int, moves: Sequence[tuple[Pointer, int]], peel: bool) -> Iterator[bool]:
    """Yields once for a loop's body and, if `peel`, once more for the last iteration, which must stop at the end."""
    if looped := iterations - peel:
        with lanes.repeat(looped, rewind=False) as loop:
            yield False
            for pointer, distance in moves:
                loop.advance(pointer, distance)
    if peel:
        yield True


def pack(lanes: VectorLanes, n: int, width: int, source: Pointer, out: Pointer, field_of: Callable[[Reg], Reg]) -> None:
    """`field_of` turns a loaded vector into fields, with nothing above their `width` bits unless that is 1."""
    vectors = n // lanes.shape.lanes
    by_signs = width == 1 and lanes.single_bit_group > 0
    group = lanes.single_bit_group if by_signs else 1
    while not by_signs and width * group <= 8 and vectors % (2 * group) == 0:
        group *= 2
    merged, group_bytes = width * group, width * group * lanes.chunks
    copies = unrolling(lanes, 24 * group, vectors // group)
    moves = [(source, copies * group * lanes.vector_bytes), (out, copies * group_bytes)]
    for is_last in _bodies(lanes, vectors // group // copies, moves, peel=not by_signs and merged < 16):
        for copy in range(copies):
            loads = (lanes.load(source, (copy * group + index) * lanes.vector_bytes) for index in range(group))
            fields = [field_of(vector) for vector in loads]
            if by_signs:
                lanes.store_single_bits(fields, out, copy * group_bytes)
            elif merged == 16:
                lanes.store(lanes.merge_fields(fields, width), out, copy * group_bytes)
            else:
                ends = is_last and copy == copies - 1
                _store_fields(lanes, lanes.merge_fields(fields, width), merged, out, copy * group_bytes, ends)


def _store_fields(lanes: VectorLanes, x: Reg, width: int, out: Pointer, offset: int, ends_buffer: bool) -> None:
    """With 8 bits or more to a field, a byte holds the start of at most one field and the rest of at most one."""
    starts = [divmod(field * width, 8) for field in range(_FIELDS)]
    shifts = [bit for _, bit in starts]
    fits_lane = max(shifts) + width <= 16
    heads: list[int | None] = [None] * CHUNK_BYTES
    rests: list[int | None] = [None] * CHUNK_BYTES
    for field, (byte, bit) in enumerate(starts):
        heads[byte] = 2 * field
        for later in range(1, (bit + width + 7) // 8):
            rests[byte + later] = 2 * field + later - (not fits_lane)

    def per_chunk(sources: list[int | None]) -> list[int | None]:
        # The buffer's last chunk goes as two overlapping halves, so that nothing is written past the end.
        return sources * (lanes.chunks - 1) + (sources[:8] + sources[width - 8 : width] if ends_buffer else sources)

    shifted = lanes.shift_each(x, shifts) if any(shifts) else x
    packed = lanes.shuffle_bytes(shifted, per_chunk(heads))
    if width > 8:
        rest = shifted if fits_lane else lanes.shift_each(x, [shift - 8 for shift in shifts])
        packed = lanes.bit_or(packed, lanes.shuffle_bytes(rest, per_chunk(rests)))
    for chunk in range(lanes.chunks):
        second_half = width - 8 if ends_buffer and chunk == lanes.chunks - 1 else 8
        lanes.store_chunk(packed, chunk, out, offset + chunk * width, second_half)


def unpack(
    lanes: VectorLanes, n: int, width: int, source: Pointer, out: Pointer, position: int, finish: Callable[[Reg], Reg]
) -> None:
    """`finish` gets each vector with its fields at bit `position` and zeros around them."""
    vectors, vector_bytes = n // lanes.shape.lanes, width * lanes.chunks
    copies = gcd(min(max(unrolling(lanes, 16, vectors), 8), 16), vectors)
    body_bytes = copies * vector_bytes
    moves = [(source, body_bytes), (out, copies * lanes.vector_bytes)]
    for is_last in _bodies(lanes, vectors // copies, moves, peel=True):
        for copy in range(copies):
            data, starts = lanes.load_chunks(source, copy * vector_bytes, width, body_bytes * (1 if is_last else 2))
            lanes.store(finish(_aligned_fields(lanes, data, starts, width, position)), out, copy * lanes.vector_bytes)


def _aligned_fields(lanes: VectorLanes, data: Reg, starts: Sequence[int], width: int, position: int) -> Reg:
    first_bytes = [field * width // 8 for field in range(_FIELDS)]
    last_bytes = [(field * width + width - 1) // 8 for field in range(_FIELDS)]

    def gather(lows: Sequence[int]) -> Reg:
        """Two bytes to a lane, from `lows` on; bytes that are no part of the lane's field become 0."""
        return lanes.shuffle_bytes(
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
    if fits_lane and (lanes.shifts_both_ways or max(offsets) <= position):
        x, shifts = gather(first_bytes), [position - offset for offset in offsets]
        return lanes.apply(step("and", X, mask), lanes.shift_each(x, shifts) if any(shifts) else x)
    if fits_lane:
        topmost = lanes.shift_each(gather(first_bytes), [16 - width - offset for offset in offsets])
    else:
        spare = [-(field + 1) * width % 8 for field in range(_FIELDS)]
        upper = lanes.shift_each(gather([last - 1 for last in last_bytes]), spare)
        lower = lanes.shift_each(gather([last - 3 for last in last_bytes]), [bits - 16 for bits in spare])
        topmost = lanes.bit_or(upper, lower)
    lowered = step("shr", X, 16 - width - position)
    return lanes.apply(step("and", lowered, mask) if position else lowered, topmost)
