"""The cheapest reductions that keep values within a lane, or within a promised range."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.modular import Modular
from kernwright.arithmetic.reductions import Reduction
from kernwright.asm.ir import Reg
from kernwright.targets.lanes import Lanes

Combine = Callable[[Interval, Interval], Interval]


class Ranged(NamedTuple):
    reg: Reg
    bound: Interval
    is_shared: bool = False  # something else still needs the register as it is


def after(reduction: Reduction | None, bound: Interval) -> Interval:
    return reduction.range_for(bound) if reduction else bound


def price(*reductions: Reduction | None) -> float:
    return sum(reduction.price for reduction in reductions if reduction)


def sum_and_difference(x: Interval, y: Interval) -> Interval:
    return x.plus(y).hull(x.minus(y))


def reductions_before(
    choices: Sequence[Reduction], x: Interval, y: Interval, combine: Combine, limit: Interval
) -> tuple[Reduction | None, Reduction | None] | None:
    """What to do to each operand so that the result is within `limit`, or None if nothing is enough."""
    if combine(x, y).within(limit):
        return None, None
    options = [(rx, ry, combine(after(rx, x), after(ry, y))) for rx, ry in product([None, *choices], repeat=2)]
    fitting = [option for option in options if option[2].within(limit)]
    return min(fitting, key=lambda o: (price(o[0], o[1]), o[2].magnitude))[:2] if fitting else None


def reduction_into(modular: Modular, bound: Interval, limit: Interval) -> Reduction | None:
    return next(r for r in (None, *modular.reductions) if after(r, bound).within(limit))


def reduced(lanes: Lanes, value: Ranged, reduction: Reduction | None) -> Ranged:
    if reduction is None:
        return value
    result = Ranged(
        lanes.reduce(lanes.expendable(value.reg) if value.is_shared else value.reg, reduction),
        reduction.range_for(value.bound),
    )
    lanes.code.annotate(f"reduced from {value.bound} to {result.bound}")
    return result


def fitted(lanes: Lanes, value: Ranged, limit: Interval) -> Ranged:
    return reduced(lanes, value, reduction_into(lanes.modular, value.bound, limit))


def canonical(lanes: Lanes, value: Ranged) -> Reg:
    """In [0, q)."""
    return lanes.lift(fitted(lanes, value, lanes.modular.lift_domain).reg)


def centred(lanes: Lanes, x: Reg) -> Reg:
    """From [0, q) to (-q/2, q/2]."""
    q, half = lanes.modular.q, (lanes.modular.q - 1) // 2
    return lanes.sub(lanes.lift(lanes.sub(x, lanes.splat(q - half))), lanes.splat(half))


def exact(lanes: Lanes, value: Ranged, magnitude: int) -> Ranged:
    """The integer of at most this magnitude, below q / 2, that has the value's residue."""
    limit = Interval.symmetric(lanes.modular.q - 1 - magnitude)  # it holds no other of that residue
    if any(after(reduction, value.bound).within(limit) for reduction in (None, *lanes.modular.reductions)):
        return Ranged(fitted(lanes, value, limit).reg, Interval.symmetric(magnitude))
    return Ranged(centred(lanes, canonical(lanes, value)), Interval.symmetric(magnitude))


def scaled(lanes: Lanes, value: Ranged, constant: int) -> Ranged:
    modular = lanes.modular
    if (constant := constant % modular.q) == 1:
        return value
    bound = modular.times_range(value.bound, modular.growth(np.array([constant])))
    return Ranged(lanes.times(value.reg, lanes.fixed_factor(constant)), bound)


def combined(lanes: Lanes, x: Ranged, y: Ranged, subtract: bool = False, hope: Interval | None = None) -> Ranged:
    """x + y or x - y, within `hope` if reducing the operands can get it there, and in any case within a lane."""
    combine = Interval.minus if subtract else Interval.plus
    choices = lanes.modular.reductions
    chosen = reductions_before(choices, x.bound, y.bound, combine, hope) if hope else None
    chosen = chosen or reductions_before(choices, x.bound, y.bound, combine, lanes.modular.lane)
    assert chosen, "two fully reduced values always fit a lane"
    x, y = reduced(lanes, x, chosen[0]), reduced(lanes, y, chosen[1])
    return Ranged((lanes.sub if subtract else lanes.add)(x.reg, y.reg), combine(x.bound, y.bound))
