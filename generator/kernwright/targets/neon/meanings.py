"""What NEON instructions compute."""

from functools import partial

from kernwright.machine.meanings import Function, Lanewise, high_product, plain, product, repeated, total
from kernwright.machine.terms import Term, Terms


def doubled_high(t: Terms, a: Term, b: Term, rounds: bool = False) -> Term:
    """Only the most negative value's square saturates."""
    result, lowest = high_product(t, a, b, a.width - 1, rounds), 1 << a.width - 1
    if any(x.is_constant and x.value != lowest for x in (a, b)):
        return result
    full = t.apply("add", product(t, a, b), t.constant(rounds << a.width - 2, 2 * a.width))
    return t.clamped(t.extract(full, a.width - 1, a.width + 1), a.width, True)


def rounding_shift(t: Terms, x: Term, right: Term) -> Term:
    rounded = t.apply("add", t.sext(x, 2 * x.width), t.constant(1 << right.known - 1, 2 * x.width))
    return t.extract(rounded, right.known, x.width)


def by_element(each: Lanewise) -> Function:
    return lambda t, x, factors, index: each(t, x, repeated(t, t.lanes(factors, each.bits)[index.known], 128))


def widening(bits: int, half: str, op: str = "", signed: bool = True) -> Function:
    """With an `op`, the products are added to the first operand, or subtracted."""

    def compute(t: Terms, *operands: Term) -> Term:
        factors = (t.extract(x, 64 if half == "high" else 0, 64) for x in operands[-2:])
        products = Lanewise(bits, partial(product, signed=signed))(t, *factors)
        return Lanewise(2 * bits, plain(op))(t, operands[0], products) if op else products

    return compute


def of_low_half(function: Function) -> Function:
    return lambda t, x: function(t, t.zext(x, 64))


def splat(bits: int) -> Function:
    return lambda t, x: repeated(t, t.zext(x, bits), 128)


def unzip(bits: int, start: int) -> Function:
    return lambda t, a, b: t.concat([*t.lanes(a, bits)[start::2], *t.lanes(b, bits)[start::2]])


def transpose(bits: int, start: int) -> Lanewise:
    return Lanewise(2 * bits, lambda t, *both: t.concat([t.extract(x, start * bits, bits) for x in both]))


def unzipped(t: Terms, x: Term) -> Term:
    return t.concat([t.lanes(x, 64)[word] for word in (0, 2, 1, 3)])


def across(op: str, bits: int) -> Function:
    return lambda t, x: total(t, t.lanes(x, bits), op)


def add_pairs_long(t: Terms, start: Term, x: Term) -> Term:
    return total(t, [start, *(t.zext(half, 64) for half in t.lanes(x, 32))])


def look_up(t: Terms, table: Term, indices: Term) -> Term:
    choices, zero, limit = t.lanes(table, 8), t.constant(0, 8), t.constant(16, 8)
    return t.concat([t.select(t.less(at, limit), t.chosen(choices, at), zero) for at in t.lanes(indices, 8)])


def insert_where(t: Terms, old: Term, new: Term, mask: Term) -> Term:
    if mask.is_constant:
        return t.apply("or", t.apply("and", new, mask), t.apply("and", old, t.inverted(mask)))
    return t.apply("xor", old, t.apply("and", t.apply("xor", old, new), mask))


def shift_and_insert(op: str, bits: int) -> Lanewise:
    def lane(t: Terms, old: Term, x: Term, count: Term) -> Term:
        return insert_where(t, old, t.shift_by(op, x, count), t.shift_by(op, t.constant(-1, bits), count))

    return Lanewise(bits, lane, whole=1)


def insert_word(t: Terms, x: Term, word: Term, index: Term) -> Term:
    words = list(t.lanes(x, 32))
    words[index.known] = word
    return t.concat(words)
