"""Proves a sum of products for every count at once.

Each lap of an inner loop must add, modulo q, one fixed function of its own two polynomials to totals that start at
zero. What follows must be linear in the totals. The result for any count is then the sum of the results for one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from kernwright.contracts import Contract
from kernwright.machine.terms import NotSymbolicError, Term, Terms, cone
from kernwright.proofs.code import Code
from kernwright.proofs.forms import Bounds, Form, Input, hull, signed_range
from kernwright.proofs.integers import Integers
from kernwright.proofs.loops import CountedLoops, Place, State
from kernwright.proofs.machine import Region
from kernwright.proofs.modular import Congruences, require_equal
from kernwright.proofs.report import ClaimError
from kernwright.proofs.residues import Polynomial, Polynomials

_MOST_WIDENINGS = 12
_Piece = tuple[Place, int, int]  # a stretch of a place's bits: the lowest, and how many


class Sum(NamedTuple):
    """Some lanes of the result, and what they are for a count of 1."""

    q: int
    first: int
    limit: Bounds
    wanted: Sequence[Polynomial]


class _Total(NamedTuple):
    at_first: Term
    after_a_lap: Term


class _Summing(CountedLoops):
    factors: Sequence[Region] = ()  # each holds the same polynomial twice
    totals: dict[Term, _Total]
    _loads: list[int]
    _has_stored = False

    def begin_lap(self) -> None:
        self._loads, self._has_stored = [], False

    def load(self, address: int, bits: int) -> Term:
        self._loads.append(address)
        return super().load(address, bits)

    def store(self, address: int, x: Term) -> None:
        self._has_stored |= self._located(address, 1)[0] is not self._stack
        super().store(address, x)

    def _stride(self, address: int) -> int:
        return next((each.size // 2 for each in self.factors if 0 <= address - each.address < each.size // 2), 0)

    def summarise(self, before: State, after_one: State, lap: Callable[[State], State]) -> State:
        t, first_loads = self.t, self._loads
        strides = {
            place: x.value - before[place].value
            for place, x in after_one.items()
            if x.is_constant
            and before[place].is_constant
            and x.value - before[place].value == self._stride(before[place].value)
        }
        pointers = {place: after_one[place] for place in strides}
        # A lap from zeros would simplify, so one from unknowns shows how wide the numbers are.
        unknowns = {place: self.unknown(x.width) for place, x in after_one.items() if place not in strides}
        trial = lap(unknowns | pointers)
        read = set(cone(trial.values()))
        layout = list(self._layout({place: trial[place] for place, x in unknowns.items() if x in read}))
        variables = [
            t.variable("total", len(self.totals) + at, sum(w for _, _, w in pieces)) for at, pieces in enumerate(layout)
        ]
        parts: dict[Place, dict[int, Term]] = defaultdict(dict)
        for x, pieces in zip(variables, layout, strict=True):
            for at, (place, low, width) in enumerate(pieces):
                parts[place][low] = t.extract(x, sum(w for _, _, w in pieces[:at]), width)
        state = {place: t.concat([by_bit[low] for low in sorted(by_bit)]) for place, by_bit in parts.items()}
        after = lap(unknowns | state | pointers)
        moves_evenly = all(
            after[place] is t.constant(after_one[place].value + step, after[place].width)
            for place, step in strides.items()
        )
        if self._has_stored or not moves_evenly or self._loads != [at + self._stride(at) for at in first_loads]:
            raise NotSymbolicError("its laps are not alike")
        for x, pieces in zip(variables, layout, strict=True):
            ends = (
                t.concat([t.extract(each[place], low, width) for place, low, width in pieces])
                for each in (before, after)
            )
            self.totals[x] = _Total(*ends)
        kept = {after[place]: x for place, x in state.items()}  # a lap may leave a copy of a total in another place
        state = {place: kept.get(after[place], x) for place, x in unknowns.items()} | state
        return state | {
            place: self.unknown(before[place].width) if step else before[place] for place, step in strides.items()
        }

    def _layout(self, state: State) -> Iterator[list[_Piece]]:
        """Yields where each number lies. A wide one may take two places."""
        slices: dict[Term, list[tuple[int, _Piece]]] = defaultdict(list)
        for place, x in state.items():
            low = 0
            for part in x.parts:
                if part.op == "extract":
                    slices[part.args[0]].append((part.value, (place, low, part.width)))
                else:
                    yield [(place, low, part.width)]
                low += part.width
        for whole, found in slices.items():
            found.sort(key=lambda each: each[0])
            pieces = [piece for _, piece in found]
            is_tiled = [start for start, _ in found] + [whole.width] == [
                sum(w for _, _, w in pieces[:at]) for at in range(len(pieces) + 1)
            ]
            yield from [pieces] if is_tiled else ([piece] for piece in pieces)


def prove_sums(
    code: Code,
    t: Terms,
    contract: Contract,
    inputs: Mapping[str, Term],
    ranges: Mapping[Term, Bounds],
    sums: Sequence[Sum],
) -> None:
    """For every count but 0. `inputs` has one polynomial of each factor."""
    result, proved = contract.parameters[0], set[object]()
    bits = 8 * result.item_bytes
    for abi in code.target.abis:
        machine = code.machine_of(_Summing, t, abi)
        machine.factors = [machine.allocate(name, x.width // 4, t.concat([x, x])) for name, x in inputs.items()]
        machine.totals, out = {}, machine.allocate(result.name, result.size)
        machine.begin_lap()
        code.call(machine, contract.name, out, *machine.factors, machine.count)
        for each in sums:
            lanes = t.lanes(machine.content(out, each.first * bits // 8, len(each.wanted) * bits // 8), bits)
            totals = {x: machine.totals[x] for x in cone(lanes) if x in machine.totals}
            if (key := (*lanes, *totals.values())) not in proved:
                _prove_sum(each, lanes, totals, ranges, contract.counts[-1])
                proved.add(key)


def _prove_sum(
    claim: Sum, lanes: Sequence[Term], totals: Mapping[Term, _Total], ranges: Mapping[Term, Bounds], most: int
) -> None:
    q, bits, polynomials = claim.q, lanes[0].width, Polynomials(claim.q)
    if any(not each.at_first.is_constant or each.at_first.value for each in totals.values()):
        raise ClaimError("a total does not begin at zero", None)

    def after_a_lap(bounds: Mapping[Term, Bounds]) -> Integers:
        integers = Integers(q, bits, {**ranges, **bounds}, enumerates=True)
        integers.evaluate([each.after_a_lap for each in totals.values()])
        return integers

    def step(integers: Integers, x: Term) -> Form:
        return integers.forms[totals[x].after_a_lap].plus(integers.forms[x], -1)

    # A total is either never reduced, and grows by a bounded step; or it stays within bounds that a lap does not widen.
    integers = after_a_lap({x: signed_range(x.width) for x in totals})
    reach = {
        x: hull([(0, 0), (most * low, most * high)])
        for x in totals
        for low, high in [integers.bounds(step(integers, x))]
    }
    only_grows = {x: each for x, each in reach.items() if hull([each, signed_range(x.width)]) == signed_range(x.width)}
    bounds = only_grows | {x: (0, 0) for x in totals if x not in only_grows}
    for tries in count() if len(only_grows) < len(totals) else ():
        integers = after_a_lap(bounds)
        ends = {
            x: integers.bounds(integers.read(totals[x].after_a_lap, signed=True)) for x in totals if x not in only_grows
        }
        widest = {
            width: hull(hull([end, bounds[x]]) for x, end in ends.items() if x.width == width)
            for width in {x.width for x in ends}
        }
        before, bounds = bounds, bounds | {x: widest[x.width] for x in ends}
        if bounds == before:
            break
        if tries == _MOST_WIDENINGS:
            raise ClaimError("a total's bounds do not settle", None)
    residues = []
    for x, total in totals.items():
        reduced = None if x in only_grows else integers.read(total.after_a_lap, signed=True).plus(integers.forms[x], -1)
        if (residue := integers.residue(reduced or step(integers, x))) is None:
            raise ClaimError(f"a total is no fixed function of the inputs modulo {q}", total.after_a_lap.origin)
        residues.append(residue)
    added: dict[tuple[Input, ...], Polynomial] = {
        (x.value,): each for x, each in zip(totals, polynomials.of(residues), strict=True)
    }
    rest = Congruences(q, bits, bounds)
    results = rest.polynomials.of(rest.bounded("r", lanes, claim.limit, lambda _: None)[0])
    is_fed_back = any(name == "total" for each in added.values() for monomial in each for name, _ in monomial)
    if is_fed_back or not all(result.keys() <= added.keys() for result in results):
        raise ClaimError("the result is not linear in what the laps add", None)
    found = [
        polynomials.summed((y, c * d) for x, c in result.items() for y, d in added[x].items()) for result in results
    ]
    require_equal("r", found, claim.wanted, q, lambda _: None)
