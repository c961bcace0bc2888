"""Emits a planned transform, and the reorderings between a target's order and the standard one."""

from collections.abc import Callable

from kernwright.asm.ir import Reg
from kernwright.kernels.loops import unrolling
from kernwright.kernels.ring.transform_plan import Butterfly, Exchange, PassPlan, Shrink, TransformPlan
from kernwright.targets.control import Pointer
from kernwright.targets.lanes import FactorStream, Lanes

_OPERATIONS = {Butterfly: 6, Exchange: 2, Shrink: 4}


def emit_transform(lanes: Lanes, n: int, plan: TransformPlan, prescale: int | None = None) -> None:
    """`prescale` multiplies the input first, so that one plan and its tables serve inputs of two scales."""
    a = lanes.pointer("a")
    for number, step in enumerate(plan.passes):
        layers = list(dict.fromkeys(s.layer.number for s in step.steps if isinstance(s, Butterfly)))
        lanes.code.heading(f"Pass {number + 1}: layer{'s' * (len(layers) > 1)} {', '.join(map(str, layers))}")
        on_load = None
        if prescale is not None and number == 0:
            on_load = lambda x: lanes.times(x, lanes.fixed_factor(prescale))  # noqa: E731
        emit_pass(lanes, n, step, a, a, on_load, plan.scale)


def emit_pass(
    lanes: Lanes,
    n: int,
    plan: PassPlan,
    source: Pointer,
    destination: Pointer,
    on_load: Callable[[Reg], Reg] | None = None,
    scale: int | None = None,
) -> None:
    layout = plan.layout
    blocks, columns = n // layout.span, layout.stride // lanes.shape.lanes
    operations = sum(_OPERATIONS[type(step)] for step in plan.steps) + layout.vectors * (6 if on_load else 2)
    copies = unrolling(lanes, operations, blocks * columns)
    column_copies = min(copies, columns)
    block_copies = copies // column_copies
    stream = FactorStream(lanes, "forward_twiddles" if scale is None else "inverse_twiddles")
    twiddles = [step.twiddles.constants for step in plan.steps if isinstance(step, Butterfly)]
    hold = columns > 1 and len({constants.tobytes() for constants in twiddles}) <= lanes.shape.held_factors
    pointers = dict.fromkeys((source, destination))
    with lanes.repeat(blocks // block_copies) as block_loop:
        for block in range(block_copies):
            rows = slice(block, None, block_copies)
            for constants in twiddles * hold:
                lanes.factor(stream, constants[rows])
            with lanes.repeat(columns // column_copies) as column_loop:
                for column in range(column_copies):
                    offset = 2 * block * layout.span + column * lanes.vector_bytes
                    _Body(lanes, plan, stream, rows, scale).emit(source, destination, offset, on_load)
                    if not hold:
                        stream.forget()
                for pointer in pointers:
                    column_loop.advance(pointer, column_copies * lanes.vector_bytes)
            stream.forget()
        for pointer in pointers:
            block_loop.advance(pointer, 2 * block_copies * layout.span)
        block_loop.advance(stream.pointer, stream.close())


class _Body:
    """One group of vectors: each is loaded when it is first needed, and stored as soon as it is final."""

    def __init__(self, lanes: Lanes, plan: PassPlan, stream: FactorStream, rows: slice, scale: int | None) -> None:
        self._lanes, self._plan, self._stream, self._rows, self._scale = lanes, plan, stream, rows, scale

    def emit(self, source: Pointer, destination: Pointer, offset: int, on_load: Callable[[Reg], Reg] | None) -> None:
        lanes, plan = self._lanes, self._plan
        stride, count = 2 * plan.layout.stride, plan.layout.vectors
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

        last_step = {vector: index for index, step in enumerate(plan.steps) for vector in step.vectors}
        for index, step in enumerate(plan.steps):
            operands = [fetch(vector) for vector in step.vectors]
            if isinstance(step, Exchange):
                results: tuple[Reg, ...] = lanes.shuffle(step.shuffle, *operands)
            elif isinstance(step, Shrink):
                results = (self._shrink(step, *operands),)
            else:
                results = self._forward(step, *operands) if self._scale is None else self._inverse(step, *operands)
            held.update(zip(step.vectors, results, strict=True))
            for vector in step.vectors:
                if last_step[vector] == index:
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

    def _times_twiddle(self, step: Butterfly, x: Reg) -> Reg:
        return self._lanes.times(x, self._lanes.factor(self._stream, step.twiddles.constants[self._rows]))

    def _noted(self, step: Butterfly, index: int, result: Reg) -> Reg:
        self._lanes.code.annotate(f"layer {step.layer.number}: {step.results[index]}")
        return result

    def _forward(self, step: Butterfly, a: Reg, b: Reg) -> tuple[Reg, Reg]:
        lanes, product = self._lanes, self._times_twiddle(step, b)
        if step.product_reduction:
            product = lanes.reduce(product, step.product_reduction)
            lanes.code.annotate(f"reduced: layer {step.layer.number} would overflow")
        return self._noted(step, 0, lanes.add(a, product)), self._noted(step, 1, lanes.sub(a, product))

    def _inverse(self, step: Butterfly, a: Reg, b: Reg) -> tuple[Reg, Reg]:
        difference = self._lanes.sub(a, b)
        total = self._noted(step, 0, self._lanes.add(a, b))
        return total, self._noted(step, 1, self._times_twiddle(step, difference))
