"""Measures a bundle: time where a target runs natively, exact counts and a cycle estimate where it is emulated."""

import ctypes
import statistics
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from kernwright.contracts import Contract
from kernwright.harness import host
from kernwright.harness.cases import Cases
from kernwright.harness.compare import encode_inputs
from kernwright.harness.disassembly import CYCLE_MODELS, measure
from kernwright.harness.emulated import EmulatedMachine
from kernwright.harness.machine import PAGE
from kernwright.harness.peer import Peer
from kernwright.harness.subject import Subject
from kernwright.harness.toolchain import build_host_library, library_sources
from kernwright.paths import data_folder

_ROUNDS = 101
_BATCH_NANOSECONDS = 150_000
_PEER_POLYNOMIALS = 8


@dataclass
class BenchReport:
    """`native` maps a function to nanoseconds per call by target, `dispatched` and `peer`; medians throughout."""

    name: str
    peer: str | None = None
    best_target: str | None = None
    native: dict[str, dict[str, float]] = field(default_factory=dict)
    ratio_to_peer: dict[str, float] = field(default_factory=dict)  # of the best target, round by round
    emulated: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)  # by target, then function
    cycle_models: dict[str, str] = field(default_factory=dict)
    not_run: dict[str, str] = field(default_factory=dict)

    def as_data(self) -> dict[str, Any]:
        return asdict(self)


def bench_bundle(subject: Subject, targets: Sequence[str], peer: Peer | None) -> BenchReport:
    report = BenchReport(subject.spec.name, peer.name if peer else None)
    contracts = {contract.name: contract for contract in subject.manifest.contracts if contract.public}
    if peer:
        peer.validate(contracts)
    cpu = host.host_cpu()
    native = ["c"] * bool(cpu)
    for name in targets:
        target = subject.assembly.get(name)
        if target and target.cpu == cpu and (cpu != "x86_64" or host.has_avx2()):
            native.append(name)
        elif target and target.cpu in CYCLE_MODELS:
            report.emulated[name] = _count(subject, name, target.cpu, list(contracts.values()))
            report.cycle_models[name] = CYCLE_MODELS[target.cpu]
        elif name not in native:
            report.not_run[name] = "only a Linux host with this instruction set can time it"
    if native:
        report.best_target = native[-1]
        timer = _Timer(subject, f"{cpu}-linux-gnu")
        for contract in contracts.values():
            timer.measure(contract, native, peer, report)
    return report


def _count(subject: Subject, target: str, cpu: str, contracts: Sequence[Contract]) -> dict[str, dict[str, int]]:
    image, counts = subject.image(cpu), {}
    with subject.caller(image, traces=True) as caller:
        assert isinstance(caller.machine, EmulatedMachine)
        for contract in contracts:
            figures: dict[str, int] = {}
            for name, suffix in (("c", "_c"), (target, "")):
                case = Cases(contract, subject.manifest.targets[name].ranges).case("random")
                outcome = caller.call(subject.symbol(contract.name, name), contract, encode_inputs(contract, case))
                executed, cycles = measure(image, caller.machine.trace.blocks)
                figures |= {f"instructions{suffix}": executed, f"estimated_cycles{suffix}": cycles}
            counts[contract.name] = figures | {"stack_bytes": outcome.stack_bytes}
    return counts


class _Timer:
    """All contenders take turns in one process, on the same buffers, so noise falls on each alike."""

    def __init__(self, subject: Subject, triple: str) -> None:
        self._subject = subject
        sources = [*library_sources(subject.folder), data_folder("templates") / "bench" / "timer.c"]
        self._library = ctypes.CDLL(str(build_host_library(sources, triple, subject.scratch)))
        self._repeat = self._library.kernwright_repeat
        self._repeat.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
        self._clear_upper = host.has_avx2()

    def _batch(self, address: int, arguments: Sequence[int], calls: int) -> float:
        packed = (ctypes.c_size_t * 5)(*arguments)
        start = time.perf_counter_ns()
        self._repeat(address, packed, calls, self._clear_upper)
        return (time.perf_counter_ns() - start) / calls

    def measure(self, contract: Contract, targets: Sequence[str], peer: Peer | None, report: BenchReport) -> None:
        case = Cases(contract, self._subject.manifest.targets[targets[-1]].ranges).case("random")
        inputs = encode_inputs(contract, case)
        # Slots are an odd number of kilobytes, so that no two buffers collide in the CPU's 4 KiB alias check.
        slot = (
            -(-max(p.bytes_for(contract.counts[-1]) for p in contract.parameters) * _PEER_POLYNOMIALS // PAGE) * PAGE
            + 1024
        )
        arena = np.zeros(slot * len(contract.parameters) + PAGE, dtype=np.uint8)
        values: dict[str, int] = {}
        for index, parameter in enumerate(contract.parameters):
            data, start = inputs.get(parameter.name, b""), -arena.ctypes.data % PAGE + index * slot
            values[parameter.name] = data if isinstance(data, int) else arena.ctypes.data + start
            if isinstance(data, bytes):
                arena[start : start + len(data) * _PEER_POLYNOMIALS] = np.frombuffer(data * _PEER_POLYNOMIALS, np.uint8)

        def ours(target: str | None) -> tuple[int, list[int], int]:
            function = self._library[self._subject.symbol(contract.name, target)]
            return ctypes.cast(function, ctypes.c_void_p).value or 0, list(values.values()), 1

        contenders = {target: ours(target) for target in targets} | {"dispatched": ours(None)}
        if peer and (theirs := peer.functions.get(contract.name)):
            contenders["peer"] = (
                peer.address(contract.name),
                [values[n] for n in theirs.arguments or values],
                theirs.polynomials,
            )
        calls = {
            name: max(int(_BATCH_NANOSECONDS / min(self._batch(address, arguments, 200) for _ in range(3))), 1)
            for name, (address, arguments, _) in contenders.items()
        }
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(_ROUNDS):
            for name, (address, arguments, polynomials) in contenders.items():
                times[name].append(self._batch(address, arguments, calls[name]) / polynomials)
        report.native[contract.name] = {name: round(statistics.median(each), 2) for name, each in times.items()}
        if "peer" in times:
            ratios = (mine / other for mine, other in zip(times[targets[-1]], times["peer"], strict=True))
            report.ratio_to_peer[contract.name] = round(statistics.median(ratios), 3)
