"""Products with the secret key's two matrices: the ternary trapdoor, and the Cholesky factor."""

from functools import reduce
from operator import add
from typing import NamedTuple

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Value
from kernwright.lang.shape import Shape
from kernwright.library.matrices.sums import PAGE_BYTES, Product, multiply_add

REAL_BYTES = 8
DOT_BLOCK = 16  # doubles in a step of a dot product
DOT_VECTORS = 2  # that meet each row of the factor: the normals, and the probe that tests the key
UPDATE_BLOCK, MOST_UPDATE_BLOCKS = 4, 32  # columns in a step of an update; two panels of the most fit the first cache
TRITS_PER_HALF = 8

_CHAINS = 4
_GROUP_ROWS = 48  # that fit the second-level cache


class Panels(NamedTuple):
    """During factoring, each `height` rows of the triangle lie column by column. An update is `width` columns wide."""

    height: int
    width: int

    @classmethod
    def of(cls, shape: Shape) -> "Panels":
        height = max(2 * shape.reals.lanes, 8) if shape.has_vectors else 4
        sums = 1 << (2 * shape.sum_registers // 3).bit_length() - 1
        return cls(height, sums * shape.reals.lanes // height)

    @property
    def group_rows(self) -> int:
        """Of the whole panels that are factored together."""
        return _GROUP_ROWS - _GROUP_ROWS % self.height


def emit_update(k: Kernel) -> str:
    t, (height, width) = k.shape.reals, Panels.of(k.shape)
    tile, left, right, column_bytes = k.pointers["tile"], k.pointers["left"], k.pointers["right"], REAL_BYTES * height
    places = range(0, width * column_bytes, t.bytes)
    totals = [k.load(tile, at, t) for at in places]
    with k.repeat("blocks", dict.fromkeys((left, right), UPDATE_BLOCK * column_bytes), totals):
        for start in range(0, UPDATE_BLOCK * column_bytes, column_bytes):
            column = [k.load(left, at, t) for at in range(start, start + column_bytes, t.bytes)]
            for j in range(width):
                factor = k.load(right, start + REAL_BYTES * j, t, REAL_BYTES)
                for index, vector in enumerate(column, j * len(column)):
                    totals[index] = k.lanewise("mul_sub", totals[index], factor, vector)
    for total, at in zip(totals, places, strict=True):
        k.store(total, tile, at)
    return f"tile[j][i] -= left[k][i] * right[k][j] over all k, with {width} by {height} doubles in registers."


def emit_real_dot(k: Kernel) -> str:
    t, row, y, block = k.shape.reals, k.pointers["row"], k.pointers["y"], REAL_BYTES * DOT_BLOCK
    chains = min(block // t.bytes, _CHAINS)
    totals = [k.zeros(t) for _ in range(DOT_VECTORS * chains)]
    with k.repeat("blocks", {row: block, y: DOT_VECTORS * block}, totals):
        k.prefetch(row, PAGE_BYTES, block, cache_level=2)  # y needs the first
        for offset in range(0, block, t.bytes):
            entries = k.load(row, offset, t)
            for number in range(DOT_VECTORS):
                chain = number * chains + offset // t.bytes % chains
                totals[chain] = k.lanewise("mul_add", totals[chain], entries, k.load(y, number * block + offset, t))
    for number in range(DOT_VECTORS):
        k.store(reduce(add, totals[number * chains :][:chains]), k.pointers["sums"], number * t.bytes)
    return (
        f"{chains} chains of multiply-adds for each vector, whose blocks of {DOT_BLOCK} take turns in y. "
        "It leaves partial sums in the lanes, which the caller adds up."
    )


def _pair_of_trits(x: Value, start: int) -> Value:
    """Returns two bits of each 16-bit half, with their sign extended."""
    k = x.kernel
    if k.shape.has_vectors:
        return k.cast(k.sar(k.cast(x, x.type.with_bits(16)) << 14 - start, 14), x.type)
    fields = x >> start & 0x00030003
    return fields | (fields & 0x00020002) * 0x7FFE


def emit_ternary_dot(k: Kernel, vectors: int, limbs: int) -> str:
    t, row, x = k.shape.words, k.pointers["row"], k.pointers["x"]
    totals = [k.zeros(t) for _ in range(limbs)]
    with k.repeat(vectors, {row: t.bytes, x: TRITS_PER_HALF * limbs * t.bytes}, totals):
        packed = k.load(row, 0, t)
        for field in range(TRITS_PER_HALF):
            trits = _pair_of_trits(packed, 2 * field)
            for limb in range(limbs):
                totals[limb] = multiply_add(
                    Product.PAIRS, totals[limb], trits, k.load(x, (field * limbs + limb) * t.bytes, t)
                )
    for limb, total in enumerate(totals):
        k.store(k.total(total), k.pointers["sums"], 4 * limb, 4)
    return "shifts bring up the row's signed 2-bit entries in 16-bit halves, and the caller lays out x in that order."
