"""From a product's residues modulo auxiliary primes to its coefficients in the ring."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from math import prod

from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.modular import Modular
from kernwright.kernels.loops import each_vector, whole_vectors
from kernwright.kernels.ring.auxiliary import Auxiliary
from kernwright.kernels.ring.modulus import Modulus
from kernwright.kernels.ring.ranges import Ranged, canonical, combined, exact, fitted, scaled
from kernwright.targets.lanes import Lanes

Taps = Mapping[int, int]  # by how far ahead in the quotient a value is, what it is multiplied by

QUOTIENT_MARGIN = 32  # coefficients on either side: the most lanes of any vector


def division_taps(modulus: Modulus, q: int, lanes: int) -> tuple[Taps, Taps]:
    """Long division makes the quotient u from a product's upper half h: u[j] = h[j] - sum of c u[j + n - e].

    A vector cannot depend on itself. So both sides are multiplied by the series that clears the nearest terms, which
    leaves taps that run over h, and taps that run back over u from at least a vector away.
    """
    divisor = {0: 1} | {modulus.n - exponent: coefficient for exponent, coefficient in modulus.lower}
    series = [1]
    for place in range(1, lanes):
        series.append(-sum(divisor.get(place - earlier, 0) * value for earlier, value in enumerate(series)) % q)
    feedback: dict[int, int] = {}
    for distance, coefficient in divisor.items():
        for place, value in enumerate(series):
            feedback[distance + place] = (feedback.get(distance + place, 0) - coefficient * value) % q
    forward = {place: value for place, value in enumerate(series) if value}
    return forward, {
        distance: value for distance, value in feedback.items() if value and lanes <= distance < modulus.n - 1
    }


class Recombination:
    """The residues stand at the start of `work`, each within its bound. The quotient goes at `quotient_start`."""

    def __init__(
        self,
        lanes: Lanes,
        plan: Auxiliary,
        residues: Sequence[tuple[Modular, Interval]],
        own: Modular,
        quotient_start: int,
    ) -> None:
        self._lanes, self._plan, self._residues, self._own = lanes, plan, residues, own
        self._work, self._n = lanes.pointer("work"), plan.ring.spec.n
        self._quotient_at = quotient_start + QUOTIENT_MARGIN * lanes.lane_bytes
        self._quotient_bound = Interval.symmetric(own.q - 1)

    def emit(self) -> None:
        lanes, work, r = self._lanes, self._work, self._lanes.pointer("r")
        if self._plan.is_padded:
            self._emit_quotient()
        taps = {
            -exponent: -coefficient for exponent, coefficient in self._plan.ring.modulus.lower if self._plan.is_padded
        }
        last = self._n - lanes.shape.lanes
        for starts in (whole_vectors(lanes, self._n), range(last, last + bool(self._n % lanes.shape.lanes))):
            for run, active in self._runs(starts, taps):
                for index in each_vector(lanes, run, [work, r], self._operations(active)):
                    value = self._plus_taps(self._coefficient(index), index, active)
                    lanes.store(canonical(lanes, value), r, index * r.element_bytes)

    def _operations(self, taps: Taps) -> int:
        return 6 * len(self._residues) ** 2 + 4 * len(taps)

    def _coefficient(self, index: int) -> Ranged:
        """Of the product over the integers, modulo q."""
        lanes, primes, digits = self._lanes, self._plan.primes, list[Ranged]()
        for number, (lanes.modular, bound) in enumerate(self._residues):
            digit = Ranged(lanes.load(self._work, number * self._plan.residue_bytes + index * lanes.lane_bytes), bound)
            for prime, lower in zip(primes, digits, strict=False):
                digit = scaled(lanes, combined(lanes, digit, lower, subtract=True), pow(prime, -1, primes[number]))
            digits.append(digit._replace(is_shared=True))
        digits[-1] = exact(lanes, digits[-1]._replace(is_shared=False), self._plan.last_digit)
        lanes.modular, total = self._own, digits[0]._replace(is_shared=False)
        for number, digit in enumerate(digits[1:], 1):
            total = combined(lanes, total, scaled(lanes, digit._replace(is_shared=False), prod(primes[:number])))
        return total

    def _emit_quotient(self) -> None:
        lanes, width = self._lanes, self._lanes.shape.lanes
        falling = range(self._n - 1 - width, -width, -width)  # the lowest may begin below 0
        forward, feedback = division_taps(self._plan.ring.modulus, self._own.q, width)
        lanes.wipe(self._work, self._offset(self._n - 1))
        for index in each_vector(lanes, falling[::-1], [self._work], self._operations({})):
            value = self._coefficient(self._n + index)
            self._quotient_bound = self._quotient_bound.hull(value.bound)
            lanes.store(value.reg, self._work, self._offset(index))
        for starts, taps in ((falling[::-1], {at: value for at, value in forward.items() if at}), (falling, feedback)):
            for run, active in self._runs(starts, taps):
                for index in each_vector(lanes, run, [self._work], 4 + 4 * len(active)) if active else ():
                    value = self._plus_taps(self._quotient(index), index, active)
                    lanes.store(fitted(lanes, value, self._quotient_bound).reg, self._work, self._offset(index))
        lanes.wipe(self._work, self._offset(-width))

    def _runs(self, starts: range, taps: Taps) -> Iterator[tuple[range, Taps]]:
        """Consecutive vectors for which the same taps reach the quotient."""

        def reaching(start: int) -> Taps:
            return {at: value for at, value in taps.items() if -self._lanes.shape.lanes < start + at < self._n - 1}

        for active, group in groupby(starts, reaching):
            run = list(group)
            yield range(run[0], run[-1] + starts.step, starts.step), active

    def _offset(self, index: int) -> int:
        return self._quotient_at + index * self._lanes.lane_bytes

    def _quotient(self, index: int) -> Ranged:
        return Ranged(self._lanes.load(self._work, self._offset(index)), self._quotient_bound)

    def _plus_taps(self, total: Ranged, index: int, taps: Taps) -> Ranged:
        for distance, factor in taps.items():
            subtracts = (factor + 1) % self._own.q == 0
            term = scaled(self._lanes, self._quotient(index + distance), 1 if subtracts else factor)
            total = combined(self._lanes, total, term, subtracts)
        return total
