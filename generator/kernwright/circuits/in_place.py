"""The meet-in-the-middle search of LIGHTER (Jean, Peyrin, Sim and Tourteaux), with every operand order.

A node is a permutation of up to four bits: its truth tables, sorted, in one 64-bit word. A step XORs into one wire a
function of the others. It undoes itself, so the same steps grow nodes from the identity and from the target.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernwright.circuits.circuit import Builder, Circuit, Table, columns_of, wire_values
from kernwright.circuits.gates import Gate, GateSet

Nodes = NDArray[np.uint64]

MOST_BITS = 4
_MOST_PROGRAMS = 60_000  # of one length, from which steps are drawn
_SORTING_NETWORKS = {3: [(0, 1), (1, 2), (0, 1)], 4: [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)]}


class _Step(NamedTuple):
    cost: int
    wire: int
    program: tuple[Gate, ...]  # its last gate gives the wire's new value

    def apply(self, wires: Sequence[Any]) -> list[Any]:
        values = wire_values(self.program, wires)
        return [values[-1] if wire == self.wire else value for wire, value in enumerate(wires)]


def _steps(bits: int, gates: GateSet) -> list[_Step]:
    """The cheapest chain of up to three gates for each step."""
    full, identity = (1 << (1 << bits)) - 1, columns_of(range(1 << bits), bits)
    shapes = [gate for table, gate in gates.forms.items() if gate.op == "lut3" or table == gate.function]
    found: dict[int, _Step] = {}
    programs: list[tuple[int, tuple[Gate, ...], list[int]]] = [(0, (), identity)]
    for length in range(3):
        choices = [
            shape._replace(inputs=wires)
            for shape in shapes
            for wires in product(range(bits + length), repeat=len(shape.inputs))
            if len(set(wires)) == len(wires) and (not length or bits + length - 1 in wires)
        ]
        if len(choices) * len(programs) > _MOST_PROGRAMS:
            break
        longer: dict[tuple[int, ...], tuple[int, tuple[Gate, ...], list[int]]] = {}
        for (cost, program, values), gate in product(programs, choices):
            value = gate.apply(*(values[wire] for wire in gate.inputs)) & full
            entry = (cost + gates.costs[gate.op], (*program, gate), [*values, value])
            longer[tuple(entry[2])] = min(longer.get(tuple(entry[2]), entry), entry)
            for wire, column in enumerate(identity):
                change = value ^ column
                if change and (change ^ change << (1 << wire)) & column == 0:
                    step = _Step(entry[0], wire, entry[1])
                    found[value << 2 | wire] = min(found.get(value << 2 | wire, step), step)
        programs = list(longer.values())
    return sorted(found.values())


class _Graph:
    def __init__(self, bits: int, gates: GateSet) -> None:
        self.bits, self.steps = bits, _steps(bits, gates)
        self._full = (1 << (1 << bits)) - 1

    def pack(self, wires: Sequence[Any]) -> Nodes:
        tables = [np.atleast_1d(wire & self._full).astype(np.uint16, copy=False) for wire in wires]
        for low, high in _SORTING_NETWORKS[self.bits]:
            tables[low], tables[high] = np.minimum(tables[low], tables[high]), np.maximum(tables[low], tables[high])
        return np.stack([*tables, tables[0]][:MOST_BITS], axis=1).view("<u8").ravel()

    def unpack(self, nodes: Nodes) -> list[NDArray[np.uint16]]:
        return list(nodes.view("<u2").reshape(-1, MOST_BITS).T[: self.bits].copy())

    def neighbours(self, nodes: Nodes, cost: int) -> list[Nodes]:
        wires = self.unpack(nodes)
        return [self.pack(step.apply(wires)) for step in self.steps if step.cost == cost]


def _contains(nodes: Nodes, wanted: Nodes) -> NDArray[np.bool_]:
    result: NDArray[np.bool_] = nodes.take(np.searchsorted(nodes, wanted), mode="clip") == wanted
    return result


class _Side:
    """Sorted nodes by their cost from the starts."""

    def __init__(self, graph: _Graph, starts: Nodes, budget: int) -> None:
        self._graph, self.levels = graph, {0: np.unique(starts)}
        per_cost = Counter(step.cost for step in graph.steps)
        cost = 0
        while costs := [level + step for level in self.levels for step in per_cost if level + step > cost]:
            cost = min(costs)
            sources = [(nodes, cost - level) for level, nodes in self.levels.items() if cost - level in per_cost]
            budget -= sum((len(nodes) + 100) * per_cost[step] for nodes, step in sources)
            if budget < 0:
                break
            nodes = np.sort(np.concatenate([part for source in sources for part in graph.neighbours(*source)]))
            nodes = nodes[np.concatenate([[True], nodes[1:] != nodes[:-1]])]
            for earlier in self.levels.values():
                at = np.searchsorted(nodes, earlier)
                nodes = np.delete(nodes, at[nodes.take(at, mode="clip") == earlier]) if len(nodes) else nodes
            if len(nodes):
                self.levels[cost] = nodes

    def way_back(self, node: Nodes, cost: int) -> Iterator[Nodes]:
        """The nodes after this one, up to a start."""
        while cost:
            for level in (level for level in self.levels if level < cost):
                near = np.concatenate([node[:0], *self._graph.neighbours(node, cost - level)])
                if len(near := near[_contains(self.levels[level], near)]):
                    node, cost = near[:1], level
                    break
            yield node


def in_place_circuits(table: Table, gates: GateSet, free_complements: bool, budget: int, most: int) -> list[Circuit]:
    """Up to `most` of the cheapest that `budget` steps from each side reach; none if the sides do not meet."""
    bits, graph = table.input_bits, _Graph(table.input_bits, gates)
    masks = range(1 << bits if free_complements else 1)
    starts = [columns_of([x ^ mask for x in range(1 << bits)], bits) for mask in masks]
    ends = [columns_of([entry ^ mask for entry in table.entries], bits) for mask in masks]
    first, last = (np.concatenate([graph.pack(wires) for wires in side]) for side in (starts, ends))
    forward, backward = _Side(graph, first, budget), _Side(graph, last, budget)
    meetings: list[tuple[Nodes, int, int]] = []
    for near, far in sorted(product(forward.levels, backward.levels), key=sum):
        if meetings and near + far > meetings[0][1] + meetings[0][2]:
            break
        fewer, more = sorted((forward.levels[near], backward.levels[far]), key=len)
        meetings += [(node, near, far) for node in fewer[_contains(more, fewer)][:most, None]]
    circuits = []
    for node, near, far in meetings[:most]:
        path = [*reversed([*forward.way_back(node, near)]), node, *backward.way_back(node, far)]
        input_xor, output_xor = int(np.argmax(first == path[0])), int(np.argmax(last == path[-1]))
        builder, wires, values = Builder(bits, gates), list(range(bits)), starts[input_xor]
        for goal in path[1:]:
            step = next(step for step in graph.steps if graph.pack(step.apply(values)) == goal)
            local = list(wires)
            for gate in step.program:
                local.append(builder.append(gate.rewired(local)))
            wires[step.wire], values = local[-1], [value % (1 << (1 << bits)) for value in step.apply(values)]
        outputs = [wires[values.index(column)] for column in ends[output_xor]]
        circuits.append(builder.circuit(outputs, input_xor, output_xor))
    return circuits
