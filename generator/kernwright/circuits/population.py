"""Many circuits for one table as NumPy arrays, a row for each wire and a column for each circuit.

A wire's value is its truth table in 64 bits, with the rows repeated and shuffled. Unused wires come last.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kernwright.circuits.chance import Chance
from kernwright.circuits.circuit import Builder, Circuit, columns_of
from kernwright.circuits.gates import OPERANDS, GateSet, depends_on

Indices = NDArray[np.int64]
Words = NDArray[np.uint64]

MOST_INPUTS = 6
ALL_ROWS = np.uint64((1 << 64) - 1)
WIRE = OPERANDS[0]  # the table of a gate that only passes on its first operand, as an unused one does
SUPPORT = np.array([[depends_on(table, operand) for table in range(256)] for operand in range(3)])


def _monomials() -> Words:
    """For each product of operands, numbered like the rows of a table, the tables whose polynomial has it."""
    terms = np.array([[table >> row & 1 for table in range(256)] for row in range(8)], dtype=np.uint64)
    for bit in (1, 2, 4):
        for row in (row for row in range(8) if row & bit):
            terms[row] ^= terms[row ^ bit]
    return terms * ALL_ROWS


_MONOMIALS = _monomials()


def coefficients(tables: Indices, arity: int) -> Words:
    return np.take(_MONOMIALS[:: 8 >> arity], tables, axis=1)


def evaluate(terms: Words, operands: Sequence[Words] | Words) -> Words:
    """By Horner's rule, from the gates' `coefficients`."""
    for operand in operands:
        half = len(terms) // 2
        terms = terms[half:] & operand ^ terms[:half]
    result: Words = terms[0]
    return result


@dataclass
class Netlists:
    operands: Indices  # by operand, wire and circuit
    tables: Indices
    outputs: Indices

    def take(self, columns: Indices) -> "Netlists":
        return Netlists(*(np.take(array, columns, axis=-1) for array in (self.operands, self.tables, self.outputs)))

    def flat(self, wires: Indices) -> Indices:
        """Where these wires are in a flattened array with a row for each wire."""
        count = self.tables.shape[1]
        return wires * int(count) + np.arange(count, dtype=np.int64)

    def needed(self, inputs: int) -> NDArray[np.bool_]:
        needed = np.zeros(self.tables.shape, dtype=np.bool_)
        cells, sources = needed.reshape(-1), self.flat(self.operands)
        cells[self.flat(self.outputs)] = needed[:inputs] = True
        for wire in range(len(needed) - 1, inputs, -1):
            cells[sources[:, wire] * needed[wire]] = True
        return needed

    def depths(self, inputs: int) -> Indices:
        depths, sources = np.zeros_like(self.tables), self.flat(self.operands)
        for wire in range(inputs, len(depths)):
            depths[wire] = depths.take(sources[:, wire]).max(axis=0) + 1
        result: Indices = depths.take(self.flat(self.outputs)).max(axis=0)
        return result

    def moved(self, places: Indices, names: Indices) -> "Netlists":
        """Wire w goes to `places[w]`, and its users read `names[w]`."""
        source = np.empty(places.shape, dtype=np.int64)
        source.reshape(-1)[self.flat(places).ravel()] = np.arange(places.size)
        operands = names.take(self.flat(self.operands)).reshape(len(self.operands), -1).take(source, axis=1)
        return Netlists(operands, self.tables.take(source), names.take(self.flat(self.outputs)))

    def compacted(self, needed: NDArray[np.bool_]) -> "Netlists":
        places = places_with_last(~needed)
        operands, tables = self.operands * needed, np.where(needed, self.tables, WIRE)
        return Netlists(operands, tables, self.outputs).moved(places, places)


def places_with_last(last: NDArray[np.bool_]) -> Indices:
    """The new place of each wire, if those marked `last` follow the others and each group keeps its order."""
    marked = last.astype(np.int64)
    for wire in range(1, len(marked)):
        marked[wire] += marked[wire - 1]
    return np.where(last, marked + (len(last) - 1 - marked[-1]), np.arange(len(last))[:, None] - marked)


class Population:
    def __init__(self, seeds: Sequence[Circuit], gates: GateSet, size: int, spare: int, chance: Chance) -> None:
        self.gates, self.inputs = gates, seeds[0].inputs
        self.prices = np.array([gates.cost_of(table) if table in gates.forms else 0 for table in range(256)])
        wires = self.inputs + max(len(seed.gates) for seed in seeds) + spare
        lists = Netlists(
            np.zeros((gates.arity, wires, len(seeds)), dtype=np.int64),
            np.full((wires, len(seeds)), WIRE),
            np.array([seed.outputs for seed in seeds]).T,
        )
        for column, seed in enumerate(seeds):
            for wire, gate in enumerate(seed.gates, self.inputs):
                lists.tables[wire, column] = gate.function
                lists.operands[: len(gate.inputs), wire, column] = gate.inputs
        lists.operands *= SUPPORT[: gates.arity, lists.tables]
        origins = np.arange(size) % len(seeds)
        lists = lists.take(origins)
        self.lists = lists.compacted(lists.needed(self.inputs))
        self.complements = np.array([(seed.input_xor, seed.output_xor) for seed in seeds])[origins]
        rows = [row % (1 << self.inputs) for row in chance.order(64)]
        self._input_values = np.array(columns_of(rows, self.inputs), dtype=np.uint64)[:, None]

    def costs(self) -> Indices:
        result: Indices = self.prices.take(self.lists.tables).sum(axis=0)
        return result

    def sizes(self) -> Indices:
        """In wires."""
        result: Indices = self.inputs + (self.lists.tables != WIRE).sum(axis=0)
        return result

    def keep(self, columns: Indices, spare: int) -> None:
        """Goes on with these circuits, which may repeat, and with only so many unused wires as the largest needs."""
        self.lists, self.complements = self.lists.take(columns), self.complements[columns]
        wires = int(self.sizes().max()) + spare
        more = ((0, max(wires - len(self.lists.tables), 0)), (0, 0))
        self.lists.operands = np.pad(self.lists.operands[:, :wires], ((0, 0), *more))
        self.lists.tables = np.pad(self.lists.tables[:wires], more, constant_values=WIRE)

    def simulate(self, inverted: Indices) -> tuple[Words, Words, NDArray[np.bool_]]:
        """Every wire's value, the rows in which an output depends on the wire `inverted`, and the wires behind it."""
        lists = self.lists
        terms, sources = coefficients(lists.tables, self.gates.arity), lists.flat(lists.operands)
        behind = np.arange(len(lists.tables))[:, None] == inverted
        flips = behind * ALL_ROWS
        values = np.empty(lists.tables.shape, dtype=np.uint64)
        values[: self.inputs] = self._input_values
        changed = values.copy()
        for wire in range(self.inputs, len(values)):
            at = sources[:, wire]
            values[wire] = evaluate(terms[:, wire], values.take(at))
            changed[wire] = evaluate(terms[:, wire], changed.take(at)) ^ flips[wire]
            behind[wire] |= behind.take(at).any(axis=0)
        care = np.bitwise_or.reduce((values ^ changed).take(lists.flat(lists.outputs)), axis=0)
        return values, care, behind

    def circuit(self, column: int) -> Circuit:
        builder, wires = Builder(self.inputs, self.gates), list(range(self.inputs))
        for table, operands in zip(
            self.lists.tables[self.inputs :, column].tolist(),
            self.lists.operands[:, self.inputs :, column].T.tolist(),
            strict=True,
        ):
            sources = [wires[operand] for operand in operands]
            wires.append(sources[0] if table == WIRE else builder.add(table, sources))
        input_xor, output_xor = self.complements[column].tolist()
        return builder.circuit([wires[wire] for wire in self.lists.outputs[:, column]], input_xor, output_xor)
