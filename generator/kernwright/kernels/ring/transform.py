"""Emits a planned transform, and the reorderings between a target's order and the standard one."""

from collections.abc import Callable
from itertools import groupby, zip_longest
from math import gcd

from kernwright.asm.ir import Reg
from kernwright.kernels.loops import unrolling
from kernwright.kernels.ring.steps import Assignment, Butterfly, Exchange, PassPlan, Shrink, Twiddles
from kernwright.kernels.ring.transform_plan import TransformPlan
from kernwright.targets.control import Pointer
from kernwright.targets.factors import FactorStream
from kernwright.targets.lanes import Lanes

_OPERATIONS = {Butterfly: 6, Assignment: 2, Exchange: 2, Shrink: 4}
_CACHED_BYTES = 16384  # of coefficients, beside their twiddles in a first-level cache


def emit_transform(
    lanes: Lanes, plan: TransformPlan, source: Pointer, destination: Pointer, prescale: int | None = None
) -> None:
    """`prescale` multiplies the input first, so that one plan and its tables serve inputs of two scales.

    In a long transform, the passes over short blocks finish one part before they begin the next.
    """
    lanes.code.function.has_long_chains = True
    on_load = None if prescale is None else lambda x: lanes.times(x, lanes.fixed_factor(prescale))
    for is_cached, group in groupby(plan.passes, lambda each: each.layout.span * lanes.lane_bytes <= _CACHED_BYTES):
        passes = list(group)
        is_divided = is_cached and len(passes) > 1 and plan.n * lanes.lane_bytes > _CACHED_BYTES
        part = max(each.layout.span for each in passes) if is_divided else plan.n
        streams = [_stream(lanes, plan.scale) for _ in passes] if is_divided else []
        with lanes.repeat(plan.n // part) as parts:
            pointers = dict.fromkeys((source, destination))
            for each, stream in zip_longest(passes, streams):
                layers = list(
                    dict.fromkeys(s.layer.number for s in each.steps if isinstance(s, Butterfly | Assignment))
                )
                names = f"layer{'s' * (len(layers) > 1)} {', '.join(map(str, layers))}"
                lanes.code.heading(f"Pass {plan.passes.index(each) + 1}: {names}")
                emit_pass(lanes, part, each, source, destination, on_load, plan.scale, stream)
                source, on_load = destination, None
            for pointer in pointers:
                parts.advance(pointer, part * lanes.lane_bytes)


def _stream(lanes: Lanes, scale: int | None) -> FactorStream:
    return FactorStream(lanes, "forward_twiddles" if scale is None else "inverse_twiddles")


def emit_pass(
    lanes: Lanes,
    n: int,
    plan: PassPlan,
    source: Pointer,
    destination: Pointer,
    on_load: Callable[[Reg], Reg] | None = None,
    scale: int | None = None,
    continued: FactorStream | None = None,
) -> None:
    """Over n coefficients. A `continued` stream is left where the next n need it."""
    layout = plan.layout
    blocks, columns, span = n // layout.span, layout.stride // lanes.shape.lanes, layout.span * lanes.lane_bytes
    operations = sum(_OPERATIONS[type(step)] for step in plan.steps) + layout.vectors * (6 if on_load else 2)
    copies = unrolling(lanes, operations, blocks * columns)
    column_copies = gcd(copies, columns)
    block_copies = gcd(copies // columns, blocks) if column_copies == columns else 1
    stream = continued or _stream(lanes, scale)
    multiplying = (step.twiddles for step in plan.steps if isinstance(step, Butterfly | Assignment))
    twiddles = [each.constants for each in multiplying if each and not each.are_one]
    hold = columns > 1 and len({constants.tobytes() for constants in twiddles}) <= lanes.shape.held_factors
    pointers = dict.fromkeys((source, destination))
    with lanes.repeat(blocks // block_copies) as block_loop:
        for block in range(block_copies):
            rows = slice(block, None, block_copies)
            for constants in twiddles * hold:
                lanes.factor(stream, constants[rows])
            with lanes.repeat(columns // column_copies) as column_loop:
                for column in range(column_copies):
                    offset = block * span + column * lanes.vector_bytes
                    _Body(lanes, plan, stream, rows, scale).emit(source, destination, offset, on_load)
                    if not hold:
                        stream.forget()
                for pointer in pointers:
                    column_loop.advance(pointer, column_copies * lanes.vector_bytes)
            stream.forget()
        for pointer in pointers:
            block_loop.advance(pointer, block_copies * span)
        block_loop.advance(stream.pointer, record := stream.close())
    if continued:
        lanes.advance(stream.pointer, blocks // block_copies * record)


class _Body:
    """One group of vectors: each is loaded when it is first needed, and stored as soon as it is final."""

    def __init__(self, lanes: Lanes, plan: PassPlan, stream: FactorStream, rows: slice, scale: int | None) -> None:
        self._lanes, self._plan, self._stream, self._rows, self._scale = lanes, plan, stream, rows, scale

    def emit(self, source: Pointer, destination: Pointer, offset: int, on_load: Callable[[Reg], Reg] | None) -> None:
        lanes, plan = self._lanes, self._plan
        stride, count = lanes.lane_bytes * plan.layout.stride, plan.layout.vectors
        run = lanes.load_run(source, offset, count) if stride == lanes.vector_bytes else None
        held: dict[int, Reg] = {}

        def fetch(vector: int) -> Reg:
            if vector not in held:
                loaded = run[vector] if run else lanes.load(source, offset + vector * stride)
                held[vector] = on_load(loaded) if on_load else loaded
            return held[vector]

        def store(vector: int) -> None:
            fetch(plan.destinations[vector])  # in place, what stands there must be read first
            lanes.store(fetch(vector), destination, offset + plan.destinations[vector] * stride)

        last_step = {vector: index for index, step in enumerate(plan.steps) for vector in step.vectors if vector >= 0}
        for index, step in enumerate(plan.steps):
            operands = [fetch(vector) for vector in step.vectors[isinstance(step, Assignment) :]]
            if isinstance(step, Exchange):
                results: tuple[Reg, ...] = lanes.shuffle(step.shuffle, *operands)
            elif isinstance(step, Shrink):
                results = (self._shrink(step, *operands),)
            elif isinstance(step, Assignment):
                results = (self._noted(step, 0, self._assign(step, *operands)),)
            else:
                results = self._forward(step, *operands) if self._scale is None else self._inverse(step, *operands)
            held.update(zip(step.vectors, results, strict=False))
            for vector in step.vectors:
                if last_step.get(vector) == index:
                    store(vector)
        for vector in range(count):
            if vector not in last_step:
                store(vector)

    def _shrink(self, step: Shrink, x: Reg) -> Reg:
        lanes = self._lanes
        result = (
            lanes.reduce(x, step.reduction) if step.reduction else lanes.times(x, lanes.fixed_factor(self._scale or 1))
        )
        lanes.code.annotate(f"{'reduced' if step.reduction else 'scaled'} to {step.result}: {step.reason}")
        return result

    def _times(self, x: Reg, twiddles: Twiddles) -> Reg:
        lanes = self._lanes
        return x if twiddles.are_one else lanes.times(x, lanes.factor(self._stream, twiddles.constants[self._rows]))

    def _assign(self, step: Assignment, *operands: Reg) -> Reg:
        if step.twiddles is None:
            return (self._lanes.sub if step.subtracts else self._lanes.add)(*operands)
        return self._lanes.expendable(*operands) if step.twiddles.are_one else self._times(operands[0], step.twiddles)

    def _noted(self, step: Butterfly | Assignment, index: int, result: Reg) -> Reg:
        if not (isinstance(step, Assignment) and step.twiddles and step.twiddles.are_one):
            self._lanes.code.annotate(f"layer {step.layer.number}: {step.results[index]}")
        return result

    def _forward(self, step: Butterfly, a: Reg, b: Reg) -> tuple[Reg, Reg]:
        lanes, product = self._lanes, self._times(b, step.twiddles)
        if step.product_reduction:
            product = lanes.reduce(product, step.product_reduction)
            lanes.code.annotate(f"reduced: layer {step.layer.number} would overflow")
        return self._noted(step, 0, lanes.add(a, product)), self._noted(step, 1, lanes.sub(a, product))

    def _inverse(self, step: Butterfly, a: Reg, b: Reg) -> tuple[Reg, Reg]:
        difference = self._lanes.sub(a, b)
        total = self._noted(step, 0, self._lanes.add(a, b))
        return total, difference if step.twiddles.are_one else self._noted(
            step, 1, self._times(difference, step.twiddles)
        )
