"""Fields of up to 30 bits between 32-bit lanes and a byte string, lowest bit first, by byte shuffles.

Eight fields, in two chunks, make `width` bytes. Every access takes a whole chunk, so it reaches past those bytes.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import zip_longest

from kernwright.arithmetic.recipes import X, step
from kernwright.asm.ir import Reg
from kernwright.kernels.loops import unrolling
from kernwright.targets.control import Pointer
from kernwright.targets.vector_lanes import CHUNK_BYTES, VectorLanes

FIELDS, _PER_CHUNK = 8, 4


def reach(width: int) -> int:
    """How many bytes an access may touch beyond the last field."""
    return width // 2 + CHUNK_BYTES - width


def _each_vector(
    lanes: VectorLanes, n: int, width: int, coeffs: Pointer, packed: Pointer
) -> Iterator[tuple[int, list[int], list[int]]]:
    """Each vector's offset, the offset of each of its chunks' bytes, and each lane's first bit within those."""
    copies = unrolling(lanes, 32, n // FIELDS)
    with lanes.repeat(n // FIELDS // copies, rewind=False) as loop:
        for first in range(0, copies * FIELDS, lanes.shape.lanes):
            fields = range(first, first + lanes.shape.lanes)
            offsets = [field * width // 8 for field in fields[::_PER_CHUNK]]
            starts = [field * width - 8 * offsets[lane // _PER_CHUNK] for lane, field in enumerate(fields)]
            yield 4 * first, offsets, starts
        loop.advance(coeffs, 4 * FIELDS * copies)
        loop.advance(packed, width * copies)


def _routed(lanes: VectorLanes, x: Reg, origins: Sequence[Sequence[int]]) -> list[Reg]:
    """Vectors whose OR has, in each byte, all the bytes of x that are listed for it."""
    return [lanes.shuffle_bytes(x, sources) for sources in zip_longest(*origins)]


def pack(lanes: VectorLanes, n: int, width: int, source: Pointer, out: Pointer, field_of: Callable[[Reg], Reg]) -> None:
    earlier = None
    for offset, offsets, starts in _each_vector(lanes, n, width, source, out):
        x = field_of(lanes.load(source, offset))
        bodies, overflows = ([list[int]() for _ in range(lanes.vector_bytes)] for _ in range(2))
        for lane, start in enumerate(starts):
            chunk, place = divmod(lane, _PER_CHUNK)
            for byte in range((start % 8 + width + 7) // 8):
                origins = (bodies if byte < 4 else overflows)[chunk * CHUNK_BYTES + start // 8 + byte]
                origins.append(4 * place + min(byte, 3))
        shifts = [start % 8 for start in starts]
        parts = _routed(lanes, lanes.shift_each(x, shifts) if any(shifts) else x, bodies)
        if any(overflows):
            parts += _routed(lanes, lanes.shift_each(x, [shift - 8 for shift in shifts]), overflows)
        packed = reduce(lanes.bit_or, parts)
        # With an odd width, the second chunk begins in the last byte of the first.
        shared = [[width // 2] * (byte == 0 < start) for start in starts[::_PER_CHUNK] for byte in range(CHUNK_BYTES)]
        if any(shared):
            packed = lanes.bit_or(packed, *_routed(lanes, lanes.chunks_before(earlier or packed, packed), shared))
        for chunk, at in enumerate(offsets):
            lanes.store_chunk(packed, chunk, out, at)
        earlier = packed


def unpack(lanes: VectorLanes, n: int, width: int, source: Pointer, out: Pointer, finish: Callable[[Reg], Reg]) -> None:
    for offset, offsets, starts in _each_vector(lanes, n, width, out, source):
        data, shifts = lanes.gather_chunks(source, offsets), [start % 8 for start in starts]
        sizes = [(shift + width + 7) // 8 for shift in shifts]
        spans = [range(start // 8, start // 8 + size) for start, size in zip(starts, sizes, strict=True)]
        x = lanes.shuffle_bytes(data, [span[byte] if byte < len(span) else None for span in spans for byte in range(4)])
        x = lanes.shift_each(x, [-shift for shift in shifts]) if any(shifts) else x
        if max(sizes) > 4:
            fifths = [span[4] if byte == 0 and len(span) > 4 else None for span in spans for byte in range(4)]
            x = lanes.bit_or(x, lanes.shift_each(lanes.shuffle_bytes(data, fifths), [32 - shift for shift in shifts]))
        lanes.store(finish(lanes.apply(step("and", X, (1 << width) - 1), x)), out, offset)
