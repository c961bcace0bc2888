"""A timetable that keeps the lanes of a multi-way Keccak full, and the calls that carry it out."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from kernwright.library.glue import plus
from kernwright.library.keccak.jobs import Chore, Job, Task

# A state that is in no lane. The sponge's serves a job to its end; one that may have to wait is at PARKED or below.
SPONGE, PARKED = -1, -2
_MOVE_PRICE = 0.03  # in single permutations
_DEADLINES_TRIED = 6


def _state(place: int) -> str:
    return "w->sponge" if place == SPONGE else plus("w->parked", (25, str(PARKED - place) * (place < PARKED)))


class Lanes(NamedTuple):
    ways: int
    price: float  # of a multi-way permutation, in single ones


class Turn(NamedTuple):
    """A job's part in one permutation."""

    job: Job
    place: int
    done: int  # of its permutations, before this one


class Move(NamedTuple):
    job: Job
    source: int
    place: int


Tick = list[Turn]  # one call of a permutation
Event = Chore | Move | Tick


def timetable(tasks: Sequence[Task], lanes: Lanes, interrupts: bool = False) -> list[Event]:
    """Each task comes after those that it waits for. One job may begin before all its input is there, if that pays.

    If it `interrupts`, a job may have to give up its lane, so that all lanes finish together.
    """
    early = [None, *(task for task in tasks if isinstance(task, Job) and task.gates)][:2]
    plans = [list(_Planner(tasks, lanes, job).events()) for job in early]
    if interrupts:
        least = -(-sum(task.permutations for task in tasks if isinstance(task, Job)) // lanes.ways)
        deadlines = range(least, least + _DEADLINES_TRIED)
        plans += [list(_Planner(tasks, lanes, early[-1], deadline).events()) for deadline in deadlines]
    return min(plans, key=lambda plan: _price(plan, lanes) + interrupts * _MOVE_PRICE * len(_moves(plan)))


def _moves(events: Sequence[Event]) -> list[Move]:
    return [event for event in events if isinstance(event, Move)]


def parked_states(events: Sequence[Event]) -> int:
    return 1 + PARKED - min([PARKED, *(move.place for move in _moves(events))])


def _price(events: Sequence[Event], lanes: Lanes) -> float:
    calls = keccak_calls(events, lanes.ways)
    return lanes.price * calls["multi_way"] + calls["single"]


class _Planner:
    """At each tick, the jobs with the longest chain of permutations still ahead of them go first.

    With a `deadline`, in ticks, one that could not otherwise meet it takes the lane of one that can wait.
    """

    def __init__(self, tasks: Sequence[Task], lanes: Lanes, early: Job | None, deadline: int = 0) -> None:
        self._ticks_left = deadline or float("inf")
        self._lanes, self._early, self._waiting = lanes, early, dict.fromkeys(tasks)
        self._places, self._done, self._behind = dict[Job, int](), Counter[Job](), Counter[Task]()
        for task in reversed(tasks):
            own = task.permutations if isinstance(task, Job) else 0
            gates = (
                [(chore, block if task is early else 0) for block, chore in task.gates.items()]
                if isinstance(task, Job)
                else []
            )
            for earlier, block in (*((each, 0) for each in task.after), *gates):
                self._behind[earlier] = max(self._behind[earlier], own - block + self._behind[task])

    def _can_go(self, task: Task) -> bool:
        gates = task.gates.items() if isinstance(task, Job) else ()
        needed = [chore for block, chore in gates if task is not self._early or block <= self._done[task]]
        return task in self._waiting and not any(each in self._waiting for each in (*task.after, *needed))

    def events(self) -> Iterator[Event]:
        while self._waiting:
            ready = [task for task in self._waiting if self._can_go(task)]
            if chore := next((task for task in ready if isinstance(task, Chore)), None):
                del self._waiting[chore]
                yield chore
                continue
            jobs = [task for task in ready if isinstance(task, Job)]
            jobs.sort(key=self._chain, reverse=True)
            yield from (
                self._alone(jobs[0])
                if min(len(jobs), self._lanes.ways) < self._lanes.price
                else self._side_by_side(jobs)
            )

    def _chain(self, job: Job) -> int:
        return job.permutations - self._done[job] + self._behind[job]

    def _moved(self, job: Job, place: int) -> Iterator[Move]:
        if self._places.get(job, place) != place:
            yield Move(job, self._places[job], place)
        self._places[job] = place

    def _tick(self, jobs: Sequence[Job]) -> Tick:
        turns = [Turn(job, self._places[job], self._done[job]) for job in sorted(jobs, key=self._places.__getitem__)]
        self._done.update(jobs)
        self._ticks_left -= 1
        for job in (job for job in jobs if self._done[job] == job.permutations):
            del self._waiting[job], self._places[job]
        return turns

    def _alone(self, job: Job) -> Iterator[Event]:
        if self._places.get(job, 0) >= 0:
            yield from self._moved(job, PARKED if job is self._early else SPONGE)
        yield self._tick([job])
        while job is not self._early and job in self._waiting:
            yield self._tick([job])

    def _side_by_side(self, jobs: Sequence[Job]) -> Iterator[Event]:
        """The permutation changes every lane, so a job that is in one either takes part or leaves."""
        if (early := self._early) and early in self._places and early not in jobs:
            yield from self._moved(early, PARKED)
        yield from self._interruptions(jobs)
        running = [job for job, place in self._places.items() if place >= 0]
        free = [lane for lane in range(self._lanes.ways) if lane not in self._places.values()]
        for job, lane in zip([job for job in jobs if job not in running], free, strict=False):
            yield from self._moved(job, lane)
            running.append(job)
        yield self._tick(running)

    def _interruptions(self, jobs: Sequence[Job]) -> Iterator[Move]:
        running = [job for job in jobs if self._places.get(job, SPONGE) >= 0]
        urgent = [job for job in jobs if job not in running and self._chain(job) >= self._ticks_left]
        for job in urgent[self._lanes.ways - len(running) :]:
            if running and self._chain(running[-1]) < min(self._chain(job), self._ticks_left):
                free = (place for place in count(PARKED - 1, -1) if place not in self._places.values())
                yield from self._moved(patient := running.pop(), PARKED if patient is self._early else next(free))


def statements(event: Move | Tick, own: Callable[[str], str], permute: str) -> Iterator[str]:
    """Yields the C of one event. `own` gives a function its target's name, and `permute` takes one state."""

    def call(function: str, place: int, *arguments: object) -> str:
        form, state = ("wide", f"w->lanes + {place}") if place >= 0 else ("one", _state(place))
        return f"{own(f'{function}_{form}')}({', '.join(map(str, (state, *arguments)))});"

    if isinstance(event, Move):
        yield f"/* {event.job.name} goes on {f'in lane {event.place}' if event.place >= 0 else 'alone'} */"
        lane, single = max(event.source, event.place), min(event.source, event.place)
        yield call("fill" if event.place >= 0 else "empty", lane, _state(single))
        return
    for job, place, done in event:
        yield from [f"/* Lane {place}: {job.name} */" if place >= 0 else f"/* {job.name} */"] if done == 0 else []
        if not job.state:
            yield from (call(function, place, *arguments) for function, *arguments in _before(job, done))
        elif place >= 0:
            yield call("fill", place, job.state)
    job, place, _ = event[0]
    yield f"{own('permute_wide')}(w->lanes);" if place >= 0 else f"{own(permute)}({job.state or _state(place)});"
    for job, place, done in event:
        if job.state:
            yield from [call("empty", place, job.state)] if place >= 0 else []
        elif (start := (done + 1 - job.blocks_in) * job.rate) >= 0:
            yield call("take", place, 0, f"{job.out[0]} + {start}", min(job.out[1] - start, job.rate) // 8)


def _before(job: Job, done: int) -> Iterator[tuple[str, ...]]:
    if done == 0:
        yield ("clear",)
    low, start = done * job.rate, 0
    for place, size in job.pieces:
        first, end = max(start, low), min(start + size, low + job.rate)
        if first < end:
            yield "give", f"{(first - low) // 8}", f"{place} + {first - start}", f"{(end - first) // 8}"
        start += size
    if done == job.blocks_in - 1:
        yield "pad", f"{(start - low) // 8}", job.ending, f"{job.rate // 8}"


def keccak_calls(events: Sequence[Event], ways: int) -> dict[str, int]:
    ticks = [event for event in events if isinstance(event, list)]
    wide = [tick for tick in ticks if tick[0].place >= 0]
    return {
        "single": len(ticks) - len(wide),
        "multi_way": len(wide),
        "ways": ways,
        "states_in_lanes": sum(map(len, wide)),
    }


def calls_line(operation: str, calls: Mapping[str, int]) -> str:
    lanes = f" and {calls['multi_way']} {calls['ways']}-way, which hold {calls['states_in_lanes']} states"
    return f"Keccak calls in {operation}, with no refill: {calls['single']} single{lanes * bool(calls['multi_way'])}"
