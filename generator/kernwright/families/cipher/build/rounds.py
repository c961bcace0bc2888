"""The rounds, on sliced batches."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from kernwright.circuits.circuit import Circuit
from kernwright.families.cipher.build.drift import ORDER_BYTES, Shuffles, shuffle_table
from kernwright.families.cipher.build.keys import KeyPoints
from kernwright.families.cipher.build.layout import Layout
from kernwright.families.cipher.build.linear import Matrix
from kernwright.families.cipher.build.moves import mix
from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Value
from kernwright.targets.target import Target

KEY, SBOX, LINEAR, TRANSPOSITION = "key", "S-box", "linear", "transposition"
Keys = Callable[[int], Value]  # by row
_Stage = Callable[[Kernel, Sequence[Value], Keys], list[Value]]


class Round(NamedTuple):
    """The S-box, then the linear steps with a key among them; or all that undone. Round key 0 is in no round."""

    layout: Layout
    circuit: Circuit
    steps: Sequence[Matrix]
    key_points: KeyPoints
    decrypts: bool
    shuffles: Shuffles | None = None  # where the columns drift; `keys` gives their indices as further rows

    def build(self, k: Kernel, state: Sequence[Value], keys: Keys) -> list[Value]:
        middle = self._linear(k, state, keys) if self.decrypts else self._substitute(k, state)
        k.midway(middle)
        return self._substitute(k, middle) if self.decrypts else self._linear(k, middle, keys)

    def _substitute(self, k: Kernel, state: Sequence[Value]) -> list[Value]:
        k.stage, result = SBOX, list(state)
        for group in self.layout.sbox_rows():
            wires = [state[row] for row in group]
            with k.together():
                for gate in self.circuit.gates:
                    wires.append(k.gate(gate, [wires[wire] for wire in gate.inputs]))
            for row, wire in zip(group, self.circuit.outputs, strict=True):
                result[row] = wires[wire]
        return result

    def _linear(self, k: Kernel, state: Sequence[Value], keys: Keys) -> list[Value]:
        for done in range(len(self.steps) + 1):
            if done and self.shuffles:
                k.stage, orders = LINEAR, range(len(state), len(state) + len(self.shuffles.orders))
                state = self.shuffles.apply(k, done - 1, state, [keys(row) for row in orders])
            elif done:
                k.stage, sliced = LINEAR, self.layout.sliced(self.steps[done - 1])
                state = [mix([(state[row], moves) for row, moves in each], self.layout.column_mask) for each in sliced]
            k.stage, point = KEY, len(self.steps) - done if self.decrypts else done
            state = [x ^ keys(row) if self.key_points[row] == point else x for row, x in enumerate(state)]
        return list(state)


def _keyed(k: Kernel, state: Sequence[Value], keys: Keys) -> list[Value]:
    k.stage = KEY
    return [value ^ keys(row) for row, value in enumerate(state)]


def carried_rows(registers: int, total: int) -> int:
    """Returns how many rows stay in registers from round to round. Of a large state, none do."""
    spare = 8 if total >= 32 else 2  # for temporaries, and for constants once rows have to wait in memory anyway
    return min(total, registers - spare) if total <= 2 * registers else 0


def _busiest_rows(target: Target, one_round: Round, interleave: int, count: int) -> list[int]:
    """Returns those that are finished latest and needed soonest. The others have time for a trip through memory."""
    k, size = Kernel(target.shape(), reorders=True), one_round.layout.rows
    before = [k.unknown(k.shape.row) for _ in range(size * interleave)]
    batches = (before[at : at + size] for at in range(0, len(before), size))
    after = [x for batch in batches for x in one_round.build(k, batch, partial(k.pattern, k.shape.row))]
    times = target.sketch(k).times([*before, *after], after)
    return sorted(sorted(range(len(before)), key=lambda row: times[row] - times[len(before) + row])[:count])


def emit_rounds(k: Kernel, target: Target, one_round: Round, rounds: int, interleave: int, key_row_bytes: int) -> str:
    count, t, keys, state = one_round.layout.rows, k.shape.row, k.pointers["keys"], k.pointers["rows"]
    total, key_bytes = count * interleave, count * key_row_bytes
    carried = carried_rows(k.shape.registers, total)
    held_rows = _busiest_rows(target, one_round, interleave, carried) if 0 < carried < total else range(carried)
    key_step = -key_bytes if one_round.decrypts else key_bytes
    table = shuffle_table(k, one_round.shuffles.orders) if one_round.shuffles else None
    table_strides = {table: ORDER_BYTES * len(one_round.shuffles.orders)} if table and one_round.shuffles else {}

    def key(row: int, copy: int) -> Value:
        if table and row >= count:
            return k.load(table, (row - count) * ORDER_BYTES, t, ORDER_BYTES)
        return k.load(keys, row * key_row_bytes, t, key_row_bytes, copy)

    def step(values: Sequence[Value], stage: _Stage | None, keeps: Sequence[int]) -> list[Value]:
        """The rows that are not among the `values` come from memory, and those that it does not keep go there."""
        k.stage, held = "", dict(zip(held_rows, values, strict=False))
        before = [held.get(row) or k.load(state, row * t.bytes, t) for row in range(total)]
        after = []
        for first in range(0, total, count):
            batch = before[first : first + count]
            after += stage(k, batch, partial(key, copy=first)) if stage else batch
        k.stage = ""
        for row in (row for row in range(total) if row not in keeps and (stage or row in held)):
            k.store(after[row], state, row * t.bytes)
        return [after[row].named(f"row {row}") for row in keeps]

    first, last = (None, _keyed) if one_round.decrypts else (_keyed, None)
    k.advance(keys, rounds * key_bytes if one_round.decrypts else 0)
    back = {pointer: -rounds * stride for pointer, stride in table_strides.items()}
    with k.repeat("batches", back | {keys: -(rounds + 1 if first else rounds) * key_step, state: total * t.bytes}):
        k.section("Round key 0" if first else "")
        values = step([], first, held_rows)
        k.advance(keys, key_step if first else 0)
        k.section("The rounds, last first" if one_round.decrypts else "The rounds")
        with k.repeat(rounds, {keys: key_step} | table_strides, values):
            values[:] = step(values, one_round.build, held_rows)
        k.section("Round key 0" if last else "")
        step(values, last, ())
    drifting = " The columns drift: each round takes its shuffles from a table." if table else ""
    return (
        f"{rounds} rounds on {interleave} unit(s) of {count} rows; {carried} rows stay in registers. The round keys "
        f"absorb any complement that the S-box's circuit leaves out.{drifting}"
    )
