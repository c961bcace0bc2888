"""Builds a circuit for any table, one output at a time, reusing what is there.

A function that matters only on some rows is an existing wire, or one gate on two wires. Failing that, it is split on an
input, which leaves two functions with half the rows each. Inversions are free until the gates are chosen.
"""

from collections import Counter
from dataclasses import replace
from itertools import combinations, product

from kernwright.circuits.chance import Chance
from kernwright.circuits.circuit import Builder, Circuit, Table, columns_of
from kernwright.circuits.gates import OPERANDS, Gate, GateSet

_MOST_COVERS = 48  # pairs among this many are tried for an AND
_ROWS_WORTH_TRYING = 16  # up to here, every input is tried for a split
_NOT = OPERANDS[0] ^ 0xFF


class _Network:
    """ANDs and XORs of literals. Literal 2w is wire w, and 2w + 1 its inverse."""

    def __init__(self, inputs: int, chance: Chance, avoids_xor: bool) -> None:
        self.inputs, self._chance, self._avoids_xor = inputs, chance, avoids_xor
        self._all = (1 << (1 << inputs)) - 1
        self.values = [x ^ flip for x in columns_of(range(1 << inputs), inputs) for flip in (0, self._all)]
        self.gates: list[tuple[bool, int, int]] = []  # whether it is an XOR, and its literals

    def _add(self, is_xor: bool, a: int, b: int) -> int:
        if is_xor and self._avoids_xor:
            return self._add(False, self._add(False, a, b) ^ 1, self._add(False, a ^ 1, b ^ 1) ^ 1)
        value = self.values[a] ^ self.values[b] if is_xor else self.values[a] & self.values[b]
        self.gates.append((is_xor, a, b))
        self.values += [value, value ^ self._all]
        return len(self.values) - 2

    def _one_gate_at_most(self, target: int, care: int) -> int | None:
        target &= care
        seen = {value & care: literal for literal, value in reversed(list(enumerate(self.values)))}
        if target in seen:
            return seen[target]
        for value, literal in seen.items():
            if value ^ target in seen:
                return self._add(True, literal, seen[value ^ target])
        for flip, wanted in enumerate((target, target ^ care)):
            covers = sorted((value for value in seen if value & wanted == wanted), key=int.bit_count)
            for a, b in combinations(covers[:_MOST_COVERS], 2):
                if a & b == wanted:
                    return self._add(False, seen[a], seen[b]) ^ flip
        return None

    def solve(self, target: int, care: int, choosy: bool) -> int:
        if (found := self._one_gate_at_most(target, care)) is not None:
            return found
        order = self._chance.order(2 * self.inputs)
        literals = [x for x in order if 0 != self.values[x] & care != care]
        if choosy or care.bit_count() <= _ROWS_WORTH_TRYING:
            literals.sort(key=lambda literal: self._trial(target, care, literal, care.bit_count() <= 8))
        return self._split(target, care, literals[0], choosy)

    def _trial(self, target: int, care: int, literal: int, choosy: bool) -> int:
        size = len(self.gates)
        self._split(target, care, literal, choosy)
        added = len(self.gates) - size
        del self.gates[size:], self.values[2 * (self.inputs + size) :]
        return added

    def _split(self, target: int, care: int, literal: int, choosy: bool) -> int:
        """f = g ^ (x & h), where g serves wherever x is 0."""
        inside, outside = care & self.values[literal], care & ~self.values[literal]
        if target & outside in (0, outside):
            flip = bool(target & outside)
            return self._add(False, literal, self.solve(target ^ self._all * flip, inside, choosy)) ^ flip
        first = self.solve(target, outside, choosy)
        rest = target ^ self.values[first]
        found = self._one_gate_at_most(rest, care)
        second = self._add(False, literal, self.solve(rest, inside, choosy)) if found is None else found
        return self._add(True, first, second) if rest & care else first


def decompose(table: Table, gates: GateSet, free_complements: bool, seed: int, choosy: bool = False) -> Circuit:
    """`choosy` tries every input for every split, which is slower."""
    chance = Chance(seed)
    xor_is_dear = gates.cost_of(OPERANDS[0] ^ OPERANDS[1]) > 2 * gates.cost_of(OPERANDS[0] & OPERANDS[1])
    network, columns = _Network(table.input_bits, chance, xor_is_dear and seed % 2 == 1), table.columns()
    everywhere = (1 << len(table.entries)) - 1
    literals = {bit: network.solve(columns[bit], everywhere, choosy) for bit in chance.order(len(columns))}
    input_xor = chance.pick(len(table.entries)) if free_complements and seed else 0
    circuit = _choose_gates(network, [literals[bit] for bit in sorted(literals)], gates, free_complements, input_xor)
    return _fused(circuit, gates)


def _choose_gates(network: _Network, outputs: list[int], gates: GateSet, free: bool, input_xor: int) -> Circuit:
    builder = Builder(network.inputs, gates)
    wires = {2 * wire + (input_xor >> wire & 1): wire for wire in range(network.inputs)}  # by literal

    def wire_for(literal: int) -> int:
        if literal not in wires:
            wires[literal] = builder.add(_NOT, [wires[literal ^ 1]])
        return wires[literal]

    for wire, (is_xor, a, b) in enumerate(network.gates, network.inputs):
        options = []
        for flip_a, flip_b, flip in product((0, 1), repeat=3):
            x, y = OPERANDS[0] ^ 0xFF * flip_a, OPERANDS[1] ^ 0xFF * flip_b
            function = (x ^ y if is_xor else x & y) ^ 0xFF * flip
            if function in gates.forms:
                missing = (a ^ flip_a not in wires) + (b ^ flip_b not in wires)
                price = gates.cost_of(function) + missing * gates.cost_of(_NOT)
                options.append((price, 2 * wire + flip not in outputs, function, flip_a, flip_b, flip))
        *_, function, flip_a, flip_b, flip = min(options)
        wires[2 * wire + flip] = builder.add(function, [wire_for(a ^ flip_a), wire_for(b ^ flip_b)])
    flips = [free and literal not in wires for literal in outputs]
    chosen = [wire_for(literal ^ flip) for literal, flip in zip(outputs, flips, strict=True)]
    return builder.circuit(chosen, input_xor, sum(flip << bit for bit, flip in enumerate(flips)))


def _fused(circuit: Circuit, gates: GateSet) -> Circuit:
    """Merges a gate into its only user, where one gate does the work of both."""
    uses = Counter([*circuit.outputs, *(wire for gate in circuit.gates for wire in set(gate.inputs))])
    result: list[Gate] = []
    for gate in circuit.gates:
        for wire in [wire for wire in dict.fromkeys(gate.inputs) if wire >= circuit.inputs and uses[wire] == 1]:
            inner = result[wire - circuit.inputs]
            leaves = [leaf for leaf in dict.fromkeys((*gate.inputs, *inner.inputs)) if leaf != wire]
            if len(leaves) > gates.arity or wire not in gate.inputs:
                continue
            values = dict(zip(leaves, OPERANDS, strict=False))
            values[wire] = inner.apply(*(values[leaf] for leaf in inner.inputs))
            table = gate.apply(*(values[leaf] for leaf in gate.inputs)) & 0xFF
            if table in gates.forms and gates.cost_of(table) < gates.costs[gate.op] + gates.costs[inner.op]:
                gate = gates.forms[table].rewired(leaves)
        result.append(gate)
    return replace(circuit, gates=tuple(result)).pruned()
