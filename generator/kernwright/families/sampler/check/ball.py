"""Proves the kernel that carries out the steps of SampleInBall, by induction over them.

A step moves what stands at the drawn position to its own, and puts a sign there. So an output can be followed back: its
position becomes the drawn one where it is the step's own, until it is the drawn one and takes that sign. The code must
hold that position, or once the sign is found any larger positive number; and the sign, or 0.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import z3

from kernwright.contracts import Contract
from kernwright.machine.terms import Term, Terms, cone
from kernwright.proofs.code import Code
from kernwright.proofs.deciding import counterexample, formula
from kernwright.proofs.report import ClaimError

_WORDS = ("drawn", "own", "sign")  # of a step, in 64 bits each. Their low halves repeat the number in every lane.


def prove_ball(code: Code, contract: Contract, n: int) -> str:
    t, (out, steps) = Terms(), contract.parameters
    bits, weight = 8 * out.item_bytes if code.machine(t).word_bits == 64 else 32, steps.size // (8 * len(_WORDS))
    words = [t.variable(name, step, bits) for step in range(weight) for name in _WORDS]
    data = t.concat([part for at, x in enumerate(words) for part in (*[x] * (32 // bits), t.variable("spare", at, 32))])
    induction, seen = _Induction(t, n, bits), set[Term]()
    for run in code.runs(t, contract, {steps.name: data}, 1):
        for at, lane in enumerate(t.lanes(run.output(out.name), 8 * out.item_bytes)[:n]):
            if lane not in seen and not induction.follows(lane, at, weight):
                raise ClaimError(
                    f"output {at} is not what the steps leave there", run.writer(out.name, at * out.item_bytes)
                )
            seen.add(lane)
    return "for all steps within range, each output is what they leave in its place"


class _Induction:
    def __init__(self, t: Terms, n: int, bits: int) -> None:
        self._t, self._n, self._bits = t, n, bits
        self._position, self._value = (t.variable(name, 0, bits) for name in ("position", "value"))
        self._keeps_invariant = cache(self._decide)

    def follows(self, output: Term, start: int, weight: int) -> bool:
        step_of, has_sign = dict[Term, int](), dict[Term, bool]()
        handed_on = defaultdict[int, set[Term]](set)
        for term in cone([output]):
            if term.op == "var" and term.value[0] not in _WORDS:
                return False
            step_of[term] = term.value[1] if term.op == "var" else max(map(step_of.__getitem__, term.args), default=-1)
            has_sign[term] = term.value[0] == "sign" if term.op == "var" else any(map(has_sign.__getitem__, term.args))
            for arg in (arg for arg in term.args if 0 <= step_of[arg] < step_of[term]):
                handed_on[step_of[arg]].add(arg)
        handed_on[weight - 1], before = {output}, list[Term]()
        for step in range(weight):
            state = sorted(handed_on[step], key=has_sign.__getitem__)
            if [has_sign[x] for x in state] != [False, True][step == weight - 1 :] or any(
                x.width != self._bits for x in before
            ):
                return False
            done = dict(zip(before, (self._position, self._value), strict=False))
            if any(step_of[x] not in (-1, step) for x in cone(state, done)):
                return False
            shapes = tuple(self._t.substituted(x, self._in_first_step, done) for x in state)
            if not self._keeps_invariant(shapes, None if step else start):
                return False
            before = state
        return True

    def _in_first_step(self, x: Term) -> Term:
        return self._t.variable(x.value[0], 0, x.width)

    def _decide(self, shapes: Sequence[Term], start: int | None) -> bool:
        n, zero = self._n, z3.BitVecVal(0, self._bits)
        drawn, own, sign = (formula(self._t.variable(name, 0, self._bits)) for name in _WORDS)
        position, value = (formula(self._position), formula(self._value)) if start is None else (zero + start, zero)
        is_open: Any = z3.ULT(position, n)
        *moved, result = map(formula, shapes)
        wanted = z3.Extract(result.size() - 1, 0, z3.If(position == drawn, sign, value))
        ends = z3.Or(z3.Not(is_open), position == drawn)
        kept = [z3.If(ends, x >= n, x == z3.If(position == own, drawn, position)) for x in moved]
        given = z3.And(position >= 0, z3.ULT(drawn, n), z3.ULT(own, n), z3.Implies(is_open, value == 0))
        return counterexample(z3.Implies(given, z3.And(result == wanted, *kept))) is None
