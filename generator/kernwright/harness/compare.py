"""Runs one function on test cases, and holds each call to the reference model and to the contract."""

from collections.abc import Iterable
from itertools import cycle

import numpy as np

from kernwright.arithmetic.factor_tree import Integers, repeated_order
from kernwright.bundle.manifest import TargetRecord
from kernwright.contracts import Contract
from kernwright.harness.calling import PLACEMENTS, Arguments, Caller, Outcome
from kernwright.harness.cases import Case
from kernwright.harness.machine import CrashError
from kernwright.harness.oracle import Oracle

Fault = tuple[str, str]  # the check that failed, and what was seen
_RETURNED_COPY_BYTES = 16


def encode_inputs(contract: Contract, case: Case) -> Arguments:
    return {
        name: value
        if isinstance(value, int)
        else value.astype("u1" if contract.parameter(name).kind == "bytes" else "<i2").tobytes()
        for name, value in case.inputs.items()
    }


class Comparison:
    def __init__(self, caller: Caller, oracle: Oracle, record: TargetRecord, contract: Contract, symbol: str) -> None:
        self._caller, self._oracle, self._record, self._contract, self._symbol = (
            caller,
            oracle,
            record,
            contract,
            symbol,
        )
        self.calls = 0

    def first_fault(self, cases: Iterable[Case], stack_limit: int) -> Fault | None:
        if self._symbol not in self._caller.machine.image.symbols:
            return "build", f"the library has no symbol {self._symbol}"
        for number, (case, placement) in enumerate(zip(cases, cycle(PLACEMENTS))):
            self.calls += 1
            faults: list[Fault]
            try:
                outcome = self._caller.call(
                    self._symbol, self._contract, encode_inputs(self._contract, case), placement, case.aliases
                )
                faults = [*self._wrong_results(case, outcome), *outcome.faults]
                if outcome.stack_bytes > stack_limit:
                    faults.append(
                        ("stack", f"it used {outcome.stack_bytes} bytes of stack, and {stack_limit} are stated")
                    )
            except CrashError as crash:
                faults = [("crash", str(crash))]
            if faults:
                return faults[0][0], f"input {number} ({case.label}): {faults[0][1]}"
        return None

    def leftover_secrets(self, first: Case, second: Case) -> Fault | None:
        """Whatever differs in the dead stack after two calls that differ only in their secrets is a secret."""
        stacks = [
            self._caller.call(self._symbol, self._contract, encode_inputs(self._contract, c)).dead_stack
            for c in (first, second)
        ]
        differing = int((stacks[0] != stacks[1]).sum())
        # Unoptimised C keeps a copy of the value that it returns.
        if differing > _RETURNED_COPY_BYTES * (self._contract.returns != "void"):
            return "wiping", f"{differing} bytes that depend on the inputs stay on the stack"
        return None

    def _slots(self, size: int) -> Integers:
        """The standard slot at each position in the target's order."""
        order = np.array(self._record.order, dtype=np.int64)
        return repeated_order(order, size)

    def _wrong_results(self, case: Case, outcome: Outcome) -> Iterable[Fault]:
        inputs = dict(case.inputs)
        for name, values in case.inputs.items():
            if self._contract.parameter(name).takes_order == "target" and not isinstance(values, int):
                inputs[name] = values[np.argsort(self._slots(len(values)))]
        expected, modulus = self._oracle.expect(self._contract.name, inputs, self._record.product_factor)
        if isinstance(expected, int):
            if outcome.returned != expected:
                yield "result", f"it returned {outcome.returned}, and the reference {expected}"
            return
        for parameter in (p for p in self._contract.parameters if p.name in outcome.outputs):
            got = np.frombuffer(outcome.outputs[parameter.name], "u1" if parameter.kind == "bytes" else "<i2").astype(
                np.int64
            )
            if parameter is self._contract.parameters[0]:
                wanted = expected[self._slots(len(got))] if parameter.gives_order == "target" else expected
                wrong = (got - wanted) % modulus != 0 if modulus else got != wanted
                if wrong.any():
                    at = int(wrong.argmax())
                    right = f"{wanted[at]}{f' mod {modulus}' * bool(modulus)}{self._inputs_at(case, at)}"
                    yield "result", f"{parameter.name}[{at}] is {got[at]}, and the reference has {right}"
            low, high = self._record.ranges[parameter.gives] if parameter.gives else (got.min(), got.max())
            if (outside := (got < low) | (got > high)).any():
                at = int(outside.argmax())
                yield "range", f"{parameter.name}[{at}] is {got[at]}, outside the promised [{low}, {high}]"

    def _inputs_at(self, case: Case, position: int) -> str:
        """Where an output depends only on the inputs at its own position, those."""
        buffers = [p for p in self._contract.parameters if p.is_buffer]
        aligned = all(p.kind == "coeffs" and p.takes_order == p.gives_order == buffers[0].gives_order for p in buffers)
        if not (aligned and self._oracle.acts_on_each_value(self._contract.name)):
            return ""
        return ", for " + ", ".join(f"{name} = {np.asarray(values)[position]}" for name, values in case.inputs.items())
