"""A circuit, its measures, and the check that it computes a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from kernwright.circuits.gates import Gate, GateSet

_ORDERS_KEPT = 200


@dataclass(frozen=True)
class Table:
    entries: tuple[int, ...]
    output_bits: int

    @property
    def input_bits(self) -> int:
        return len(self.entries).bit_length() - 1

    @property
    def is_permutation(self) -> bool:
        return self.output_bits == self.input_bits and len(set(self.entries)) == len(self.entries)

    def inverse(self) -> "Table":
        return replace(self, entries=tuple(self.entries.index(value) for value in range(len(self.entries))))

    def columns(self) -> list[int]:
        """The truth table of each output: bit x is its value for the input x."""
        return columns_of(self.entries, self.output_bits)


def columns_of(rows: Sequence[int], bits: int) -> list[int]:
    return [sum((value >> bit & 1) << row for row, value in enumerate(rows)) for bit in range(bits)]


def wire_values(gates: Sequence[Gate], inputs: Sequence[Any]) -> list[Any]:
    """The inputs, then each gate's result, bit by bit."""
    values = list(inputs)
    for gate in gates:
        values.append(gate.apply(*(values[wire] for wire in gate.inputs)))
    return values


@dataclass(frozen=True)
class Circuit:
    """S(x) = circuit(x ^ input_xor) ^ output_xor. Wire 0 and `outputs[0]` are the least significant bits."""

    inputs: int
    gates: tuple[Gate, ...]
    outputs: tuple[int, ...]
    input_xor: int = 0
    output_xor: int = 0

    def first_difference(self, table: Table) -> int | None:
        """The first input for which it does not give the table's entry. Tries them one by one, unlike the searches."""
        if (self.inputs, len(self.outputs)) != (table.input_bits, table.output_bits):
            return 0
        for x, entry in enumerate(table.entries):
            values = wire_values(self.gates, [(x ^ self.input_xor) >> bit & 1 for bit in range(self.inputs)])
            if sum((values[wire] & 1) << bit for bit, wire in enumerate(self.outputs)) ^ self.output_xor != entry:
                return x
        return None

    def cost(self, gates: GateSet) -> int:
        return sum(gates.costs[gate.op] for gate in self.gates)

    @cached_property
    def depth(self) -> int:
        depths = [0] * self.inputs
        for gate in self.gates:
            depths.append(1 + max(depths[wire] for wire in gate.inputs))
        return max(depths[wire] for wire in self.outputs)

    @cached_property
    def registers(self) -> int:
        """The most values alive at once, if a result may take the place of an operand that dies."""
        alive, most = set(self.outputs), self.inputs
        for wire, gate in reversed(list(enumerate(self.gates, self.inputs))):
            most = max(most, len(alive))
            alive = alive - {wire} | set(gate.inputs)
        return most

    def reordered(self, order: Sequence[int]) -> "Circuit":
        """With just the gates of these wires, in this order."""
        wires = {old: new for new, old in enumerate([*range(self.inputs), *order])}
        gates = tuple(self.gates[wire - self.inputs].rewired(wires) for wire in order)
        return replace(self, gates=gates, outputs=tuple(wires[wire] for wire in self.outputs))

    def pruned(self) -> "Circuit":
        needed = set(self.outputs)
        for wire, gate in reversed(list(enumerate(self.gates, self.inputs))):
            needed.update(gate.inputs if wire in needed else ())
        return self.reordered(sorted(wire for wire in needed if wire >= self.inputs))

    def scheduled(self) -> "Circuit":
        """In an order that needs few registers: a beam search over sets of finished gates, as bit masks."""
        end = self.inputs + len(self.gates)
        needs = {w: sum(1 << x for x in set(gate.inputs)) for w, gate in enumerate(self.gates, self.inputs)}
        users = [sum(1 << w for w in needs if needs[w] >> x & 1) | (x in self.outputs) << end for x in range(end)]
        beam: dict[int, tuple[int, int, tuple[int, ...]]] = {
            (1 << self.inputs) - 1: (self.inputs, sum(map(bool, users[: self.inputs])), ())
        }
        for _ in needs:
            grown: dict[int, tuple[int, int, tuple[int, ...]]] = {}
            for done, (most, alive, order) in beam.items():
                for wire in (w for w, mask in needs.items() if not done >> w & 1 and not mask & ~done):
                    after = done | 1 << wire
                    now = alive + 1 - sum(not users[x] & ~after for x in set(self.gates[wire - self.inputs].inputs))
                    entry = (max(most, now), now, (*order, wire))
                    grown[after] = min(grown.get(after, entry), entry)
            beam = dict(sorted(grown.items(), key=lambda item: item[1])[: max(_ORDERS_KEPT * 16 // end**2, 1) * 8])
        return min(self, self.reordered(min(beam.values())[2]), key=lambda circuit: circuit.registers)


class Builder:
    """Appends gates by the function that they compute."""

    def __init__(self, inputs: int, gates: GateSet) -> None:
        self._inputs, self._set = inputs, gates
        self._wires: dict[Gate, int] = {}

    def add(self, table: int, operands: Sequence[int]) -> int:
        return self.append(self._set.forms[table].rewired(operands))

    def append(self, gate: Gate) -> int:
        return self._wires.setdefault(gate, self._inputs + len(self._wires))

    def circuit(self, outputs: Sequence[int], input_xor: int = 0, output_xor: int = 0) -> Circuit:
        return Circuit(self._inputs, tuple(self._wires), tuple(outputs), input_xor, output_xor).pruned()
