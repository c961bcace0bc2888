"""A timetable that keeps the lanes of a multi-way Keccak full, and the calls that carry it out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from kernwright.library.keccak.hashes import HASHES

Piece = tuple[str, int]  # a C expression, and the bytes there: whole words


@dataclass(frozen=True, eq=False)
class Job:
    function: str
    pieces: tuple[Piece, ...]
    out: Piece
    suffix: bytes = b""
    after: "tuple[Job, ...]" = ()
    name: str = ""

    @property
    def rate(self) -> int:
        return HASHES[self.function].rate

    @property
    def blocks_in(self) -> int:
        return sum(size for _, size in self.pieces) // self.rate + 1

    @property
    def permutations(self) -> int:
        return self.blocks_in - 1 + -(-self.out[1] // self.rate)

    @property
    def ending(self) -> int:
        """The suffix and the start of the padding, as a little-endian number."""
        return int.from_bytes(self.suffix + bytes([HASHES[self.function].padding]), "little")


def timetable(jobs: Sequence[Job], ways: int) -> list[list[tuple[int, Job, int]]]:
    """For each permutation: the busy lanes, with each one's job and how far that has come. Long jobs go first."""
    waiting = sorted(jobs, key=lambda job: (not any(job in other.after for other in jobs), -job.permutations))
    running: dict[int, tuple[Job, int]] = {}
    table = []
    while waiting or running:
        unfinished = [*waiting, *(job for job, _ in running.values())]
        ready = [job for job in waiting if not any(each in unfinished for each in job.after)]
        for lane, job in zip([lane for lane in range(ways) if lane not in running], ready, strict=False):
            running[lane] = job, 0
            waiting.remove(job)
        table.append([(lane, job, done) for lane, (job, done) in sorted(running.items())])
        running = {lane: (job, done + 1) for lane, (job, done) in running.items() if done + 1 < job.permutations}
    return table


def statements(jobs: Sequence[Job], ways: int, own: Callable[[str], str]) -> Iterator[str]:
    """Yields the C of one stage. `own` gives a function its target's name. One job alone takes the single sponge."""
    ways = ways if len(jobs) > 1 else 1
    form, state = ("wide", "w->lanes") if ways > 1 else ("one", "w->sponge")
    for busy in timetable(jobs, ways):
        for lane, job, done in busy:
            yield from [f"/* Lane {lane}: {job.name} */"] if done == 0 else []
            yield from (f"{own(f'{call}_{form}')}({state} + {lane}{rest});" for call, rest in _before(job, done))
        yield f"{own('permute_wide' if ways > 1 else 'permute')}({state});"
        for lane, job, done in busy:
            if (start := (done + 1 - job.blocks_in) * job.rate) >= 0:
                words = min(job.out[1] - start, job.rate) // 8
                yield f"{own(f'take_{form}')}({state} + {lane}, {job.out[0]} + {start}, {words});"


def _before(job: Job, done: int) -> Iterator[tuple[str, str]]:
    if done == 0:
        yield "clear", ""
    low, start = done * job.rate, 0
    for place, size in job.pieces:
        first, end = max(start, low), min(start + size, low + job.rate)
        if first < end:
            yield "give", f", {(first - low) // 8}, {place} + {first - start}, {(end - first) // 8}"
        start += size
    if done == job.blocks_in - 1:
        yield "pad", f", {(start - low) // 8}, {job.ending:#x}, {job.rate // 8}"


def keccak_calls(stages: Sequence[Sequence[Job]], ways: int) -> dict[str, int]:
    shared = [jobs for jobs in stages if len(jobs) > 1 < ways]
    in_lanes = sum(job.permutations for jobs in shared for job in jobs)
    return {
        "single": sum(job.permutations for jobs in stages for job in jobs) - in_lanes,
        "multi_way": sum(len(timetable(jobs, ways)) for jobs in shared),
        "ways": ways,
        "states_in_lanes": in_lanes,
    }
