"""What the DSP instructions compute. As in the mnemonics, `b` is a word's bottom half and `t` its top."""

from kernwright.machine.meanings import Function, product, total
from kernwright.machine.terms import Term, Terms


def _half(t: Terms, x: Term, which: str) -> Term:
    return t.extract(x, 16 if which == "t" else 0, 16)


def halves_times(*pairs: str, bits: int = 32) -> Function:
    def compute(t: Terms, a: Term, b: Term, *added: Term) -> Term:
        return total(t, [*(product(t, _half(t, a, x[0]), _half(t, b, x[1]), bits=bits) for x in pairs), *added])

    return compute


def word_times_half(which: str) -> Function:
    return lambda t, a, b, *added: total(t, [t.extract(product(t, a, _half(t, b, which)), 16, 32), *added])


def saturating(op: str) -> Function:
    return lambda t, a, b: t.clamped(t.apply(op, t.sext(a, 33), t.sext(b, 33)), 32, True)


def accumulating(function: Function) -> Function:
    return lambda t, low, high, a, b: t.apply("add", function(t, a, b), t.concat([low, high]))


def packed(t: Terms, bottom: Term, top: Term) -> Term:
    return t.concat([_half(t, bottom, "b"), _half(t, top, "t")])
