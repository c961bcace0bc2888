"""What instructions compute, as far as several instruction sets share it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from kernwright.machine.terms import Term, Terms

Function = Callable[..., Term]  # takes the terms' factory, then its operands
_ONE, _SIGN_BIT = 0x3FF << 52, 1 << 63  # of a double


@dataclass(frozen=True)
class Lanewise:
    """Applies a function to each lane. The last `whole` operands are not cut into lanes."""

    bits: int
    lane: Function
    whole: int = 0

    def __call__(self, t: Terms, *operands: Term) -> Term:
        count = len(operands) - self.whole
        rows = zip(*[t.lanes(x, self.bits) for x in operands[:count]], strict=True)
        return t.concat([self.lane(t, *row, *operands[count:]) for row in rows])


def plain(op: str) -> Function:
    return lambda t, a, b: t.apply(op, a, b)


def inverting(op: str) -> Function:
    """The second operand is inverted."""
    return lambda t, a, b: t.apply(op, a, t.inverted(b))


def shifting(op: str) -> Function:
    return lambda t, x, count: t.shift_by(op, x, count)


def multiplying(op: str) -> Function:
    """The product of the last two operands is added to the first, or subtracted."""
    return lambda t, start, a, b: t.apply(op, start, t.apply("mul", a, b))


def fixed(function: Function, immediate: int) -> Function:
    """The last operand is part of the syntax."""
    return lambda t, *operands: function(t, *operands, t.constant(immediate, 8))


def zero(t: Terms) -> Term:
    return t.constant(0, 8)


def rotated(t: Terms, x: Term, right: Term) -> Term:
    if right.is_constant:
        return t.rotate(x, right.known)
    counts = (t.extract(n, 0, x.width.bit_length() - 1) for n in (right, negated(t, right)))
    return t.apply("or", *map(t.shift_by, ("shr", "shl"), (x, x), counts))


def on_moved(function: Function, move: Function) -> Function:
    """The second operand is first shifted or rotated by the third, as on Arm."""
    return lambda t, a, b, count: function(t, a, move(t, b, count))


def field(t: Terms, x: Term, low: Term, width: Term) -> Term:
    return t.extract(x, low.known, width.known)


def repeated(t: Terms, x: Term, bits: int) -> Term:
    return t.concat([x] * (bits // x.width))


def total(t: Terms, terms: Sequence[Term], op: str = "add") -> Term:
    return reduce(partial(t.apply, op), terms)


def product(t: Terms, a: Term, b: Term, signed: bool = True, bits: int = 0) -> Term:
    """Is in full, unless `bits` asks for more or fewer."""
    widened, bits = t.sext if signed else t.zext, bits or a.width + b.width
    return t.apply("mul", widened(a, bits), widened(b, bits))


def high_product(t: Terms, a: Term, b: Term, right: int = 0, rounds: bool = False, signed: bool = True) -> Term:
    right, full = right or a.width, product(t, a, b, signed)
    return t.extract(t.apply("add", full, t.constant(rounds << right - 1, full.width)), right, a.width)


def negated(t: Terms, x: Term) -> Term:
    return t.apply("sub", t.constant(0, x.width), x)


def magnitude(t: Terms, x: Term) -> Term:
    return t.select(t.sign(x), negated(t, x), x)


def greater(t: Terms, a: Term, b: Term) -> Term:
    return t.sext(t.less(b, a, signed=True), a.width)


def equal(t: Terms, a: Term, b: Term) -> Term:
    return t.sext(t.less(t.apply("xor", a, b), t.constant(1, a.width)), a.width)


def ones_in(t: Terms, x: Term) -> Term:
    return total(t, [t.zext(bit, x.width) for bit in t.lanes(x, 1)])


def extended(bits: int, wider: int, signed: bool = False) -> Lanewise:
    """Without its sign, a lane may also be narrowed."""
    return Lanewise(bits, lambda t, x: t.sext(x, wider) if signed else t.zext(x, wider))


REALS = {
    "add": Lanewise(64, lambda t, a, b: t.fused(a, b, t.constant(_ONE, 64))),
    "mul_add": Lanewise(64, lambda t, start, a, b: t.fused(start, a, b)),
    "mul_sub": Lanewise(64, lambda t, start, a, b: t.fused(start, a, t.apply("xor", b, t.constant(_SIGN_BIT, 64)))),
}
BY_NAME: dict[object, Function] = {
    "add": plain("add"),
    "sub": plain("sub"),
    "align": plain("and"),
    "set_top": lambda t, x, top: t.concat([t.zext(x, 16), t.zext(top, 16)]),
    "index": lambda t, base, index, scale: t.apply("add", base, t.apply("mul", index, scale)),
    "index_shifted": lambda t, base, index, left: t.apply("add", base, t.shift(index, left.known)),
}
