"""The functions that every program has, and tables applied as S-boxes."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from inspect import signature
from typing import Any

from kernwright.families.cipher.language.syntax import Node
from kernwright.families.cipher.language.words import (
    Algebra,
    Function,
    Matrix,
    Variables,
    Word,
    alike,
    bits_of,
    cells,
    checked_width,
    constant,
    entries,
    joined,
    number,
    numbers,
)
from kernwright.spec.values import BadValueError, show

_SBOX_BITS = range(2, 9)
_MOST_MATRIX_BITS = 256


def substitute(algebra: Algebra, site: Node, listed: object, arguments: Sequence[object]) -> Any:
    """Along one word, or across as many words as the S-box has inputs, the first being the most significant."""
    values = numbers(listed, "an S-box")
    bits = len(values).bit_length() - 1
    if bits not in _SBOX_BITS or len(values) != 1 << bits:
        remedy = "It needs 4, 8, 16, 32, 64, 128 or 256. To permute with a list, write x.byte[P] or the like."
        raise BadValueError(f"a list of {len(values)} entries is called as an S-box", remedy)
    if not 0 <= min(values) <= max(values) < 256:
        raise BadValueError("an S-box has an entry outside 0 to 255", "Check the table.")
    table = tuple(values)
    if len(arguments) == bits:
        outputs = algebra.substitute(site, table, alike(algebra, arguments, "the S-box's call")[::-1], 1)
        return tuple(map(Word, reversed(outputs)))
    if len(arguments) != 1:
        raise BadValueError(f"an S-box of {bits} bits gets {len(arguments)} words", f"Give it one, or {bits}.")
    inputs = list(zip(*cells(bits_of(arguments[0], "the S-box's input"), bits), strict=True))
    return Word(joined(list(zip(*algebra.substitute(site, table, inputs, bits), strict=True))))


def _word(algebra: Algebra, value: object, width: object) -> Word:
    size = checked_width(number(width, "the width"))
    if isinstance(value, int):
        return Word(constant(algebra, value, size))
    return Word((bits_of(value, "the argument") + (algebra.zero,) * size)[:size])


def _split(_: Algebra, value: object, width: object) -> tuple[Word, ...]:
    return tuple(map(Word, reversed(cells(bits_of(value, "the argument"), number(width, "the width")))))


def _swap_bytes(_: Algebra, value: object, width: object = None) -> Word:
    bits = bits_of(value, "the argument")
    words = cells(bits, len(bits) if width is None else number(width, "the width"))
    return Word(joined([byte for word in words for byte in reversed(cells(word, 8))]))


def _reverse(_: Algebra, value: object) -> Any:
    return Word(value.bits[::-1]) if isinstance(value, Word) else entries(value, "the argument")[::-1]


def _inverse(_: Algebra, table: object) -> tuple[int, ...]:
    values = numbers(table, "the argument")
    if missing := sorted(set(range(len(values))) - set(values)):
        cause = f"the list has no inverse, since {missing[0]} is not in it"
        raise BadValueError(cause, f"A permutation has each of 0 to {len(values) - 1} once.")
    return tuple(sorted(range(len(values)), key=values.__getitem__))


def _circulant(_: Algebra, first_row: object) -> tuple[tuple[int, ...], ...]:
    row = tuple(numbers(first_row, "the first row"))
    return tuple(row[len(row) - turn :] + row[: len(row) - turn] for turn in range(len(row)))


def _matrix(_: Algebra, listed: object, modulus: object = 0b11) -> Function:
    rows = tuple(tuple(numbers(row, "a matrix's row")) for row in entries(listed, "the matrix"))
    polynomial = number(modulus, "the modulus")
    degree = polynomial.bit_length() - 1
    if polynomial < 2 or not 1 <= degree * len(rows) <= _MOST_MATRIX_BITS:
        remedy = f"Write the modulus with its top bit, as in 0x11b. A column may have 1 to {_MOST_MATRIX_BITS} bits."
        raise BadValueError(f"a matrix of {len(rows)} rows cannot have the modulus {show(polynomial)}", remedy)
    if any(len(row) != len(rows) for row in rows):
        raise BadValueError("the matrix is not square", f"Give each row {len(rows)} entries.")
    for entry in (entry for row in rows for entry in row if not 0 <= entry < 1 << degree):
        remedy = "Write the modulus with its top bit, as in matrix(M, 0x11b)."
        raise BadValueError(f"the matrix has {show(entry)}, which is not in GF(2^{degree})", remedy)
    return Function(partial(_multiply, rows, polynomial))


def _multiply(rows: tuple[tuple[int, ...], ...], modulus: int, algebra: Algebra, site: Node, *arguments: object) -> Any:
    """Along one word, where adjacent cells make a column, or across a word for each row."""
    degree = modulus.bit_length() - 1
    if len(arguments) not in (1, len(rows)):
        raise BadValueError(
            f"a matrix of {len(rows)} rows gets {len(arguments)} words", f"Give it one, or {len(rows)}."
        )
    bits = joined(alike(algebra, arguments, "the matrix's call")[::-1])
    row_bits = degree if len(arguments) == 1 else len(bits) // len(rows)
    span = row_bits * len(rows)
    cells(cells(bits, span)[0][:row_bits], degree)
    product = algebra.linear(site, _over_gf2(rows, modulus, row_bits, len(bits)), bits, span)
    return Word(product) if len(arguments) == 1 else tuple(map(Word, reversed(cells(product, row_bits))))


@cache
def _over_gf2(rows: tuple[tuple[int, ...], ...], modulus: int, row_bits: int, width: int) -> Matrix:
    """The cells of a column are `row_bits` apart, and the first is the most significant."""
    degree, last = modulus.bit_length() - 1, len(rows) - 1
    matrix: list[list[int]] = [[] for _ in range(width)]
    for source in range(width):
        column, bit = last - source // row_bits % len(rows), source % degree
        for row in range(len(rows)):
            product = rows[row][column]
            for _ in range(bit):
                product = min(product << 1, product << 1 ^ modulus)
            cell = source - bit + (column - row) * row_bits
            for weight in (weight for weight in range(degree) if product >> weight & 1):
                matrix[cell + weight].append(source)
    return tuple(map(tuple, matrix))


_FUNCTIONS: dict[str, tuple[Callable[..., Any], str]] = {
    "word": (_word, "word(x, 32)"),
    "split": (_split, "split(x, 32)"),
    "swap_bytes": (_swap_bytes, "swap_bytes(x) or swap_bytes(x, 32)"),
    "reverse": (_reverse, "reverse(x)"),
    "inverse": (_inverse, "inverse(S)"),
    "circulant": (_circulant, "circulant([2, 3, 1, 1])"),
    "matrix": (_matrix, "matrix(M) or matrix(M, 0x11b)"),
}


def _call(name: str, algebra: Algebra, _: Node, *arguments: object) -> Any:
    function, example = _FUNCTIONS[name]
    try:
        signature(function).bind(algebra, *arguments)
    except TypeError:
        raise BadValueError(f"`{name}` gets {len(arguments)} arguments", f"Write {example}.") from None
    return function(algebra, *arguments)


BUILT_IN: Variables = {name: Function(partial(_call, name)) for name in _FUNCTIONS}
