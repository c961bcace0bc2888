"""The rounds, on sliced batches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kernwright.asm.graph import Node
from kernwright.circuits.circuit import Circuit
from kernwright.kernels.cipher.layout import Layout
from kernwright.kernels.cipher.linear import Matrix
from kernwright.targets.rows import Rows

KEY, SBOX, LINEAR, TRANSPOSITION = "key", "S-box", "linear", "transposition"
_TEMPORARIES = 2

Keys = Callable[[int], Node]  # by row


class Round(NamedTuple):
    """In either direction a key comes last, and the first key of all stands before the rounds."""

    layout: Layout
    circuit: Circuit
    steps: Sequence[Matrix]
    decrypts: bool

    def build(self, rows: Rows, state: Sequence[Node], keys: Keys) -> list[Node]:
        for stage in (self._linear, self._substitute) if self.decrypts else (self._substitute, self._linear):
            state = stage(rows, state)
        return _keyed(rows, state, keys)

    def _substitute(self, rows: Rows, state: Sequence[Node]) -> list[Node]:
        rows.stage, result = SBOX, list(state)
        for group in self.layout.sbox_rows():
            wires = [state[row] for row in group]
            with rows.together():
                for gate in self.circuit.gates:
                    wires.append(rows.gate(gate, [wires[wire] for wire in gate.inputs]))
            for row, wire in zip(group, self.circuit.outputs, strict=True):
                result[row] = wires[wire]
        return result

    def _linear(self, rows: Rows, state: Sequence[Node]) -> list[Node]:
        rows.stage, columns = LINEAR, self.layout.column_mask
        for step in self.steps:
            state = [
                rows.mix([(state[row], moves) for row, moves in each], columns) for each in self.layout.sliced(step)
            ]
        return list(state)


def _keyed(rows: Rows, state: Sequence[Node], keys: Keys) -> list[Node]:
    rows.stage = KEY
    return [rows.xor(value, keys(row)) for row, value in enumerate(state)]


def carried_rows(registers: int, total: int) -> int:
    """How many rows stay in registers from round to round. Of a large state, a few would only be in the way."""
    return min(total, registers - _TEMPORARIES) if total <= 2 * registers else 0


def emit_rounds(rows: Rows, one_round: Round, rounds: int, interleave: int, key_row_bytes: int, most: int) -> None:
    count, size = one_round.layout.rows, rows.row_bytes
    keys, state = rows.pointer("keys"), rows.pointer("rows")
    total, key_bytes = count * interleave, count * key_row_bytes
    carried = carried_rows(rows.shape.registers, total)
    key_step = -key_bytes if one_round.decrypts else key_bytes

    def step(held: Sequence[Node], stage: Callable[[Rows, Sequence[Node], Keys], list[Node]]) -> list[Node]:
        rows.stage = ""
        before = [*held, *(rows.load(state, row * size) for row in range(len(held), total))]
        after = []
        for first in range(0, total, count):
            key = lambda row, copy=first: rows.load(keys, row * key_row_bytes, key_row_bytes, copy)  # noqa: E731
            after += stage(rows, before[first : first + count], key)
        rows.stage = ""
        for row in range(carried, total):
            rows.store(after[row], state, row * size, after=before[row])
        return after[:carried]

    rows.advance(keys, rounds * key_bytes * one_round.decrypts)
    with rows.repeat_up_to(rows.scalar("batches"), most) as batch:
        regs = rows.flush(step([], _keyed))
        rows.advance(keys, key_step)
        with rows.repeat(rounds, rewind=False, carrying=regs) as loop:
            loop.values = rows.flush(step([rows.given(reg) for reg in loop.values], one_round.build))
            loop.advance(keys, key_step)
        for row, reg in enumerate(loop.values):
            rows.store(rows.given(reg), state, row * size)
        rows.flush()
        batch.advance(keys, -(rounds + 1) * key_step)
        batch.advance(state, total * size)
