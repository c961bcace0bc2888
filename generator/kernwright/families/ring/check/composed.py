"""Transformed values that are residues modulo a target's own primes are judged by the products that they give."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.families.ring.check.cases import Case, Cases, unit_of
from kernwright.families.ring.check.oracle import RingOracle
from kernwright.families.ring.model.rings import Poly
from kernwright.harness.calling import Arguments, Caller, Outcome
from kernwright.harness.suite import Fault, Trial

_PREPARED_BY = {"a": "transform", "b": "transform_small"}


class Composed:
    def __init__(self, manifest: Manifest, oracle: RingOracle, caller: Caller, target: str) -> None:
        self._manifest, self._oracle, self._caller, self._target = manifest, oracle, caller, target
        self._contracts = {contract.name: contract for contract in manifest.contracts}

    def trials(self, contract: Contract, rounds: int) -> Iterator[Trial]:
        """Of `inner_product` or of either transform. With no rounds, just one."""
        is_sum = contract.name == "inner_product"
        _, a, b, _ = self._contracts["poly_mul"].parameters
        plain = [each.model_copy(update={"repeated": is_sum}) for each in (a, b)]
        counts = [parameter for parameter in contract.parameters if parameter.kind == "count"]
        on_plain_inputs = contract.model_copy(update={"parameters": (*plain, *counts)})
        cases = Cases(on_plain_inputs, self._manifest.targets[self._target].ranges)
        for case in cases.sampled(rounds if is_sum else 1) if rounds else [cases.case("random")]:
            if is_sum:
                yield Trial(case.label, self._prepared(case), partial(self._wrong_sum, case))
            else:
                name = contract.parameters[1].name
                own = {name: case.arguments(on_plain_inputs)[name]}
                yield Trial(case.label, own, partial(self._wrong_transform, case, name))

    def _call(self, function: str, arguments: Arguments) -> Outcome:
        symbol = f"{self._manifest.prefix}_{function}_{self._target}"
        return self._caller.call(symbol, self._contracts[function], arguments)

    def _transformed(self, name: str, values: Poly | int) -> bytes:
        contract = self._contracts[_PREPARED_BY[name]]
        rows = (Case("", {name: row}).arguments(contract) for row in np.reshape(values, (-1, self._oracle.n)))
        return b"".join(self._call(contract.name, arguments).outputs["t"] for arguments in rows)

    def _prepared(self, case: Case) -> Arguments:
        count = np.size(case.inputs["a"]) // self._oracle.n
        return {**{name: self._transformed(name, case.inputs[name]) for name in _PREPARED_BY}, "k": count}

    def _wrong_transform(self, case: Case, name: str, outcome: Outcome) -> Iterable[Fault]:
        (other,) = _PREPARED_BY.keys() - {name}
        factors = {name: outcome.outputs["t"], other: self._transformed(other, case.inputs[other])}
        faults = self._wrong_sum(case, self._call("inner_product", {**factors, "k": 1}))
        return [(check, f"after inner_product, {message}") for check, message in faults]

    def _wrong_sum(self, case: Case, outcome: Outcome) -> Iterable[Fault]:
        got = np.frombuffer(outcome.outputs["r"], unit_of(self._contracts["inner_product"].parameters[0]))
        wanted = self._oracle.sum_of_products(np.asarray(case.inputs["a"]), np.asarray(case.inputs["b"]))
        for at in np.flatnonzero(got != wanted)[:1]:
            yield "result", f"r[{at}] is {got[at]}, and the reference has {wanted[at]}"
