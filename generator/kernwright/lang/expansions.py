"""Compound operations in terms of simpler ones. A target overrides one only where it has something better."""

from collections.abc import Callable
from typing import Any

from kernwright.arithmetic.modular import BarrettModular, Modular
from kernwright.lang.kernel import Kernel
from kernwright.lang.program import At, Statement, Value
from kernwright.lang.types import CHUNK_BYTES, WORD, Vec, low_halves

_BOTTOM, _TOP = 0xFFFF, 0xFFFF0000


def _logic(k: Kernel, t: Vec, a: Value, b: Value, c: Value, table: int) -> Value:
    """As the OR of the rows of the table."""
    result = k.constant(t, 0)
    for row in (row for row in range(8) if table >> row & 1):
        result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result


def _rotate_right(k: Kernel, t: Vec, x: Value, right: int) -> Value:
    if k.shape.has_vectors and right % 8 == 0 and "rotate_by_shuffle" in k.shape.strengths:
        size = t.bits // 8
        return k.shuffle_bytes(x, [byte - byte % size + (byte + right // 8) % size for byte in range(CHUNK_BYTES)])
    with k.together():
        return (x + x if right == t.bits - 1 else x << t.bits - right) | x >> right


def _field(k: Kernel, t: Vec, x: Value, start: int, width: int) -> Value:
    return x >> start if start + width == t.bits else x >> start & (1 << width) - 1


def _clamp(k: Kernel, t: Vec, x: Value, most: int) -> Value:
    x = k.and_not(x, k.sign(x))
    return x if most == (1 << 31) - 1 else k.select(most - x, k.constant(t, most), x)


def _add_packed(k: Kernel, t: Vec, a: Value, b: Value) -> Value:
    """Adds lanes that share a general register. What is below each top bit cannot carry out of its lane."""
    row, tops = Vec(t.width, 1), t.pack([1 << t.bits - 1])
    a, b = k.cast(a, row), k.cast(b, row)
    return k.cast(((a & ~tops) + (b & ~tops)) ^ (a ^ b) & tops, t)


def _scale_lane(k: Kernel, t: Vec, x: Value, lane: int, multiplier: int, addend: int) -> Value:
    word = k.cast(x, WORD) if x.type.lanes == 1 else k.field(k.cast(x, WORD), 16 * lane, 16)
    return word * (multiplier >> 16) + (word * (multiplier & _BOTTOM) >> 16) + addend


def _mul_mod(k: Kernel, t: Vec, modular: Modular, x: Value, plain: Value, twisted: Value) -> Value:
    """By Barrett's method or Montgomery's. Plantard's is for the targets that choose it to supply."""
    q = k.constant(t, modular.q).named("q")
    if isinstance(modular, BarrettModular):
        quotient = k.lanewise(modular.quotient, x, twisted)
        return k.lanewise("mul_sub", x * plain, quotient, q)
    multiple = x * twisted
    return k.lanewise("mul_high", x, plain) - k.lanewise("mul_high", multiple, q)


def _lift(k: Kernel, t: Vec, modular: Modular, x: Value) -> Value:
    q = k.constant(t, modular.q).named("q")
    return k.lanewise("min", x, x + q) if k.shape.has_vectors else x + (k.sign(x) & q)


def _sort_pair(k: Kernel, t: Vec, a: Value, b: Value) -> list[Value]:
    if t.bits > 32:
        difference = a - b
        shortfall = difference & k.sign(difference)
        return [b + shortfall, a - shortfall]
    with k.together():
        return [k.lanewise("min", a, b), k.lanewise("max", a, b)]


def _exchange(k: Kernel, t: Vec, a: Value, b: Value, bit: int) -> list[Value]:
    """Within 64-bit words."""
    row = t.with_bits(min(t.width, 64))
    a, b = k.cast(a, row), k.cast(b, row)
    with k.together():
        difference = k.shifted("xor", b, a, -(1 << bit)) & k.pattern(row, low_halves(t.width, bit))
        return [k.cast(k.shifted("xor", a, difference, 1 << bit), t), k.cast(b ^ difference, t)]


def _swap_lanes(k: Kernel, t: Vec, x: Value, bit: int) -> Value:
    """Within a chunk."""
    return k.shuffle_bytes(x, [byte ^ t.bits // 8 << bit for byte in range(CHUNK_BYTES)])


def _load_run(k: Kernel, t: Vec, at: At) -> list[Value]:
    places = (at._replace(offset=at.offset + by, position=at.position + by) for by in range(0, at.size, t.bytes))
    return [k.op("load", t, place._replace(size=t.bytes)) for place in places]


def _store_big_endian(k: Kernel, t: Vec, x: Value, at: At) -> None:
    k.effect("store", x, At(at.pointer, at.offset + 1, 1, at.position + 1), 0)
    k.effect("store", x >> 8, at._replace(size=1), 0)


def _look_up(k: Kernel, t: Vec, table: At, index: Value) -> Value:
    """Of one lane, as are the next two."""
    return k.load(k.indexed(table.pointer, index), 0, t)


def _compact_down(k: Kernel, t: Vec, x: Value, margin: Value, at: At, _: Vec) -> Value:
    k.effect("store", x, at, 0)
    return margin >> 31 << 1


def _expand(k: Kernel, t: Vec, margin: Value, at: At) -> list[Value]:
    return [k.op("load_widened", t, at) & _BOTTOM & k.sign(margin), margin >> 31 << 1]


# Each takes the kernel, the type of the result, and the operation's arguments.
EXPANSIONS: dict[str, Callable[..., Any]] = {
    "add": _add_packed,
    "not": lambda k, t, x: x ^ -1,
    "andn": lambda k, t, a, b: a & ~b,
    "orn": lambda k, t, a, b: a | ~b,
    "logic": _logic,
    "select": lambda k, t, margin, chosen, otherwise: (chosen ^ otherwise) & k.sign(margin) ^ otherwise,
    "equal": lambda k, t, a, b: k.sign((a ^ b) + -1),
    "rotate_right": _rotate_right,
    "round_sar": lambda k, t, x, right: k.lanewise("mul_round", x, 1 << t.bits - 1 - right),
    "add_shifted": lambda k, t, a, b, left: a + (b << left),
    "or_shifted": lambda k, t, a, b, left: a | b << left,
    "xor_shifted": lambda k, t, a, b, left: a ^ b << left,
    "field": _field,
    "low_halves": lambda k, t, a, b: a & _BOTTOM | b << 16,
    "high_halves": lambda k, t, a, b: a >> 16 | b & _TOP,
    "blend_halves": lambda k, t, a, b: k.cast(k.cast(a, WORD) & _BOTTOM | k.cast(b, WORD) & _TOP, t),
    "mul_add": lambda k, t, total, a, b: total + a * b,
    "mul_sub": lambda k, t, total, a, b: total - a * b,
    "mul_shift": lambda k, t, a, b, right: k.lanewise("mul_high_unsigned", a << 32 - right, b),
    "scale_lane": _scale_lane,
    "add_low_pairs": lambda k, t, total, a, b: k.lanewise(
        "mul_add", k.lanewise("mul_add", total, a, b), a >> 16, b >> 16
    ),
    "reaches": lambda k, t, a, b: ~(a - k.clamp(b, (1 << 31) - 1)) >> 31,
    "clamp": _clamp,
    "add_pairs_anywhere": lambda k, t, total, a, b: k.lanewise("add_pairs", total, a, b),
    "mul_mod": _mul_mod,
    "lift": _lift,
    "sort_pair": _sort_pair,
    "exchange": _exchange,
    "swap_lanes": _swap_lanes,
    "load_low": lambda k, t, at: k.op("broadcast", t, at),
    "load_run": _load_run,
    "store_big_endian": _store_big_endian,
    "prefetch": lambda k, t, *_: None,
    "look_up": _look_up,
    "compact_down": _compact_down,
    "expand": _expand,
}


def expanded(value: Value) -> tuple[list[Statement], Any]:
    """Returns the statements that stand for a compound operation, and what they give."""
    k = value.kernel
    k.stage, k.unit = value.stage, value.unit
    with k.collecting(statements := list[Statement]()):
        result = EXPANSIONS[value.op](k, value.type, *value.args)
    return statements, result
