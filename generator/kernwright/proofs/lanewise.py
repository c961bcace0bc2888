"""Proves kernels in which each output is one function of the inputs in its own place, however wide those are."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from kernwright.contracts import Contract, Parameter
from kernwright.machine.listing import Statement
from kernwright.machine.terms import Term, Terms, cone, ones
from kernwright.proofs.code import Code
from kernwright.proofs.deciding import MOST_TRIED, evaluated, every_value
from kernwright.proofs.forms import Bounds, Form, signed_range
from kernwright.proofs.integers import Integers
from kernwright.proofs.report import ClaimError, UndecidedError
from kernwright.proofs.residues import Polynomials


class Argument(NamedTuple):
    """The sum of some inputs, modulo q."""

    inputs: Sequence[str]
    features: Callable[[Any], Sequence[Any]] = lambda x: [x]  # all that the function needs to know of it


class Shapes:
    """A kernel's outputs, each as a function of the first lane of every input."""

    def __init__(self, code: Code, contract: Contract, lanes: int, ranges: Mapping[str, Bounds]) -> None:
        t = self.t = Terms()
        self._ranges, self.variables, inputs = ranges, dict[str, Term](), {}
        for each in (each for each in contract.parameters if each.access != "out"):
            (low, high), bits = ranges[each.name], 8 * each.size // lanes
            own = [t.variable(each.name, at, bits if low < 0 else high.bit_length()) for at in range(lanes)]
            inputs[each.name] = t.concat([t.zext(x, bits) for x in own])
            self.variables[each.name] = own[0]
        self.outputs: list[Parameter] = [each for each in contract.parameters if each.access != "in"]
        self.found: dict[tuple[Term, ...], Statement | None] = {}
        for run in code.runs(t, contract, inputs, 1):
            columns = [t.lanes(run.output(each.name), 8 * each.size // lanes) for each in self.outputs]
            for at, results in enumerate(zip(*columns, strict=True)):
                blamed = run.writer(self.outputs[0].name, at * self.outputs[0].size // lanes)
                self.found.setdefault(self._in_first_lane(results, at, blamed), blamed)

    def _in_first_lane(self, results: Sequence[Term], at: int, blamed: Statement | None) -> tuple[Term, ...]:
        def moved(x: Term) -> Term:
            if x.value[0] not in self.variables or x.value[1] != at:
                raise ClaimError(f"output {at} depends on more than the inputs in its place", blamed)
            return self.variables[x.value[0]]

        done: dict[Term, Term] = {}
        return tuple(self.t.substituted(result, moved, done) for result in results)

    @property
    def bounds(self) -> dict[Term, Bounds]:
        return {x: self._ranges[name] for name, x in self.variables.items()}


def prove_weighted_sum(
    code: Code, contract: Contract, lanes: int, weights: Mapping[str, int], **ranges: Bounds
) -> None:
    """The output is the inputs' weighted sum, as far as it has the bits. An input with no range may be anything."""
    widths = {each.name: 8 * each.size // lanes for each in contract.parameters}
    shapes = Shapes(code, contract, lanes, {name: signed_range(bits) for name, bits in widths.items()} | ranges)
    for (result,), blamed in shapes.found.items():
        (integers := Integers(None, 0, shapes.bounds)).evaluate([result])
        rest: Form = integers.forms[result]
        for name, weight in weights.items():
            rest = rest.plus(integers.forms[shapes.variables[name]], -weight)
        if rest.canonical(result.width).terms:
            raise ClaimError("the result is not the specified sum", blamed)


def prove_function(
    code: Code,
    contract: Contract,
    lanes: int,
    q: int,
    arguments: Sequence[Argument],
    function: Callable[..., Sequence[Any]],
) -> None:
    """`function` takes arrays of the arguments, and gives one for each output.

    The code must first reduce each argument, which algebra shows. What it does next is tried on every residue. Where
    there are several arguments, residues that neither the code nor the function tells apart are tried together once.
    """
    ranges = code.record.ranges
    shapes = Shapes(
        code, contract, lanes, {each.name: ranges[each.takes] for each in contract.parameters if each.takes}
    )
    for results, blamed in shapes.found.items():
        cuts = [_reduced_sum(shapes, results, q, each.inputs, blamed) for each in arguments]
        for values, given in _cases(results, dict(cuts), arguments, blamed):
            found = evaluated(results, given, len(values[0]))
            for each, result, ours, wanted in zip(shapes.outputs, results, found, function(*values), strict=True):
                low, high = ranges[each.gives]
                is_wrong = (ours.view(np.int64) != wanted & ones(result.width)) | (wanted < low) | (wanted > high)
                if is_wrong.any():
                    where = ", ".join(str(x[is_wrong.argmax()]) for x in values)
                    raise ClaimError(f"`{each.name}` is wrong for {where}", result.origin or blamed)


def _reduced_sum(
    shapes: Shapes, results: Sequence[Term], q: int, inputs: Sequence[str], blamed: Statement | None
) -> tuple[Term, Bounds]:
    wanted = {((name, 0),): 1 for name in inputs}
    (integers := Integers(q, 32, shapes.bounds, enumerates=True)).evaluate(results)
    for term in cone(results):
        low, high = integers.bounds(value := integers.read(term))
        residue = integers.residue(value) if low >= 0 and high < q else None
        if residue is not None and Polynomials(q).of([residue]) == [wanted]:
            return term, (low, high)
    raise ClaimError(f"it does not reduce {' + '.join(inputs)} modulo {q}", blamed)


def _cases(
    results: Sequence[Term], cuts: Mapping[Term, Bounds], arguments: Sequence[Argument], blamed: Statement | None
) -> Iterator[tuple[list[Any], dict[Term, Any]]]:
    """Yields arrays of the arguments, with the values of terms from which the results follow."""
    owners = {cut: frozenset([cut]) for cut in cuts}
    for term in (terms := cone(results, cuts)):
        if term.op == "var":
            raise ClaimError("it uses an input that it has not reduced", blamed)
        owners[term] = frozenset().union(*(owners[arg] for arg in term.args))
    if len(cuts) == 1:
        ((cut, bounds),) = cuts.items()
        yield from (([x], {cut: x}) for x in every_value(*bounds))
        return
    handed_on = {*results, *(arg for term in terms if len(owners[term]) > 1 for arg in term.args)}
    own = [[term for term in handed_on if owners[term] == {cut}] for cut in cuts]
    classes = [_classes(*each) for each in zip(cuts.items(), own, arguments, strict=True)]
    if (total := prod(map(len, classes))) > MOST_TRIED:
        raise UndecidedError("its arguments have too many kinds of value")
    for numbers in every_value(0, total - 1):
        picks = np.unravel_index(numbers, [len(each) for each in classes])
        values = [each[pick] for each, pick in zip(classes, picks, strict=True)]
        yield values, dict(zip(cuts, values, strict=True))


def _classes(cut: tuple[Term, Bounds], terms: Sequence[Term], argument: Argument) -> Any:
    """A value for each combination of the terms' values and the features."""
    found: dict[tuple[int, ...], int] = {}
    for x in every_value(*cut[1]):
        columns = [*evaluated(terms, {cut[0]: x}, len(x)), *argument.features(x)]
        changes = np.flatnonzero(np.logical_or.reduce([column[1:] != column[:-1] for column in columns])) + 1
        starts = np.append(0, changes)
        found.update(
            zip(zip(*(column[starts].tolist() for column in columns), strict=True), x[starts].tolist(), strict=True)
        )
        if len(found) ** 2 > MOST_TRIED:
            raise UndecidedError("its arguments have too many kinds of value")
    return np.array(list(found.values()))
