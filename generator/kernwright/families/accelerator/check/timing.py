"""Latency and interval, as the simulated core has them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean

from kernwright.families.accelerator.check.bench import Pace, Record, Task, perform
from kernwright.families.accelerator.check.jobs import Subject, listed_subjects, programmed_subject
from kernwright.families.accelerator.model.methods import Method, Program
from kernwright.families.accelerator.model.streams import Dice, candidates, shortest_input
from kernwright.families.accelerator.spec import AcceleratorSpec
from kernwright.harness.hardware.design import Design
from kernwright.harness.hardware.netlist import Netlist
from kernwright.harness.hardware.synthesis import ModeTiming
from kernwright.harness.toolchain import BuildError
from kernwright.progress import activity

_JOBS_FOR_AN_INTERVAL = 16
_SERIES_FOR_A_MEAN = 4
_LEAST_ACCEPTANCE = 1 / 64  # below it, a rejection sampler's jobs are too long to time on random input
_REFERENCE = Program(method=5, n=256, bits=12, keep_bits=12, bound=3329)


@dataclass
class Stopwatch:
    subject: Subject
    alone: list[Record] = field(default_factory=list)
    together: list[Record] = field(default_factory=list)

    def tasks(self, make_input: Callable[[], bytes], alone: int, together: int) -> Iterator[Task]:
        """So many jobs that each wait for `idle`, and so many back to back."""
        for records, count, pace in ((self.alone, alone, Pace(overlaps=False)), (self.together, together, Pace())):
            records.append(record := Record())
            jobs = [self.subject.job("timing", make_input()) for _ in range(count)]
            yield self.subject.task(jobs, pace, 0, record)

    @property
    def latency(self) -> float:
        return fmean(latency for record in self.alone for latency in record.latencies)

    @property
    def interval(self) -> float:
        return fmean((record.ends[-1] - record.ends[0]) / (len(record.ends) - 1) for record in self.together)


def fastest_input(method: Method, dice: Dice) -> bytes:
    """No candidate of it is rejected."""
    return candidates(method, [True] * method.spec.n, dice) if method.rejects else shortest_input(method, dice)


def _acceptance(method: Method) -> float:
    spec = method.spec
    return (spec.bound or 0) / (1 << (spec.keep_bits or spec.bits or 0)) if method.rejects else 1


def _random_input(method: Method, dice: Dice) -> bytes:
    """It is cut after the last candidate that the job needs."""
    pattern, needed, threshold = [], method.spec.n, _acceptance(method) * 2**32
    while needed:
        pattern.append(dice.between(0, 2**32 - 1) < threshold)
        needed -= pattern[-1]
    return candidates(method, pattern, dice)


def measure_modes(design: Design, spec: AcceleratorSpec) -> list[ModeTiming]:
    """Mode 255 is timed as ML-KEM's rejection sampler."""
    subjects, names = listed_subjects(spec), [mode.name for mode in spec.modes]
    if spec.programmable:
        subjects.append(programmed_subject(_REFERENCE, spec.lanes))
        names.append("programmed as mlkem-sample-ntt")
    watches, tasks, dice = [Stopwatch(subject) for subject in subjects], list[Task](), Dice("timing")
    for at, watch in enumerate(watches):
        method = watch.subject.method
        assert method
        if _LEAST_ACCEPTANCE <= _acceptance(method) < 1:
            for _ in range(_SERIES_FOR_A_MEAN):
                tasks += watch.tasks(partial(_random_input, method, dice), _JOBS_FOR_AN_INTERVAL, _JOBS_FOR_AN_INTERVAL)
        else:  # every job takes the same time
            tasks += watch.tasks(partial(fastest_input, method, dice), 1, 3)
            names[at] += ", with no candidate rejected" if _acceptance(method) < 1 else ""
    netlist = Netlist(design)
    with activity(f"timing {spec.name}"):
        for fault in perform(netlist, 2 * spec.lanes, tasks):
            raise BuildError(f"{spec.name}: {fault.function} fails while it is timed: {fault}\n  Run `check` on it.")
    sizes = [subject.method.spec.n if subject.method else 0 for subject in subjects]
    return [
        ModeTiming(watch.subject.mode, name, n, round(watch.latency, 2), round(watch.interval, 2))
        for watch, name, n in zip(watches, names, sizes, strict=True)
    ]
