"""Proves kernels in which each output field is one function of one input field: packing, and most samplers."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import z3

from kernwright.contracts import Contract
from kernwright.machine.listing import Statement
from kernwright.machine.terms import Term, Terms, cone, ones
from kernwright.proofs.code import Code
from kernwright.proofs.deciding import MOST_TRIED, counterexample, every_value, formula, tabulated
from kernwright.proofs.forms import Form
from kernwright.proofs.integers import Integers
from kernwright.proofs.report import ClaimError, UndecidedError
from kernwright.proofs.separator import MOST_SCANNED, Separator


class Relation(NamedTuple):
    """`holds` takes an input field and the output's unsigned bits, as NumPy's or z3's signed numbers."""

    holds: Callable[[Any, Any], Any]
    affine: Callable[[int], int] | None = None  # the function itself, if it is a weighted sum of the input's bits
    edges: Sequence[int] = ()  # where the function steps; a solver takes each stretch by itself


class FieldMap(NamedTuple):
    fields: int
    input_bits: int
    largest: int  # input
    output_bits: int
    relation: Relation
    top: int | None = None  # the buffer holds this less each field


class Fields:
    """A buffer of variables. Terms that are the same function of different fields are judged once."""

    def __init__(self, t: Terms, count: int, largest: int, only_products: bool = False) -> None:
        self._t, self._largest, self.separator = t, largest, Separator(t, largest, only_products)
        self.variables = [t.variable("in", at, largest.bit_length()) for at in range(count)]
        self._verdicts: dict[tuple[Term, object], int | None] = {}

    def buffer(self, held: Sequence[Term], size: int) -> Term:
        """With unknown bits after them, up to so many bytes."""
        spare = 8 * size - sum(x.width for x in held)
        return self._t.concat([*held, *([self._t.variable("spare", -1, spare)] if spare else [])])

    def require(self, result: Term, at: int, relation: Relation, name: str, blamed: Statement | None) -> None:
        """That `result`, which has been taken apart, is related so to field `at`."""
        if not self.separator.sources(result) <= {self.variables[at]}:
            mixed = [x for x in cone([result]) if len(self.separator.sources(x)) > 1 and x.op != "concat"]
            if mixed and self._largest >= MOST_SCANNED:
                raise UndecidedError("its fields are too wide to show that they stay apart")
            raise ClaimError(
                f"{name} depends on more than field {at} of the input", next((x.origin for x in mixed), blamed)
            )
        if (x := self.wrong_input(result, relation)) is not None:
            raise ClaimError(f"{name} is wrong for the input {x}", blamed)

    def wrong_input(self, result: Term, relation: Relation) -> int | None:
        if (key := (self.separator.shape(result), relation.holds)) not in self._verdicts:
            self._verdicts[key] = self._search(key[0], relation)
        return self._verdicts[key]

    def _search(self, shape: Term, relation: Relation) -> int | None:
        largest, is_wide = self._largest, self._largest >= MOST_SCANNED
        if is_wide and relation.affine and _is_weighted_sum(self._t, shape, relation.affine, largest.bit_length()):
            return None
        if not is_wide or (largest < MOST_TRIED and any(term.op == "mul" for term in cone([shape]))):
            wrong = (x[~relation.holds(x, tabulated(shape, x).astype(np.int64))] for x in every_value(0, largest))
            return next((int(x[0]) for x in wrong if len(x)), None)
        x = z3.BitVec("x", bits := max(largest.bit_length() + 1, 64))
        given = {term: z3.Extract(term.width - 1, 0, x) for term in cone([shape]) if term.op == "var"}
        is_right = relation.holds(x, z3.ZeroExt(bits - shape.width, formula(shape, given)))
        for low, end in pairwise(sorted({0, *relation.edges, largest + 1})):
            if (model := counterexample(z3.Implies(z3.And(z3.UGE(x, low), z3.ULT(x, end)), is_right))) is not None:
                return int(model.eval(x, model_completion=True).as_long())
        return None


def prove_fields(code: Code, contract: Contract, claim: FieldMap) -> None:
    t, (out, source) = Terms(), contract.parameters[:2]
    fields = Fields(t, claim.fields, claim.largest)
    held = [t.zext(x, claim.input_bits) for x in fields.variables]
    if claim.top is not None:
        held = [t.apply("sub", t.constant(claim.top, x.width), x) for x in held]
    edges = [at * claim.output_bits for at in range(claim.fields + 1)]
    if edges[-1] < 8 * out.size:
        edges.append(8 * out.size)
    for run in code.runs(t, contract, {source.name: fields.buffer(held, source.size)}, 1):
        for at, result in enumerate(fields.separator.apart(t.cut(run.output(out.name), edges))):
            blamed = run.writer(out.name, at * claim.output_bits // 8)
            if at < claim.fields:
                fields.require(result, at, claim.relation, f"field {at} of `{out.name}`", blamed)
            elif fields.separator.with_fixed_bits(result) is not t.constant(0, result.width):
                raise ClaimError(f"the last bits of `{out.name}` are not zero", blamed)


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


def low_bits_of(bits: int, function: Callable[[Any], Any], is_affine: bool = False) -> Relation:
    return Relation(lambda x, y: (function(x) - y) & ones(bits) == 0, function if is_affine else None)
