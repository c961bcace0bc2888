"""Kernels that treat every coefficient alike. Where n is no multiple of the lanes, the last vector overlaps."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce

from kernwright.lang.program import Pointer, Value
from kernwright.lang.types import WORD, Vec
from kernwright.library.loops import each_vector, whole_vectors
from kernwright.library.zq import Zq


def emit_map(
    z: Zq, n: int, output: Pointer, inputs: Sequence[Pointer], operations: int, function: Callable[..., Value]
) -> None:
    """`function` takes a vector of each input, in about so many `operations`."""
    emit_maps(z, n, [output], inputs, operations, lambda *values: [function(*values)])


def emit_maps(
    z: Zq,
    n: int,
    outputs: Sequence[Pointer],
    inputs: Sequence[Pointer],
    operations: int,
    function: Callable[..., Sequence[Value]],
) -> None:
    def values_at(index: int) -> Sequence[Value]:
        return function(*[z.load(pointer, index * pointer.element_bytes) for pointer in inputs])

    def store(values: Sequence[Value], index: int) -> None:
        for value, output in zip(values, outputs, strict=False):
            z.store(value, output, index * output.element_bytes)

    last = n - z.type.lanes
    overlapping = values_at(last) if n % z.type.lanes else ()  # first, as an output may be an input
    for index in each_vector(z, whole_vectors(z, n), list(dict.fromkeys([*outputs, *inputs])), operations):
        store(values_at(index), index)
    store(overlapping, last)


def _map(z: Zq, n: int, output: str, inputs: str, operations: int, function: Callable[..., Value]) -> None:
    emit_map(z, n, z.k.pointers[output], [z.k.pointers[name] for name in inputs], operations, function)


def emit_reduce(z: Zq, n: int) -> None:
    _map(z, n, "a", "a", 7, z.canonical)


def emit_sum(z: Zq, n: int, subtract: bool) -> None:
    _map(z, n, "r", "ab", 14, lambda x, y: z.canonical(z.combined(x, y, subtract, z.modular.lift_domain)))


def emit_center(z: Zq, n: int) -> None:
    _map(z, n, "a", "a", 6, z.centred)


def emit_from_product(z: Zq, n: int) -> None:
    _map(z, n, "a", "a", 8, lambda x: z.canonical(z.scaled(x, pow(z.modular.product_factor, -1, z.q))))


def emit_copy(z: Zq, n: int) -> None:
    _map(z, n, "r", "a", 3, lambda x: x)


def emit_zeros(z: Zq, pointer: Pointer, start: int, end: int) -> None:
    """Wipes whole vectors, from the one that holds `start` to the one that holds `end` - 1."""
    for index in each_vector(z, range(start - start % z.type.lanes, end, z.type.lanes), [pointer], 3):
        z.k.wipe(pointer, index * z.lane_bytes, z.type)


def _each_once(z: Zq, n: int, carrying: list[Value]) -> Iterator[Value]:
    """Yields vectors that hold each coefficient once, and zeros."""
    a, lanes = z.k.pointers["a"], z.type.lanes
    for index in each_vector(z, whole_vectors(z, n), [a], 6, carrying):
        yield z.load(a, index * z.lane_bytes)
    if (rest := n % lanes) and lanes == 2:
        yield z.k.cast(z.k.cast(z.load(a, (n - lanes) * z.lane_bytes), WORD) >> 16, z.type)
    elif rest:
        yield z.load(a, (n - lanes) * z.lane_bytes) & z.k.constant(z.type, [0] * (lanes - rest) + [-1] * rest)


def emit_norm_squared(z: Zq, n: int) -> None:
    total = [z.k.zeros(Vec(4 * z.type.bits, 1, kind="sum"))]
    for x in _each_once(z, n, total):
        total[0] = z.k.add_squares(total[0], x)
    z.k.give(total[0])


def emit_check_bound(z: Zq, n: int) -> None:
    k, bound = z.k, z.k.cast(z.k.argument("bound"), WORD)
    k.give(_margin_of_each(z, n, bound) >> 31 if z.type.lanes == 1 else k.lanewise("reaches", _largest(z, n), bound))


def _largest(z: Zq, n: int) -> Value:
    """Returns the largest magnitude, saturated to 31 bits."""
    k = z.k
    running = [k.zeros(z.type) for _ in range(2 if k.shape.has_vectors else 1)]  # two chains hide a latency
    for x in _each_once(z, n, running):
        running[:] = *running[1:], k.lanewise("max", running[0], k.lanewise("abs", x))
    largest = reduce(partial(k.lanewise, "max"), running)
    return k.largest(k.lanewise("min", largest, z.modular.lane.high) if z.type.bits == 32 else largest)


def _margin_of_each(z: Zq, n: int, bound: Value) -> Value:
    """Returns the OR of all margins, which either saturate or have twice a lane's width."""
    k, saturates = z.k, "add_saturating" in z.k.shape.strengths
    t = WORD if saturates else Vec(2 * z.type.bits, 1)
    allowed = k.clamp(bound, min(1 << z.type.bits, (1 << 31) - 1)) - 1
    allowed, margins = k.cast(k.cast(allowed, WORD._replace(signed=True)), t), [k.zeros(t)]
    for x in _each_once(z, n, margins):
        for name in ("add_saturating", "sub_saturating") if saturates else ("add", "sub"):
            margins[0] |= k.lanewise(name, allowed, k.cast(x, t))
    return k.cast(margins[0] >> t.bits - 32, WORD)
