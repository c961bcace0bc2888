"""Proves that a kernel's outputs lie in a range, and are a given map of its inputs modulo q."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kernwright.contracts import Contract
from kernwright.machine.listing import Statement
from kernwright.machine.terms import Term, Terms, cone
from kernwright.proofs.code import Code, Run
from kernwright.proofs.forms import Bounds
from kernwright.proofs.integers import Integers
from kernwright.proofs.report import ClaimError, UndecidedError
from kernwright.proofs.residues import Polynomial, Polynomials, Residue, matrix

Map = NDArray[np.int64] | Sequence[Polynomial]  # a matrix on the one input, or a polynomial for each output


class Modular:
    """One kernel. Its runs at different counts share what was worked out."""

    def __init__(self, code: Code, contract: Contract, q: int, **ranges: Bounds) -> None:
        """`ranges` replaces those of the parameters that it names."""
        if q % 2 == 0:
            raise UndecidedError("congruences are proved only modulo an odd q")
        self._code, self._contract, self._q, self._t = code, contract, q, Terms()
        self._result, self._polynomials = contract.parameters[0], Polynomials(q)
        self._bits, self._limit = 8 * self._result.item_bytes, code.record.ranges[self._result.gives]
        self._inputs, bounds = code.coefficients(self._t, contract, ranges)
        # Enumeration is slower, and tighter by a unit or two.
        self._attempts = [Integers(q, self._bits, bounds, enumerates) for enumerates in (False, True)]

    def prove(self, count: int, wanted: Map) -> Bounds:
        """Returns bounds on the outputs."""
        sizes = {name: 8 * self._contract.parameter(name).bytes_for(count) for name in self._inputs}
        inputs = {name: self._t.extract(self._inputs[name], 0, bits) for name, bits in sizes.items() if bits}
        proved: dict[Term, Bounds] = {}
        for run in self._code.runs(self._t, self._contract, inputs, count):
            if (output := run.output(self._result.name)) not in proved:
                try:
                    residues, proved[output] = self._bounded(run, self._attempts[0], output)
                except ClaimError:
                    residues, proved[output] = self._bounded(run, self._attempts[1], output)
                if wrong := self._differences(residues, wanted):
                    message = f"{self._result.name}[{wrong[0]}] is not the specified value modulo {self._q}"
                    raise ClaimError(message, self._writer(run, wrong[0]))
        return min(low for low, _ in proved.values()), max(high for _, high in proved.values())

    def _differences(self, residues: Sequence[Residue], wanted: Map) -> list[int]:
        if not isinstance(wanted, np.ndarray):
            return [at for at, got in enumerate(self._polynomials.of(residues)) if got != wanted[at]]
        if (rows := matrix(residues, self._q, len(wanted))) is None:
            return [0]
        return [int(at) for at in np.flatnonzero((rows[:, :-1] != wanted).any(axis=1) | (rows[:, -1] != 0))]

    def _writer(self, run: Run, at: int) -> Statement | None:
        return run.writer(self._result.name, at * self._result.item_bytes)

    def _bounded(self, run: Run, integers: Integers, output: Term) -> tuple[list[Residue], Bounds]:
        integers.evaluate(lanes := self._t.lanes(output, self._bits))
        residues: list[Residue] = []
        ends: list[int] = []
        for at, lane in enumerate(lanes):
            name, value = f"{self._result.name}[{at}]", integers.read(lane, signed=True)
            if (residue := integers.residue(value)) is None:
                message = f"{name} is no fixed function of the inputs modulo {self._q}"
                raise self._first_loss(integers, lane) or ClaimError(message, lane.origin or self._writer(run, at))
            low, high = integers.bounds(value)
            if low < self._limit[0] or high > self._limit[1]:
                message = f"{name} may reach [{low}, {high}], outside {list(self._limit)}"
                raise ClaimError(message, lane.origin or self._writer(run, at))
            residues.append(residue)
            ends += low, high
        return residues, (min(ends), max(ends))

    def _first_loss(self, integers: Integers, lane: Term) -> ClaimError | None:
        """The first sum that leaves its lane, or else the first that fails to cancel a multiple of q."""
        sums = [term for term in cone([lane]) if term.op in ("add", "sub") and term.width >= self._bits]

        def is_sound(term: Term) -> bool:
            return integers.residue(integers.read(term, signed=True)) is not None

        for term in sums:
            if not is_sound(term) and all(map(is_sound, term.args)):
                low, high = integers.bounds(integers.forms[term])
                return ClaimError(f"this may overflow {term.width} bits: it reaches [{low}, {high}]", term.origin)
        for term in sums:
            if term.width == self._bits and not is_sound(term):
                return ClaimError(f"this is no fixed function of the inputs modulo {self._q}", term.origin)
        return None
