"""The rounds, on sliced batches."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from kernwright.asm.graph import Node
from kernwright.asm.ir import Reg
from kernwright.circuits.circuit import Circuit
from kernwright.kernels.cipher.drift import ORDER_BYTES, Shuffles
from kernwright.kernels.cipher.keys import KeyPoints
from kernwright.kernels.cipher.layout import Layout
from kernwright.kernels.cipher.linear import Matrix
from kernwright.targets.rows import Rows

KEY, SBOX, LINEAR, TRANSPOSITION = "key", "S-box", "linear", "transposition"

Keys = Callable[[int], Node]  # by row
_Stage = Callable[[Rows, Sequence[Node], Keys], list[Node]]


class Round(NamedTuple):
    """The S-box, then the linear steps with a key among them; or all that undone. Round key 0 is in no round."""

    layout: Layout
    circuit: Circuit
    steps: Sequence[Matrix]
    key_points: KeyPoints
    decrypts: bool
    shuffles: Shuffles | None = None  # where the columns drift; `keys` gives their indices as further rows

    def build(self, rows: Rows, state: Sequence[Node], keys: Keys) -> list[Node]:
        state = self._linear(rows, state, keys) if self.decrypts else self._substitute(rows, state)
        rows.midway += state
        return self._substitute(rows, state) if self.decrypts else self._linear(rows, state, keys)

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

    def _linear(self, rows: Rows, state: Sequence[Node], keys: Keys) -> list[Node]:
        for done in range(len(self.steps) + 1):
            if done and self.shuffles:
                rows.stage, orders = LINEAR, range(len(state), len(state) + len(self.shuffles.orders))
                state = self.shuffles.apply(rows, done - 1, state, [keys(row) for row in orders])
            elif done:
                rows.stage, sliced = LINEAR, self.layout.sliced(self.steps[done - 1])
                state = [
                    rows.mix([(state[row], moves) for row, moves in each], self.layout.column_mask) for each in sliced
                ]
            rows.stage, point = KEY, len(self.steps) - done if self.decrypts else done
            state = [rows.xor(x, keys(row)) if self.key_points[row] == point else x for row, x in enumerate(state)]
        return list(state)


def _keyed(rows: Rows, state: Sequence[Node], keys: Keys) -> list[Node]:
    rows.stage = KEY
    return [rows.xor(value, keys(row)) for row, value in enumerate(state)]


def carried_rows(registers: int, total: int) -> int:
    """How many rows stay in registers from round to round. Of a large state, a few would only be in the way."""
    spare = 8 if total >= 32 else 2  # for temporaries, and for constants once rows have to wait in memory anyway
    return min(total, registers - spare) if total <= 2 * registers else 0


def _busiest_rows(scratch: Rows, one_round: Round, interleave: int, count: int) -> list[int]:
    """Those that are finished latest and needed soonest. The others have time for a trip through memory."""
    size = one_round.layout.rows
    before = [scratch.given(Reg("")) for _ in range(size * interleave)]
    after = [
        x
        for at in range(0, len(before), size)
        for x in one_round.build(scratch, before[at : at + size], scratch.constant)
    ]
    times = {node: time for time, node in enumerate(scratch.order(after))}
    return sorted(sorted(range(len(before)), key=lambda row: times[before[row]] - times[after[row]])[:count])


def emit_rounds(
    rows: Rows, scratch: Rows, one_round: Round, rounds: int, interleave: int, key_row_bytes: int, most: int
) -> str:
    count, size = one_round.layout.rows, rows.row_bytes
    keys, state = rows.pointer("keys"), rows.pointer("rows")
    total, key_bytes = count * interleave, count * key_row_bytes
    carried = carried_rows(rows.shape.registers, total)
    held_rows = _busiest_rows(scratch, one_round, interleave, carried) if 0 < carried < total else range(carried)
    key_step = -key_bytes if one_round.decrypts else key_bytes
    table = one_round.shuffles.table(rows) if one_round.shuffles else None
    table_step = ORDER_BYTES * len(one_round.shuffles.orders) if one_round.shuffles else 0

    def key(row: int, copy: int) -> Node:
        if table and row >= count:
            return rows.load(table, (row - count) * ORDER_BYTES, ORDER_BYTES)
        return rows.load(keys, row * key_row_bytes, key_row_bytes, copy)

    def step(regs: Sequence[Reg], stage: _Stage | None, keeps: Sequence[int]) -> list[Reg]:
        """The rows that are not in `regs` come from memory, and those that it does not keep go there."""
        rows.stage, held = "", dict(zip(held_rows, regs, strict=False))
        before = [rows.given(held[row]) if row in held else rows.load(state, row * size) for row in range(total)]
        after = []
        for first in range(0, total, count):
            batch = before[first : first + count]
            after += stage(rows, batch, partial(key, copy=first)) if stage else batch
        rows.stage = ""
        for row in (row for row in range(total) if row not in keeps and (stage or row in held)):
            rows.store(after[row], state, row * size, after=before[row])
        return rows.flush([after[row] for row in keeps])

    first, last = (None, _keyed) if one_round.decrypts else (_keyed, None)
    rows.advance(keys, rounds * key_bytes * one_round.decrypts)
    with rows.repeat_up_to(rows.scalar("batches"), most) as batches:
        if first:
            rows.code.heading("Round key 0")
        regs = step([], first, held_rows)
        rows.advance(keys, key_step * bool(first))
        rows.code.heading("The rounds, last first" if one_round.decrypts else "The rounds")
        with rows.repeat(rounds, rewind=False, carrying=regs) as loop:
            loop.values = step(loop.values, one_round.build, held_rows)
            loop.advance(keys, key_step)
            if table:
                loop.advance(table, table_step)
                batches.advance(table, -rounds * table_step)
        if last:
            rows.code.heading("Round key 0")
        step(loop.values, last, ())
        batches.advance(keys, -(rounds + bool(first)) * key_step)
        batches.advance(state, total * size)
    drifting = " The columns drift: each round takes its shuffles from a table." * bool(table)
    return (
        f"{rounds} rounds on {interleave} unit(s) of {count} rows; {carried} rows stay in registers. The round keys "
        f"absorb any complement that the S-box's circuit leaves out.{drifting}"
    )
