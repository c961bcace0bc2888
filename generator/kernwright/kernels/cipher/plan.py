"""Chooses a target's layout and interleaving by a cost model, where the spec leaves them open."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernwright.asm.graph import critical_path, reachable
from kernwright.asm.ir import Reg
from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract
from kernwright.kernels.cipher.definition import INTERLEAVES, Definition, ratios
from kernwright.kernels.cipher.layout import Layout, column_choices, layouts
from kernwright.kernels.cipher.rounds import Round, carried_rows
from kernwright.kernels.cipher.sboxes import Circuits, circuits_for
from kernwright.targets.rows import Rows, RowShape
from kernwright.targets.target import Target

MOST_MOVES = 12_000  # in the linear layer, both ways together
_FINALISTS = 2  # sets of column bits that are built to be costed
_MOST_FULL_KEY_BYTES = 14 << 10  # a larger key would crowd the data cache, so it is stored without its repetitions
_ROWS_THAT_DOUBLE_THE_COST = 128  # a large state needs more stack, key and code, and wastes more on a short message


@dataclass(frozen=True)
class Plan:
    layout: Layout
    interleave: int
    circuits: Circuits
    key_row_bytes: int
    chunk_units: int  # that a mode works on at once
    costs: dict[int, float]  # the model's cycles per block for each r that it weighed

    @property
    def unit_bytes(self) -> int:
        return self.layout.rows * self.layout.width // 8

    @property
    def batch_blocks(self) -> int:
        return self.layout.blocks * self.interleave

    @property
    def chunk_blocks(self) -> int:
        return self.layout.blocks * self.chunk_units

    @property
    def round_key_bytes(self) -> int:
        return self.layout.rows * self.key_row_bytes


def tuning_of(cipher: Definition, target: str, key: str) -> Any:
    """A target's own table wins."""
    own = getattr(getattr(cipher.spec, target), key)
    return getattr(cipher.spec, key) if own is None else own


def scratch_rows(target: Target) -> Rows:
    return target.rows(Contract(name="scratch", summary="", parameters=()), TablePool("scratch"))


def rounds_of(cipher: Definition, layout: Layout, circuits: Circuits) -> tuple[Round, Round]:
    return Round(layout, circuits.forward, cipher.forward, False), Round(
        layout, circuits.inverse, cipher.backward, True
    )


def plan_for(cipher: Definition, target: Target) -> Plan:
    spec, shape = cipher.spec, scratch_rows(target).shape
    r, interleave, circuit, inverse = (
        tuning_of(cipher, target.name, key) for key in ("r", "interleave", "circuit", "inverse_circuit")
    )
    if circuit == "exact" and getattr(spec, target.name).inverse_circuit:
        cause = 'a pinned circuit has its complements folded, and circuit = "exact" asks that none are'
        raise spec.error(f"{target.name}.inverse_circuit", cause, "Remove one of the two.")
    circuits = circuits_for(cipher.sbox, shape.gates, circuit or "folded", inverse)
    options = [
        (cycles * (1 + layout.rows * copies / _ROWS_THAT_DOUBLE_THE_COST), cycles, copies, layout)
        for ratio in ([r] if r else ratios(spec.block))
        for layout in _finalists(cipher, ratio, shape)
        for copies, cycles in _cycles_per_block(cipher, layout, circuits, target).items()
        if interleave in (None, copies)
    ]
    if not options:
        key = f"{target.name}.r" if getattr(spec, target.name).r else "r" if r else "linear"
        cause = f"the linear layer and its inverse need over {MOST_MOVES} operations a round on {target.name}"
        raise spec.error(key, cause, "Write it as a few sparse steps" + ", or leave r out" * bool(r) + ".")
    *_, copies, layout = min(options, key=lambda option: option[0])
    costs = {each.r: round(cycles, 1) for _, cycles, _, each in sorted(options, key=lambda option: -option[1])}
    row_bytes = shape.width // 8
    period = min(max(2 << max(layout.columns, default=0), 32) // 8, row_bytes) if not shape.rotates else row_bytes
    key_row_bytes = row_bytes if (spec.rounds + 1) * layout.rows * row_bytes <= _MOST_FULL_KEY_BYTES else period
    chunk_units = max(shape.most_chunk_bytes // (layout.rows * row_bytes), copies)
    return Plan(layout, copies, circuits, key_row_bytes, chunk_units, dict(sorted(costs.items())))


def _finalists(cipher: Definition, r: int, shape: RowShape) -> Iterator[Layout]:
    """Those whose rows have the fewest sources, a source that has to move counting double."""
    block, steps = cipher.spec.block, (*cipher.forward, *cipher.backward)
    pairs = [
        (number, to, source) for number, step in enumerate(steps) for to, each in enumerate(step) for source in each
    ]
    number, to, source = np.array(pairs, dtype=np.int64).reshape(-1, 3).T
    scored = []
    for chosen in column_choices(block, r):
        columns = sum(1 << bit for bit in chosen)
        terms = (number * block + (to & ~columns)) * block + (source & ~columns)
        distances = (to & columns) - (source & columns) + block
        moves = len(np.unique(terms * 2 * block + distances))
        if moves <= MOST_MOVES:
            scored.append(
                (len(np.unique(terms)) + len(np.unique(terms[distances != block])) + moves * shape.rotates, chosen)
            )
    for _, chosen in sorted(scored, key=lambda entry: (entry[0], 2 in entry[1]))[:_FINALISTS]:
        yield from layouts(block, chosen, shape)


def _cycles_per_block(cipher: Definition, layout: Layout, circuits: Circuits, target: Target) -> dict[int, float]:
    """By interleave, for encryption and decryption on average."""
    rows, operations, path = scratch_rows(target), 0.0, 0.0
    state = [rows.given(Reg("")) for _ in range(layout.rows)]
    for one_round in rounds_of(cipher, layout, circuits):
        result = one_round.build(rows, state, state.__getitem__)
        operations += sum(rows.instructions_for(node) for node in reachable(result)) / 2
        path += critical_path(result) * rows.shape.latency / 2
    transposing = sum(
        sum(rows.instructions_for(node) for node in reachable(rows.exchange(*state[:2], exchange.position_bit)))
        for exchange in layout.exchanges
    )
    shape, cycles = rows.shape, {}
    for copies in INTERLEAVES:
        total = layout.rows * copies
        memory = total + 4 * (total - carried_rows(shape.registers, total))
        # A scalar core pays for every instruction. A vector core has other pipes for memory, but fewer.
        busy = operations * copies + memory if shape.pipes == 1 else (operations * copies + memory / 2) / shape.pipes
        one_round = max(busy, path) + min(busy, path) / 3
        cycles[copies] = (cipher.spec.rounds * one_round + transposing * total / shape.pipes) / (layout.blocks * copies)
    return cycles
