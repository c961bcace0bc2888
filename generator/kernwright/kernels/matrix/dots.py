"""Rows of a matrix times one vector."""

from functools import reduce

from kernwright.kernels.collection import Collection
from kernwright.targets.numbers import Numbers, Product

BLOCK_ROWS = 4
_CHAINS = 4  # independent sums, to hide a multiply-add's latency
_SHORT_VECTOR_BITS = 256


def dot_vector_bits(collection: Collection, row_bytes: int) -> int:
    """The longest vectors that leave no more of a row over than shorter ones would."""
    short, long = (collection.probe(bits).vector_bytes for bits in (_SHORT_VECTOR_BITS, 512))
    return 512 if row_bytes % long == row_bytes % short else _SHORT_VECTOR_BITS


def emit_dots(numbers: Numbers, kind: Product, height: int, row_bytes: int, flipped: int = 0) -> str:
    """From the whole vectors of `rows` and `x` to `sums`. `flipped` bits of each word of a row are inverted first."""
    rows = numbers.rows
    matrix, x, vectors = rows.pointer("rows"), rows.pointer("x"), row_bytes // numbers.vector_bytes
    chains = min(_CHAINS // height, vectors)
    totals = [[numbers.zero() for _ in range(chains)] for _ in range(height)]
    for unrolled, trips in ((_CHAINS, vectors // _CHAINS), (vectors % _CHAINS, 1)):
        if unrolled and trips:
            with rows.repeat(trips, rewind=False) as loop:
                for row in range(height) if height > 1 else ():
                    numbers.prefetch(matrix, (height + row) * row_bytes, unrolled * numbers.vector_bytes)
                for index in range(unrolled):
                    factor = numbers.load(x, index * numbers.vector_bytes)
                    for row, sums in enumerate(totals):
                        entries = numbers.load(matrix, row * row_bytes + index * numbers.vector_bytes)
                        entries = numbers.xor(entries, flipped) if flipped else entries
                        numbers.multiply_add(kind, sums[index % chains], factor, entries)
                loop.advance(matrix, unrolled * numbers.vector_bytes)
                loop.advance(x, unrolled * numbers.vector_bytes)
    numbers.code.heading("Each row's total")
    for row, sums in enumerate(totals):
        sums = list(map(numbers.settled, sums)) if kind is Product.LOW_PAIRS else sums
        numbers.store_total(reduce(numbers.add, sums), rows.pointer("sums"), 4 * row)
    packing = "one entry" if kind is Product.WORDS else "two entries"
    modulus = 16 if kind is Product.LOW_PAIRS else 32
    return f"multiply-adds on {packing} to a word, into {chains} running sum(s) for each row, right modulo 2^{modulus}."
