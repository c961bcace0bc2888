"""Kernels that treat every coefficient alike. Where n is no multiple of the lanes, the last vector overlaps."""

from collections.abc import Callable, Iterator, Sequence

from kernwright.asm.ir import Reg
from kernwright.kernels.loops import each_vector, whole_vectors
from kernwright.kernels.ring.ranges import Ranged, canonical, centred, combined, scaled
from kernwright.targets.control import Pointer
from kernwright.targets.lanes import Lanes


def emit_map(
    lanes: Lanes, n: int, output: Pointer, inputs: Sequence[Pointer], operations: int, function: Callable[..., Reg]
) -> None:
    def value_at(index: int) -> Reg:
        return function(*(lanes.load_values(pointer, index * pointer.element_bytes) for pointer in inputs))

    last = n - lanes.shape.lanes
    overlapping = value_at(last) if n % lanes.shape.lanes else None  # first, as the output may be an input
    for index in each_vector(lanes, whole_vectors(lanes, n), list(dict.fromkeys([output, *inputs])), operations):
        lanes.store_values(value_at(index), output, index * output.element_bytes)
    if overlapping:
        lanes.store_values(overlapping, output, last * output.element_bytes)


def _map(lanes: Lanes, n: int, output: str, inputs: str, operations: int, function: Callable[..., Reg]) -> None:
    """`function` gets values that may be anything."""

    def of_lanes(*values: Reg) -> Reg:
        return function(*(Ranged(value, lanes.modular.lane) for value in values))

    emit_map(lanes, n, lanes.pointer(output), list(map(lanes.pointer, inputs)), operations, of_lanes)


def emit_reduce(lanes: Lanes, n: int) -> None:
    _map(lanes, n, "a", "a", 7, lambda x: canonical(lanes, x))


def emit_sum(lanes: Lanes, n: int, subtract: bool) -> None:
    _map(
        lanes,
        n,
        "r",
        "ab",
        14,
        lambda x, y: canonical(lanes, combined(lanes, x, y, subtract, lanes.modular.lift_domain)),
    )


def emit_center(lanes: Lanes, n: int) -> None:
    _map(lanes, n, "a", "a", 6, lambda x: centred(lanes, x.reg))


def emit_from_product(lanes: Lanes, n: int) -> None:
    undo = pow(lanes.modular.product_factor, -1, lanes.modular.q)
    _map(lanes, n, "a", "a", 8, lambda x: canonical(lanes, scaled(lanes, x, undo)))


def emit_copy(lanes: Lanes, n: int) -> None:
    _map(lanes, n, "r", "a", 3, lambda x: x.reg)


def emit_zeros(lanes: Lanes, pointer: Pointer, start: int, end: int) -> None:
    """Whole vectors, from the one that holds `start` to the one that holds `end` - 1."""
    starts = range(start - start % lanes.shape.lanes, end, lanes.shape.lanes)
    for index in each_vector(lanes, starts, [pointer], 3):
        lanes.wipe(pointer, index * lanes.lane_bytes)


def _each_once(lanes: Lanes, n: int) -> Iterator[Reg]:
    """Vectors that hold each coefficient once, and zeros."""
    a = lanes.pointer("a")
    for index in each_vector(lanes, whole_vectors(lanes, n), [a], 6):
        yield lanes.load(a, index * lanes.lane_bytes)
    if rest := n % lanes.shape.lanes:
        yield lanes.top_lanes(lanes.load(a, n * lanes.lane_bytes - lanes.vector_bytes), rest)


def emit_norm_squared(lanes: Lanes, n: int) -> None:
    total = lanes.start_squares()
    for x in _each_once(lanes, n):
        lanes.add_squares(total, x)
    lanes.return_squares(total)


def emit_check_bound(lanes: Lanes, n: int) -> None:
    bound = lanes.scalar("bound")
    state = lanes.start_bound_check(bound)
    for x in _each_once(lanes, n):
        lanes.add_to_bound_check(state, x)
    lanes.return_bound_check(state, bound)
