"""The jobs that `check` gives a mode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import log2
from typing import get_args

from kernwright.families.accelerator.check.bench import Bench, Ending, Job, Pace, Record, Script, Task
from kernwright.families.accelerator.model.methods import PROGRAMMED_MODE, Method, Program
from kernwright.families.accelerator.model.packets import answer_to
from kernwright.families.accelerator.model.streams import Dice, candidates, rejection_pattern, shortest_input
from kernwright.families.accelerator.spec import AcceleratorSpec
from kernwright.families.sampler.model.reading import cdt_rows, field_bits

PACES = (Pace(), Pace(0.7, 0.7, 0.7), Pace(1, 1, 0.3), Pace(0.3, 0.35, 1), Pace(0.5, 0.9, 0.9, overlaps=False))
_SPARE_CLOCKS = 400  # beyond a job's own, before the core counts as stuck


@dataclass(frozen=True)
class Subject:
    """A mode of the core. For mode 255 it has the parameters that must be written first."""

    name: str
    mode: int
    method: Method | None  # None if the core must not know it
    lanes: int
    program: Program | None = None

    @cached_property
    def cost(self) -> int:
        """A rough upper bound on the clocks of one job, without stalls."""
        if self.method is None:
            return 8
        spec, bits = self.method.spec, field_bits(self.method.spec)
        rows = len(cdt_rows(spec))
        rounds = 1 + spec.n * max(2 * bits, 32, 0 if self.program else rows * bits // 8) // (16 * self.lanes)
        if self.method.sampler.method == "fixed-weight":
            keys = max(2 * spec.n, 4 * self.lanes)
            return int(keys / self.lanes * (log2(keys) + 1) ** 2)
        return 8 + rounds * (rows + 1 if self.program else 2)

    def job(self, label: str, data: bytes, ending: Ending = "unasked") -> Job:
        answer = answer_to(self.method, data, 2 * self.lanes)
        return Job(self.name, label, self.mode, data, answer, 4 * self.cost + _SPARE_CLOCKS, ending)

    def task(self, jobs: Sequence[Job], pace: Pace, seed: int, record: Record) -> Task:
        def script(bench: Bench) -> Script:
            yield from bench.write(self.program.writes() if self.program else ())
            yield from bench.run(jobs, pace, seed, record)

        return Task(script, len(jobs) * self.cost)

    def whole_job(self, dice: Dice, number: int) -> Job:
        """In turn with each way to end the packet, with and without edge cases, and with and without a surplus."""
        has_edges, ending = number % 3 != 1, get_args(Ending)[number % 4]
        data = shortest_input(self.method, dice, has_edges) if self.method else dice.bytes(3 * self.lanes)
        surplus = dice.bytes(dice.one_of([0, 1, dice.between(0, 12 * self.lanes)]))
        return self.job(f"{'edge cases' if has_edges else 'random'}, ended {ending}", data + surplus, ending)

    def short_jobs(self, dice: Dice) -> Iterator[Job]:
        data, bus_bytes = shortest_input(self.method, dice) if self.method else b"1", 2 * self.lanes
        most = max(len(data) - 1, 0)
        for size in sorted({0, most, most // bus_bytes * bus_bytes, dice.between(0, most)}):
            yield self.job(f"{size} of {len(data)} bytes", data[:size], dice.one_of(["unasked", "empty beat"]))

    def secret_jobs(self, dice: Dice) -> list[Job]:
        """For a method that rejects nothing."""
        jobs = self.whole_job(dice, dice.between(0, 3)), dice.one_of(list(self.short_jobs(dice)))
        return [replace(job, is_secret=True, label=f"unknown data, {job.label}") for job in jobs]

    def look_alikes(self, dice: Dice) -> list[list[Job]]:
        """Two series for a rejection sampler, whose inputs share only which candidates are rejected."""
        assert self.method
        patterns = [rejection_pattern(self.method, dice, rejected) for rejected in (1, 2)]
        # Whole bytes, so that no padding can count as a candidate.
        patterns = [pattern + [True] * (-len(pattern) % 8) for pattern in (*patterns, patterns[0][:-8])]
        return [[self.job("look-alikes", candidates(self.method, each, dice)) for each in patterns] for _ in range(2)]


def listed_subjects(spec: AcceleratorSpec) -> list[Subject]:
    return [Subject(f"mode {at} ({mode.name})", at, Method.of(mode), spec.lanes) for at, mode in enumerate(spec.modes)]


def programmed_subject(program: Program, lanes: int) -> Subject:
    return Subject(f"mode 255 (words {list(program[:8])})", PROGRAMMED_MODE, program.as_method(), lanes, program)
