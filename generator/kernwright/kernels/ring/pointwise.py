"""Kernels that treat every coefficient alike."""

from collections.abc import Callable

from kernwright.arithmetic.modular import LANE
from kernwright.asm.ir import Reg
from kernwright.kernels.loops import each_vector
from kernwright.kernels.ring.ranges import Ranged, canonical, combined
from kernwright.targets.lanes import Lanes


def _map(lanes: Lanes, n: int, output: str, inputs: str, operations: int, function: Callable[..., Reg]) -> None:
    pointers = {name: lanes.pointer(name) for name in output + inputs}
    for offset in each_vector(lanes, n, list(pointers.values()), operations):
        lanes.store(function(*(lanes.load(pointers[name], offset) for name in inputs)), pointers[output], offset)


def emit_reduce(lanes: Lanes, n: int) -> None:
    _map(lanes, n, "a", "a", 7, lambda x: canonical(lanes, Ranged(x, LANE)))


def emit_sum(lanes: Lanes, n: int, subtract: bool) -> None:
    def total(x: Reg, y: Reg) -> Reg:
        return canonical(lanes, combined(lanes, Ranged(x, LANE), Ranged(y, LANE), subtract, lanes.modular.lift_domain))

    _map(lanes, n, "r", "ab", 14, total)


def emit_center(lanes: Lanes, n: int) -> None:
    q = lanes.modular.q
    _map(
        lanes,
        n,
        "a",
        "a",
        6,
        lambda x: lanes.sub(lanes.lift(lanes.sub(x, lanes.splat(q - q // 2))), lanes.splat(q // 2)),
    )


def emit_from_product(lanes: Lanes, n: int) -> None:
    undo = pow(lanes.modular.product_factor, -1, lanes.modular.q)
    _map(lanes, n, "a", "a", 8, lambda x: lanes.lift(lanes.times(x, lanes.fixed_factor(undo))))


def emit_copy(lanes: Lanes, n: int) -> None:
    _map(lanes, n, "r", "a", 3, lambda x: x)


def emit_wipe(lanes: Lanes, n: int) -> None:
    r = lanes.pointer("r")
    for offset in each_vector(lanes, n, [r], 3):
        lanes.wipe(r, offset)


def emit_norm_squared(lanes: Lanes, n: int) -> None:
    a, total = lanes.pointer("a"), lanes.start_squares()
    for offset in each_vector(lanes, n, [a], 6):
        lanes.add_squares(total, lanes.load(a, offset))
    lanes.return_squares(total)


def emit_check_bound(lanes: Lanes, n: int) -> None:
    a, bound = lanes.pointer("a"), lanes.scalar("bound")
    state = lanes.start_bound_check(bound)
    for offset in each_vector(lanes, n, [a], 6):
        lanes.add_to_bound_check(state, lanes.load(a, offset))
    lanes.return_bound_check(state, bound)
