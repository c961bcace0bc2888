"""Polynomials to and from bytes: whole, or rounded to fewer bits. Each builder returns its formula for rounding."""

from collections.abc import Sequence
from functools import partial

from kernwright.arithmetic.recipes import Step, X, step
from kernwright.arithmetic.rounding import (
    WordCompressor,
    lane_compressor,
    wide_compressor,
    wide_decompressor,
    word_compressor,
)
from kernwright.lang.program import Pointer, Value
from kernwright.lang.types import WORD
from kernwright.library.packing import vectors, vectors32, words
from kernwright.library.packing.staging import emit_staged
from kernwright.library.zq import Zq

ANY_SHORT_Q = 3  # packing needs only the lanes of a modulus


def emit_encode(z: Zq, n: int, width: int, compress: bool = False, top: int | None = None) -> str | None:
    """With a `top`, a field holds that less the coefficient, as in FIPS 204's BitPack."""
    k, is_wide = z.k, z.type.bits == 32
    a, out = k.pointers["a"], k.pointers["out"]
    if (
        is_wide
        and k.shape.has_vectors
        and not compress
        and max(width, (top or 0).bit_length()) < 16
        and n % vectors.GROUP == 0
    ):
        short = Zq(k, k.shape.by_lane_bits[16].modular(ANY_SHORT_Q), is_one_of_many=not k.contract.public)
        vectors.pack(short, n, width, a, out, partial(k.recipe, _mirrored(top)), narrows=True)
        return None
    if not k.shape.has_vectors and not is_wide:
        compressor = word_compressor(z.q, width, "scale_lane" in k.shape.strengths) if compress else None
        words.pack(z, n, width, a, out, lambda x: _fields(k.recipe(_mirrored(top), x), width, compressor))
        return f"({compressor}) mod 2^{width}" if compress else None
    recipe = (
        (wide_compressor if is_wide else lane_compressor)(z.q, width, z.shape.prices) if compress else _mirrored(top)
    )
    if not k.shape.has_vectors:
        words.pack(z, n, width, a, out, lambda x: _fields(k.recipe(recipe, x), width, None))
        return f"{recipe} mod 2^{width}" if compress else None
    if compress and not vectors.takes_low_bits(z, width):
        recipe = step("and", recipe, (1 << width) - 1)

    def run(count: int, source: Pointer, destination: Pointer) -> None:
        (vectors32 if is_wide else vectors).pack(z, count, width, source, destination, partial(k.recipe, recipe))

    emit_staged(z, n, width, run, a, out, packs=True)
    return str(recipe) if compress else None


def _mirrored(top: int | None) -> Step:
    return X if top is None else step("sub", top, X)


def _fields(x: Value, width: int, compressor: WordCompressor | None) -> list[Value]:
    """Returns each lane of a general register, which is in [0, q), compressed or as it is."""
    k, lanes = x.kernel, range(x.type.lanes)
    if compressor is None:
        return [k.field(k.cast(x, WORD), 16 * lane, width) for lane in lanes]
    if not compressor.wide:
        return [k.field(k.cast(x, WORD) * compressor.multiplier + compressor.addend, compressor.shift, width)]
    return [
        k.field(k.scale_lane(x, lane, compressor.multiplier, compressor.addend), compressor.shift, width)
        for lane in lanes
    ]


def emit_decode(z: Zq, n: int, width: int, decompress: bool = False, top: int | None = None) -> str | None:
    k, q, is_wide = z.k, z.q, z.type.bits == 32
    a, packed = k.pointers["a"], k.pointers["in"]

    def short_lanes(fields: Sequence[Value]) -> Value:
        return k.recipe(_mirrored(top), k.cast(_short_lanes(z, fields, width, decompress), z.type))

    if not k.shape.has_vectors and not is_wide:
        words.unpack(z, n, width, packed, a, short_lanes)
        return f"(x * {q} + {1 << (width - 1)}) >> {width}" if decompress else None
    scaling = wide_decompressor(q, width, z.shape.prices) if is_wide else step("mul_round", X, q)
    finish = partial(k.recipe, scaling if decompress else _mirrored(top))

    def run(count: int, source: Pointer, destination: Pointer) -> None:
        if is_wide:
            vectors32.unpack(z, count, width, source, destination, finish)
        else:
            vectors.unpack(z, count, width, source, destination, 15 - width if decompress else 0, finish)

    if k.shape.has_vectors and is_wide and vectors32.can_unpack_directly(n, width):
        vectors32.unpack_directly(z, n, width, packed, a, finish)
    elif k.shape.has_vectors:
        emit_staged(z, n, width, run, a, packed, packs=False)
    else:
        words.unpack(z, n, width, packed, a, lambda fields: finish(k.cast(fields[0], z.type)))
    formula = str(scaling) if is_wide else f"mul_round(shl(x, {15 - width}), {q})"
    return formula if decompress else None


def _short_lanes(z: Zq, fields: Sequence[Value], width: int, decompress: bool) -> Value:
    """Puts one or two fields into the 16-bit lanes of a general register."""
    k = z.k
    if len(fields) == 2 and decompress:
        return k.lanewise("high_halves", *[k.lanewise("mul_add", 1 << 15, y, z.q << 16 - width) for y in fields])
    if not decompress:
        return k.lanewise("low_halves", *fields) if len(fields) == 2 else fields[0]
    return fields[0] * ((z.q + 1) // 2) if width == 1 else fields[0] * z.q + (1 << width - 1) >> width
