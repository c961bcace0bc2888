"""AArch64 with NEON."""

import re
from functools import cache, partial
from typing import ClassVar, NamedTuple

from kernwright.machine.ir import Phys
from kernwright.semantics import lanes
from kernwright.semantics.arm import SHARED_HANDLERS, Arm
from kernwright.semantics.lanes import Lane, each, plain, product, total
from kernwright.semantics.machine import Handler, Machine
from kernwright.semantics.terms import Term, Terms
from kernwright.targets.neon.instructions import SP

_BITS = {"b": 8, "h": 16, "s": 32, "d": 64, "q": 128, "w": 32, "x": 64}


class _Name(NamedTuple):
    place: Phys
    bits: int  # of all that it covers
    lane_bits: int
    element: int | None


@cache
def _name(operand: str) -> _Name:
    if operand == "sp":
        return _Name(SP, 64, 64, None)
    match = re.fullmatch(r"\{?([a-z])(\d+)(?:\.(\d*)([bhsd]))?\}?(?:\[(\d+)\])?", operand)
    if not match:
        raise ValueError(f"{operand} names no register or element")
    letter, number, count, unit, element = match.groups()
    place, lane_bits = Phys("gpr" if letter in "wx" else "vec", int(number)), _BITS[unit or letter]
    return _Name(place, 128 if element else int(count or 1) * lane_bits, lane_bits, int(element) if element else None)


def _lanewise(lane: Lane, reads_result: bool = False) -> Handler:
    def handle(m: Arm, to: str, *sources: str) -> None:
        name, numbers = _name(to), [int(sources[-1][1:])] if sources[-1][0] == "#" else []
        vectors = [m.read(x) for x in (to,) * reads_result + sources[: len(sources) - len(numbers)]]
        vectors = [m.t.concat([x] * (name.bits // x.width)) for x in vectors]  # an element stands in every lane
        m.write(to, each(m.t, name.lane_bits, lambda t, *x: lane(t, *x, *numbers), *vectors))

    return handle


def _whole(compute: Lane, reads_result: bool = False) -> Handler:
    return lambda m, to, *sources: m.write(to, compute(m.t, *map(m.read, (to,) * reads_result + sources)))


def _scalar_or(vector: Handler, name: str) -> Handler:
    return lambda m, to, *rest: (vector if to[0] == "v" else SHARED_HANDLERS[name])(m, to, *rest)


def _doubled_high(t: Terms, a: Term, b: Term, rounds: bool) -> Term:
    """Only the most negative value's square saturates."""
    result, lowest = lanes.high_product(t, a, b, a.width - 1, rounds), 1 << a.width - 1
    if any(x.is_constant and x.value != lowest for x in (a, b)):
        return result
    full = t.apply("add", product(t, a, b), t.constant(rounds << a.width - 2, 2 * a.width))
    return t.clamped(t.extract(full, a.width - 1, a.width + 1), a.width, True)


def _rounding_shift(t: Terms, x: Term, right: int) -> Term:
    rounded = t.apply("add", t.sext(x, 2 * x.width), t.constant(1 << right - 1, 2 * x.width))
    return t.extract(rounded, right, x.width)


def _widening(m: Arm, to: str, a: str, b: str, *, half: int, op: str = "", signed: bool = True) -> None:
    if to[0] == "x":
        return m.write(to, product(m.t, m.read(a), m.read(b), signed))
    factors = (m.t.extract(m.read(x), 64 * half, 64) for x in (a, b))
    products = each(m.t, _name(a).lane_bits, partial(product, signed=signed), *factors)
    return m.write(to, each(m.t, _name(to).lane_bits, plain(op), m.read(to), products) if op else products)


def _rearrange(m: Arm, to: str, a: str, b: str, *, start: int, transposes: bool) -> None:
    first, second = (m.t.lanes(m.read(x), _name(to).lane_bits)[start::2] for x in (a, b))
    pairs = zip(first, second, strict=True)
    m.write(to, m.t.concat([lane for pair in pairs for lane in pair] if transposes else [*first, *second]))


def _across(m: Arm, to: str, source: str, op: str) -> None:
    m.write(to, total(m.t, m.t.lanes(m.read(source), _name(source).lane_bits), op))


def _resize(m: Arm, to: str, source: str, signed: bool) -> None:
    bits, resized = _name(to).lane_bits, Terms.sext if signed else Terms.zext
    m.write(to, each(m.t, _name(source).lane_bits, lambda t, x: resized(t, x, bits), m.read(source)))


def _duplicate(m: Arm, to: str, source: str) -> None:
    name = _name(to)
    m.write(to, m.t.concat([m.t.zext(m.read(source, 8), name.lane_bits)] * (name.bits // name.lane_bits)))


def _look_up(t: Terms, table: Term, indices: Term) -> Term:
    choices, zero, limit = t.lanes(table, 8), t.constant(0, 8), t.constant(16, 8)
    return t.concat([t.select(t.less(at, limit), lanes.chosen(t, choices, at), zero) for at in t.lanes(indices, 8)])


def _insert_where(t: Terms, old: Term, new: Term, mask: Term) -> Term:
    if mask.is_constant:
        return t.apply("or", t.apply("and", new, mask), t.apply("and", old, t.inverted(mask)))
    return t.apply("xor", old, t.apply("and", t.apply("xor", old, new), mask))


def _shift_and_insert(t: Terms, old: Term, x: Term, amount: int, way: int) -> Term:
    return _insert_where(t, old, t.shift(x, way * amount), t.shift(t.constant(-1, x.width), way * amount))


def _load_pair(m: Arm, first: str, second: str, address: str) -> None:
    bits = _name(first).bits
    for to, x in zip((first, second), m.t.lanes(m.load(m.address(address), 2 * bits), bits), strict=True):
        m.write(to, x)


def _load_unzipped(m: Arm, registers: str, address: str) -> None:
    words = m.t.lanes(m.load(m.address(address), 256), 64)
    for start, to in enumerate(registers.strip("{}").split(", ")):
        m.write(to, m.t.concat(words[start::2]))


def _load_lane(m: Arm, to: str, address: str) -> None:
    name = _name(to)
    elements = list(m.t.lanes(m.get(name.place, 128), name.lane_bits))
    elements[name.element or 0] = m.load(m.address(address), name.lane_bits)
    m.write(to, m.t.concat(elements))


_HANDLERS: dict[str, Handler] = {
    **{op: _scalar_or(_lanewise(plain(op)), op) for op in ("add", "sub", "mul")},
    **{
        name: _lanewise(lambda t, x, a, b, op=op: t.apply(op, x, t.apply("mul", a, b)), True)
        for name, op in (("mla", "add"), ("mls", "sub"))
    },
    "umin": _lanewise(plain("min")),
    "umax": _lanewise(plain("max")),
    "cmgt": _lanewise(lanes.greater),
    "cmeq": _lanewise(lanes.equal),
    "abs": _lanewise(lanes.magnitude),
    "cnt": _lanewise(lanes.ones_in),
    "sqdmulh": _lanewise(partial(_doubled_high, rounds=False)),
    "sqrdmulh": _lanewise(partial(_doubled_high, rounds=True)),
    "shl": _lanewise(Terms.shift),
    "ushr": _lanewise(lambda t, x, right: t.shift(x, -right)),
    "sshr": _lanewise(Terms.sar),
    "srshr": _lanewise(_rounding_shift),
    "ushl": _lanewise(lambda t, x, left: t.shift(x, t.zext(left, 8).signed)),
    "sli": _lanewise(partial(_shift_and_insert, way=1), reads_result=True),
    "sri": _lanewise(partial(_shift_and_insert, way=-1), reads_result=True),
    "uadalp": _lanewise(lambda t, old, x: total(t, [old, *(t.zext(half, 64) for half in t.lanes(x, 32))]), True),
    "rax1": _lanewise(lambda t, a, b: t.apply("xor", a, t.rotate(b, 63))),
    "xar": _lanewise(lambda t, a, b, right: t.rotate(t.apply("xor", a, b), right)),
    "fadd": _lanewise(lanes.real_sum),
    "fmla": _lanewise(lanes.real_sum, reads_result=True),
    "fmls": _lanewise(partial(lanes.real_sum, sign=-1), reads_result=True),
    "eor3": _whole(lambda t, *terms: total(t, terms, "xor")),
    "bcax": _whole(lambda t, a, b, c: t.apply("xor", a, t.apply("and", b, t.inverted(c)))),
    "bit": _whole(_insert_where, reads_result=True),
    "bif": _whole(lambda t, old, new, mask: _insert_where(t, new, old, mask), reads_result=True),
    "tbl": _whole(_look_up),
    **{
        stem + end: partial(_widening, half=half, op=op, signed=stem[0] == "s")
        for stem, op in (("smull", ""), ("umull", ""), ("smlal", "add"), ("smlsl", "sub"))
        for half, end in enumerate(("", "2"))
    },
    **{
        f"{stem}{start + 1}": partial(_rearrange, start=start, transposes=stem == "trn")
        for stem in ("uzp", "trn")
        for start in range(2)
    },
    **{name: partial(_across, op=op) for name, op in (("addv", "add"), ("addp", "add"), ("umaxv", "max"))},
    **{name: partial(_resize, signed=name == "sxtl") for name in ("sxtl", "uxtl", "xtn")},
    **dict.fromkeys(("dup", "movi"), _duplicate),
    "umov": SHARED_HANDLERS["mov"],
    "ldp": _load_pair,
    "ld1": _load_lane,
    "ld2": _load_unzipped,
    "cset": lambda m, to, _: m.write(to, m.t.inverted(m.condition("less"))),
    "csel": lambda m, to, a, b, _: m.write(to, m.t.select(m.condition("less"), m.read(a), m.read(b))),
    "hint": Machine.rest,
    "ret": Machine.leave,
}


class Neon(Arm):
    """`cset` is always on ge and `csel` on lt, as in the instruction table."""

    word_bits = 64
    register_bits: ClassVar[dict[str, int]] = {"gpr": 64, "vec": 128}
    handlers: ClassVar[dict[str, Handler]] = SHARED_HANDLERS | _HANDLERS

    def register(self, operand: str) -> tuple[Phys, int]:
        return _name(operand)[:2]

    def read(self, operand: str, bits: int = 0) -> Term:
        x = super().read(operand, bits)
        if operand[-1] != "]":
            return x
        name = _name(operand)
        return self.t.extract(x, (name.element or 0) * name.lane_bits, name.lane_bits)
