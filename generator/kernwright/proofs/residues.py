"""Outputs modulo q, as polynomials in the inputs."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from kernwright.proofs.forms import ONE, Atom

Input = tuple[str, int]
Polynomial = dict[tuple[Input, ...], int]  # by sorted monomial
Residue = Mapping[Atom, int]


def _needed(outputs: Sequence[Residue]) -> tuple[list[Atom], dict[Atom, Atom | None]]:
    """In the order of their making, and with the last atom that uses each; None for an output."""
    last_user: dict[Atom, Atom | None] = {atom: None for residue in outputs for atom in residue}
    waiting = list(last_user)
    while waiting:
        user = waiting.pop()
        for atom in (each for each in user.residue if isinstance(each, Atom)):
            if atom not in last_user:
                waiting.append(atom)
            if (other := last_user.setdefault(atom, user)) and other.number < user.number:
                last_user[atom] = user
    return sorted(last_user, key=lambda atom: atom.number), last_user


class Polynomials:
    def __init__(self, q: int) -> None:
        self._q, self._known = q, dict[Atom, Polynomial]({ONE: {(): 1}})

    def _summed(self, terms: Iterable[tuple[tuple[Input, ...], int]]) -> Polynomial:
        total: Polynomial = {}
        for monomial, coefficient in terms:
            total[monomial] = (total.get(monomial, 0) + coefficient) % self._q
        return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}

    def _linear(self, residue: Residue) -> Polynomial:
        return self._summed((x, c * times) for atom, times in residue.items() for x, c in self._known[atom].items())

    def of(self, outputs: Sequence[Residue]) -> list[Polynomial]:
        for atom in (atom for atom in _needed(outputs)[0] if atom not in self._known):
            if isinstance(atom.residue, dict):
                self._known[atom] = self._linear(atom.residue)
            elif isinstance(atom.residue[0], Atom):
                left, right = (self._known[factor].items() for factor in atom.residue)
                self._known[atom] = self._summed((tuple(sorted(x + y)), c * d) for x, c in left for y, d in right)
            else:
                self._known[atom] = {(atom.residue,): 1}
        return list(map(self._linear, outputs))


def matrix(outputs: Sequence[Residue], q: int, inputs: int) -> NDArray[np.int64] | None:
    """Of an affine map of one array, with the constants in a last column. None if there is a product."""
    (atoms, last_user), known = _needed(outputs), dict[Atom, NDArray[np.int64]]()

    def linear(residue: Residue) -> NDArray[np.int64]:
        total = np.zeros(inputs + 1, np.int64)
        for index, (atom, times) in enumerate(residue.items()):
            total = (total % q if index % 4 == 3 else total) + known[atom] * times
        return total % q

    for atom in atoms:
        if atom is not ONE and isinstance(atom.residue, dict):
            known[atom] = linear(atom.residue)
            for used in (used for used in atom.residue if last_user[used] is atom):
                del known[used]
        elif atom is not ONE and isinstance(atom.residue[0], Atom):
            return None
        else:
            known[atom] = np.zeros(inputs + 1, np.int64)
            known[atom][-1 if atom is ONE else atom.residue[1]] = 1
    return np.array(list(map(linear, outputs)))
