"""Proves a rejection sampler for every count and every pattern of acceptances.

The loop's invariant is that `out` points just past the values accepted so far, which are right. A lap keeps it if each
store begins after what the earlier candidates gave, and holds its own accepted ones first. No store can then pass the
end of the buffer, which has room for every candidate.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from kernwright.contracts import Contract
from kernwright.machine.listing import Statement
from kernwright.machine.terms import Term, cone, ones
from kernwright.proofs.code import Code
from kernwright.proofs.deciding import evaluated, tabulated
from kernwright.proofs.fields import Fields, Relation
from kernwright.proofs.forms import Form
from kernwright.proofs.integers import Integers
from kernwright.proofs.report import ClaimError
from kernwright.proofs.streams import Lap, Store, TermsWithTables, laps

_MOST_BITS_TRIED = 8


class Rejection(NamedTuple):
    bits: int  # of a candidate
    kept_bits: int
    bound: int  # below which it is accepted
    output: Callable[[Any], Any] = lambda x: x


def prove_rejection(code: Code, contract: Contract, claim: Rejection) -> str:
    proof = _Proof(contract, claim)
    for lap in laps(code, proof.t, contract, {contract.parameters[1].name: proof.group}):
        proof.check(lap)
    for run in code.runs(proof.t, contract, {}, 0):
        if proof.t.extract(run.returned, 0, run.machine.word_bits) is not proof.t.constant(0, run.machine.word_bits):
            raise ClaimError("it does not return 0 for no candidates", None)
    return "for every count and pattern, it appends and counts exactly the accepted values, and stays in bounds"


class _Proof:
    def __init__(self, contract: Contract, claim: Rejection) -> None:
        out, source = contract.parameters[:2]
        self.t, self._claim, self._item_bytes = TermsWithTables(), claim, out.item_bytes
        t, count, dropped = self.t, out.size // out.item_bytes, claim.bits - claim.kept_bits
        self._fields = Fields(t, count, ones(claim.kept_bits), only_products=True)
        spares = [[t.variable("spare", at, dropped)] if dropped else [] for at in range(count)]
        candidates = [t.concat([x, *spare]) for x, spare in zip(self._fields.variables, spares, strict=True)]
        self.group = self._fields.buffer(candidates, source.size)
        self._accepts = [t.variable("accepts", at, 1) for at in range(count)]
        mask = ones(8 * out.item_bytes)
        self._is_output = Relation(lambda x, y: (x >= claim.bound) | ((claim.output(x) - y) & mask == 0))
        self._may_reject = claim.bound <= ones(claim.kept_bits)
        self._decided: dict[Term, Term] = {}
        self._cofactors: dict[tuple[int, int], dict[Term, Term]] = {}
        self._settled: set[tuple[Term, int, int, int]] = set()
        self._two_valued = cache(self._two_valued_relation)

    def check(self, lap: Lap) -> None:
        assert lap.moved and lap.distance
        first = 0
        for store in lap.stores:
            self._require_count(store.offset, first, store.at)
            first = self._require_compacted(store, first)
        if first != len(self._accepts):
            raise ClaimError("its stores do not cover each candidate once", lap.stores[-1].at)
        self._require_count(lap.moved, first, lap.moved.origin)
        for lookup in lap.lookups:
            offsets = self._table_of(self._by_acceptance(lookup.args[0]))
            if offsets is None or offsets.max() + lookup.width // 8 > len(lookup.value):
                raise ClaimError("this may read outside its table", lookup.origin)
        if lap.returned is not self.t.shift(lap.distance, 1 - self._item_bytes.bit_length()):
            raise ClaimError("it does not return how many it accepted", lap.distance.origin)

    def _two_valued_relation(self, accepted: int, rejected: int) -> Relation:
        bound = self._claim.bound
        return Relation(lambda x, y: (x < bound) & (y == accepted) | (x >= bound) & (y == rejected))

    def _by_acceptance(self, root: Term) -> Term:
        """Each function of one candidate that tells only whether it is accepted becomes one of a new variable."""
        t, separator, done = self.t, self._fields.separator, self._decided
        (root,) = separator.apart([root])
        waiting = [root]
        while waiting:
            term = waiting[-1]
            if term in done:
                waiting.pop()
            elif len(separator.sources(term)) == 1 and term.op not in ("concat", "lookup") and not _has_lookup(term):
                done[term] = self._as_choice(term)
            elif missing := [arg for arg in term.args if arg not in done]:
                waiting += missing
            else:
                t.origin = term.origin
                done[term] = t.rebuilt(term, [done[arg] for arg in term.args])
        return done[root]

    def _as_choice(self, term: Term) -> Term:
        t, (source,) = self.t, self._fields.separator.sources(term)
        if source not in self._fields.variables or term.width > 64:
            return term
        accepted, rejected = tabulated(term, np.array([0, ones(source.width)])).astype(np.int64).tolist()
        if self._fields.wrong_input(term, self._two_valued(accepted, rejected)) is not None:
            return term
        bit: Term = self._accepts[source.value[1]]
        if (term.width, accepted, rejected) == (1, 1, 0):
            return bit
        return t.select(bit, t.constant(accepted, term.width), t.constant(rejected, term.width))

    def _bits_in(self, term: Term) -> list[Term]:
        return [each for each in cone([term]) if each.op == "var"]

    def _table_of(self, term: Term) -> Any:
        """Its value for each pattern, if it depends on a few acceptances and on nothing else."""
        bits = self._bits_in(term)
        if len(bits) > _MOST_BITS_TRIED or not set(bits) <= set(self._accepts) or _has_lookup(term):
            return None
        patterns = np.arange(1 << len(bits))
        return evaluated([term], {bit: patterns >> at & 1 for at, bit in enumerate(bits)}, len(patterns))[0]

    def _require_count(self, offset: Term, candidates: int, blamed: Statement | None) -> None:
        """That it is the size of what the first so many candidates gave."""
        offset = self._by_acceptance(offset)
        integers, waiting = Integers(None, 0, dict.fromkeys(self._accepts, (0, 1))), [offset]
        while waiting:
            if (term := waiting.pop()) not in integers.forms:
                if form := self._as_weighted_sum(term, integers):
                    integers.forms[term] = form
                else:
                    waiting += term.args
        integers.evaluate([offset])
        rest = integers.forms[offset]
        for bit in self._accepts[:candidates]:
            rest = rest.plus(integers.forms[bit] if self._may_reject else Form.constant(1), -self._item_bytes)
        if rest.canonical(offset.width).terms:
            raise ClaimError("this is not just past the values that were accepted", blamed)

    def _as_weighted_sum(self, term: Term, integers: Integers) -> Form | None:
        if term.width > 64 or (table := self._table_of(term)) is None:
            return None
        values = table.tolist()
        form, expected = Form.constant(values[0]), values[:1]
        for bit in self._bits_in(term):
            weight = values[len(expected)] - values[0]
            form, expected = form.plus(integers.forms[bit], weight), expected + [x + weight for x in expected]
        return form if expected == values else None

    def _require_compacted(self, store: Store, first: int) -> int:
        """Returns the first candidate that is left for the next store."""
        lanes: Sequence[Term] = self.t.lanes(self._by_acceptance(store.value), 8 * self._item_bytes)
        if (end := first + len(lanes)) > len(self._accepts):
            raise ClaimError("this store may pass the end of the buffer", store.at)

        def require(term: Term, candidate: int, skipped: int, source: int) -> None:
            """That it is `source`'s value; or if that is -1, the one after so many more accepted ones."""
            if (key := (term, candidate, skipped, source)) in self._settled or (
                source < 0 and candidate + skipped >= end
            ):
                return
            self._settled.add(key)
            if source >= 0 and (
                candidate == end or self._fields.separator.sources(term) <= {self._fields.variables[source]}
            ):
                self._fields.require(term, source, self._is_output, "a value that it stores", store.at)
                return
            if self._may_reject:
                require(self._given(term, candidate, 0), candidate + 1, skipped, source)
            is_found = source < 0 and skipped == 0
            require(
                self._given(term, candidate, 1), candidate + 1, max(skipped - 1, 0), candidate if is_found else source
            )

        for skipped, lane in enumerate(lanes):
            require(lane, first, skipped, -1)
        return end

    def _given(self, term: Term, candidate: int, is_accepted: int) -> Term:
        replacement = partial(_replacing, self._accepts[candidate], self.t.constant(is_accepted, 1))
        return self.t.substituted(term, replacement, self._cofactors.setdefault((candidate, is_accepted), {}))


def _replacing(old: Term, new: Term, x: Term) -> Term:
    return new if x is old else x


def _has_lookup(term: Term) -> bool:
    return any(each.op == "lookup" for each in cone([term]))
