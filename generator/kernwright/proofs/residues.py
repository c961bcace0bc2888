"""Outputs modulo q, as polynomials in the inputs."""

from collections.abc import Iterable, Mapping, Sequence

from kernwright.proofs.forms import ONE, Atom, Input

Polynomial = dict[tuple[Input, ...], int]  # by sorted monomial
Residue = Mapping[Atom, int]


def needed(outputs: Sequence[Residue]) -> list[Atom]:
    """The atoms on which they depend, in the order of their making."""
    waiting = list(found := {atom for residue in outputs for atom in residue})
    while waiting:
        waiting += (new := {each for each in waiting.pop().residue if isinstance(each, Atom)} - found)
        found |= new
    return sorted(found, key=lambda atom: atom.number)


class Polynomials:
    def __init__(self, q: int) -> None:
        self._q, self._known = q, dict[Atom, Polynomial]({ONE: {(): 1}})

    def summed(self, terms: Iterable[tuple[tuple[Input, ...], int]]) -> Polynomial:
        total: Polynomial = {}
        for monomial, coefficient in terms:
            total[monomial] = (total.get(monomial, 0) + coefficient) % self._q
        return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}

    def _linear(self, residue: Residue) -> Polynomial:
        return self.summed((x, c * times) for atom, times in residue.items() for x, c in self._known[atom].items())

    def of(self, outputs: Sequence[Residue]) -> list[Polynomial]:
        for atom in (atom for atom in needed(outputs) if atom not in self._known):
            if isinstance(atom.residue, dict):
                self._known[atom] = self._linear(atom.residue)
            elif isinstance(atom.residue[0], Atom):
                left, right = (self._known[factor].items() for factor in atom.residue)
                self._known[atom] = self.summed((tuple(sorted(x + y)), c * d) for x, c in left for y, d in right)
            else:
                self._known[atom] = {(atom.residue,): 1}
        return list(map(self._linear, outputs))
