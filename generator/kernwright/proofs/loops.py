"""Runs a function whose count is a variable, by taking one lap of each loop over that count in place of them all."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

from kernwright.machine.executor import Block, Steps
from kernwright.machine.ir import Phys
from kernwright.machine.listing import Statement
from kernwright.machine.steps import Step
from kernwright.machine.terms import NotSymbolicError, Term
from kernwright.proofs.machine import Machine

Place = Phys | range  # a register, or addresses on the stack
State = dict[Place, Term]  # of the places that a loop writes, other than its counter


class CountedLoops(Machine):
    """The count is at least 1. Such a loop is one block, and counts down to zero."""

    _starts: frozenset[Statement] = frozenset()
    _has_left = False

    @cached_property
    def count(self) -> Term:
        return self.t.variable("count", 0, self.word_bits)

    @abstractmethod
    def summarise(self, before: State, after_one: State, lap: Callable[[State], State]) -> State:
        """Returns the state after all laps. `lap` runs one from a state that may stand for any."""

    def run(self, blocks: Sequence[Block]) -> Step:
        self._starts = frozenset(block.steps[0][0] for at, block in enumerate(blocks) if block.destination == at)
        return super().run(blocks)

    def execute(self, steps: Steps) -> None:
        if not steps or steps[0][0] not in self._starts:
            super().execute(steps)
            return
        registers, cells, self._stack.writers = dict(self.registers), dict(self._stack.cells), {}
        self.begin_lap()
        super().execute(steps)
        if self._condition("zero").is_constant:
            self.end_other_lap()
            return
        written = dict.fromkeys(to for _, step in steps for to, _ in step.outputs if isinstance(to, Phys))
        places: list[Place] = [*written, *self._spills()]
        after_one = {place: self._value(place) for place in places}
        self.registers, self._stack.cells = registers, cells
        before = {place: self._value(place) for place in places}
        counters = [
            place for place in places if before[place] is self.count and after_one[place] is self._less_one(self.count)
        ]
        if len(counters) != 1:
            raise NotSymbolicError("the loop does not count down from the count")
        counter, left = counters[0], self.t.variable("laps left", 0, self.word_bits)
        del before[counter], after_one[counter]

        def lap(state: State) -> State:
            self._set(state | {counter: left})
            self.begin_lap()
            Machine.execute(self, steps)
            if self._value(counter) is not self._less_one(left) or not self._asks_if_zero(self._less_one(left)):
                raise NotSymbolicError("the loop does not count down from the count")
            return {place: self._value(place) for place in state}

        self._set(self.summarise(before, after_one, lap) | {counter: self.t.constant(0, self.word_bits)})
        self._has_left = True

    def begin_lap(self) -> None:
        """Comes before each run of a loop's block."""

    def end_other_lap(self) -> None:
        """Comes after a lap of a loop whose length is known."""

    def is_zero(self, branch: Statement) -> bool:
        if self._has_left:
            self._has_left, self._conditions = False, {}
            return True
        return not self._asks_if_zero(self.count) and super().is_zero(branch)

    def _asks_if_zero(self, x: Term) -> bool:
        return self._condition("zero") is self.t.less(x, self.t.constant(1, x.width))

    def _less_one(self, x: Term) -> Term:
        return self.t.apply("sub", x, self.t.constant(1, x.width))

    def _spills(self) -> list[range]:
        """What the lap stored on the stack, in words."""
        size = self.word_bits // 8
        starts = sorted({self._stack.address + at - at % size for at in self._stack.writers})
        return [range(start, start + size) for start in starts]

    def _value(self, place: Place) -> Term:
        if isinstance(place, range):
            return self.content(self._stack, place.start - self._stack.address, len(place))
        return self.get(place, self._register_bits[place.bank])

    def _set(self, state: State) -> None:
        for place, x in state.items():
            if isinstance(place, range):
                self._put(self._stack, place.start - self._stack.address, x)
            else:
                self.registers[place] = x
