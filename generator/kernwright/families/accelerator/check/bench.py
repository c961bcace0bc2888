"""Drives one simulated core, and holds every clock to the protocol.

A script is a generator. It yields a clock's inputs, and is sent the outputs before that clock's edge.
"""

import random
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kernwright.families.accelerator.model.packets import Beat, beats_of
from kernwright.harness.hardware.netlist import BENCHES, UNKNOWN, Bits, Netlist, Simulator

Inputs = dict[str, Bits | int]
Script = Generator[Inputs, Mapping[str, Bits], None]

# The source ends its packet with the data, or with an empty beat after it; or it sends on until it sees `s_enough`,
# and then ends the packet at once, or only when the output is complete.
Ending = Literal["unasked", "empty beat", "when told", "after the output"]

QUIET: Inputs = {"rst_n": 1, "zeroize": 0, "cmd_valid": 0, "s_axis_tvalid": 0, "m_axis_tready": 0, "cfg_we": 0}
_CONTROL = ("idle", "cmd_ready", "s_axis_tready", "s_enough", "m_axis_tvalid")
_PAYLOAD = ("m_axis_tdata", "m_axis_tkeep", "m_axis_tlast", "m_axis_tuser")
_MOST_LATE_BEATS = 64


class FaultError(Exception):
    def __init__(self, check: str, message: str, job: "Job | None" = None) -> None:
        super().__init__(f"{job.label}: {message}" if job else message)
        self.check, self.function = check, job.function if job else ""


@dataclass(frozen=True)
class Job:
    function: str  # the mode, in words
    label: str
    mode: int
    data: bytes
    answer: Sequence[Beat]
    patience: int  # the most clocks for which it may make no transfer
    ending: Ending = "unasked"
    is_secret: bool = False  # every bit of its data is unknown, so the handshakes stay known only if they ignore it


class Pace(NamedTuple):
    """The chance that each side is willing in a clock."""

    commands: float = 1
    source: float = 1
    sink: float = 1
    overlaps: bool = True  # a command need not wait for `idle`


@dataclass
class _Flight:
    job: Job
    beats: deque[Beat]  # still to send
    started: int = 0
    beats_received: int = 0
    late_beats: int = 0
    is_told: bool = False
    is_answered: bool = False


@dataclass
class Record:
    """Of one series of jobs."""

    handshakes: list[tuple[int, ...]] = field(default_factory=list)
    latencies: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)  # the clock of each job's last output beat


def known(outputs: Mapping[str, Bits], job: Job | None = None) -> tuple[int, ...]:
    for name in (name for name in _CONTROL if outputs[name].unknown):
        if job and job.is_secret:
            raise FaultError("constant time", f"`{name}` depends on the data", job)
        raise FaultError("unknown value", f"`{name}` depends on something that is undefined", job)
    return tuple(outputs[name].value for name in _CONTROL)


class Bench:
    def __init__(self, simulator: Simulator, number: int, bus_bytes: int) -> None:
        self.simulator, self.number, self.bus_bytes = simulator, number, bus_bytes

    def reset(self) -> Script:
        """The other inputs are unknown meanwhile, since no transfer counts."""
        yield {"rst_n": 0, "zeroize": 0}
        if (state := known((yield QUIET))) != (1, 1, 0, 0, 0):
            raise FaultError("reset", f"after it, {dict(zip(_CONTROL, state, strict=True))}")

    def zeroize(self, most_clocks: int) -> Script:
        yield {"rst_n": 1, "zeroize": 1, "cfg_we": 0}
        for _ in range(most_clocks):
            idle, cmd_ready, *others = known((yield QUIET))
            if any(others) or idle != cmd_ready:
                raise FaultError("zeroize", "a job outlives it, or `cmd_ready` and `idle` differ")
            if idle:
                return
        raise FaultError("zeroize", f"it takes more than {most_clocks} clocks")

    def write(self, words: Iterable[tuple[int, Bits | int]]) -> Script:
        for address, word in words:
            yield QUIET | {"cfg_we": 1, "cfg_addr": address, "cfg_wdata": word}

    def run(self, jobs: Sequence[Job], pace: Pace, seed: int, record: Record, most_clocks: int = -1) -> Script:
        """With `most_clocks`, it may stop in the middle of the jobs."""
        series = _Series(jobs, pace, seed, self.bus_bytes, record)
        while not series.is_over and series.clock != most_clocks:
            inputs = series.inputs()
            series.observe(inputs, (yield inputs))
        if series.is_over and not known((yield QUIET))[0]:
            raise FaultError("protocol", "`idle` is low after the last job", jobs[-1])


class _Series:
    def __init__(self, jobs: Sequence[Job], pace: Pace, seed: int, bus_bytes: int, record: Record) -> None:
        self._pace, self._rng, self._bus_bytes, self._record = pace, random.Random(seed), bus_bytes, record
        self._unsent = deque(_Flight(job, deque(self._beats_for(job))) for job in jobs)
        # A flight is in all three at first. The source may offer a beat before its command has passed.
        self._sending, self._receiving = self._unsent.copy(), self._unsent.copy()
        self.clock = self._last_transfer = 0
        self._offers_command, self._beat = False, Inputs()
        self._stalled: tuple[Bits, ...] | None = None

    @property
    def is_over(self) -> bool:
        return not (self._sending or self._receiving)

    @property
    def _open_inputs(self) -> int:
        """The packets whose command has passed, and whose last beat has not."""
        return len(self._sending) - len(self._unsent)

    @property
    def _open_outputs(self) -> int:
        return len(self._receiving) - len(self._unsent)

    def _beats_for(self, job: Job) -> list[Beat]:
        if job.ending in ("unasked", "empty beat"):
            return beats_of(job.data, self._bus_bytes, ends_partly=job.ending == "empty beat")
        whole = job.data + self._rng.randbytes(-len(job.data) % self._bus_bytes)
        return [beat._replace(last=0) for beat in beats_of(whole, self._bus_bytes)] if whole else []

    def _next_beat(self, flight: _Flight) -> Inputs:
        """Bytes that are not kept are unknown."""
        heeds_enough = flight.job.ending in ("when told", "after the output")
        if heeds_enough and flight.is_told:
            if flight.job.ending == "after the output" and not flight.is_answered:
                return {}
            beat = Beat(0, (1 << self._rng.randint(0, self._bus_bytes)) - 1, last=1)
        elif flight.beats:
            beat = flight.beats.popleft()
        elif flight.late_beats == _MOST_LATE_BEATS:
            raise FaultError("protocol", "`s_enough` never comes", flight.job)
        else:
            flight.late_beats += 1
            beat = Beat(self._rng.getrandbits(8 * self._bus_bytes), (1 << self._bus_bytes) - 1, 0)
        data = UNKNOWN if flight.job.is_secret else Bits(beat.data, -1 << 8 * beat.keep.bit_length())
        return {"s_axis_tvalid": 1, "s_axis_tdata": data, "s_axis_tkeep": beat.keep, "s_axis_tlast": beat.last}

    def inputs(self) -> Inputs:
        draw, pace, is_busy = self._rng.random, self._pace, bool(self._open_inputs or self._open_outputs)
        if self._unsent and not self._offers_command and (pace.overlaps or not is_busy):
            self._offers_command = draw() < pace.commands
        if self._sending and not self._beat and draw() < pace.source:
            self._beat = self._next_beat(self._sending[0])
        inputs = QUIET | self._beat | {"m_axis_tready": int(draw() < pace.sink)}
        if self._offers_command:
            inputs |= {"cmd_valid": 1, "cmd_mode": self._unsent[0].job.mode}
        if self._offers_command or is_busy:
            inputs["cfg_we"] = UNKNOWN  # such a write must be ignored
        return inputs

    def observe(self, inputs: Inputs, outputs: Mapping[str, Bits]) -> None:
        job = (self._receiving or self._sending)[0].job
        secret = (flight.job for flight in self._receiving if flight.job.is_secret)
        idle, cmd_ready, s_ready, enough, m_valid = state = known(outputs, next(secret, job))
        self._record.handshakes.append(state)
        is_told = bool(self._open_inputs) and self._sending[0].is_told
        payload = tuple(outputs[name] for name in _PAYLOAD)
        for is_broken, rule in (
            (idle == bool(self._open_inputs or self._open_outputs), f"`idle` is {idle}"),
            ((s_ready or enough) and not self._open_inputs, "it asks for input, or refuses it, without a command"),
            (is_told and not enough, "`s_enough` falls before the packet's end"),
            (m_valid and not self._open_outputs, "it gives a beat that belongs to no job"),
            (self._stalled and (not m_valid or payload != self._stalled), "an output beat changes before its transfer"),
            (self.clock - self._last_transfer > job.patience, "the core stops"),
        ):
            if is_broken:
                raise FaultError("protocol", f"{rule}, at clock {self.clock}", job)
        self._stalled = payload if m_valid and not inputs["m_axis_tready"] else None
        if m_valid and inputs["m_axis_tready"]:
            self._receive(payload)
        if enough:
            self._sending[0].is_told = True
        if self._beat and s_ready:
            if self._beat["s_axis_tlast"]:
                self._sending.popleft()
            self._beat, self._last_transfer = {}, self.clock
        if self._offers_command and cmd_ready:
            self._unsent.popleft().started = self._last_transfer = self.clock
            self._offers_command = False
        self.clock += 1

    def _receive(self, payload: Sequence[Bits]) -> None:
        flight = self._receiving[0]
        job, wanted = flight.job, flight.job.answer[flight.beats_received]
        for name, got, right in zip(_PAYLOAD, payload, wanted, strict=True):
            is_data = name == "m_axis_tdata"
            may_vary = (1 << 8 * wanted.keep.bit_length()) - 1 if is_data and job.is_secret else 0
            place = f"`{name}` of output beat {flight.beats_received}"
            if got.unknown & ~may_vary:
                check = "constant time" if job.is_secret else "unknown value"
                raise FaultError(
                    check, f"{place} depends on {'the data' if job.is_secret else 'an unknown value'}", job
                )
            if difference := (got.value ^ right) & ~may_vary:
                at = ((difference & -difference).bit_length() - 1) // 16 * 16
                ours, theirs = got.value >> at & 0xFFFF, right >> at & 0xFFFF
                raise FaultError("result", f"{place} has {ours:#x} from bit {at}, where {theirs:#x} is right", job)
        flight.beats_received, self._last_transfer = flight.beats_received + 1, self.clock
        if wanted.last:
            self._receiving.popleft().is_answered = True
            self._record.latencies.append(self.clock - flight.started)
            self._record.ends.append(self.clock)


class Task(NamedTuple):
    """Work for one bench, which has just been reset."""

    script: Callable[[Bench], Script]
    cost: int  # roughly its clocks


def perform(netlist: Netlist, bus_bytes: int, tasks: Iterable[Task]) -> list[FaultError]:
    """Shares the tasks among the benches, the longest first. Each starts from a state that is wholly unknown."""
    simulator, faults = Simulator(netlist), list[FaultError]()
    waiting = sorted(tasks, key=lambda task: task.cost)

    def work(bench: Bench) -> Script:
        while waiting:
            script = waiting.pop().script
            simulator.fill(bench.number, is_unknown=True)
            try:
                yield from bench.reset()
                yield from script(bench)
            except FaultError as fault:
                faults.append(fault)

    scripts = [work(Bench(simulator, number, bus_bytes)) for number in range(BENCHES)]
    inputs = [next(script, None) for script in scripts]
    while any(inputs):
        for number, outputs in enumerate(simulator.clock(inputs)):
            try:
                inputs[number] = scripts[number].send(outputs) if outputs else None
            except StopIteration:
                inputs[number] = None
    return faults
