"""Range analysis of a transform: its butterflies in order, with reductions only where a lane would overflow.

The inverse's final scaling is folded into its first twiddles, so only values that reach the end of the first pass as
plain sums are multiplied by it, and that product stands in for a reduction.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from kernwright.arithmetic.factor_tree import FactorTree, Integers, Layer
from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.modular import LANE, Modular, Reduction
from kernwright.kernels.ring.layout import Move, Pass, shuffled_slots
from kernwright.kernels.ring.ranges import reductions_before, sum_and_difference
from kernwright.targets.lanes import Shuffle


@dataclass(frozen=True, eq=False)
class Twiddles:
    constants: Integers  # a row per block, a column per lane
    modular: Modular = field(repr=False)

    @cached_property
    def growth(self) -> int:
        return self.modular.growth(self.constants)


@dataclass(frozen=True)
class Butterfly:
    layer: Layer
    vectors: tuple[int, int]
    twiddles: Twiddles
    scaled_twiddles: Twiddles | None = None
    product_reduction: Reduction | None = None  # between the product and the sums of a forward butterfly
    results: tuple[Interval, Interval] = (LANE, LANE)


@dataclass(frozen=True)
class Exchange:
    shuffle: Shuffle
    vectors: tuple[int, int]


@dataclass(frozen=True)
class Shrink:
    """A reduction, or with none, the product with the inverse's scale."""

    vectors: tuple[int]
    reduction: Reduction | None
    before: Interval
    result: Interval
    reason: str


Step = Butterfly | Exchange | Shrink


@dataclass(frozen=True)
class PassPlan:
    layout: Pass
    steps: tuple[Step, ...]
    destinations: list[int]  # where in the block each vector is stored


@dataclass(frozen=True)
class TransformPlan:
    passes: list[PassPlan]
    scale: int | None  # None: the forward transform
    output: Interval


@dataclass(frozen=True)
class _State:
    bounds: tuple[Interval, ...]
    unscaled: frozenset[int]
    price: float
    steps: tuple[tuple[Step, ...], ...]  # per pass so far


def plan_transform(
    tree: FactorTree, passes: Sequence[Pass], modular: Modular, inputs: Interval, scale: int | None = None
) -> TransformPlan:
    outlines = [outline(tree, p, modular, scale) for p in passes]
    finished = [
        state
        for preferred in modular.reductions
        for state in _Search(modular, preferred, scale).run(passes, [stages for stages, _ in outlines], inputs)
    ]
    best = min(finished, key=lambda state: (state.price, _hull(state.bounds).magnitude))
    plans = [PassPlan(p, steps, ends) for p, steps, (_, ends) in zip(passes, best.steps, outlines, strict=True)]
    return TransformPlan(plans, scale, _hull(best.bounds))


def outline(tree: FactorTree, layout: Pass, modular: Modular, scale: int | None) -> tuple[list[list[Step]], list[int]]:
    """The pass's butterflies and shuffles, a list per stage of its route, and each vector's place at the end."""
    slots = list(layout.entry)
    blocks = np.arange(0, tree.n, layout.span)[:, None]
    stages: list[list[Step]] = []
    for stage in layout.route:
        distance = 1 << (stage.bit if isinstance(stage, Move) else stage)
        holder = {int(lanes[0]): vector for vector, lanes in enumerate(slots)}
        pairs = [(vector, holder[first + distance]) for first, vector in sorted(holder.items()) if not first & distance]
        if isinstance(stage, Move):
            for a, b in pairs:
                slots[a], slots[b] = shuffled_slots(stage.shuffle, slots[a], slots[b])
            stages.append([Exchange(stage.shuffle, pair) for pair in pairs])
            continue
        layer = next(layer for layer in tree.layers if layer.distance == distance)
        table = layer.twiddles if scale is None else layer.inverse_twiddles
        stages.append([])
        for pair in pairs:
            constants = table[layer.block_of(blocks + slots[pair[0]])]
            scaled = None if scale is None else Twiddles(constants * scale % tree.q, modular)
            stages[-1].append(Butterfly(layer, pair, Twiddles(constants, modular), scaled))
    places = {lanes.tobytes(): place for place, lanes in enumerate(layout.exit)}
    return stages, [places[lanes.tobytes()] for lanes in slots]


def _hull(bounds: Sequence[Interval]) -> Interval:
    return reduce(Interval.hull, bounds)


class _Search:
    """Within a stage, reduces as late as possible. Before vectors mix, in a shuffle or in the next pass's loop,
    one large bound would spread to all, so there it also tries reducing the largest first."""

    def __init__(self, modular: Modular, preferred: Reduction, scale: int | None) -> None:
        self.modular, self.preferred, self.is_inverse = modular, preferred, scale is not None
        self.scale_growth = modular.growth(np.array([scale or 1]))

    def run(self, passes: Sequence[Pass], outlines: Sequence[list[list[Step]]], inputs: Interval) -> list[_State]:
        states = [_State((inputs,), frozenset(range(passes[0].vectors if self.is_inverse else 0)), 0, ())]
        for layout, stages in zip(passes, outlines, strict=True):
            weight = 1 / layout.vectors
            states = _cheapest(
                [replace(s, bounds=(_hull(s.bounds),) * layout.vectors, steps=(*s.steps, ())) for s in states]
            )
            for stage in stages:
                if isinstance(stage[0], Exchange):
                    states = [variant for state in states for variant in self._levelled(state, weight, "a shuffle")]
                states = _cheapest([_Walk(self, state, weight).through(stage) for state in states])
            states = [_Walk(self, state, weight).scale_the_rest() for state in states]
            if layout is not passes[-1]:
                states = [variant for state in states for variant in self._levelled(state, weight, "the next pass")]
        return states

    def _levelled(self, state: _State, weight: float, before: str) -> Iterator[_State]:
        yield state
        walk, largest = _Walk(self, state, weight), _hull(state.bounds).magnitude
        for vector in sorted(range(len(state.bounds)), key=lambda vector: -state.bounds[vector].magnitude)[:-1]:
            walk.shrink(vector, self.preferred, f"its bound would spread in {before}")
            if _hull(walk.bounds).magnitude < 0.9 * largest:
                largest = _hull(walk.bounds).magnitude
                yield walk.state()


def _cheapest(states: list[_State], keep: int = 12) -> list[_State]:
    """Drops a state when a cheaper one has no larger bound."""
    kept: list[_State] = []
    for state in sorted(states, key=lambda state: state.price):
        beaten = (
            other.unscaled <= state.unscaled and all(map(Interval.within, other.bounds, state.bounds)) for other in kept
        )
        if not any(beaten):
            kept.append(state)
    return kept[:keep]


class _Walk:
    def __init__(self, search: _Search, state: _State, weight: float) -> None:
        self._search, self._modular, self._start, self._weight = search, search.modular, state, weight
        self.bounds, self._unscaled = list(state.bounds), set(state.unscaled)
        self._price = 0.0
        self._steps: list[Step] = []

    def state(self) -> _State:
        *earlier, current = self._start.steps
        price = self._start.price + self._price * self._weight
        return _State(tuple(self.bounds), frozenset(self._unscaled), price, (*earlier, (*current, *self._steps)))

    def through(self, stage: list[Step]) -> _State:
        for step in stage:
            assert not isinstance(step, Shrink)
            if len(self._unscaled.intersection(step.vectors)) == 1:
                self._scale(step.vectors, "it meets a scaled value")
            if isinstance(step, Exchange):
                a, b = step.vectors
                self.bounds[a] = self.bounds[b] = self.bounds[a].hull(self.bounds[b])
                self._steps.append(step)
            else:
                self._steps.append(self._inverse(step) if self._search.is_inverse else self._forward(step))
        return self.state()

    def scale_the_rest(self) -> _State:
        self._scale(sorted(self._unscaled), "no twiddle has scaled it")
        return self.state()

    def _scale(self, vectors: Sequence[int], reason: str) -> None:
        for vector in [vector for vector in vectors if vector in self._unscaled]:
            self.shrink(vector, None, reason)

    def shrink(self, vector: int, reduction: Reduction | None, reason: str) -> None:
        before = self.bounds[vector]
        if reduction is None or vector in self._unscaled:
            reduction, result = None, self._modular.times_range(before, self._search.scale_growth)
            self._unscaled.remove(vector)
        else:
            result = reduction.range_for(before)
        self.bounds[vector] = result
        self._price += reduction.price if reduction else self._modular.times_price
        self._steps.append(Shrink((vector,), reduction, before, result, reason))

    def _room_for(self, x: Interval, y: Interval) -> tuple[Reduction | None, Reduction | None]:
        chosen = reductions_before([self._search.preferred], x, y, sum_and_difference)
        chosen = chosen or reductions_before(self._modular.reductions, x, y, sum_and_difference)
        assert chosen, "two fully reduced values always fit a lane"
        return chosen

    def _forward(self, step: Butterfly) -> Butterfly:
        a, b = step.vectors
        product = self._modular.times_range(self.bounds[b], step.twiddles.growth)
        for_a, for_product = self._room_for(self.bounds[a], product)
        if for_a:
            self.shrink(a, for_a, f"layer {step.layer.number} would overflow")
        if for_product:
            product = for_product.range_for(product)
            self._price += for_product.price
        self.bounds[a], self.bounds[b] = self.bounds[a].plus(product), self.bounds[a].minus(product)
        return replace(step, product_reduction=for_product, results=(self.bounds[a], self.bounds[b]))

    def _inverse(self, step: Butterfly) -> Butterfly:
        a, b = step.vectors
        reason = f"layer {step.layer.number} would overflow"
        if not sum_and_difference(self.bounds[a], self.bounds[b]).within(LANE):
            self._scale(step.vectors, reason)
        for vector, reduction in zip(step.vectors, self._room_for(self.bounds[a], self.bounds[b]), strict=True):
            if reduction:
                self.shrink(vector, reduction, reason)
        twiddles = step.scaled_twiddles if b in self._unscaled else step.twiddles
        assert twiddles
        self._unscaled.discard(b)
        difference = self.bounds[a].minus(self.bounds[b])
        self.bounds[a] = self.bounds[a].plus(self.bounds[b])
        self.bounds[b] = self._modular.times_range(difference, twiddles.growth)
        return replace(step, twiddles=twiddles, results=(self.bounds[a], self.bounds[b]))
