"""Polynomials to and from bytes: whole, or rounded to fewer bits. Each builder returns its formula for rounding."""

from kernwright.arithmetic.recipes import X, step
from kernwright.arithmetic.rounding import lane_compressor, wide_compressor, wide_decompressor, word_compressor
from kernwright.kernels.packing import vectors, vectors32, words
from kernwright.kernels.packing.staging import Packer, emit_staged
from kernwright.targets.control import Pointer
from kernwright.targets.lanes import Lanes
from kernwright.targets.vector_lanes import VectorLanes
from kernwright.targets.word_lanes import WordLanes


def emit_encode(lanes: Lanes, n: int, width: int, compress: bool) -> str | None:
    formula = _encode(lanes, n, width, compress)
    return formula if compress else None


def emit_decode(lanes: Lanes, n: int, width: int, decompress: bool) -> str | None:
    formula = _decode(lanes, n, width, decompress)
    return formula if decompress else None


def _encode(lanes: Lanes, n: int, width: int, compress: bool) -> str:
    q, a, out, is_wide = lanes.modular.q, lanes.pointer("a"), lanes.pointer("out"), lanes.lane_bytes == 4
    if isinstance(lanes, WordLanes) and not is_wide:
        compressor = word_compressor(q, width, lanes.prefers_wide_products) if compress else None
        words.pack(lanes, n, width, a, out, lambda x: lanes.fields_of(x, width, compressor))
        return f"({compressor}) mod 2^{width}"
    recipe = (wide_compressor if is_wide else lane_compressor)(q, width, lanes.prices) if compress else X
    if isinstance(lanes, WordLanes):
        words.pack(lanes, n, width, a, out, lambda x: lanes.fields_of(lanes.apply(recipe, x), width, None))
        return f"{recipe} mod 2^{width}"
    assert isinstance(lanes, VectorLanes)
    if compress and (is_wide or width > 1 or not lanes.single_bit_group):
        recipe = step("and", recipe, (1 << width) - 1)

    def run(count: int, source: Pointer, destination: Pointer) -> None:
        pack = vectors32.pack if is_wide else vectors.pack
        pack(lanes, count, width, source, destination, lambda x: lanes.apply(recipe, x))

    emit_staged(lanes, n, width, Packer(run, *_grouping(lanes, width)), a, out, packs=True)
    return str(recipe)


def _decode(lanes: Lanes, n: int, width: int, decompress: bool) -> str:
    q, a, packed, is_wide = lanes.modular.q, lanes.pointer("a"), lanes.pointer("in"), lanes.lane_bytes == 4
    if isinstance(lanes, WordLanes) and not is_wide:
        words.unpack(lanes, n, width, packed, a, lambda fields: lanes.vector_of(fields, width, decompress))
        return f"(x * {q} + {1 << (width - 1)}) >> {width}"
    recipe = X if not decompress else wide_decompressor(q, width, lanes.prices) if is_wide else step("mul_round", X, q)
    if isinstance(lanes, WordLanes):
        words.unpack(lanes, n, width, packed, a, lambda xs: lanes.apply(recipe, lanes.vector_of(xs, width, False)))
        return str(recipe)
    assert isinstance(lanes, VectorLanes)

    def run(count: int, source: Pointer, destination: Pointer) -> None:
        if is_wide:
            vectors32.unpack(lanes, count, width, source, destination, lambda x: lanes.apply(recipe, x))
        else:
            position = (15 - width) * decompress
            vectors.unpack(lanes, count, width, source, destination, position, lambda x: lanes.apply(recipe, x))

    emit_staged(lanes, n, width, Packer(run, *_grouping(lanes, width)), a, packed, packs=False)
    return str(recipe) if is_wide else f"mul_round(shl(x, {15 - width}), {q})"


def _grouping(lanes: Lanes, width: int) -> tuple[int, int]:
    return (vectors32.FIELDS, vectors32.reach(width)) if lanes.lane_bytes == 4 else (vectors.GROUP, 0)
