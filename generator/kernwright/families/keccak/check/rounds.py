"""Keccak-f[1600] in terms, round by round: every bit as an exact function of the state before its round.

A function is a XOR of atoms: the constant 1, bits of the state, and products of two functions. One that is a bit of
chi's result becomes a bit of the next state. A bit carries its round and its state's number beside its function, so
each gate is worked out once for all of them.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache, reduce
from operator import xor

import numpy as np
from numpy.typing import NDArray

from kernwright.families.keccak.model.keccak import ROUND_CONSTANTS, before_chi
from kernwright.machine.listing import Statement
from kernwright.machine.terms import Term, cone
from kernwright.proofs.report import ClaimError

STATE_BITS, ROUNDS = 1600, len(ROUND_CONSTANTS)
LOST = -1

Bits = NDArray[np.int64]
_Function = frozenset[Hashable]

_TAG_BITS, _FUNCTION_BITS, _STATE_NUMBER_BITS = 12, 20, 6
_TOO_DEEP = 1 << _FUNCTION_BITS  # stands for a function of a degree above 2, which no round has
_TAGS = (1 << _TAG_BITS) - 1
_ONE: _Function = frozenset(["one"])
_TABLES = {"xor": 0b0110, "and": 0b1000, "or": 0b1110}
_IOTA = np.array([[constant >> at & 1 for at in range(65)] for constant in [*ROUND_CONSTANTS, 0]])


def state_bits(places: Bits, state: Bits | int = 0, rounds: int = 0) -> Bits:
    """Those bits of a state, after so many rounds."""
    return 2 + 2 * places << _TAG_BITS | rounds + 1 << _STATE_NUMBER_BITS | state


def _product(f: _Function, g: _Function) -> _Function:
    a, b = f - _ONE, g - _ONE
    both = a if a == b else frozenset([frozenset([a, b])] if a and b else [])
    return both ^ (f if g >= _ONE else frozenset()) ^ (b if f >= _ONE else frozenset())


@cache
def _chi() -> dict[_Function, int]:
    """Each bit of a round before iota, with its place."""
    moved: list[set[Hashable]] = [set() for _ in range(STATE_BITS)]
    for source in range(STATE_BITS):
        image = before_chi(1 << source)
        while image:
            moved[(image & -image).bit_length() - 1].add(source)
            image &= image - 1

    def bit(at: int, further: int) -> _Function:
        return frozenset(moved[at - at % 320 + (at + 64 * further) % 320])

    return {bit(at, 0) ^ _product(bit(at, 1) ^ _ONE, bit(at, 2)): at for at in range(STATE_BITS)}


class Rounds:
    def __init__(self) -> None:
        plain = [frozenset[Hashable](), *(frozenset([at]) for at in range(STATE_BITS))]
        self._functions = [each for f in plain for each in (f, f ^ _ONE)]
        self._numbers = {f: number for number, f in enumerate(self._functions)}
        self._done: dict[tuple[int, int], dict[int, int]] = {}  # by gate; negative for a bit of the next state
        self.first_loss: Statement | None = None

    def evaluate(self, roots: Iterable[Term], known: dict[Term, Bits]) -> None:
        """Adds each term's bits to `known`, lowest first."""
        for term in cone(roots, known):
            operands = [known[arg] for arg in term.args]
            if term.op in _TABLES or term.op == "gate":
                known[term] = self.gates(_TABLES.get(term.op, term.value), operands)
                if not self.first_loss and known[term].min() == LOST:
                    self.first_loss = term.origin
            elif term.op == "extract":
                known[term] = operands[0][term.value : term.value + term.width]
            elif term.op == "concat":
                known[term] = np.concatenate(operands)
            elif term.op == "add" and term.args[0] is term.args[1]:
                known[term] = np.append(0, operands[0][:-1])
            elif term.is_constant:
                known[term] = np.array([term.value >> at & 1 for at in range(term.width)]) << _TAG_BITS
            else:
                known[term] = np.full(term.width, LOST)

    def gates(self, table: int, operands: Sequence[Bits]) -> Bits:
        bits = np.array(operands)
        tag = (tags := bits & _TAGS).max(axis=0)
        is_lost = ((bits < 0) | (tags != tag) & (tags != 0)).any(axis=0)
        keys = np.where(is_lost, 0, reduce(lambda high, low: high << _FUNCTION_BITS | low, bits >> _TAG_BITS)).tolist()
        done = self._done.setdefault((table, len(bits)), {})
        for key in set(keys).difference(done):
            numbers = [key >> _FUNCTION_BITS * at & (1 << _FUNCTION_BITS) - 1 for at in range(len(bits))]
            done[key] = self._gate(table, [self._functions[number] for number in numbers])
        result = np.fromiter(map(done.__getitem__, keys), np.int64, len(keys))
        is_lost |= result == _TOO_DEEP
        if (ends_round := (result < 0) & ~is_lost).any():
            number, rounds = -result[ends_round], np.minimum((tag[ends_round] >> _STATE_NUMBER_BITS) - 1, ROUNDS)
            result[ends_round] = number ^ _IOTA[rounds, np.minimum(number // 2 - 1, 64)]
            tag[ends_round] += 1 << _STATE_NUMBER_BITS
        return np.where(is_lost | (tag > _TAGS), LOST, result << _TAG_BITS | tag * (result > 1))

    def _gate(self, table: int, inputs: Sequence[_Function]) -> int:
        """Input i is bit i of a row's number. The gate is taken as a XOR of products."""
        monomials = []
        are_linear = [not any(isinstance(atom, frozenset) for atom in f) for f in inputs]
        for row in range(1 << len(inputs)):
            if reduce(xor, (table >> below & 1 for below in range(row + 1) if below & row == below)):
                factors = [at for at, f in enumerate(inputs) if row >> at & 1]
                if sum((2 - are_linear[at]) * (not inputs[at] <= _ONE) for at in factors) > 2:
                    return _TOO_DEEP
                monomials.append(reduce(_product, (inputs[at] for at in factors), _ONE))
        function = reduce(xor, monomials, frozenset[Hashable]())
        if (place := _chi().get(function - _ONE)) is not None:
            return -(2 + 2 * place + (function >= _ONE))
        if function not in self._numbers:
            if len(self._functions) >> _FUNCTION_BITS:
                raise ClaimError("its gates do not make rounds of Keccak", self.first_loss)
            self._numbers[function] = len(self._functions)
            self._functions.append(function)
        return self._numbers[function]
