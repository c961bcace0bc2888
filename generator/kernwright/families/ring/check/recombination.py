"""Proves the way from a product's residues modulo several primes to its coefficients in the ring.

The code must form digits d_j with d_0 + p_0 d_1 + p_0 p_1 d_2 + ... congruent to the coefficient modulo every prime. If
that sum and the coefficient are too small to differ by the primes' product, they are equal. The rest is linear.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import prod

from kernwright.families.ring.model.rings import Ring
from kernwright.machine.terms import Term, Terms, cone
from kernwright.proofs.forms import Bounds, Input
from kernwright.proofs.integers import Integers
from kernwright.proofs.modular import Congruences, Writer, require_equal
from kernwright.proofs.report import ClaimError
from kernwright.proofs.residues import Polynomial, Polynomials

_MIXED = -1


class Recombination:
    """The variable `x` with the number j * length + i is coefficient i modulo prime j, within that prime's bounds."""

    def __init__(
        self, t: Terms, ring: Ring, length: int, primes: Mapping[int, Bounds], bits: int, largest: int
    ) -> None:
        self._t, self._ring, self._length, self._primes, self._bits, self._largest = (
            t,
            ring,
            length,
            primes,
            bits,
            largest,
        )
        # Modulo x^n + 1 or x^n - 1, the upper half of a whole product is just added to the lower, with this sign.
        is_binomial = ring.terms in ({0: 1}, {0: ring.q - 1})
        is_negacyclic = dict(ring.lower).get(0) == 1 if ring.q == 2 else ring.terms == {0: 1}
        self._fold = (-1 if is_negacyclic else 1) if length > ring.n and is_binomial else 0
        self._recipes: list[tuple[int, Term, Bounds]] = []  # how the code made an earlier coefficient

    def require(self, outputs: Sequence[Term], limit: Bounds, writer: Writer) -> None:
        index_of, last_prime, own = dict[Term, int](), dict[Term, int](), defaultdict[int, list[Term]](list)
        for term in cone(outputs):
            if term.op == "var" and term.value[0] == "x":
                last_prime[term], index = divmod(term.value[1], self._length)
                index_of[term] = index % self._ring.n if self._fold else index
            elif indices := {index_of[arg] for arg in term.args if arg in index_of}:
                index_of[term] = indices.pop() if len(indices) == 1 else _MIXED
                last_prime[term] = max(last_prime.get(arg, 0) for arg in term.args)
            else:
                continue
            own[index_of[term]].append(term)
        bounds, names = dict[Term, Bounds](), dict[Term, Input]()
        for index, terms in ((index, terms) for index, terms in own.items() if index != _MIXED):
            known = ((self._moved(term, index - first), reached) for first, term, reached in self._recipes)
            if (found := next((each for each in known if each[0] in index_of), None)) is None:
                self._recipes.append((index, *(found := self._coefficient(index, terms, last_prime))))
            bounds[found[0]], names[found[0]] = found[1], ("c", index)
        congruences = Congruences(self._ring.q, self._bits, bounds, names)
        results = congruences.polynomials.of(congruences.bounded("r", outputs, limit, writer)[0])
        beyond = {(("c", index),) for index in range(2 * self._ring.n - 1, self._length)}  # a product has no such terms
        results = [{x: c for x, c in result.items() if x not in beyond} for result in results]
        require_equal("r", results, self._remainder(), self._ring.q, writer)

    def _moved(self, term: Term, distance: int) -> Term:
        return self._t.substituted(term, lambda x: self._t.variable("x", x.value[1] + distance, x.width), {})

    def _coefficient(self, index: int, terms: Sequence[Term], last_prime: Mapping[Term, int]) -> tuple[Term, Bounds]:
        """The first of these terms that is the coefficient modulo q."""
        digits, names, weights = dict[Term, Bounds](), dict[Term, Input](), dict[tuple[Input, ...], int]()
        halves, place = {index: 1} | ({index + self._ring.n: self._fold} if self._fold else {}), 1
        for number, (prime, bounds) in enumerate(self._primes.items()):
            residues = {
                self._t.variable("x", number * self._length + at, self._bits): sign for at, sign in halves.items()
            }
            total = {(x.value,): sign for x, sign in residues.items()} | {x: -weight for x, weight in weights.items()}
            wanted = {x: c * pow(place, -1, prime) % prime for x, c in total.items()}
            candidates = [term for term in reversed(terms) if last_prime[term] == number]
            digit, digits[digit] = self._find(
                prime, dict.fromkeys(residues, bounds) | digits, names, candidates, wanted
            )
            names[digit], weights[("digit", number),], place = ("digit", number), place, place * prime
        reach = sum(
            weight * max(map(abs, bounds)) for weight, bounds in zip(weights.values(), digits.values(), strict=True)
        )
        if reach + self._largest >= prod(self._primes):
            raise ClaimError(f"its digits do not determine a coefficient of up to +-{self._largest}", digit.origin)
        q = self._ring.q
        later = [term for term in terms if term.number >= digit.number or term in digits]
        return self._find(q, digits, names, later, {x: weight % q for x, weight in weights.items() if weight % q})

    def _find(
        self,
        modulus: int,
        inputs: Mapping[Term, Bounds],
        names: Mapping[Term, Input],
        terms: Sequence[Term],
        wanted: Polynomial,
    ) -> tuple[Term, Bounds]:
        integers, polynomials = Integers(modulus, self._bits, inputs, True, names), Polynomials(modulus)
        integers.evaluate(terms := [term for term in terms if term.width == self._bits])
        for term in terms:
            residue = integers.residue(value := integers.read(term, signed=True))
            if residue is not None and polynomials.of([residue]) == [wanted]:
                return term, integers.bounds(value)
        raise ClaimError(
            f"the residues are not put together rightly modulo {modulus}", terms[-1].origin if terms else None
        )

    def _remainder(self) -> list[Polynomial]:
        """Of the coefficients, modulo the ring's polynomial."""
        n, q = self._ring.n, self._ring.q
        results: list[Polynomial] = [{(("c", at),): 1} for at in range(n)]
        power = {n - 1: 1}
        for exponent in range(n, 2 * n - 1) if self._length > n and not self._fold else ():
            top, power = power.pop(n - 1, 0), {at + 1: c for at, c in power.items()}
            for at, c in self._ring.terms.items():
                power[at] = (power.get(at, 0) - top * c) % q
            power = {at: c for at, c in power.items() if c}
            for at, c in power.items():
                results[at][("c", exponent),] = c
        return results
