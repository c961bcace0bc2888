"""A timetable, played through on drawn jobs: no state is lost, and nothing runs before what it waits for."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from kernwright.library.keccak.jobs import Chore, Job
from kernwright.library.keccak.timetable import Lanes, Move, timetable


def drawn_tasks(rng):
    tasks = []
    for _ in range(rng.randint(1, 30)):
        after = rng.sample(tasks, min(len(tasks), rng.choice([0, 0, 1, 2])))
        if rng.random() < 0.3:
            tasks.append(Chore(after))
            continue
        blocks, chores = rng.randint(1, 6), [task for task in tasks if isinstance(task, Chore)]
        gates = {block: rng.choice(chores) for block in range(blocks) if chores and rng.random() < 0.3}
        tasks.append(
            Job("shake128", (("in", 168 * blocks - 8),), ("out", rng.choice([32, 504])), after=after, gates=gates)
        )
    return tasks


@settings(max_examples=300)
@given(
    st.integers(0, 1 << 32),
    st.sampled_from([Lanes(1, 1.5), Lanes(2, 1.5), Lanes(4, 1.5), Lanes(4, 3.4), Lanes(8, 1.5)]),
)
def test_any_jobs(seed, lanes):
    tasks, finished, states = drawn_tasks(random.Random(seed)), set(), {}
    for event in timetable(tasks, lanes):
        if isinstance(event, Chore):
            assert finished.issuperset(event.after) and -1 not in states  # it may use the sponge
            finished.add(event)
        elif isinstance(event, Move):
            assert event.place not in states and (event.source < 0) != (event.place < 0)
            states[event.place] = states.pop(event.source)
        else:
            places = {turn.place for turn in event}
            assert len(places) == len(event) and max(places) < lanes.ways
            assert len(event) == 1 if min(places) < 0 else places >= {place for place in states if place >= 0}
            for job, place, done in event:
                assert states.pop(place, (job, 0)) == (job, done)
                assert finished.issuperset(
                    [*job.after, *(chore for block, chore in job.gates.items() if block <= done)]
                )
                states |= {place: (job, done + 1)} if done + 1 < job.permutations else {}
            finished.update(job for job, _, done in event if done + 1 == job.permutations)
    assert finished == set(tasks) and not states
