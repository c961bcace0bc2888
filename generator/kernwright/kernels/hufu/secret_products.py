"""Products with the secret key's two matrices: the ternary trapdoor, and the Cholesky factor."""

from functools import reduce
from typing import NamedTuple

from kernwright.targets.numbers import PAGE_BYTES, Numbers, Product

REAL_BYTES = 8
DOT_BLOCK = 16  # doubles in a step of a dot product
DOT_VECTORS = 2  # that meet each row of the factor: the normals, and the probe that tests the key
UPDATE_BLOCK, MOST_UPDATE_BLOCKS = 4, 32  # columns in a step of an update; two panels of the most fit the first cache
TRITS_PER_HALF = 8

_CHAINS = 4


class Panels(NamedTuple):
    """During factoring, each `height` rows of the triangle lie column by column. An update is `width` columns wide."""

    height: int
    width: int

    @classmethod
    def of(cls, numbers: Numbers) -> "Panels":
        height = max(2 * numbers.real_lanes, 8) if numbers.lanes > 1 else 4
        sums = 1 << (2 * numbers.registers // 3).bit_length() - 1
        return cls(height, sums * numbers.real_lanes // height)


def emit_update(numbers: Numbers) -> str:
    rows, (height, width) = numbers.rows, Panels.of(numbers)
    tile, left, right, column_bytes = *map(rows.pointer, ("tile", "left", "right")), REAL_BYTES * height
    offsets = range(0, column_bytes, REAL_BYTES * numbers.real_lanes)
    totals = [[numbers.load_reals(tile, j * column_bytes + offset) for offset in offsets] for j in range(width)]
    with rows.repeat_up_to(rows.scalar("blocks"), MOST_UPDATE_BLOCKS) as loop:
        for start in range(0, UPDATE_BLOCK * column_bytes, column_bytes):
            column = [numbers.load_reals(left, start + offset) for offset in offsets]
            for j, sums in enumerate(totals):
                factor = numbers.splat_real(right, start + REAL_BYTES * j)
                for total, vector in zip(sums, column, strict=True):
                    numbers.multiply_add(Product.MINUS_REALS, total, factor, vector)
        loop.advance(left, UPDATE_BLOCK * column_bytes)
        loop.advance(right, UPDATE_BLOCK * column_bytes)
    for j, sums in enumerate(totals):
        for total, offset in zip(sums, offsets, strict=True):
            numbers.store_reals(total, tile, j * column_bytes + offset)
    return f"tile[j][i] -= left[k][i] * right[k][j] over all k, with {width} by {height} doubles in registers."


def emit_real_dot(numbers: Numbers, most_blocks: int) -> str:
    rows, block, vector = numbers.rows, REAL_BYTES * DOT_BLOCK, REAL_BYTES * numbers.real_lanes
    row, y, offsets = rows.pointer("row"), rows.pointer("y"), range(0, block, vector)
    chains = [[numbers.zero_reals() for _ in offsets[:_CHAINS]] for _ in range(DOT_VECTORS)]
    with rows.repeat_up_to(rows.scalar("blocks"), most_blocks) as loop:
        numbers.prefetch(row, PAGE_BYTES, block, "prefetch_outer")  # y needs the first cache
        for index, offset in enumerate(offsets):
            entries = numbers.load_reals(row, offset)
            for number, totals in enumerate(chains):
                factor = numbers.load_reals(y, number * block + offset)
                numbers.multiply_add(Product.REALS, totals[index % _CHAINS], entries, factor)
        loop.advance(row, block)
        loop.advance(y, DOT_VECTORS * block)
    for number, totals in enumerate(chains):
        numbers.store_reals(reduce(numbers.add_reals, totals), rows.pointer("sums"), number * vector)
    return (
        f"{len(chains[0])} chains of multiply-adds for each vector, whose blocks of {DOT_BLOCK} take turns in y. "
        "It leaves partial sums in the lanes, which the caller adds up."
    )


def emit_ternary_dot(numbers: Numbers, vectors: int, limbs: int) -> str:
    rows, totals = numbers.rows, [numbers.zero() for _ in range(limbs)]
    row, x = rows.pointer("row"), rows.pointer("x")
    with rows.repeat(vectors, rewind=False) as loop:
        packed = numbers.load(row, 0)
        for field in range(TRITS_PER_HALF):
            trits = numbers.pair_of_trits(packed, 2 * field)
            for place, total in enumerate(totals, field * limbs):
                numbers.multiply_add(Product.PAIRS, total, trits, numbers.load(x, place * numbers.vector_bytes))
        loop.advance(row, numbers.vector_bytes)
        loop.advance(x, TRITS_PER_HALF * limbs * numbers.vector_bytes)
    for limb, total in enumerate(totals):
        numbers.store_total(total, rows.pointer("sums"), 4 * limb)
    return "shifts bring up the row's signed 2-bit entries in 16-bit halves, and the caller lays out x in that order."
