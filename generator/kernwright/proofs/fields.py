"""Proves kernels in which each output field is one function of one input field: packing, rounding, plain samplers.

Words that hold several fields are taken apart first. A sum splits between two fields if no carry can cross.
"""

from collections.abc import Callable
from functools import reduce
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import numpy as np
import z3

from kernwright.contracts import Contract
from kernwright.machine.terms import BITWISE, Term, Terms, cone, ones
from kernwright.proofs.code import Code
from kernwright.proofs.deciding import MOST_TRIED, counterexample, every_value, formula, tabulated
from kernwright.proofs.forms import Form
from kernwright.proofs.integers import Integers
from kernwright.proofs.report import ClaimError, UndecidedError

_MOST_SCANNED = 1 << 20  # values of a field, to learn which bits of a term never change


class FieldMap(NamedTuple):
    """`holds` takes an input field and the output's unsigned bits, as NumPy's or z3's signed 64-bit numbers."""

    fields: int
    input_bits: int
    largest: int  # input
    output_bits: int
    holds: Callable[[Any, Any], Any]
    affine: Callable[[int], int] | None = None  # the function itself, if it is a weighted sum of the input's bits


def prove_fields(code: Code, contract: Contract, claim: FieldMap) -> None:
    t, (out, source) = Terms(), contract.parameters[:2]
    fields = [t.zext(t.variable("in", at, claim.largest.bit_length()), claim.input_bits) for at in range(claim.fields)]
    spare = 8 * source.size - claim.fields * claim.input_bits
    data = t.concat([*fields, *([t.variable("spare", 0, spare)] if spare else [])])
    edges = [at * claim.output_bits for at in range(claim.fields + 1)]
    if edges[-1] < 8 * out.size:
        edges.append(8 * out.size)
    separator, proved = _Separator(t, claim.largest), set[Term]()
    for run in code.runs(t, contract, {source.name: data}, 1):
        results = t.cut(run.output(out.name), edges)
        for at, result in enumerate(separator.apart(results)):
            blamed = run.writer(out.name, at * claim.output_bits // 8)
            if at == claim.fields:
                if separator.with_fixed_bits(result) is not t.constant(0, result.width):
                    raise ClaimError(f"the last bits of `{out.name}` are not zero", blamed)
            elif not separator.sources(result) <= {fields[at].parts[0]}:
                mixed = [term for term in cone([result]) if len(separator.sources(term)) > 1 and term.op != "concat"]
                if mixed and claim.largest >= _MOST_SCANNED:
                    raise UndecidedError("its fields are too wide to show that they stay apart")
                origin = next((term.origin for term in mixed), blamed)
                raise ClaimError(
                    f"field {at} of `{out.name}` depends on more than field {at} of `{source.name}`", origin
                )
            elif (shape := separator.shape(result)) not in proved:
                if (x := _wrong_input(t, shape, claim)) is not None:
                    raise ClaimError(f"field {at} of `{out.name}` is wrong for the input {x}", blamed)
                proved.add(shape)


def _is_weighted_sum(t: Terms, shape: Term, function: Callable[[int], int], width: int) -> bool:
    """With each bit as an unknown, counting them is linear, which is hard for a solver to see."""
    bits = [t.variable("bit", at, 1) for at in range(width)]
    spelled = t.substituted(shape, lambda _: t.concat(bits), {})
    integers = Integers(None, 0, dict.fromkeys(bits, (0, 1)))
    integers.evaluate([spelled])
    rest = integers.forms[spelled].plus(Form.constant(function(0)), -1)
    for at, bit in enumerate(bits):
        rest = rest.plus(integers.forms[bit], function(0) - function(1 << at))
    return not rest.canonical(shape.width).terms


def _wrong_input(t: Terms, shape: Term, claim: FieldMap) -> int | None:
    is_wide = claim.largest >= _MOST_SCANNED
    if is_wide and claim.affine and _is_weighted_sum(t, shape, claim.affine, claim.input_bits):
        return None
    has_products = any(term.op == "mul" for term in cone([shape]))
    if not is_wide or (has_products and claim.largest < MOST_TRIED):
        wrong = (x[~claim.holds(x, tabulated(shape, x).astype(np.int64))] for x in every_value(0, claim.largest))
        return next((int(x[0]) for x in wrong if len(x)), None)
    x = z3.BitVec("x", 64)
    given = {term: z3.Extract(term.width - 1, 0, x) for term in cone([shape]) if term.op == "var"}
    y = z3.ZeroExt(64 - shape.width, formula(shape, given))
    model = counterexample(z3.Implies(z3.ULE(x, claim.largest), claim.holds(x, y)))
    return None if model is None else int(model.eval(x, model_completion=True).as_long())


class _Separator:
    def __init__(self, t: Terms, largest: int) -> None:
        self._t, self._largest = t, largest
        self._sources: dict[Term, frozenset[Term]] = {}
        self._shapes: dict[Term, Term] = {}
        self._apart: dict[Term, Term] = {}
        self._fixed: dict[Term, tuple[int, int]] = {}

    def sources(self, root: Term) -> frozenset[Term]:
        """Its variables; at most three."""
        for term in () if root in self._sources else cone([root], self._sources):
            found = frozenset([term] if term.op == "var" else []).union(*(self._sources[arg] for arg in term.args))
            self._sources[term] = frozenset(list(found)[:3])
        return self._sources[root]

    def shape(self, root: Term) -> Term:
        """The same function of the first field."""
        return self._t.substituted(root, lambda x: self._t.variable("in", 0, x.width), self._shapes)

    def apart(self, roots: list[Term]) -> list[Term]:
        for term in cone(roots, self._apart):
            self._t.origin = term.origin
            self._apart[term] = self._split(self._t.rebuilt(term, [self._apart[arg] for arg in term.args]))
        return [self._apart[root] for root in roots]

    def _split(self, term: Term) -> Term:
        if term.op == "concat":
            return self._t.concat(map(self._split, term.args))
        if len(self.sources(term)) < 2 or term.op not in ("add", "sub", "mul", "sext", "select", *BITWISE):
            return term
        t, args = self._t, [self.with_fixed_bits(arg) for arg in term.args]
        if term.op == "sext":
            *lower, top = args[0].parts
            return t.concat([*lower, t.sext(top, term.width - args[0].width + top.width)])
        if term.op == "mul" and args[1].is_constant:
            return self._times(args[0], args[1].value)
        if term.op in ("add", "sub"):
            return self._sum(term, args[0], args[1], term.op == "sub")
        return t.rebuilt(term, args)

    def _times(self, x: Term, factor: int) -> Term:
        """Each field times the factor, added up."""
        t, products = self._t, []
        if factor.bit_count() == 1:
            return t.shift(x, factor.bit_length() - 1)
        for part, end in zip(x.parts, accumulate(part.width for part in x.parts), strict=True):
            alone = t.zext(part, x.width - end + part.width)
            times = t.apply("mul", alone, t.constant(factor, alone.width))
            products.append(t.shift(t.zext(self.with_fixed_bits(times), x.width), end - part.width))
        return reduce(lambda a, b: self.with_fixed_bits(self._sum(t.apply("add", a, b), a, b, False)), products)

    def with_fixed_bits(self, x: Term) -> Term:
        """Bits that are the same for every value of their field become constants."""
        t, parts = self._t, []
        for part in x.parts:
            if self._is_one_field(part) and self._largest < _MOST_SCANNED:
                always, ever = self._bits_of(self.shape(part))
                varying = t.apply("and", part, t.constant(ever ^ always, part.width))
                part = t.apply("or", varying, t.constant(always, part.width))
            parts.append(part)
        return t.concat(parts)

    def _is_one_field(self, x: Term) -> bool:
        return [source.value[0] for source in self.sources(x)] == ["in"] and x.width <= 64

    def _bits_of(self, shape: Term) -> tuple[int, int]:
        if shape not in self._fixed:
            values = np.concatenate([tabulated(shape, x) for x in every_value(0, self._largest)])
            self._fixed[shape] = int(np.bitwise_and.reduce(values)), int(np.bitwise_or.reduce(values))
        return self._fixed[shape]

    def _sum(self, term: Term, a: Term, b: Term, subtracts: bool) -> Term:
        """What cannot be split is left as a part of the term."""
        t = self._t
        if not subtracts and (both := t.apply("and", a, b)).is_constant and both.value == 0:
            return t.apply("or", a, b)
        owners = [[self.sources(part) for part in x.parts for _ in range(part.width)] for x in (a, b)]
        current, labels = frozenset[Term](), []
        for first, second in zip(*owners, strict=True):
            labels.append(current := first | second or current)
        edges = [0, *accumulate(len(list(run)) for _, run in groupby(labels))]
        carry, parts = t.constant(subtracts, 1), list[Term]()
        for x, y in zip(t.cut(a, edges), t.cut(t.inverted(b) if subtracts else b, edges), strict=True):
            if not carry.is_constant:
                done = sum(part.width for part in parts)
                return t.concat([*parts, t.extract(term, done, term.width - done)])
            x, y, carry = (t.zext(each, x.width + 1) for each in (x, y, carry))
            total, carry = t.cut(t.apply("add", t.apply("add", x, y), carry), [0, x.width - 1, x.width])
            carry = self.with_fixed_bits(carry) if x.width <= 64 else carry
            parts.append(total)
        return t.concat(parts)


def same_low_bits(bits: int, function: Callable[[Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda x, y: (function(x) - y) & ones(bits) == 0
