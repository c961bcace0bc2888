"""Polynomials to and from bytes: whole, or rounded to fewer bits."""

from kernwright.arithmetic.recipes import X, step
from kernwright.arithmetic.rounding import lane_compressor, word_compressor
from kernwright.kernels import vector_packing, word_packing
from kernwright.targets.lanes import Lanes
from kernwright.targets.vector_lanes import VectorLanes
from kernwright.targets.word_lanes import WordLanes


def emit_encode(lanes: Lanes, n: int, width: int, compress: bool) -> str:
    """Returns the formula that it chose for rounding."""
    q, a, out = lanes.modular.q, lanes.pointer("a"), lanes.pointer("out")
    if isinstance(lanes, VectorLanes):
        recipe = lane_compressor(q, width, lanes.prices) if compress else X
        if compress and not (width == 1 and lanes.single_bit_group):
            recipe = step("and", recipe, (1 << width) - 1)
        vector_packing.pack(lanes, n, width, a, out, lambda x: lanes.apply(recipe, x))
        return str(recipe)
    assert isinstance(lanes, WordLanes)
    compressor = word_compressor(q, width, lanes.prefers_wide_products) if compress else None
    word_packing.pack(lanes, n, width, a, out, lambda x: lanes.fields_of(x, width, compressor))
    return f"({compressor}) mod 2^{width}"


def emit_decode(lanes: Lanes, n: int, width: int, decompress: bool) -> str:
    q, a, source = lanes.modular.q, lanes.pointer("a"), lanes.pointer("in")
    if isinstance(lanes, VectorLanes):
        recipe, position = (step("mul_round", X, q), 15 - width) if decompress else (X, 0)
        vector_packing.unpack(lanes, n, width, source, a, position, lambda x: lanes.apply(recipe, x))
        return f"mul_round(shl(x, {position}), {q})"
    assert isinstance(lanes, WordLanes)
    word_packing.unpack(lanes, n, width, source, a, lambda fields: lanes.vector_of(fields, width, decompress))
    return f"(x * {q} + {1 << (width - 1)}) >> {width}"
