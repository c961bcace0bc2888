"""Proves the two functions that fold a whole polynomial into one number."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from functools import partial, reduce

import z3

from kernwright.contracts import Contract
from kernwright.machine.terms import Term, Terms, cone, ones
from kernwright.proofs.code import Code
from kernwright.proofs.deciding import counterexample, formula
from kernwright.proofs.forms import POINT, Atom, Bounds, Form
from kernwright.proofs.integers import Integers, exactly
from kernwright.proofs.report import ClaimError

_MOST_TERMS = 32


class _LongSums(Integers):
    """A long form gets a name, so that each step of a sum takes the same time however many came before it."""

    def __init__(self, inputs: Mapping[Term, Bounds]) -> None:
        super().__init__(None, 0, inputs)
        self._names: dict[Hashable, Atom] = {}
        self._meanings: dict[Atom, Form] = {}

    def _short(self, form: Form) -> Form:
        if len(form.terms) <= _MOST_TERMS:
            return form
        name = self._names.setdefault(form.key, Atom(*self.bounds(form)))
        self._meanings[name] = form
        return Form.of(name)

    def _sum(self, a: Form, b: Form, times: int) -> Form:
        return self._short(super()._sum(a, b, times))

    def remainder(self, form: Form, bits: int, start: int) -> Form:
        result = super().remainder(form, bits, start)
        for atom in result.terms:
            atom.congruent = atom.congruent and self._short(atom.congruent)
        return result

    def written_out(self, form: Form) -> Form:
        """Without the names. A name's meaning has only earlier ones."""
        terms = Counter(form.terms)
        for name, meaning in reversed(self._meanings.items()):
            weight = terms.pop(name, 0)
            terms.update({atom: exactly(weight * c, POINT) for atom, c in meaning.terms.items()})
        return Form({atom: c for atom, c in terms.items() if c})


def prove_norm(code: Code, contract: Contract) -> None:
    t = Terms()
    inputs, bounds = code.coefficients(t, contract, {})
    for result in {t.extract(run.returned, 0, 64) for run in code.runs(t, contract, inputs, 1)}:
        integers = _LongSums(bounds)
        each_square = (integers.product(integers.forms[x], integers.forms[x]) for x in bounds)
        squares = Form({atom: c for square in each_square for atom, c in square.terms.items()})
        total, excess = _unsaturated(t, result)
        integers.evaluate([total, excess or total])
        difference = integers.written_out(integers.forms[total]).plus(squares, -1)
        if integers.written_out(difference.canonical(64)).canonical(64).terms:
            raise ClaimError("the result is not the sum of the squares", result.origin)
        wraps = integers.read(excess) if excess else Form.constant(0)
        low, high = integers.bounds(squares.plus(integers.written_out(wraps), -1 << 64))
        if low < 0 or high >> 64 or (excess and integers.bounds(wraps)[1] >> excess.width - 1):
            raise ClaimError("it does not saturate exactly when the sum passes 64 bits", result.origin)


def _saturates_if(part: Term) -> Term | None:
    """The condition under which it is all ones."""
    if part.op == "select" and part.args[1].is_constant and part.args[1].value == ones(part.width):
        return part.args[0]
    return None


def _unsaturated(t: Terms, result: Term) -> tuple[Term, Term | None]:
    """If the result is all ones where the sign of 0 - x is set: what it is otherwise, and x."""
    conditions = set(map(_saturates_if, result.parts))
    if len(conditions) == 1 and (sign := conditions.pop()) and sign.op == "extract":
        negated = sign.args[0]
        if sign is t.sign(negated) and negated.op == "sub" and negated.args[0] is t.constant(0, negated.width):
            return t.concat([part.args[2] for part in result.parts]), negated.args[1]
    return result, None


def prove_bound_check(code: Code, contract: Contract) -> None:
    """The result is a test of a maximum, or an OR, of one term for each coefficient. So it is right if it is right for
    one coefficient, and the test of two joined terms is the OR of their tests."""
    t = Terms()
    inputs, lanes = code.coefficients(t, contract, {})
    bound = t.variable("bound", 0, 32)
    for result in {t.extract(run.returned, 0, 32) for run in code.runs(t, contract, inputs | {"bound": bound}, 1)}:
        folds = [term for term in cone([result]) if term.op in ("max", "or")]
        if not folds:
            raise ClaimError("the result is not a test of a maximum", result.origin)
        top, limits = folds[-1], code.record.ranges[contract.parameters[0].takes]
        first, one = next(iter(lanes)), _term_for_one(t, top, list(lanes), bound)
        a, b = z3.BitVecs("first second", first.width)
        x, y = (formula(one, {first: each}) for each in (a, b))
        size = z3.If(a < 0, -z3.SignExt(40 - a.size(), a), z3.SignExt(40 - a.size(), a))
        is_right = formula(result, {top: x}) == z3.If(size >= z3.SignExt(8, formula(bound)), z3.BitVecVal(1, 32), 0)
        x, y = (x, y) if top.op == "max" else z3.BitVecs("left right", top.width)
        joined = z3.If(z3.UGT(x, y), x, y) if top.op == "max" else x | y
        distributes = formula(result, {top: joined}) == formula(result, {top: x}) | formula(result, {top: y})
        within = z3.And(*(z3.And(limits[0] <= each, each <= limits[1]) for each in (a, b)))
        for claim in (is_right, distributes):
            if counterexample(z3.Implies(within, claim)) is not None:
                raise ClaimError("the test is not whether a magnitude reaches the bound", result.origin)


def _leaves(t: Terms, top: Term) -> Iterator[Term]:
    """A minimum with a constant passes through a maximum."""
    waiting, seen = [top], set()
    while waiting:
        if (term := waiting.pop()) in seen:
            continue
        seen.add(term)
        if term.op == top.op:
            waiting += term.args
        elif (top.op, term.op) == ("max", "min") and term.args[0].op == "max" and term.args[1].is_constant:
            waiting += (t.apply("min", x, term.args[1]) for x in term.args[0].args)
        elif not (term.is_constant and term.value == 0):
            yield term


def _term_for_one(t: Terms, top: Term, lanes: list[Term], bound: Term) -> Term:
    """What each coefficient adds to the fold, as a function of the first."""
    shapes: dict[Term, set[Term]] = {lane: set() for lane in lanes}
    for leaf in _leaves(t, top):
        own = [term for term in cone([leaf]) if term.op == "var" and term is not bound]
        if len(own) != 1 or own[0].value[0] != "a":
            raise ClaimError("this does not depend on exactly one coefficient", leaf.origin)
        shapes[own[0]].add(t.substituted(leaf, lambda x: x if x is bound else lanes[0], {}))
    if len(kinds := set(map(frozenset, shapes.values()))) > 1 or not all(kinds):
        raise ClaimError("not every coefficient is tested, or not in the same way", top.origin)
    return reduce(partial(t.apply, top.op), sorted(kinds.pop(), key=lambda term: term.number))
