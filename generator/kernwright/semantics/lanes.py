"""Operations on lanes that several instruction sets have."""

import struct
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial, reduce

from kernwright.semantics.terms import Term, Terms

Lane = Callable[..., Term]  # takes the terms, then its operands


def plain(op: str) -> Lane:
    return lambda t, a, b: t.apply(op, a, b)


def each(t: Terms, bits: int, lane: Lane, *vectors: Term) -> Term:
    return t.concat([lane(t, *operands) for operands in zip(*(t.lanes(x, bits) for x in vectors), strict=True)])


def total(t: Terms, terms: Sequence[Term], op: str = "add") -> Term:
    return reduce(partial(t.apply, op), terms)


def product(t: Terms, a: Term, b: Term, signed: bool = True, bits: int = 0) -> Term:
    """In full, unless `bits` asks for more or fewer."""
    widened, bits = t.sext if signed else t.zext, bits or a.width + b.width
    return t.apply("mul", widened(a, bits), widened(b, bits))


def high_product(t: Terms, a: Term, b: Term, right: int = 0, rounds: bool = False, signed: bool = True) -> Term:
    right, full = right or a.width, product(t, a, b, signed)
    return t.extract(t.apply("add", full, t.constant(rounds << right - 1, full.width)), right, a.width)


def magnitude(t: Terms, x: Term) -> Term:
    return t.select(t.sign(x), t.apply("sub", t.constant(0, x.width), x), x)


def greater(t: Terms, a: Term, b: Term) -> Term:
    return t.sext(t.less(b, a, signed=True), a.width)


def equal(t: Terms, a: Term, b: Term) -> Term:
    return t.sext(t.less(t.apply("xor", a, b), t.constant(1, a.width)), a.width)


def ones_in(t: Terms, x: Term) -> Term:
    return total(t, [t.zext(bit, x.width) for bit in t.lanes(x, 1)])


def chosen(t: Terms, choices: Sequence[Term], index: Term) -> Term:
    """By the low bits of the index. There is a power of two of them."""
    if index.is_constant or len(choices) == 1:
        return choices[index.value % len(choices) if index.is_constant else 0]
    half = len(choices) // 2
    bit = t.extract(index, half.bit_length() - 1, 1)
    return t.select(bit, chosen(t, choices[half:], index), chosen(t, choices[:half], index))


def real_sum(t: Terms, start: Term, *factors: Term, sign: int = 1) -> Term:
    """start + sign * their product, rounded once. Only for constants that are finite doubles."""
    first, *others = (Fraction(struct.unpack("<d", x.known.to_bytes(8, "little"))[0]) for x in (start, *factors))
    result = first + reduce(lambda a, b: a * b, others, Fraction(sign))
    return t.constant(int.from_bytes(struct.pack("<d", float(result)), "little"), 64)
