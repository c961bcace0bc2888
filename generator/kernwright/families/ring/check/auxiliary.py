"""What the kernels of a ring with auxiliary primes must compute. A transformed value has a part for each prime."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np

from kernwright.contracts import Contract
from kernwright.families.ring.check.maps import Domain
from kernwright.families.ring.check.recombination import Recombination
from kernwright.families.ring.model.rings import Ring
from kernwright.families.ring.spec import RingSpec
from kernwright.machine.terms import Term, Terms
from kernwright.proofs.claims import must_fit
from kernwright.proofs.code import Code, Run
from kernwright.proofs.forms import Bounds, signed_range
from kernwright.proofs.machine import Region
from kernwright.proofs.modular import Congruences, Map, writer_of
from kernwright.proofs.report import ClaimError, UndecidedError
from kernwright.proofs.sums import Sum, prove_sums

_RESULTS = {"poly_mul": "a b", "inner_product": "a b", "transform": "T a", "transform_small": "T b"}


class _TermsWithHalves(Terms):
    """The low bits of a result's upper half stay those of that half, which may be a digit."""

    def extract(self, x: Term, low: int, width: int) -> Term:
        if (x.op, x.value, x.width, low) == ("extract", 16, 16, 0) and width < x.width:
            return self._term("extract", width, (x,), 0)
        return super().extract(x, low, width)


class AuxiliaryClaims:
    def __init__(self, code: Code, spec: RingSpec, ring: Ring) -> None:
        if not (records := code.record.auxiliaries):
            raise UndecidedError("an earlier release made this bundle; generate it again")
        self._code, self._spec, self._ring, self._length = code, spec, ring, records[0].length
        if self._length < 2 * ring.n - 1 and self._length != ring.n:
            raise ClaimError("its transforms are too short for a whole product", None)
        lower = ((0, -1),) if self._length != ring.n else _over_the_integers(ring)
        self._domains = [Domain.of_prime(each, self._length, lower) for each in records]
        self._lane_bytes, self._t = code.contracts["product"].parameters[0].item_bytes, _TermsWithHalves()

    def prove(self, contract: Contract) -> str:
        if contract.name == "finish":
            self._finish(contract)
            return "the primes determine every possible sum of products, and it gives that in the ring, reduced"
        if contract.name.startswith("forward"):
            inputs, bounds = self._code.coefficients(self._t, contract, {})
            self._each_prime(
                contract, 1, inputs, bounds, "transformed", [each.forward(self._ring.n) for each in self._domains]
            )
        else:
            self._products(contract)
        return "no lane overflows, outputs are in range, and they are the specified map modulo each prime"

    def _range(self, name: str, domain: Domain) -> Bounds:
        return self._code.record.ranges[f"{name} {domain.q}"]

    def _residues(self, name: str, size: int, within: str, count: int = 1) -> tuple[Term, dict[Term, Bounds]]:
        """So many transformed values of `size` bytes, with the range of each lane that is used."""
        lanes = size // self._lane_bytes
        variables = [self._t.variable(name, at, 8 * self._lane_bytes) for at in range(count * lanes)]
        ranges = [self._range(within, each) for each in self._domains for _ in range(self._length)]
        bounds = {
            variables[start + at]: each for start in range(0, count * lanes, lanes) for at, each in enumerate(ranges)
        }
        return self._t.concat(variables), bounds

    def _each_prime(
        self,
        contract: Contract,
        count: int,
        inputs: Mapping[str, Term],
        bounds: Mapping[Term, Bounds],
        gives: str,
        maps: list[Map],
    ) -> None:
        name, bits = contract.parameters[0].name, 8 * self._lane_bytes
        for run in self._distinct(self._code.runs(self._t, contract, inputs, count), name):
            lanes = self._t.lanes(run.output(name), bits)
            for start, domain, wanted in zip(range(0, len(lanes), self._length), self._domains, maps, strict=False):
                own, writer = lanes[start : start + self._length], writer_of(run, name, self._lane_bytes, start)
                Congruences(domain.q, bits, bounds).require(name, own, self._range(gives, domain), wanted, writer)

    def _distinct(self, runs: Iterator[Run], name: str) -> list[Run]:
        size = min(
            len(self._domains) * self._length * self._lane_bytes, self._code.contracts["product"].parameters[0].size
        )
        return list(
            {run.machine.content(run.regions[name], 0, min(size, run.regions[name].size)): run for run in runs}.values()
        )

    def _products(self, contract: Contract) -> None:
        size, counts = contract.parameters[1].size, contract.counts

        def factors(count: int) -> tuple[dict[str, Term], dict[Term, Bounds]]:
            made = {name: self._residues(name, size, "transformed", count) for name in "ab" if count}
            return {name: x for name, (x, _) in made.items()}, {
                x: each for _, own in made.values() for x, each in own.items()
            }

        def products(count: int) -> list[Map]:
            strides = (size // self._lane_bytes,) * 2
            return [
                each.products(count, start=at * self._length, strides=strides) for at, each in enumerate(self._domains)
            ]

        if contract.name == "products":
            with suppress(ClaimError):  # each count is then proved alone, which also names the instruction at fault
                claims = [
                    Sum(each.q, at * self._length, self._range("product", each), each.products(start=at * self._length))
                    for at, each in enumerate(self._domains)
                ]
                prove_sums(self._code, self._t, contract, *factors(1), claims)
                counts = counts[:1]
        for count in counts:
            self._each_prime(contract, count, *factors(count), "product", products(count))

    def _finish(self, contract: Contract) -> None:
        """The inverse transforms end where each residue was last stored. A second run puts variables there."""
        t, size, (r, work) = self._t, self._lane_bytes, contract.parameters
        given, bounds = self._residues(work.name, work.size, "product")
        used, last = len(self._domains) * self._length, dict[int, Term]()

        def lanes_of(region: Region, start: int, x: Term) -> Iterator[tuple[int, Term]]:
            is_residue = region.name == work.name and start < used * size
            return enumerate(t.lanes(x, 8 * size), start // size) if is_residue else iter(())

        def note(region: Region, start: int, x: Term) -> Term:
            last.update((at, lane) for at, lane in lanes_of(region, start, x) if not lane.is_constant)
            return x

        def replace(region: Region, start: int, x: Term) -> Term:
            lanes = [
                t.variable("x", at, lane.width) if last.get(at) is lane else lane
                for at, lane in lanes_of(region, start, x)
            ]
            return t.concat(lanes) if lanes else x

        first = next(self._code.runs(t, contract, {work.name: given}, 1, note))
        if len(last) != used:
            raise ClaimError("it does not transform every residue", None)
        reached = []
        for at, domain in enumerate(self._domains):
            start, anything = at * self._length, signed_range(8 * size)
            lanes, writer = (
                [last[start + each] for each in range(self._length)],
                writer_of(first, work.name, size, start),
            )
            wanted = domain.inverse(of_product=True)
            reached.append(
                Congruences(domain.q, 8 * size, bounds).require(work.name, lanes, anything, wanted, writer, start)
            )
        primes = {domain.q: each for domain, each in zip(self._domains, reached, strict=True)}
        recombination = Recombination(t, self._ring, self._length, primes, 8 * size, self._largest_coefficient)
        for run in self._distinct(self._code.runs(t, contract, {work.name: given}, 1, replace), r.name):
            lanes = list(t.lanes(run.output(r.name), 8 * r.item_bytes))
            recombination.require(lanes, self._code.record.ranges[r.gives], writer_of(run, r.name, r.item_bytes))

    @cached_property
    def _largest_coefficient(self) -> int:
        """Of a sum of products over the integers, in the transforms' ring or with its two halves folded."""
        n, ranges = self._ring.n, self._code.record.ranges
        factors = [
            max(map(abs, ranges[each.takes])) for each in self._code.contracts["poly_mul"].parameters if each.takes
        ]
        terms = np.full(1, n)
        if self._length == n and len(lower := _over_the_integers(self._ring)) > 1:
            terms, power, below = np.zeros(n, np.int64), np.eye(1, n, dtype=np.int64)[0], np.zeros(n, np.int64)
            below[[exponent for exponent, _ in lower]] = [coefficient for _, coefficient in lower]
            for exponent in range(2 * n - 1):
                terms += (n - abs(n - 1 - exponent)) * np.abs(power)
                power = np.append(0, power[:-1]) - power[-1] * below
        return self._spec.rank * int(terms.max()) * factors[0] * factors[1]

    def prove_calls(self, contract: Contract) -> str:
        """Each kernel's residues are in the range that the next was proved for, which leaves meanings and places."""
        ranges, half = self._code.record.ranges, self._code.contracts["product"].parameters[0].size
        held = {each.name: ("T " if each.kind == "transformed" else "") + each.name for each in contract.parameters}
        for call in contract.calls:
            callee, (result, *operands) = self._code.contracts[call.function], call.arguments
            if not {name for name in call.arguments if "+" in name} <= {f"work+{half}"}:
                raise ClaimError(f"{callee.name} is given buffers that overlap", None)
            values = [held.get(name, "") for name in operands[:2]]
            if callee.name.startswith("forward") and values in (["a"], ["b"]):
                must_fit(
                    ranges[contract.parameter(operands[0]).takes],
                    ranges[callee.parameters[1].takes],
                    "its caller",
                    callee.name,
                )
                held[result] = f"T {values[0]}"
            elif callee.name.startswith("product") and values == ["T a", "T b"]:
                held[result] = "T a T b"
            elif callee.name == "finish" and values == ["T a T b"] and operands == ["work"]:
                held[result] = "a b"
            else:
                raise ClaimError(f"{callee.name} is given the wrong values", None)
        if held[contract.parameters[0].name] != _RESULTS[contract.name]:
            raise ClaimError("its calls do not make the specified result", None)
        return "it only calls proved kernels, whose ranges fit together"


def _over_the_integers(ring: Ring) -> tuple[tuple[int, int], ...]:
    """The modulus's lower terms, with the coefficients nearest to 0. Modulo 2, the spec's own signs are kept."""
    if ring.q == 2:
        return ring.lower
    return tuple((exponent, c - ring.q * (2 * c > ring.q)) for exponent, c in ring.terms.items())
