"""Thumb-2 with the DSP instructions."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from kernwright.machine.ir import Phys
from kernwright.semantics import lanes
from kernwright.semantics.arm import SHARED_HANDLERS, Arm
from kernwright.semantics.lanes import Lane, each, plain, product, total
from kernwright.semantics.machine import Handler, Machine
from kernwright.semantics.terms import Term, Terms
from kernwright.targets.m4.instructions import INSTRUCTIONS

_REGISTERS = {
    name: Phys(bank, number) for bank, names in INSTRUCTIONS.styles.values() for number, name in enumerate(names)
}


def _pure(compute: Lane) -> Handler:
    return lambda m, to, *sources: m.write(to, compute(m.t, *map(m.read, sources)))


def _lanewise(bits: int, op: str) -> Handler:
    return _pure(lambda t, a, b: each(t, bits, plain(op), a, b))


def _half(t: Terms, x: Term, which: str) -> Term:
    return t.extract(x, 16 * (which == "t"), 16)


def _halves_times(t: Terms, a: Term, b: Term, *added: Term, pairs: tuple[str, ...], bits: int = 32) -> Term:
    return total(t, [*(product(t, _half(t, a, x), _half(t, b, y), bits=bits) for x, y in map(tuple, pairs)), *added])


def _word_times_half(t: Terms, a: Term, b: Term, *added: Term, which: str) -> Term:
    return total(t, [t.extract(product(t, a, _half(t, b, which)), 16, 32), *added])


def _saturating(t: Terms, a: Term, b: Term, op: str) -> Term:
    return t.clamped(t.apply(op, t.sext(a, 33), t.sext(b, 33)), 32, True)


def _long(compute: Callable[[Terms, Term, Term], Term], adds: bool) -> Handler:
    def handle(m: Arm, low: str, high: str, a: str, b: str) -> None:
        result = compute(m.t, m.read(a), m.read(b))
        result = m.t.apply("add", result, m.t.concat([m.read(low), m.read(high)])) if adds else result
        for name, half in zip((low, high), m.t.lanes(result, 32), strict=True):
            m.write(name, half)

    return handle


def _pack(m: Arm, to: str, a: str, b: str, shift: str = "", *, keeps_top: bool) -> None:
    bottom, top = (m.read(a), m.shifted(b, 32, shift))[:: -1 if keeps_top else 1]
    m.write(to, m.t.concat([_half(m.t, bottom, "b"), _half(m.t, top, "t")]))


def _subtract_with_borrow(m: Arm, to: str, a: str, b: str) -> None:
    difference = m.t.constant(0, 32) if a == b else m.t.apply("sub", m.read(a), m.read(b))
    borrow = m.t.sext(m.condition("borrow"), 32)
    m.write(to, m.t.apply("add", difference, borrow))


def _listed(operand: str) -> list[str]:
    """In the order of their numbers, whatever the text's."""
    return sorted(operand.strip("{}").split(", "), key=_REGISTERS.__getitem__)


def _load_several(m: Arm, base: str, registers: str) -> None:
    names = _listed(registers)
    for name, word in zip(names, m.t.lanes(m.load(m.address(base), 32 * len(names)), 32), strict=True):
        m.write(name, word)
    m.has_returned = "pc" in names


def _push(m: Arm, registers: str) -> None:
    words = m.t.concat(map(m.read, _listed(registers)))
    m.write("sp", m.t.constant(m.address("sp") - words.width // 8, 32))
    m.store(m.address("sp"), words)


def _pop(m: Arm, registers: str) -> None:
    _load_several(m, "sp", registers)
    m.write("sp", m.t.constant(m.address("sp") + 4 * len(_listed(registers)), 32))


_HANDLERS: dict[str, Handler] = {
    "uadd8": _lanewise(8, "add"),
    "uadd16": _lanewise(16, "add"),
    "usub16": _lanewise(16, "sub"),
    "uqsub16": _lanewise(16, "monus"),
    "uxtb16": _pure(lambda t, x: t.apply("and", x, t.constant(0x00FF00FF, 32))),
    "mla": _pure(lambda t, a, b, c: t.apply("add", c, t.apply("mul", a, b))),
    "mls": _pure(lambda t, a, b, c: t.apply("sub", c, t.apply("mul", a, b))),
    **{
        stem + pair: _pure(partial(_halves_times, pairs=(pair,)))
        for stem in ("smul", "smla")
        for pair in ("bb", "bt", "tb", "tt")
    },
    **{stem + half: _pure(partial(_word_times_half, which=half)) for stem in ("smulw", "smlaw") for half in "bt"},
    **dict.fromkeys(("smuad", "smlad"), _pure(partial(_halves_times, pairs=("bb", "tt")))),
    **dict.fromkeys(("smuadx", "smladx"), _pure(partial(_halves_times, pairs=("bt", "tb")))),
    "smmul": _pure(lanes.high_product),
    "smmulr": _pure(partial(lanes.high_product, rounds=True)),
    "qadd": _pure(partial(_saturating, op="add")),
    "qsub": _pure(partial(_saturating, op="sub")),
    **{
        sign + name: _long(partial(product, signed=sign == "s"), adds=name == "mlal")
        for sign in "su"
        for name in ("mull", "mlal")
    },
    "smlald": _long(partial(_halves_times, pairs=("bb", "tt"), bits=64), adds=True),
    "pkhbt": partial(_pack, keeps_top=False),
    "pkhtb": partial(_pack, keeps_top=True),
    "usat": lambda m, to, bits, x: m.write(to, m.t.clamped(m.read(x), int(bits[1:]), False)),
    "sbc": _subtract_with_borrow,
    "ldm": _load_several,
    "push": _push,
    "pop": _pop,
    "bx": Machine.leave,
}


class CortexM4(Arm):
    word_bits = 32
    register_bits: ClassVar[dict[str, int]] = {"gpr": 32, "fpr": 32}
    handlers: ClassVar[dict[str, Handler]] = SHARED_HANDLERS | _HANDLERS

    def register(self, operand: str) -> tuple[Phys, int]:
        return _REGISTERS[operand], 32
