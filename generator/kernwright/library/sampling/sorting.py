"""The fixed-weight sampler: tagged keys go through a bitonic network.

The lanes are the top bits of a key's number. The network uses those least, so it mostly compares whole vectors.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Pointer, Value
from kernwright.lang.types import Vec
from kernwright.library.loops import each_group
from kernwright.library.sampling.integers import less
from kernwright.library.sampling.sampling import SORT_KEY_BITS, Sampling
from kernwright.library.sampling.sweep import Stream

_LARGEST = 0xFFFFFFFF  # pads the keys: no tag is 3


class _Layer(NamedTuple):
    bit: int | None  # in which the compared keys' numbers differ; None only inverts
    descending: int | None  # the bit that is 1 where the order is reversed, or the keys inverted


def _vector_bits(t: Vec, n: int) -> int:
    """Returns log2 of enough vectors for the keys, and for a square transposition."""
    lane_bits = t.lanes.bit_length() - 1
    return max((n - 2).bit_length() - lane_bits, lane_bits, 3)


def work_bytes(t: Vec, n: int) -> int:
    return (t.bytes << _vector_bits(t, n)) * (2 if t.lanes > 1 else 1)


def _layers(low_bits: int, bits: int) -> Iterator[_Layer]:
    for stage in range(1, bits + 1):
        inversion = [_Layer(None, stage)] if low_bits <= stage < bits else []  # lanes cannot differ in direction
        yield from inversion
        yield from (_Layer(bit, stage if stage < low_bits else None) for bit in reversed(range(stage)))
        yield from inversion


def _passes(registers: int, low_bits: int, bits: int) -> Iterator[list[_Layer]]:
    most = 4 if registers > 16 else 3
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


def _apply(k: Kernel, t: Vec, layer: _Layer, low_bits: int, values: dict[int, Value]) -> None:
    bit, descending = layer

    def lanes_with(index_bit: int) -> Value:
        return k.constant(t, [-(lane >> index_bit - low_bits & 1) for lane in range(t.lanes)])

    for number, x in list(values.items()):
        if bit is None:
            values[number] = x ^ lanes_with(descending or 0)
        elif bit >= low_bits:
            other = k.swap_lanes(x, bit - low_bits)
            values[number] = k.sort_pair(x, other)[0] ^ (x ^ other) & lanes_with(bit)
        elif not number >> bit & 1:
            pair = (number, number | 1 << bit)[:: -1 if descending and number >> descending & 1 else 1]
            values.update(zip(pair, k.sort_pair(x, values[number | 1 << bit]), strict=True))


def emit_fixed_weight(source: Stream, sampling: Sampling, written: int) -> str:
    """`written` is n, or more where the caller has padded both arrays."""
    k, t, work, n, weight = source.k, source.type, source.k.pointers["work"], sampling.n, sampling.weight
    low_bits, lane_bits, key_bytes = _vector_bits(t, written), t.lanes.bit_length() - 1, t.bits // 8
    k.section("The keys, padded with the largest")
    for at in _each_vector(k, t, work, range((written - 1) // t.lanes, 1 << low_bits)):
        k.store(k.constant(t, _LARGEST), work, at)
    for spot in source.sweep(written - 1, {work: key_bytes}, copies=2, counts=True):
        before_half, before_weight, is_real = (less(spot.numbers(), at) for at in (weight // 2, weight, n - 1))
        tag = before_half - (before_weight + before_weight)
        key = spot.fields.take(0, SORT_KEY_BITS) << 2 ^ tag ^ 1 << 31  # keys are signed, and comparisons unsigned
        k.store(key if written == n else key & is_real ^ k.and_not(_LARGEST, is_real), work, spot.first * key_bytes)
    for layers in _passes(k.shape.registers, low_bits, low_bits + lane_bits):
        compared = ", ".join(str(layer.bit) for layer in layers if layer.bit is not None)
        k.section(f"Compares keys whose numbers differ in bit {compared}")
        with each_group(k, low_bits, _inside(layers, low_bits), [work]) as numbers:
            values = {number: k.load(work, number * t.bytes, t) for number in numbers}
            for layer in layers:
                _apply(k, t, layer, low_bits, values)
            for number, value in values.items():
                k.store(value, work, number * t.bytes)
    if lane_bits:
        k.section("The transposition into sorted order")
        _transpose(k, t, work, low_bits)
    k.section("The tags are the outputs")
    source.end_with_zeros(written)
    start = t.bytes << low_bits if lane_bits else 0
    for spot in Stream(k, t, work, 8 * key_bytes).outputs(written - 1):
        spot.put(k.load(work, start + spot.first * key_bytes, t) & 3)
    k.section("The wipe of the work area")
    for at in _each_vector(k, t, work, range(work_bytes(t, written) // t.bytes)):
        k.wipe(work, at, t)
    return (
        f"a key is {SORT_KEY_BITS} random bits above a tag: {weight // 2} times 1, as often 2, and otherwise 0. "
        "A bitonic network sorts the keys, which shuffles the tags. The last output is 0."
    )


def _transpose(k: Kernel, t: Vec, work: Pointer, low_bits: int) -> None:
    """Puts the keys into the second region, in the order of their numbers."""
    squares, sorted_keys = (1 << low_bits) // t.lanes, k.copy_pointer(work)
    with k.repeat(squares, {work: t.lanes * t.bytes, sorted_keys: t.bytes}, rewinds=True):
        values = [k.load(work, row * t.bytes, t) for row in range(t.lanes)]
        for bit in range(t.lanes.bit_length() - 1):
            for low in (row for row in range(t.lanes) if not row >> bit & 1):
                values[low], values[low | 1 << bit] = k.exchange(values[low], values[low | 1 << bit], 5 + bit)
        for lane, value in enumerate(values):
            k.store(value, sorted_keys, (t.bytes << low_bits) + lane * squares * t.bytes)


def _each_vector(k: Kernel, t: Vec, work: Pointer, vectors: range) -> Iterator[int]:
    """Loops over these vectors, around what is built meanwhile. Yields each one's offset."""
    if copies := min(len(vectors) & -len(vectors), 8):
        with k.repeat(len(vectors) // copies, {work: copies * t.bytes}, rewinds=True):
            yield from (vector * t.bytes for vector in vectors[:copies])
