"""The fixed-weight sampler: tagged keys go through a bitonic network.

The lanes are the top bits of a key's number. The network uses those least, so it mostly compares whole vectors.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernwright.asm.graph import Node
from kernwright.kernels.loops import each_group
from kernwright.kernels.sampler.distribution import SORT_KEY_BITS
from kernwright.kernels.sampler.pointwise import emit_each
from kernwright.kernels.sampler.sweep import Spot, Stream, sweep
from kernwright.targets.control import Pointer
from kernwright.targets.integers import Integers

_LARGEST = 0xFFFFFFFF  # pads the keys: no tag is 3


class _Layer(NamedTuple):
    bit: int | None  # in which the compared keys' numbers differ; None only inverts
    descending: int | None  # the bit that is 1 where the order is reversed, or the keys inverted


def vector_bits(ints: Integers, n: int) -> int:
    """Enough vectors for the keys, and for a square transposition."""
    lane_bits = ints.lanes.bit_length() - 1
    return max((n - 2).bit_length() - lane_bits, lane_bits, 3)


def work_bytes(ints: Integers, n: int) -> int:
    return (ints.rows.row_bytes << vector_bits(ints, n)) * (1 + (ints.lanes > 1))


def _layers(low_bits: int, bits: int) -> Iterator[_Layer]:
    for stage in range(1, bits + 1):
        inversion = [_Layer(None, stage)] * (low_bits <= stage < bits)  # lanes cannot differ in direction otherwise
        yield from inversion
        yield from (_Layer(bit, stage if stage < low_bits else None) for bit in reversed(range(stage)))
        yield from inversion


def _passes(ints: Integers, low_bits: int, bits: int) -> Iterator[list[_Layer]]:
    most = 4 if ints.rows.shape.registers > 16 else 3
    run: list[_Layer] = []
    for layer in _layers(low_bits, bits):
        compared = {each.bit for each in (*run, layer) if each.bit is not None and each.bit < low_bits}
        if len(compared) > most or len(_inside([*run, layer], low_bits)) > most + 1:
            yield run
            run = []
        run.append(layer)
    yield run


def _inside(layers: Sequence[_Layer], low_bits: int) -> set[int]:
    return {bit for layer in layers for bit in layer if bit is not None and bit < low_bits}


def _apply(ints: Integers, layer: _Layer, low_bits: int, values: dict[int, Node]) -> None:
    rows, (bit, descending) = ints.rows, layer

    def lanes_with(index_bit: int) -> Node:
        return ints.constant([-(lane >> index_bit - low_bits & 1) for lane in range(ints.lanes)])

    for number, x in list(values.items()):
        if bit is None:
            values[number] = rows.xor(x, lanes_with(descending or 0))
        elif bit >= low_bits:
            other = ints.swapped(x, bit - low_bits)
            values[number] = rows.xor(ints.ordered(x, other)[0], rows.both(rows.xor(x, other), lanes_with(bit)))
        elif not number >> bit & 1:
            pair = (number, number | 1 << bit)[:: -1 if descending and number >> descending & 1 else 1]
            values.update(zip(pair, ints.ordered(x, values[number | 1 << bit]), strict=True))


def emit_fixed_weight(ints: Integers, n: int, weight: int, written: int, source: Stream) -> str:
    """`written` is n, or more where the caller has padded both arrays."""
    rows, work, size = ints.rows, ints.rows.pointer("work"), ints.rows.row_bytes
    low_bits, lane_bits, key_bytes = vector_bits(ints, written), ints.lanes.bit_length() - 1, size // ints.lanes
    region = size << low_bits

    def make_keys(spot: Spot, _: list[Node]) -> None:
        before_half, before_weight, is_real = (
            ints.less(spot.numbers(), ints.splat(at)) for at in (weight // 2, weight, n - 1)
        )
        tag = ints.sub(before_half, ints.add(before_weight, before_weight))
        # The keys are signed, and the comparisons unsigned.
        key = rows.xor(ints.shift(ints.field(spot.fields, 0, SORT_KEY_BITS), 2), tag, ints.splat(1 << 31))
        key = key if written == n else rows.xor(rows.both(key, is_real), rows.but_not(ints.splat(_LARGEST), is_real))
        rows.store(key, work, spot.first * key_bytes)

    first_padding = (written - 1) // ints.lanes
    rows.code.heading("The keys, padded with the largest")
    _fill(ints, work, range(first_padding, 1 << low_bits), _LARGEST)
    sweep(ints, written - 1, source, make_keys, [(work, key_bytes)], copies=2, counts=True)
    for layers in _passes(ints, low_bits, low_bits + lane_bits):
        compared = ", ".join(str(layer.bit) for layer in layers if layer.bit is not None)
        rows.code.heading(f"Compares keys whose numbers differ in bit {compared}")
        with each_group(rows, low_bits, _inside(layers, low_bits), [work]) as numbers:
            values = {number: rows.load(work, number * size) for number in numbers}
            for layer in layers:
                _apply(ints, layer, low_bits, values)
            for number, value in values.items():
                rows.store(value, work, number * size)
            rows.flush()
    if lane_bits:
        rows.code.heading("The transposition into sorted order")
        _transpose(ints, work, low_bits)
    rows.code.heading("The tags are the outputs")
    ints.store(ints.splat(0), rows.pointer("out"), written - ints.lanes)
    start = region * bool(lane_bits)

    def tag_of(spot: Spot) -> Node:
        return ints.low_bits(rows.load(work, start + spot.first * key_bytes), 3)

    emit_each(ints, written - 1, Stream(work, 8 * key_bytes), tag_of)
    rows.code.heading("The wipe of the work area")
    _fill(ints, work, range((start + region) // size), None)
    return (
        f"a key is {SORT_KEY_BITS} random bits above a tag: {weight // 2} times 1, as often 2, and otherwise 0. "
        "A bitonic network sorts the keys, which shuffles the tags. The last output is 0."
    )


def _transpose(ints: Integers, work: Pointer, low_bits: int) -> None:
    """Into the second region, in the order of the keys' numbers."""
    rows, size, squares = ints.rows, ints.rows.row_bytes, (1 << low_bits) // ints.lanes
    sorted_keys = rows.copy_pointer(work)
    with rows.repeat(squares) as loop:
        values = [rows.load(work, row * size) for row in range(ints.lanes)]
        for bit in range(ints.lanes.bit_length() - 1):
            for low in (row for row in range(ints.lanes) if not row >> bit & 1):
                values[low], values[low | 1 << bit] = rows.exchange(values[low], values[low | 1 << bit], 5 + bit)
        for lane, value in enumerate(values):
            rows.store(value, sorted_keys, (size << low_bits) + lane * squares * size)
        rows.flush()
        loop.advance(work, ints.lanes * size)
        loop.advance(sorted_keys, size)


def _fill(ints: Integers, work: Pointer, vectors: range, value: int | None) -> None:
    """With no value, it wipes."""
    rows, copies = ints.rows, min(len(vectors) & -len(vectors), 8)
    if vectors:
        with rows.repeat(len(vectors) // copies) as loop:
            for at in (vector * rows.row_bytes for vector in vectors[:copies]):
                rows.wipe(work, at) if value is None else rows.store(ints.splat(value), work, at)
            rows.flush()
            loop.advance(work, copies * rows.row_bytes)
