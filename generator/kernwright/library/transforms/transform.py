"""Builds a planned transform, and the reorderings between a target's order and the standard one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest
from math import gcd

from kernwright.arithmetic.factor_tree import FactorTree
from kernwright.lang.program import Pointer, Value
from kernwright.library.loops import unrolling
from kernwright.library.transforms.factors import FactorStream
from kernwright.library.transforms.layout import Pass
from kernwright.library.transforms.steps import (
    Assignment,
    Butterfly,
    Exchange,
    PassPlan,
    Shrink,
    Step,
    Twiddles,
    outline,
)
from kernwright.library.transforms.transform_plan import TransformPlan
from kernwright.library.zq import Zq

_OPERATIONS = {Butterfly: 6, Assignment: 2, Exchange: 2, Shrink: 4}
_CACHED_BYTES = 16384  # of coefficients, beside their twiddles in a first-level cache
_OnLoad = Callable[[Value], Value] | None


def in_place(z: Zq, plan: TransformPlan, prescale: int | None = None) -> None:
    emit_transform(z, plan, z.k.pointers["a"], z.k.pointers["a"], prescale)


def emit_reordering(z: Zq, tree: FactorTree, n: int, layout: Pass, reduces: bool) -> None:
    stages, destinations = outline(tree, layout, z.modular, None)
    plan = PassPlan(layout, tuple(step for stage in stages for step in stage), destinations)
    _emit_pass(z, n, plan, z.k.pointers["a"], z.k.pointers["r"], z.canonical if reduces else None)


def emit_transform(
    z: Zq, plan: TransformPlan, source: Pointer, destination: Pointer, prescale: int | None = None
) -> None:
    """`prescale` multiplies the input first, so that one plan and its tables serve inputs of two scales.

    In a long transform, the passes over short blocks finish one part before they begin the next.
    """
    z.k.has_long_chains = True
    if plan.scale is None and z.shape.forward_budget:
        z.shape = replace(z.shape, body_budget=z.shape.forward_budget)
    on_load = None if prescale is None else lambda x: z.times_constant(x, prescale)
    for is_cached, group in groupby(plan.passes, lambda each: each.layout.span * z.lane_bytes <= _CACHED_BYTES):
        passes = list(group)
        is_divided = is_cached and len(passes) > 1 and plan.n * z.lane_bytes > _CACHED_BYTES
        part = max(each.layout.span for each in passes) if is_divided else plan.n
        streams = [_stream(z, plan.scale) for _ in passes] if is_divided else []
        with z.k.repeat(plan.n // part, _strides((source, destination), part), rewinds=True):
            for each, stream in zip_longest(passes, streams):
                layers = dict.fromkeys(str(s.layer.number) for s in each.steps if isinstance(s, Butterfly | Assignment))
                noun = "layers" if len(layers) > 1 else "layer"
                z.k.section(f"Pass {plan.passes.index(each) + 1}: {noun} {', '.join(layers)}")
                _emit_pass(z, part, each, source, destination, on_load, plan.scale, stream)
                source, on_load = destination, None


def _strides(pointers: Sequence[Pointer], coefficients: int) -> dict[Pointer, int]:
    """A transform's input may be narrower in memory than its lanes."""
    return {pointer: coefficients * pointer.element_bytes for pointer in pointers}


def _stream(z: Zq, scale: int | None) -> FactorStream:
    return FactorStream(z, "forward_twiddles" if scale is None else "inverse_twiddles")


def _emit_pass(
    z: Zq,
    n: int,
    plan: PassPlan,
    source: Pointer,
    destination: Pointer,
    on_load: _OnLoad,
    scale: int | None = None,
    continued: FactorStream | None = None,
) -> None:
    """Goes over n coefficients. A `continued` stream is left where the next n need it."""
    k, layout, pointers = z.k, plan.layout, (source, destination)
    blocks, columns, span = n // layout.span, layout.stride // z.type.lanes, layout.span
    operations = sum(_OPERATIONS[type(step)] for step in plan.steps) + layout.vectors * (12 if on_load else 2)
    stream = continued or _stream(z, scale)
    multiplying = (step.twiddles for step in plan.steps if isinstance(step, Butterfly | Assignment))
    twiddles = [each.constants for each in multiplying if each and not each.are_one]
    holds_factors = columns > 1 and len({constants.tobytes() for constants in twiddles}) <= z.shape.held_factors
    factor_loads = 2 * len(twiddles) if holds_factors and z.shape.pairs_layers else 0  # that a column does without
    column_copies = unrolling(z, max(operations - factor_loads, 1), columns)
    block_copies = (
        gcd(max(unrolling(z, operations, blocks * columns) // columns, 1), blocks) if column_copies == columns else 1
    )
    with k.repeat(blocks // block_copies, _strides(pointers, block_copies * span), rewinds=True) as strides:
        for block in range(block_copies):
            rows = slice(block, None, block_copies)
            for constants in twiddles if holds_factors else ():
                stream.factor(constants[rows])
            column_strides = _strides(pointers, column_copies * z.type.lanes)
            with k.repeat(columns // column_copies, column_strides, rewinds=True):
                for column in range(column_copies):
                    first = block * span + column * z.type.lanes
                    _Group(z, plan, stream, rows, scale).emit(source, destination, first, on_load)
                    if not holds_factors:
                        stream.forget()
            stream.forget()
        strides[stream.pointer] = record_bytes = stream.close()
    if continued:
        k.advance(stream.pointer, blocks // block_copies * record_bytes)


class _Group:
    """One group of vectors: each is loaded when it is first needed, and stored as soon as it is final."""

    def __init__(self, z: Zq, plan: PassPlan, stream: FactorStream, rows: slice, scale: int | None) -> None:
        self._z, self._plan, self._stream, self._rows, self._scale = z, plan, stream, rows, scale

    def emit(self, source: Pointer, destination: Pointer, first: int, on_load: _OnLoad) -> None:
        z, plan = self._z, self._plan
        stride, count = plan.layout.stride, plan.layout.vectors
        # A run takes no offset, and a short one saves less than an address of its own costs.
        is_run = (
            (first == 0 or count > 4)
            and stride == z.type.lanes
            and source.element_bytes == z.lane_bytes
            and count in z.k.shape.run_lengths
        )
        run = z.k.load_run(source, first * z.lane_bytes, z.type, count) if is_run else None
        held: dict[int, Value] = {}

        def fetch(vector: int) -> Value:
            if vector not in held:
                loaded = run[vector] if run else z.load(source, (first + vector * stride) * source.element_bytes)
                held[vector] = on_load(loaded) if on_load else loaded
            return held[vector]

        def store(vector: int) -> None:
            fetch(plan.destinations[vector])  # in place, what stands there must be read first
            z.store(fetch(vector), destination, (first + plan.destinations[vector] * stride) * z.lane_bytes)

        last_step = {vector: index for index, step in enumerate(plan.steps) for vector in step.vectors if vector >= 0}
        for index, step in enumerate(plan.steps):
            operands = map(fetch, step.vectors[1:] if isinstance(step, Assignment) else step.vectors)
            held.update(zip(step.vectors, self._results(step, *operands), strict=False))
            for vector in step.vectors:
                if last_step.get(vector) == index:
                    store(vector)
        for vector in range(count):
            if vector not in last_step:
                store(vector)

    def _results(self, step: Step, *operands: Value) -> list[Value]:
        if isinstance(step, Exchange):
            return self._z.k.shuffle(step.shuffle, *operands)
        if isinstance(step, Shrink):
            return [self._shrink(step, *operands)]
        if isinstance(step, Assignment):
            return [self._assign(step, *operands)]
        return self._forward(step, *operands) if self._scale is None else self._inverse(step, *operands)

    def _shrink(self, step: Shrink, x: Value) -> Value:
        result = self._z.reduce(x, step.reduction) if step.reduction else self._z.times_constant(x, self._scale or 1)
        return result.within(
            step.result, f"{'reduced' if step.reduction else 'scaled'} to {step.result}: {step.reason}"
        )

    def _times(self, x: Value, twiddles: Twiddles) -> Value:
        return x if twiddles.are_one else self._z.times(x, self._stream.factor(twiddles.constants[self._rows]))

    def _assign(self, step: Assignment, a: Value, *others: Value) -> Value:
        if step.twiddles:
            return a if step.twiddles.are_one else _noted(step, 0, self._times(a, step.twiddles))
        return _noted(step, 0, a - others[0] if step.subtracts else a + others[0])

    def _forward(self, step: Butterfly, a: Value, b: Value) -> list[Value]:
        product = self._times(b, step.twiddles)
        if step.product_reduction:
            product = self._z.reduce(product, step.product_reduction)
            product.note = f"reduced: layer {step.layer.number} would overflow"
        return [_noted(step, 0, a + step.offsets[0] + product), _noted(step, 1, a + step.offsets[1] - product)]

    def _inverse(self, step: Butterfly, a: Value, b: Value) -> list[Value]:
        difference = a + step.offsets[1] - b
        total = _noted(step, 0, a + step.offsets[0] + b)
        return [total, difference if step.twiddles.are_one else _noted(step, 1, self._times(difference, step.twiddles))]


def _noted(step: Butterfly | Assignment, index: int, result: Value) -> Value:
    return result.within(step.results[index], f"layer {step.layer.number}: {step.results[index]}")
