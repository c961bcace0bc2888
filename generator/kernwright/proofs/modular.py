"""Proves that a kernel's outputs lie in a range, and are a given map of its inputs modulo q."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from kernwright.contracts import Contract
from kernwright.machine.listing import Statement
from kernwright.machine.terms import Term, Terms, cone
from kernwright.proofs.butterflies import Butterflies, first_wrong_input
from kernwright.proofs.code import Code, Run
from kernwright.proofs.forms import Bounds, Input, hull
from kernwright.proofs.integers import Integers
from kernwright.proofs.report import ClaimError
from kernwright.proofs.residues import Polynomial, Polynomials, Residue

Map = Butterflies | Sequence[Polynomial]  # a transform of the one input, or a polynomial for each output
Writer = Callable[[int], Statement | None]  # what stored each output


class Congruences:
    """Terms on the same inputs, which share what was worked out."""

    def __init__(
        self, q: int, bits: int, inputs: Mapping[Term, Bounds], names: Mapping[Term, Input] | None = None
    ) -> None:
        self._q, self._bits, self.polynomials = q, bits, Polynomials(q)
        self._integers = partial(Integers, q, bits, inputs, names=names)
        self._plain, self._tight = self._integers(), None  # type: (Integers, Integers | None)

    def require(
        self, name: str, lanes: Sequence[Term], limit: Bounds, wanted: Map, writer: Writer, start: int = 0
    ) -> Bounds:
        """Returns bounds on the outputs. A transform's first input is number `start`."""
        residues, bounds = self.bounded(name, lanes, limit, writer)
        if isinstance(wanted, Butterflies):
            if (at := first_wrong_input(residues, wanted, self._q, start)) is not None:
                message = f"input {at} does not reach `{name}` as the transform modulo {self._q} has it"
                raise ClaimError(message, writer(at))
        else:
            require_equal(name, self.polynomials.of(residues), wanted, self._q, writer)
        return bounds

    def bounded(self, name: str, lanes: Sequence[Term], limit: Bounds, writer: Writer) -> tuple[list[Residue], Bounds]:
        try:
            return self._bounded(self._plain, name, lanes, limit, writer)
        except ClaimError:  # enumeration is slower, and tighter by a unit or two
            self._tight = self._tight or self._integers(enumerates=True)
            return self._bounded(self._tight, name, lanes, limit, writer)

    def _bounded(
        self, integers: Integers, buffer: str, lanes: Sequence[Term], limit: Bounds, writer: Writer
    ) -> tuple[list[Residue], Bounds]:
        integers.evaluate(lanes)
        residues: list[Residue] = []
        ends: list[int] = []
        for at, lane in enumerate(lanes):
            name, value = f"{buffer}[{at}]", integers.read(lane, signed=True)
            if (residue := integers.residue(value)) is None:
                message = f"{name} is no fixed function of the inputs modulo {self._q}"
                raise self._first_loss(integers, lane) or ClaimError(message, lane.origin or writer(at))
            low, high = integers.bounds(value)
            if low < limit[0] or high > limit[1]:
                raise ClaimError(f"{name} may reach [{low}, {high}], outside {list(limit)}", lane.origin or writer(at))
            residues.append(residue)
            ends += low, high
        return residues, (min(ends), max(ends))

    def _first_loss(self, integers: Integers, lane: Term) -> ClaimError | None:
        """The first sum that leaves its lane, or else the first that fails to cancel a multiple of q."""
        sums = [term for term in cone([lane]) if term.op in ("add", "sub") and term.width >= self._bits]
        sums = [term for term in sums if all(each in integers.forms for each in (term, *term.args))]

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


def require_equal(name: str, found: Sequence[Polynomial], wanted: Sequence[Polynomial], q: int, writer: Writer) -> None:
    for at, (ours, theirs) in enumerate(zip(found, wanted, strict=True)):
        if ours != theirs:
            raise ClaimError(f"{name}[{at}] is not the specified value modulo {q}", writer(at))


def writer_of(run: Run, name: str, item_bytes: int, start: int = 0) -> Writer:
    return lambda at: run.writer(name, (start + at) * item_bytes)


class Modular:
    """One kernel at one count, with the ranges that its contract names."""

    def __init__(self, code: Code, contract: Contract, q: int, count: int = 1, **ranges: Bounds) -> None:
        """`ranges` replaces those of the parameters that it names."""
        self._code, self._contract, self._count, self._t = code, contract, count, Terms()
        self._inputs, bounds = code.coefficients(self._t, contract, ranges, count)
        self._congruences = Congruences(q, 8 * contract.parameters[0].item_bytes, bounds)

    def prove(self, wanted: Map) -> Bounds:
        """Returns bounds on the outputs."""
        result, proved = self._contract.parameters[0], dict[Term, Bounds]()
        name, size, limit = result.name, result.item_bytes, self._code.record.ranges[result.gives]
        for run in self._code.runs(self._t, self._contract, self._inputs, self._count):
            if (output := run.output(name)) not in proved:
                lanes = self._t.lanes(output, 8 * size)
                proved[output] = self._congruences.require(name, lanes, limit, wanted, writer_of(run, name, size))
        return hull(proved.values())


def prove_moves(code: Code, contract: Contract, wanted: Map) -> None:
    """Each output is the very input that the map names, whatever its range."""
    assert not isinstance(wanted, Butterflies)
    t, result = Terms(), contract.parameters[0]
    inputs, _ = code.coefficients(t, contract, {})
    moved = [t.variable(*source, 8 * result.item_bytes) for ((source,),) in wanted]
    for run in code.runs(t, contract, inputs, 1):
        for at, lane in enumerate(t.lanes(run.output(result.name), 8 * result.item_bytes)):
            if lane is not moved[at]:
                raise ClaimError(
                    f"{result.name}[{at}] is not the specified input", run.writer(result.name, at * result.item_bytes)
                )
