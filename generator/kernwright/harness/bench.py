"""Measures a bundle: time where a target runs natively, exact counts and a cycle estimate where it is emulated."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from kernwright.contracts import Contract
from kernwright.harness import host
from kernwright.harness.disassembly import CYCLE_MODELS, measure
from kernwright.harness.emulated import EmulatedMachine
from kernwright.harness.peer import Peer
from kernwright.harness.subject import Subject
from kernwright.harness.suite import HUGE
from kernwright.harness.timer import Contender, Timer, Workspace, take_turns


@dataclass
class BenchReport:
    """`native` maps a function to nanoseconds per call by target, `dispatched` and `peer`; medians throughout."""

    name: str
    peer: str | None = None
    best_target: str | None = None
    native: dict[str, dict[str, float]] = field(default_factory=dict)
    ratio_to_peer: dict[str, dict[str, float]] = field(default_factory=dict)  # by function and target, round by round
    bytes_per_call: dict[str, int] = field(default_factory=dict)  # where the caller chooses a length
    emulated: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)  # by target, then function
    cycle_models: dict[str, str] = field(default_factory=dict)
    not_run: dict[str, str] = field(default_factory=dict)

    def as_data(self) -> dict[str, Any]:
        return asdict(self)


def bench_bundle(subject: Subject, targets: Sequence[str], peer: Peer | None) -> BenchReport:
    report = BenchReport(subject.spec.name, peer.name if peer else None)
    contracts = {contract.name: contract for contract in subject.manifest.contracts if contract.public}
    report.bytes_per_call = {
        name: size for name in contracts if (size := subject.suite.bytes_processed(contracts[name]))
    }
    if peer:
        peer.validate(contracts)
    native = [name for name in targets if host.runs_natively(name)]
    for name in (name for name in targets if name not in native):
        if name in subject.assembly and (cpu := subject.assembly[name].cpu) in CYCLE_MODELS:
            present = [contract for contract in contracts.values() if contract.exists_on(name)]
            counted = [contract for contract in present if subject.suite.effort(contract) < HUGE]
            report.not_run |= {f"{c.name} on {name}": "too long to emulate" for c in present if c not in counted}
            own, portable = (count_emulated(subject, each, cpu, counted) for each in (name, "c"))
            report.cycle_models[name] = CYCLE_MODELS[cpu]
            report.emulated[name] = {
                function: figures
                | {f"{key}_c": portable[function][key] for key in ("instructions", "estimated_cycles")}
                for function, figures in own.items()
            }
        else:
            report.not_run[name] = "only a Linux host with this instruction set can time it"
    if native:
        report.best_target, timer = native[-1], Timer(subject.host_library())
        report.not_run |= subject.suite.untimed
        for contract in (contract for name, contract in contracts.items() if name not in subject.suite.untimed):
            _time(subject, timer, contract, native, peer, report)
    return report


def count_emulated(subject: Subject, target: str, cpu: str, contracts: Sequence[Contract]) -> dict[str, dict[str, int]]:
    image, counts = subject.image(cpu), {}
    with subject.caller(image, traces="blocks") as caller:
        assert isinstance(caller.machine, EmulatedMachine)
        for contract in contracts:
            outcome = caller.call(
                subject.symbol(contract.name, target), contract, subject.suite.workload(target, contract)
            )
            executed, cycles = measure(image, caller.machine.trace.blocks)
            counts[contract.name] = {
                "instructions": executed,
                "estimated_cycles": cycles,
                "stack_bytes": outcome.stack_bytes,
            }
    return counts


def _time(
    subject: Subject, timer: Timer, contract: Contract, targets: Sequence[str], peer: Peer | None, report: BenchReport
) -> None:
    space = Workspace(contract, subject.suite.workload(targets[-1], contract), timer)
    contenders = {
        target or "dispatched": Contender(
            timer, timer.address(subject.symbol(contract.name, target)), space.arguments()
        )
        for target in (*targets, None)
    }
    if peer and (theirs := peer.functions.get(contract.name)):
        contenders["peer"] = Contender(
            timer, peer.address(contract.name), space.arguments(theirs.arguments), theirs.polynomials
        )
    times = {name: [turn.nanoseconds for turn in turns] for name, turns in take_turns(contenders).items()}
    report.native[contract.name] = {name: round(statistics.median(each), 2) for name, each in times.items()}
    if "peer" in times:
        report.ratio_to_peer[contract.name] = {
            name: round(
                statistics.median(mine / other for mine, other in zip(times[name], times["peer"], strict=True)), 4
            )
            for name in targets
        }
