"""What `prove` established."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from kernwright.machine.listing import Statement

Outcome = Literal["proved", "tested only", "failed", "prover error"]


class ClaimError(Exception):
    """A claim is false, or a bound that it needs does not hold."""

    def __init__(self, message: str, at: Statement | None) -> None:
        super().__init__(message)
        self.at = at


class UndecidedError(Exception):
    """The method does not reach this far."""


@dataclass(frozen=True)
class Proof:
    target: str
    function: str
    outcome: Outcome
    detail: str  # what was proved, why nothing was, or what is wrong
    line: int | None = None  # of the instruction at fault, in the target's source file
    instruction: str | None = None

    def __str__(self) -> str:
        place = f"line {self.line}, `{self.instruction}`: " if self.line is not None else ""
        return f"{self.function} on {self.target}: {place}{self.detail}"


@dataclass
class ProveReport:
    name: str
    proofs: list[Proof]

    @property
    def failures(self) -> list[Proof]:
        return [proof for proof in self.proofs if proof.outcome == "failed"]

    @property
    def errors(self) -> list[Proof]:
        """Where the prover itself broke, which says nothing of the code."""
        return [proof for proof in self.proofs if proof.outcome == "prover error"]

    @property
    def passed(self) -> bool:
        """Nothing failed or broke. Some functions may still be tested only."""
        return not self.failures and not self.errors

    def as_data(self) -> dict[str, Any]:
        targets: dict[str, dict[str, Any]] = {}
        for fields in map(asdict, self.proofs):
            target = targets.setdefault(fields.pop("target"), {})
            target[fields.pop("function")] = fields
        return {"name": self.name, "passed": self.passed, "targets": targets}
