"""Samplers in which each output comes from its own field: uniform, binomial, ternary and rejection."""

from collections.abc import Callable
from functools import reduce
from math import gcd

from kernwright.asm.graph import Node
from kernwright.kernels.sampler.definition import kept_bits
from kernwright.kernels.sampler.sweep import Spot, Stream, sweep
from kernwright.spec.models import SamplerSpec
from kernwright.targets.integers import Fields, Integers

_MOST_ENUMERATED = 1 << 12


def emit_each(
    ints: Integers, count: int, source: Stream, value: Callable[[Spot], Node], copies: int = 4, counts: bool = False
) -> None:
    out = ints.rows.pointer("out")

    def body(spot: Spot, _: list[Node]) -> None:
        ints.store(value(spot), out, spot.first)

    sweep(ints, count, source, body, [(out, out.element_bytes)], copies, counts=counts)


def _remainder(ints: Integers, x: Node, modulo: int, bound: int) -> Node:
    """Of values below `bound`: by a multiplication where a small one is exact, else by conditional subtractions."""
    for shift in range(min(ints.bits, 32)) if bound <= _MOST_ENUMERATED else ():
        factor = -(-(1 << shift) // modulo)
        fits = (bound - 1) * factor < 1 << min(ints.bits, 31)
        if fits and all(v * factor >> shift == v // modulo for v in range(bound)):
            return ints.sub(x, ints.mul(ints.shift(ints.mul(x, ints.splat(factor)), -shift), ints.splat(modulo)))
    for power in reversed(range(((bound - 1) // modulo).bit_length())):
        step = ints.splat(modulo << power)
        x = ints.sub(x, ints.rows.but_not(step, ints.less(x, step)))
    return x


def _finished(ints: Integers, spec: SamplerSpec, x: Node) -> Node:
    """`modulo`, then `subtract_from`."""
    bound, top = spec.bound or 1 << kept_bits(spec), spec.subtract_from
    if spec.modulo and spec.modulo < bound:
        table = [v % spec.modulo if top is None else top - v % spec.modulo for v in range(min(bound, 17))]
        if found := ints.look_up(x, table):
            return found
        x = _remainder(ints, x, spec.modulo, bound)
    return x if top is None else ints.sub(ints.splat(top), x)


def _finishing(spec: SamplerSpec) -> str:
    reduced = f", modulo {spec.modulo}" if spec.modulo else ""
    return reduced if spec.subtract_from is None else f"{reduced}, subtracted from {spec.subtract_from}"


def emit_uniform(ints: Integers, spec: SamplerSpec, n: int, source: Stream) -> str:
    emit_each(ints, n, source, lambda spot: _finished(ints, spec, ints.field(spot.fields, 0, source.stride)))
    return f"an output is the next {source.stride} bits{_finishing(spec)}."


def emit_binomial(ints: Integers, spec: SamplerSpec, n: int, source: Stream) -> str:
    copies = 16 if ints.lanes * 16 >= n and source.stride <= 8 else 4
    emit_each(ints, n, source, lambda spot: _binomial(ints, spec, spot.fields), copies)
    offset = f", plus {spec.offset}" if spec.offset else ""
    return f"of every {source.stride} bits, the ones in the low half less the ones in the high half{offset}."


def _binomial(ints: Integers, spec: SamplerSpec, fields: Fields) -> Node:
    eta, offset = spec.eta or 0, spec.offset or 0
    if 2 * eta <= 8:
        x = ints.field(fields, 0, 2 * eta)
        table = [(v % (1 << eta)).bit_count() - (v >> eta).bit_count() + offset for v in range(4**eta)]
        if found := ints.look_up(x, table):
            return found
        # Inverting the second half makes the difference one weight, less eta.
        return ints.add(ints.weight(ints.rows.xor(x, ints.splat(4**eta - 2**eta)), 2 * eta), offset - eta)

    def weight(start: int) -> Node:
        widths = {at: min(eta - at, 8) for at in range(0, eta, 8)}
        return reduce(
            ints.add, (ints.weight(ints.field(fields, start + at, size), size) for at, size in widths.items())
        )

    return ints.add(ints.sub(weight(0), weight(eta)), offset)


def emit_ternary(ints: Integers, n: int, source: Stream, correlates: bool) -> str:
    rows = ints.rows
    flip = _negative_correlation(ints, n, source) if correlates else None
    ints.store(ints.splat(0), rows.pointer("out"), n - ints.lanes)

    def digit(spot: Spot) -> Node:
        byte = ints.field(spot.fields, 0, 8)
        evens = [0xFF * ((spot.first + lane + 1) % 2) for lane in range(ints.lanes)]
        if flip and any(evens):  # 255 - x is -x modulo 3
            byte = rows.xor(byte, rows.both(flip(), ints.constant(evens)))
        return _remainder(ints, byte, 3, 256)

    emit_each(ints, n - 1, source, digit)
    method = "an output is a byte modulo 3, and the last is 0."
    return method + " If the products of neighbours have a negative sum, the even outputs are negated." * correlates


def _negative_correlation(ints: Integers, n: int, source: Stream) -> Callable[[], Node]:
    rows = ints.rows

    def add_products(spot: Spot, totals: list[Node]) -> list[Node]:
        a, b = (ints.add(_remainder(ints, ints.add(ints.field(spot.fields, at, 8), 1), 3, 257), -1) for at in (0, 8))
        is_new = ints.constant([-(lane >= spot.repeated) for lane in range(ints.lanes)])
        return [ints.add(totals[0], rows.masked(ints.mul(a, b), is_new.args[0]))]

    rows.code.heading("The sum of the products of neighbours")
    total = rows.given(sweep(ints, n - 2, source, add_products, copies=2, carried=[ints.splat(0)])[0])
    for bit in range(ints.lanes.bit_length() - 1):
        total = ints.add(total, ints.swapped(total, bit))
    (mask,) = rows.flush([ints.sign(ints.shift(total, max(ints.bits - 32, 0)))])
    rows.code.heading("The outputs")
    return lambda: rows.given(mask, owned=False)


def rejection_group(ints: Integers, bits: int) -> int:
    """The fewest candidates that fill whole vectors, whole bytes and one load."""
    group = max(ints.lanes, 8 // gcd(bits, 8), 4)
    while group * bits < 8 * ints.load_bytes:
        group *= 2
    return group


def emit_rejection(ints: Integers, spec: SamplerSpec, most: int) -> str:
    rows, bits = ints.rows, spec.bits or 0
    out, data, group = rows.pointer("out"), rows.pointer("in"), rejection_group(ints, bits)
    start = rows.copy_pointer(out)
    with rows.repeat_up_to(rows.scalar("groups"), most) as loop:
        for first in range(0, group, ints.lanes):
            rows.stage = "candidates"
            x = ints.field(Fields(data, first * bits, bits, group * bits // 8), 0, kept_bits(spec))
            rows.stage = "outputs"
            finished = _finished(ints, spec, x)
            rows.stage = "negative if accepted"
            values, margins = rows.flush([finished, ints.sub(x, ints.splat(spec.bound or 0))])
            rows.stage = ""
            if first == 0:
                rows.code.heading("Appends what is accepted")
            ints.append(values, margins, out)
        loop.advance(data, group * bits // 8)
    ints.return_distance(out, start)
    candidate = f"{bits} bits" if kept_bits(spec) == bits else f"the low {kept_bits(spec)} of {bits} bits"
    appending = "Accepted lanes move to the front, and all are stored" if ints.lanes > 1 else "Each is stored"
    return (
        f"a candidate is {candidate}, and one below {spec.bound} is an output{_finishing(spec)}. "
        f"{appending}, but `out` moves only past those accepted."
    )
