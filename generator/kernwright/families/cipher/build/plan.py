"""Chooses a target's layout and interleaving by a cost model, where the spec leaves them open."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kernwright.circuits.gates import GateSet
from kernwright.families.cipher.build.definition import INTERLEAVES, Definition, ratios
from kernwright.families.cipher.build.keys import keys_early, keys_last
from kernwright.families.cipher.build.layout import Layout, column_choices, layouts
from kernwright.families.cipher.build.rounds import Round, carried_rows
from kernwright.families.cipher.build.sboxes import Circuits, circuits_for
from kernwright.lang.kernel import Kernel
from kernwright.lang.shape import Shape
from kernwright.targets.target import Target

MOST_MOVES = 12_000  # in the linear layer, both ways together
_FINALISTS = 2  # layouts for each r that are built to be costed
_MOST_FULL_KEY_BYTES = 14 << 10  # a larger key would crowd the data cache, so it is stored without its repetitions


class Span(NamedTuple):
    """A power of two of blocks. The glue divides by it with a shift, where a compiler might choose a division."""

    blocks: int
    block_bytes: int

    @property
    def bytes(self) -> int:
        return self.blocks * self.block_bytes

    @property
    def words(self) -> int:
        return self.bytes // 8

    @property
    def log2_blocks(self) -> int:
        return self.blocks.bit_length() - 1

    @property
    def log2_bytes(self) -> int:
        return self.bytes.bit_length() - 1


@dataclass(frozen=True)
class Plan:
    layout: Layout
    interleave: int
    circuits: Circuits
    key_row_bytes: int
    chunk_units: int  # that a mode works on at once
    costs: dict[int, float]  # the model's cycles per block for each r that it weighed

    @property
    def block(self) -> Span:
        return Span(1, self.layout.block // 8)

    @property
    def unit(self) -> Span:
        return Span(self.layout.blocks, self.block.bytes)

    @property
    def batch(self) -> Span:
        return Span(self.layout.blocks * self.interleave, self.block.bytes)

    @property
    def chunk(self) -> Span:
        return Span(self.layout.blocks * self.chunk_units, self.block.bytes)

    @property
    def round_key_bytes(self) -> int:
        return self.layout.rows * self.key_row_bytes


def rounds_of(cipher: Definition, layout: Layout, circuits: Circuits, shape: Shape) -> tuple[Round, Round]:
    points = (keys_early if GateSet.named(shape.gates).arity == 3 else keys_last)(layout, cipher.backward)
    return (
        Round(layout, circuits.forward, cipher.forward, points, decrypts=False),
        Round(layout, circuits.inverse, cipher.backward, points, decrypts=True),
    )


def plan_for(cipher: Definition, target: Target) -> Plan:
    spec, shape = cipher.spec, target.shape()
    r, interleave, circuit, inverse = (
        cipher.spec.tuning(target.name, key)[1] for key in ("r", "interleave", "circuit", "inverse_circuit")
    )
    if circuit == "exact" and getattr(spec, target.name).inverse_circuit:
        cause = 'a pinned circuit has its complements folded, and circuit = "exact" asks that none are'
        raise spec.error(f"{target.name}.inverse_circuit", cause, "Remove one of the two.")
    circuits = circuits_for(cipher.sbox, shape.gates, circuit or "folded", inverse)
    options = [
        (cycles * _bulk(layout.rows * copies, shape), cycles, copies, layout)
        for ratio in ([r] if r else ratios(spec.block))
        for layout in _finalists(cipher, ratio, shape)
        for copies, cycles in _cycles_per_block(cipher, layout, circuits, target).items()
        if interleave in (None, copies)
    ]
    if not options:
        key = f"{target.name}.r" if getattr(spec, target.name).r else "r" if r else "linear"
        cause = f"the linear layer and its inverse need over {MOST_MOVES} operations a round on {target.name}"
        raise spec.error(key, cause, f"Write it as a few sparse steps{', or leave r out' if r else ''}.")
    *_, copies, layout = min(options, key=lambda option: option[0])
    costs = {each.r: round(cycles, 1) for _, cycles, _, each in sorted(options, key=lambda option: -option[1])}
    row_bytes = shape.width // 8
    period = min(max(2 << max(layout.columns, default=0), 32) // 8, row_bytes) if shape.has_vectors else row_bytes
    key_row_bytes = row_bytes if (spec.rounds + 1) * layout.rows * row_bytes <= _MOST_FULL_KEY_BYTES else period
    chunk_units = max(shape.most_chunk_bytes // (layout.rows * row_bytes), copies)
    return Plan(layout, copies, circuits, key_row_bytes, chunk_units, dict(sorted(costs.items())))


def _bulk(rows: int, shape: Shape) -> float:
    """A large state needs more stack, key and code, and wastes more on a short message."""
    return 1 + rows / 1024 + max(rows - (64 if shape.pipes == 1 else 32), 0) / 128


def _finalists(cipher: Definition, r: int, shape: Shape) -> list[Layout]:
    """Those whose linear layer looks cheapest, by a count of its terms that builds nothing."""
    block, steps = cipher.spec.block, (*cipher.forward, *cipher.backward)
    pairs = [
        (number, to, source) for number, step in enumerate(steps) for to, each in enumerate(step) for source in each
    ]
    number, to, source = np.array(pairs, dtype=np.int64).reshape(-1, 3).T
    scored: list[tuple[int, int, int, Layout]] = []
    for layout in (layout for chosen in column_choices(block, r) for layout in layouts(block, chosen, shape)):
        bits, indices = layout.columns.items(), np.arange(block)
        rows = indices & ~sum(1 << bit for _, bit in bits)
        positions = sum(((indices >> bit & 1) << place for place, bit in bits), indices * 0)
        terms = (number * block + rows[to]) * block + rows[source]
        distances = (positions[source] - positions[to]) % shape.width
        turns, sizes = np.unique(terms * shape.width + distances, return_counts=True)
        if not shape.has_vectors:  # a turn of some columns only needs a mask
            score = len(turns) + int((sizes < r).sum())
        else:
            far = terms[(positions[source] ^ positions[to]) >> shape.column_bits[-1] & 1 == 1]
            score = len(np.unique(terms)) + len(np.unique(terms[distances != 0])) + 2 * len(np.unique(far))
        if len(turns) <= MOST_MOVES:
            scored.append((score, len(layout.exchanges), len(scored), layout))
    return [layout for *_, layout in sorted(scored)[:_FINALISTS]]


def _cycles_per_block(cipher: Definition, layout: Layout, circuits: Circuits, target: Target) -> dict[int, float]:
    """By interleave, for encryption and decryption on average."""
    k, shape, cycles = Kernel(target.shape(), reorders=True), target.shape(), {}
    state = [k.unknown(shape.row) for _ in range(layout.rows)]
    results = [direction.build(k, state, state.__getitem__) for direction in rounds_of(cipher, layout, circuits, shape)]
    exchanges = [k.exchange(state[0], state[1], exchange.position_bit) for exchange in layout.exchanges]
    sketch = target.sketch(k)
    operations, path = sum(map(sketch.instructions, results)) / 2, sum(map(sketch.depth, results)) * shape.latency / 2
    transposing = sum(map(sketch.instructions, exchanges))
    for copies in INTERLEAVES:
        total = layout.rows * copies
        trips = 2 if shape.pipes > 1 and total <= 2 * shape.registers else 4  # of a row that waits in memory
        memory = total + trips * (total - carried_rows(shape.registers, total))
        if shape.pipes == 1:
            one_round = operations * copies + memory
        else:  # the limit is the logic pipes, the memory pipes, or the longest chain with some slack
            one_round = max(operations * copies / shape.pipes, memory / 1.5, path * 1.25)
        cycles[copies] = (cipher.spec.rounds * one_round + transposing * total / shape.pipes) / (layout.blocks * copies)
    return cycles
