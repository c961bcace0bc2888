"""What x86 instructions compute. A chunk is 128 bits, within which most shuffles stay.

Immediates are terms like any other operand, so that one translation to C serves for all their values.
"""

from collections.abc import Sequence
from functools import partial

from kernwright.machine.meanings import Function, Lanewise, product, total
from kernwright.machine.terms import Term, Terms

_AES_MODULUS, _AES_ADDEND = 0x11B, 0x63


def shift(op: str, bits: int) -> Lanewise:
    """By an immediate."""
    return Lanewise(bits, lambda t, x, count: t.shift_by(op, x, t.zext(count, 8)), whole=1)


def scalar_shift(op: str) -> Function:
    return lambda t, x, count: t.shift_by(op, x, t.zext(count, x.width.bit_length() - 1))


def shift_bytes(t: Terms, x: Term, right: Term) -> Term:
    return t.shift_by("shr", x, t.concat([t.constant(0, 3), t.zext(right, 8)]))


def address32(scale_bits: int) -> Function:
    return lambda t, a, b: t.apply("add", t.zext(a, 32), t.shift(t.zext(b, 32), scale_bits))


def ternary(t: Terms, a: Term, b: Term, c: Term, table: Term) -> Term:
    if table.is_constant:
        return t.gate(table.known & 0xFF, a, b, c)
    rows = [t.apply("and", t.sext(t.extract(table, row, 1), a.width), t.gate(1 << row, a, b, c)) for row in range(8)]
    return total(t, rows, "or")


def dot_words(t: Terms, a: Term, b: Term) -> Term:
    return total(t, [product(t, x, y) for x, y in zip(t.lanes(a, 16), t.lanes(b, 16), strict=True)])


def dot_bytes(t: Terms, a: Term, b: Term) -> Term:
    pairs = zip(t.lanes(a, 8), t.lanes(b, 8), strict=True)
    return t.clamped(total(t, [t.apply("mul", t.zext(x, 18), t.sext(y, 18)) for x, y in pairs]), 16, True)


def even_product(signed: bool) -> Lanewise:
    return Lanewise(64, lambda t, a, b: product(t, t.zext(a, 32), t.zext(b, 32), signed))


def shuffle_bytes(t: Terms, x: Term, indices: Term) -> Term:
    choices, zero = t.lanes(x, 8), t.constant(0, 8)
    return t.concat([t.select(t.sign(index), zero, t.chosen(choices, index)) for index in t.lanes(indices, 8)])


def pack(bits: int, signed: bool) -> Lanewise:
    return Lanewise(
        128, lambda t, *both: t.concat([t.clamped(x, bits // 2, signed) for x in t.lanes(t.concat(both), bits)])
    )


def unpack(t: Terms, a: Term, b: Term, bits: int, start: int) -> Term:
    pairs = zip(*(t.lanes(t.extract(x, start, 64), bits) for x in (a, b)), strict=True)
    return t.concat([lane for pair in pairs for lane in pair])


def quarters(t: Terms, *operands: Term) -> Term:
    """Two bits of the order name each quarter. The low half comes from the first source, and the high from the last."""
    *sources, order = operands
    halves = [sources[0]] * 2 + [sources[-1]] * 2
    return t.concat([t.chosen(t.lanes(x, x.width // 4), t.extract(order, 2 * at, 2)) for at, x in enumerate(halves)])


def blend(t: Terms, a: Term, b: Term, mask: Term) -> Term:
    return t.concat(map(t.select, t.lanes(t.zext(mask, 8), 1), t.lanes(b, a.width // 8), t.lanes(a, a.width // 8)))


def permute(t: Terms, indices: Term, *sources: Term, bits: int = 32) -> Term:
    choices = t.lanes(t.concat(sources), bits)
    return t.concat([t.chosen(choices, index) for index in t.lanes(indices, bits)])


def permute_two(bits: int) -> Function:
    return lambda t, a, indices, b: permute(t, indices, a, b, bits=bits)


def insert_chunk(t: Terms, whole: Term, chunk: Term, index: Term) -> Term:
    chunks = t.lanes(whole, 128)
    is_at = [t.chosen([t.constant(x == at, 1) for x in range(len(chunks))], index) for at in range(len(chunks))]
    return t.concat([t.select(here, chunk, old) for here, old in zip(is_at, chunks, strict=True)])


def high_half(t: Terms, x: Term) -> Term:
    return t.extract(x, x.width // 2, x.width // 2)


def signs(bits: int) -> Function:
    return lambda t, x: t.concat(map(t.sign, t.lanes(x, bits)))


def compress(t: Terms, x: Term, mask: Term, bits: int) -> Term:
    lanes = t.lanes(x, bits)
    kept = [t.constant(0, bits)] * len(lanes)
    for at in reversed(range(len(lanes))):
        kept = list(map(partial(t.select, t.extract(mask, at, 1)), [lanes[at], *kept], kept))
    return t.concat(kept)


def expand(t: Terms, x: Term, mask: Term) -> Term:
    lanes, given, result = t.lanes(x, 32), t.constant(0, 8), []
    for taken in t.lanes(t.zext(mask, len(lanes)), 1):
        result.append(t.select(taken, t.chosen(lanes, given), t.constant(0, 32)))
        given = t.apply("add", given, t.zext(taken, 8))
    return t.concat(result)


def gather(t: Terms, old: Term, found: Term, mask: Term) -> tuple[Term, Term]:
    """The mask is a vector's signs or a mask register, and ends as zeros."""
    wanted = t.lanes(signs(32)(t, mask) if mask.width == old.width else mask, 1)
    return t.concat(map(t.select, wanted, t.lanes(found, 32), t.lanes(old, 32))), t.constant(0, 64)


def _aes_box(t: Terms) -> Sequence[Term]:
    """Inversion in GF(256), in which 3 generates all but 0, then an affine map."""
    powers = [1]
    while len(powers) < 255:
        tripled = powers[-1] ^ powers[-1] << 1
        powers.append(tripled ^ _AES_MODULUS if tripled >> 8 else tripled)
    inverses = {0: 0} | {x: powers[-exponent] for exponent, x in enumerate(powers)}
    spread = (x ^ x << 1 ^ x << 2 ^ x << 3 ^ x << 4 for _, x in sorted(inverses.items()))
    return [t.constant(x ^ x >> 8 ^ _AES_ADDEND, 8) for x in spread]


def aes_round(t: Terms, x: Term, key: Term, mixes: bool) -> Term:
    """Byte i is in row i mod 4, and row r moves r columns."""
    box, given = _aes_box(t), t.lanes(x, 8)
    state = [t.chosen(box, given[(at + 4 * (at % 4)) % 16]) for at in range(16)]

    def mixed(at: int) -> Term:
        a, b, c, d = (state[at - at % 4 + (at + row) % 4] for row in range(4))
        both = t.apply("xor", a, b)
        carry = t.select(t.sign(both), t.constant(_AES_MODULUS, 8), t.constant(0, 8))
        return total(t, [t.shift(both, 1), carry, b, c, d], "xor")

    return t.apply("xor", t.concat(map(mixed, range(16)) if mixes else state), key)
