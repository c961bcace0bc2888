"""Decides claims about terms, by trying every value or with z3."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import z3
from numpy.typing import NDArray

from kernwright.machine.terms import OPERATIONS, Term, cone, ones
from kernwright.proofs.report import UndecidedError

MOST_TRIED = 1 << 24
_CHUNK = 1 << 14
_SOLVER_EFFORT = 15_000_000  # z3's count of its own steps, which unlike a time limit is the same everywhere

_SOLVER_OPERATIONS: dict[str, Callable[..., Any]] = OPERATIONS | {
    "monus": lambda a, b: z3.If(z3.UGT(a, b), a - b, 0),
    "min": lambda a, b: z3.If(z3.ULT(a, b), a, b),
    "max": lambda a, b: z3.If(z3.UGT(a, b), a, b),
    "select": lambda condition, a, b: z3.If(condition == 1, a, b),
}


def every_value(low: int, high: int) -> Iterator[NDArray[np.int64]]:
    return (np.arange(start, min(start + _CHUNK, high + 1)) for start in range(low, high + 1, _CHUNK))


def tabulated(root: Term, x: NDArray[np.int64]) -> NDArray[np.uint64]:
    """Of a term in one variable."""
    return evaluated([root], {term: x for term in cone([root]) if term.op == "var"}, len(x))[0]


def evaluated(roots: Sequence[Term], given: Mapping[Term, NDArray[Any]], rows: int) -> list[NDArray[np.uint64]]:
    """`given` stands for the terms that it names, among which is every variable."""
    values: dict[Term, Any] = {term: x.astype(np.uint64) & ones(term.width) for term, x in given.items()}
    for term in cone(roots, values):
        operands = [values[arg] for arg in term.args]
        if term.width > 64:
            raise UndecidedError("a lane is wider than 64 bits")
        if term.is_constant:
            result = np.full(1, term.value, np.uint64)
        elif term.op == "extract":
            result = operands[0] >> term.value
        elif term.op == "sext":
            result = (operands[0] ^ (top := 1 << term.args[0].width - 1)) - top
        elif term.op == "concat":
            result = reduce(lambda high, part: high << part.width | values[part], term.args[-2::-1], operands[-1])
        else:
            result = OPERATIONS[term.op](*operands)
        values[term] = result & ones(term.width)
    return [np.broadcast_to(values[root], rows) for root in roots]


def formula(root: Term, given: Mapping[Term, Any] | None = None) -> Any:
    """`given` stands for the terms that it names."""
    values = dict(given or {})
    for term in cone([root], values):
        operands = [values[arg] for arg in term.args]
        if term.op == "const":
            values[term] = z3.BitVecVal(term.value, term.width)
        elif term.op == "var":
            values[term] = z3.BitVec(str(term.value), term.width)
        elif term.op == "extract":
            values[term] = z3.Extract(term.value + term.width - 1, term.value, operands[0])
        elif term.op == "sext":
            values[term] = z3.SignExt(term.width - term.args[0].width, operands[0])
        else:
            values[term] = z3.Concat(operands[::-1]) if term.op == "concat" else _SOLVER_OPERATIONS[term.op](*operands)
    return values[root]


def counterexample(claim: Any) -> Any:
    """None if there is none."""
    solver = z3.SolverFor("QF_BV")
    solver.set(rlimit=_SOLVER_EFFORT)
    solver.add(z3.Not(claim))
    if (answer := solver.check()) not in (z3.sat, z3.unsat):
        raise UndecidedError("the solver gave up")
    return solver.model() if answer == z3.sat else None
