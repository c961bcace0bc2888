"""Runs one function on trials, and holds each call to its judge and to the contract."""

from collections.abc import Iterable
from itertools import cycle

from kernwright.contracts import Contract
from kernwright.harness.calling import PLACEMENTS, Arguments, Caller
from kernwright.harness.machine import CrashError
from kernwright.harness.suite import Fault, Trial

_RETURNED_COPY_BYTES = 16


class Comparison:
    def __init__(self, caller: Caller, contract: Contract, symbol: str) -> None:
        self._caller, self._contract, self._symbol = caller, contract, symbol
        self.calls = 0

    def first_fault(self, trials: Iterable[Trial], stack_limit: int) -> Fault | None:
        if self._symbol not in self._caller.machine.image.symbols:
            return "build", f"the library has no symbol {self._symbol}"
        place = "preparing the first input"
        try:
            for number, (trial, placement) in enumerate(zip(trials, cycle(PLACEMENTS))):
                self.calls, place = self.calls + 1, f"input {number} ({trial.label})"
                outcome = self._caller.call(self._symbol, self._contract, trial.arguments, placement, trial.aliases)
                for check, message in (*trial.judge(outcome), *outcome.faults):
                    return check, f"{place}: {message}" + (
                        f". {trial.hint}" if trial.hint and check == "result" else ""
                    )
                if outcome.stack_bytes > stack_limit:
                    return (
                        "stack",
                        f"{place}: it used {outcome.stack_bytes} bytes of stack, and {stack_limit} are stated",
                    )
        except CrashError as crash:
            return "crash", f"{place}: {crash}"
        return None

    def leftover_secrets(self, first: Arguments, second: Arguments) -> Fault | None:
        """Whatever differs after two calls that differ only in their secrets is a secret."""
        one, other = (
            self._caller.call(self._symbol, self._contract, each, reads_every_register=True) for each in (first, second)
        )
        differing = int((one.dead_stack != other.dead_stack).sum())
        # Unoptimised C keeps a copy of the value that it returns.
        if differing > _RETURNED_COPY_BYTES * (self._contract.returns != "void"):
            return "wiping", f"{differing} bytes that depend on the inputs stay on the stack"
        left = sorted({place for place, _ in one.registers.items() ^ other.registers.items()})
        if left and self._contract.clears_registers:
            return "wiping", f"a secret stays in {', '.join(map(self._caller.cpu.name_of, left))}"
        return None
