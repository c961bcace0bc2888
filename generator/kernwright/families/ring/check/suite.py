"""Ring functions against the reference model, and within their stated ranges."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from kernwright.bundle.manifest import Manifest, TargetRecord
from kernwright.contracts import Contract
from kernwright.families.ring.check.cases import Case, Cases, unit_of
from kernwright.families.ring.check.composed import Composed
from kernwright.families.ring.check.oracle import RingOracle
from kernwright.families.ring.model.rings import Poly
from kernwright.families.ring.spec import RingSpec
from kernwright.harness.calling import Arguments, Caller, Outcome
from kernwright.harness.suite import Depth, Fault, Pattern, Suite, Trial

_ROUNDS = {"few": 1, "quick": 3, "full": 40}  # of each kind of drawn input


class RingSuite(Suite):
    def __init__(self, manifest: Manifest, spec: RingSpec) -> None:
        super().__init__(manifest)
        self.modulus = spec.q
        self._oracle = RingOracle(spec)

    @property
    def buffer_bytes(self) -> int:
        return max(p.bytes_for(c.counts[-1]) for c in self.contracts.values() for p in c.parameters if p.is_buffer)

    def _cases(self, target: str, contract: Contract) -> Cases:
        return Cases(contract, self.manifest.targets[target].ranges)

    def trials(self, caller: Caller, target: str, contract: Contract, depth: Depth) -> Iterator[Trial]:
        if not self._oracle.transform and any(parameter.kind == "transformed" for parameter in contract.parameters):
            yield from Composed(self.manifest, self._oracle, caller, target).trials(contract, _ROUNDS.get(depth, 0))
            return
        cases = self._cases(target, contract)
        chosen = [cases.case("random")] if depth == "one" else cases.sampled(_ROUNDS[depth])
        is_unary = sum(parameter.access != "out" for parameter in contract.parameters) == 1
        if self._oracle.acts_on_each_value(contract.name) and (depth == "full" or (depth == "quick" and is_unary)):
            oracle, name = self._oracle, contract.name
            chosen = chain(chosen, cases.exhaustive(oracle.n, oracle.width(name), oracle.edges(name)))
        for case in chosen:
            judge = partial(self._wrong_results, self.manifest.targets[target], contract, case)
            yield Trial(case.label, case.arguments(contract), judge, case.aliases)

    def look_alikes(self, target: str, contract: Contract, patterns: Sequence[Pattern]) -> Iterator[Arguments]:
        cases, count = self._cases(target, contract), min(contract.counts[-1], 2)
        return (cases.case(pattern, count=count, scalar=1000).arguments(contract) for pattern in patterns)

    def workload(self, target: str, contract: Contract) -> Arguments:
        return self._cases(target, contract).case("random").arguments(contract)

    def _wrong_results(self, record: TargetRecord, contract: Contract, case: Case, outcome: Outcome) -> Iterable[Fault]:
        def slots(size: int) -> Poly:
            """The standard slot at each position in the target's order."""
            return np.arange(size).reshape(-1, len(record.order))[:, record.order].ravel()

        inputs = dict(case.inputs)
        for name, values in case.inputs.items():
            if contract.parameter(name).takes_order == "target" and not isinstance(values, int):
                inputs[name] = values[np.argsort(slots(len(values)))]
        expected, modulus = self._oracle.expect(contract.name, inputs, record.product_factor)
        if isinstance(expected, int):
            if outcome.returned != expected:
                yield "result", f"it returned {outcome.returned}, and the reference {expected}"
            return
        results = dict(zip(contract.parameters, expected if isinstance(expected, tuple) else [expected], strict=False))
        for parameter in (p for p in contract.parameters if p.name in outcome.outputs):
            got = np.frombuffer(outcome.outputs[parameter.name], unit_of(parameter)).astype(np.int64)
            if (wanted := results.get(parameter)) is not None:
                wanted = wanted[slots(len(got))] if parameter.gives_order == "target" else wanted
                wrong = (got - wanted) % modulus != 0 if modulus else got != wanted
                if wrong.any():
                    at = int(wrong.argmax())
                    right = f"{wanted[at]}{f' mod {modulus}' if modulus else ''}{self._inputs_at(contract, case, at)}"
                    yield "result", f"{parameter.name}[{at}] is {got[at]}, and the reference has {right}"
            low, high = record.ranges[parameter.gives] if parameter.gives else (got.min(), got.max())
            if (outside := (got < low) | (got > high)).any():
                at = int(outside.argmax())
                yield "range", f"{parameter.name}[{at}] is {got[at]}, outside the promised [{low}, {high}]"

    def _inputs_at(self, contract: Contract, case: Case, position: int) -> str:
        """Where an output depends only on the inputs at its own position, those."""
        buffers = [p for p in contract.parameters if p.is_buffer]
        aligned = all(p.kind == "coeffs" and p.takes_order == p.gives_order == buffers[0].gives_order for p in buffers)
        if not (aligned and self._oracle.acts_on_each_value(contract.name)):
            return ""
        return ", for " + ", ".join(f"{name} = {np.asarray(values)[position]}" for name, values in case.inputs.items())
