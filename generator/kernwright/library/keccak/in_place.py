"""Two rounds of Keccak for general registers that hold the 25 lanes, and only three values more.

The first leaves each lane where it finds it, which spills one value. The second spills three, and brings each lane
back to the register of its name. A value that should take that register is given that name.
"""

from collections.abc import Mapping
from itertools import product

from kernwright.library.keccak.lanes import LaneOps, Word
from kernwright.library.keccak.rounds import Column, Place, effect_on, moved_word, source_of

State = Mapping[Place, Word]

# Each lane of a plane comes twice: for its term, then to be overwritten, once the terms that read it are made.
_CHI_STEPS = (2, 1, 0, 2, 4, 1, 3, 0, 4, 3)
# Pi taken twice has two cycles of 12 lanes. The first reads all of column 0, and so frees a register for the second.
# With these starts, and theta's effects in this order, each register is free in time and no value is copied.
_CYCLE_STARTS, _CYCLE_LENGTH, _EFFECTS_ORDER = ((1, 0, 0), (2, 2, 0)), 12, (1, 3, 0, 2, 4)


def lane_name(x: int, y: int) -> str:
    return f"A[{x},{y}]"


def _cycle(ops: LaneOps, start: Place) -> list[Place]:
    """Each place is that from which two rounds move a lane to the place before it."""
    places = [start]
    while len(places) < _CYCLE_LENGTH:
        places.append(source_of(ops, *source_of(ops, *places[-1])))
    return places


def _chi(ops: LaneOps, moved: State) -> dict[Place, Word]:
    after, terms = {}, dict[int, Word]()
    for y in range(5):
        words = [moved[x, y, 0] for x in range(5)]
        for x in _CHI_STEPS:
            if x in terms:
                after[x, y, 0] = ops.xor(words[x], terms.pop(x))
            else:
                terms[x] = ops.chi_term(words, x)
    return after


def staying_round(ops: LaneOps, state: State) -> dict[Place, Word]:
    """Theta finishes a column as soon as it can, so that no more than four parities and effects are alive at once."""
    parities, effects, moved = dict[Column, Word](), dict[Column, Word](), dict[Place, Word]()
    goals = {source_of(ops, *at): at for at in state}
    # The columns whose parities are taken, those whose effects are then known, and those that take their effects.
    stages = (((0, 2, 1), (1,), (1,)), ((4,), (3, 0), (0,)), ((3,), (), (3,)), ((), (2, 4), (2, 4)))
    with ops.k.together():
        for summed, known, finished in stages:
            for y, x in product(range(5), summed):
                parities[x, 0] = ops.xor(parities[x, 0], state[x, y, 0]) if y else state[x, y, 0]
            effects |= {(x, 0): effect_on(ops, parities, x, 0) for x in known}
            for at in (goals[x, y, 0] for x, y in product(finished, range(5))):
                moved[at] = moved_word(ops, state.__getitem__, effects, *at)
        after = _chi(ops, moved)
    # This lane ends in a spare register, so that the next round finds a free one at the start of its first cycle.
    stray = after[source_of(ops, *_cycle(ops, _CYCLE_STARTS[0])[-1])]
    for at, word in (*moved.items(), *after.items()):
        if word is not stray:
            word.value.named(lane_name(*source_of(ops, *at)[:2]))
    return after


def homing_round(ops: LaneOps, state: State) -> dict[Place, Word]:
    """Theta walks the cycles, so that each result takes the register that was read last."""
    walk = [(0, 0, 0), *(at for start in _CYCLE_STARTS for at in _cycle(ops, start))]
    # The lanes that the walk reads last have to wait in memory, so the parities take them first.
    late = [source_of(ops, *at) for at in reversed(walk)]
    columns = [[(x, 0, 0), *(at for at in late if at[0] == x and at[1])] for x in range(5)]
    with ops.k.together():
        parities = {(x, 0): state[x, 0, 0] for x in range(5)}
        for step, x in product(range(1, 5), range(5)):
            parities[x, 0] = ops.xor(parities[x, 0], state[columns[x][step]])
        effects = {(x, 0): effect_on(ops, parities, x, 0) for x in _EFFECTS_ORDER}
        moved = {at: moved_word(ops, state.__getitem__, effects, *at) for at in walk}
        after = _chi(ops, moved)
    for (x, y, _), word in (*moved.items(), *after.items()):
        word.value.named(lane_name(x, y))
    return after
