"""What `check` found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Failure:
    target: str
    function: str  # empty if it concerns the whole target
    check: str
    message: str

    def __str__(self) -> str:
        return f"{f'{self.function} on ' if self.function else ''}{self.target}: {self.check}: {self.message}"


@dataclass
class TargetReport:
    target: str
    ran: list[str] = field(default_factory=list)  # each build that was run, and how
    functions: int = 0
    calls: int = 0
    failures: list[Failure] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # functions that would take too long in some build

    @property
    def status(self) -> Literal["passed", "failed"]:
        return "failed" if self.failures else "passed"


@dataclass
class VectorReport:
    """What became of one vector file."""

    path: str
    cases_run: int = 0
    cases_left_out: int = 0
    left_out: dict[str, int] = field(default_factory=dict)  # how many cases, by reason
    fields_not_checked: dict[str, str] = field(default_factory=dict)  # of the cases that ran, each with the reason

    def leave_out(self, reason: str, cases: int = 1) -> None:
        self.cases_left_out += cases
        self.left_out[reason] = self.left_out.get(reason, 0) + cases


@dataclass
class CheckReport:
    name: str
    level: str
    targets: list[TargetReport]
    vector_cases: int = 0  # from `--vectors`, run on every target that ran
    not_constant_time: list[str] = field(default_factory=list)  # functions that say so, and were not checked for it
    vector_files: list[VectorReport] = field(default_factory=list)

    @property
    def failures(self) -> list[Failure]:
        return [failure for target in self.targets for failure in target.failures]

    @property
    def passed(self) -> bool:
        return not self.failures

    def as_data(self) -> dict[str, Any]:
        targets = {target.target: {"status": target.status} | asdict(target) for target in self.targets}
        return asdict(self) | {"passed": self.passed, "targets": targets}
