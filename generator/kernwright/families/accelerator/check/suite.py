"""Everything that `kernwright check` does to a core."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kernwright.families.accelerator.check.bench import (
    QUIET,
    Bench,
    FaultError,
    Inputs,
    Job,
    Pace,
    Record,
    Script,
    Task,
    perform,
)
from kernwright.families.accelerator.check.jobs import PACES, Subject, listed_subjects, programmed_subject
from kernwright.families.accelerator.check.timing import Stopwatch, fastest_input
from kernwright.families.accelerator.check.vectors import vector_jobs
from kernwright.families.accelerator.model.methods import METHODS, PROGRAMMED_MODE, Method, Program
from kernwright.families.accelerator.model.streams import Dice, drawn_program
from kernwright.families.accelerator.spec import AcceleratorSpec
from kernwright.family import VERILOG
from kernwright.harness.hardware.design import Design
from kernwright.harness.hardware.netlist import UNKNOWN, Netlist
from kernwright.harness.report import CheckReport, Failure, TargetReport
from kernwright.harness.toolchain import BuildError
from kernwright.progress import activity

_CLOCKS_FOR_A_TASK = {"quick": 300, "full": 1200}  # a mode gets as many jobs as fit, and at least one
_TASKS_FOR_A_MODE = {"quick": 2, "full": len(PACES)}
_PROGRAMS_FOR_A_METHOD = {"quick": 3, "full": 12}
_MOST_PROGRAMMED_N = 1024
_SPARE_WIPE_CLOCKS = 16
_PARAMETER_ADDRESSES = (*range(8), *range(1024, 1024 + 4 * 128))
_RESETS_BESIDE_ZEROIZE: dict[str, list[Inputs]] = {
    "alone": [],
    "during a reset": [{"rst_n": 0, "zeroize": 1}] * 3,
    "before a reset": [{"rst_n": 1, "zeroize": 1}, QUIET, {"rst_n": 0, "zeroize": 0}],
}
# By word, values that are out of range for some method.
_BAD_WORDS = {
    "method": (8, 1 << 31),
    "n": (0, 1025, 1 + (1 << 11)),
    "bits": (0, 7, 9, 32, 33, 129, 8 + (1 << 11)),
    "keep_bits": (0, 32),
    "bound": (0, 1, 1025, (1 << 31) + 1),
    "row_count": (0, 129),
}


def check_core(design: Design, spec: AcceleratorSpec, level: str, vectors: Sequence[Path]) -> CheckReport:
    from_files, files = vector_jobs(spec, vectors) if vectors else ([], [])
    report = TargetReport(VERILOG, functions=len(spec.modes) + spec.programmable)
    try:
        netlist = Netlist(design)
    except BuildError as error:
        faults = [FaultError("build", str(error))]
    else:
        suite = _Suite(design, spec, level, netlist)
        with activity(f"simulating {spec.name}"):
            faults = list(suite.wrong_ports()) or suite.faults(from_files)
        report.ran, report.calls = ["gates simulated"], suite.jobs
    faults += [FaultError("edited", f"the code in {name} is not what was generated") for name in design.edited_files()]
    first = {(fault.function, fault.check): fault for fault in reversed(faults)}
    report.failures = [Failure(VERILOG, *place, str(fault)) for place, fault in reversed(first.items())]
    return CheckReport(spec.name, level, [report], sum(file.cases_run for file in files), vector_files=files)


class _Suite:
    def __init__(self, design: Design, spec: AcceleratorSpec, level: str, netlist: Netlist) -> None:
        self._spec, self._level, self._netlist, self._stated = spec, level, netlist, design.manifest.clocks or []
        self._dice, self._listed, self.jobs = Dice("check"), listed_subjects(spec), 0
        sizes = [*(mode.n for mode in spec.modes), *([_MOST_PROGRAMMED_N] if spec.programmable else [])]
        self._wipe_clocks = _SPARE_WIPE_CLOCKS + max(sizes)
        self._look_alikes: list[tuple[Job, Record, Record]] = []

    def wrong_ports(self) -> Iterator[FaultError]:
        netlist, bus_bits = self._netlist, 16 * self._spec.lanes
        widths = {"cmd_mode": 8, "s_axis_tdata": bus_bits, "s_axis_tkeep": bus_bits // 8}
        widths |= {"m_axis_tdata": bus_bits, "m_axis_tkeep": bus_bits // 8}
        widths |= dict.fromkeys(("clk", "rst_n", "zeroize", "idle", "cmd_valid", "cmd_ready", "s_enough"), 1)
        widths |= {f"{side}_axis_t{name}": 1 for side in "sm" for name in ("valid", "ready", "last")}
        widths |= {"m_axis_tuser": 1} | (
            {"cfg_we": 1, "cfg_addr": 12, "cfg_wdata": 32} if self._spec.programmable else {}
        )
        found = {name: port.width for name, port in (netlist.inputs | netlist.outputs).items()}
        for name, _ in sorted(widths.items() ^ found.items()):
            yield FaultError("ports", f"`{name}` is missing, surplus or of the wrong width")
        for output in netlist.outputs:
            allowed = {"m_axis_tready"} if output == "s_axis_tready" else set()
            for name in sorted(netlist.inputs_followed_by(output) - allowed):
                yield FaultError("protocol", f"`{output}` follows `{name}` without a register between")

    def faults(self, from_files: Sequence[tuple[Subject, list[Job]]]) -> list[FaultError]:
        watches = [Stopwatch(subject) for subject in self._listed]
        tasks = [
            Task(self._wipe_from_any_state, len(_PARAMETER_ADDRESSES) + 3 * self._wipe_clocks),
            *self._mixed_tasks(),
        ]
        for subject in (*self._listed, *self._programmed_subjects()):
            tasks += self._tasks_for(subject)
        for watch, mode in zip(watches, self._spec.modes, strict=True):
            tasks += watch.tasks(partial(fastest_input, Method.of(mode), self._dice), 1, 2)
        for subject, jobs in from_files:
            tasks += [self._task(subject, batch, PACES[1]) for batch in self._batches(subject, jobs)]
        if faults := perform(self._netlist, 2 * self._spec.lanes, tasks):
            return faults
        for job, one, other in self._look_alikes:
            if one.handshakes != other.handshakes:
                faults.append(FaultError("constant time", "the handshakes depend on more than what is rejected", job))
        for watch, stated in zip(watches, self._stated, strict=True):
            if (measured := (watch.latency, watch.interval)) != stated:
                message = f"{watch.subject.name} has the latency and interval {measured}, and {stated} are stated"
                faults.append(FaultError("clocks", message))
        return faults

    def _fitting(self, subject: Subject) -> int:
        return min(max(_CLOCKS_FOR_A_TASK[self._level] // subject.cost, 1), 12)

    def _batches(self, subject: Subject, jobs: Sequence[Job]) -> list[Sequence[Job]]:
        return [jobs[start : start + self._fitting(subject)] for start in range(0, len(jobs), self._fitting(subject))]

    def _task(
        self, subject: Subject, jobs: Sequence[Job], pace: Pace, seed: int = 0, record: Record | None = None
    ) -> Task:
        self.jobs += len(jobs)
        return subject.task(jobs, pace, seed or self.jobs, record or Record())

    def _tasks_for(self, subject: Subject) -> Iterator[Task]:
        """Short jobs come between whole ones, which they must not affect."""
        dice, fitting = self._dice, self._fitting(subject)
        if subject.method is None:
            yield self._task(subject, [subject.whole_job(dice, dice.between(0, 3))], dice.one_of(PACES))
            return
        for turn in range(1 if subject.program else _TASKS_FOR_A_MODE[self._level]):
            count = min(fitting, 4) if subject.program else fitting
            jobs = [subject.whole_job(dice, dice.between(0, 11) if count < 12 else number) for number in range(count)]
            for job in subject.short_jobs(dice):
                jobs.insert(dice.between(0, len(jobs) - 1), job)
            yield self._task(subject, jobs, dice.one_of(PACES) if subject.program else PACES[turn])
        if not subject.method.rejects:
            yield self._task(subject, subject.secret_jobs(dice), dice.one_of(PACES))
            return
        (one, other), pace, records = subject.look_alikes(dice), dice.one_of(PACES), (Record(), Record())
        self._look_alikes.append((one[0], *records))
        for jobs, record in zip((one, other), records, strict=True):
            yield self._task(subject, jobs, pace, seed=1, record=record)

    def _programmed_subjects(self) -> Iterator[Subject]:
        """Drawn parameters; the largest; and for each method, each word out of range."""
        dice, lanes = self._dice, self._spec.lanes
        for method, name in enumerate(METHODS) if self._spec.programmable else ():
            for turn in range(_PROGRAMS_FOR_A_METHOD[self._level]):
                is_long = turn == 0 and (self._level == "full" or name not in ("fixed-weight", "cdt"))
                program = drawn_program(method, _MOST_PROGRAMMED_N if is_long else 3 * lanes, dice)
                yield programmed_subject(program._replace(n=_MOST_PROGRAMMED_N) if is_long else program, lanes)
            program = drawn_program(method, 4, dice)
            changes: list[dict[str, Any]] = [{word: value} for word, values in _BAD_WORDS.items() for value in values]
            changes += [{"keep_bits": program.bits + 1}, {"bound": (1 << program.keep_bits % 32) + 1}]
            for change in changes:
                if self._is_refused(changed := program._replace(**change)):
                    yield programmed_subject(changed, lanes)
        if self._spec.programmable:
            rows = sorted(dice.between(0, 2**127 - 1) for _ in range(128))
            yield programmed_subject(Program(METHODS.index("cdt"), 1, 128, row_count=128, rows=rows), lanes)

    @staticmethod
    def _is_refused(program: Program) -> bool:
        """The table is left out, since it need not fit changed words."""
        return program._replace(rows=[0] * 128).as_method() is None

    def _mixed_tasks(self) -> Iterator[Task]:
        """Jobs of all modes back to back, and then a reset or a wipe in the middle of some."""
        dice, lanes = self._dice, self._spec.lanes
        known = {*range(len(self._listed)), *([PROGRAMMED_MODE] if self._spec.programmable else [])}
        unknown = {len(self._listed), PROGRAMMED_MODE - 1, PROGRAMMED_MODE} - known
        for turn in range(2 * _TASKS_FOR_A_MODE[self._level] + 2):
            subjects = [
                *self._listed,
                *(Subject(f"unknown mode {mode}", mode, None, lanes) for mode in sorted(unknown)),
            ]
            program = drawn_program(dice.between(0, len(METHODS) - 1), 2 * lanes, dice)
            subjects += [programmed_subject(program, lanes)] * 3 if self._spec.programmable else []
            chosen = [dice.one_of(subjects) for _ in range(16)]
            # The long ones have tasks of their own, and here only one of them ends.
            long = [subject for subject in chosen if self._fitting(subject) == 1]
            chosen = [subject for subject in chosen if subject not in long]
            interrupted = [dice.one_of(subjects).whole_job(dice, number) for number in range(3)]
            chosen[len(chosen) // 2 : len(chosen) // 2] = long[:1]
            jobs = [
                dice.one_of([subject.whole_job(dice, dice.between(0, 11))] * 8 + list(subject.short_jobs(dice)))
                for subject in chosen
            ]
            self.jobs += len(jobs)
            script = partial(self._interrupt_and_go_on, program, interrupted, jobs, turn)
            yield Task(script, sum(subject.cost for subject in chosen))

    def _interrupt_and_go_on(
        self, program: Program, interrupted: Sequence[Job], jobs: Sequence[Job], turn: int, bench: Bench
    ) -> Script:
        writes, pace = program.writes() if self._spec.programmable else [], PACES[turn // 2 % len(PACES)]
        yield from bench.write(writes)
        yield from bench.run(interrupted, pace, turn, Record(), most_clocks=Dice(turn).between(3, 40))
        if turn % 2:
            yield from bench.zeroize(self._wipe_clocks)
        else:
            yield from bench.reset()
            forgotten = Subject("mode 255 after a reset", PROGRAMMED_MODE, None, self._spec.lanes)
            yield from bench.run([forgotten.job("no parameters", b"")], pace, turn, Record())
            yield from bench.write(writes[:8])
        yield from bench.run(jobs, pace, turn, Record())

    def _wipe_from_any_state(self, bench: Bench) -> Script:
        """Shows that from every state, `zeroize` leaves 0 in all that does not hold the run-time parameters."""
        simulator = bench.simulator
        simulator.fill(bench.number, is_unknown=False)
        if self._spec.programmable:
            yield from bench.write((address, UNKNOWN) for address in _PARAMETER_ADDRESSES)
            for _ in range(2):
                yield QUIET
        must_be_clear = ~simulator.may_be_one(bench.number)

        def left() -> list[int]:
            return list(map(int, np.flatnonzero(simulator.may_be_one(bench.number) & must_be_clear)))

        for how, resets in _RESETS_BESIDE_ZEROIZE.items():
            simulator.fill(bench.number, is_unknown=True)
            yield {"zeroize": 0}
            yield from (inputs for inputs in resets)  # a list cannot be sent the outputs
            if not resets:
                yield from bench.zeroize(self._wipe_clocks)
            for _ in range(self._wipe_clocks if resets else 0):
                if not left():
                    break
                yield QUIET
            if bits := left():
                example = self._netlist.register_names.get(bits[0], "one without a name")
                raise FaultError("zeroize", f"{how}, it does not clear {len(bits)} bits of state, such as {example}")
