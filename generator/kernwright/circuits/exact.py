"""Asks z3 whether any circuit of a given size computes a table, in the encoding of Knuth's exact synthesis.

Each gate has a value for every row, a table, and a selector for every tuple of earlier wires.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, count, product
from math import comb

from kernwright.circuits.circuit import Builder, Circuit, Table, columns_of
from kernwright.circuits.gates import OPERANDS, GateSet

_Clause = list[int]
_TRUE = 1


@dataclass(frozen=True)
class Answer:
    decided: bool
    circuit: Circuit | None = None


def fewest_possible(table: Table, free_complements: bool) -> int:
    """Each output that is neither an input nor another output needs a gate of its own."""
    rows = len(table.entries)
    full = (1 << rows) - 1

    def kind(column: int) -> int:
        return min(column, column ^ full) if free_complements else column

    inputs = columns_of(range(rows), table.input_bits)
    return len({*map(kind, table.columns())} - {*map(kind, inputs)})


def clause_count(table: Table, gates: GateSet, size: int) -> int:
    wires = range(table.input_bits, table.input_bits + size)
    return sum(comb(w, gates.arity) for w in wires) * len(table.entries) << gates.arity + 1


class _Encoding:
    def __init__(self, table: Table, gates: GateSet, free_complements: bool, size: int) -> None:
        self._table, self._gates, self._inputs = table, gates, table.input_bits
        self._fresh = count(_TRUE + 1)
        arity, rows = gates.arity, range(len(table.entries))
        self.input_flips, self.output_flips = (
            [next(self._fresh) if free_complements else -_TRUE for _ in range(bits)]
            for bits in (table.input_bits, table.output_bits)
        )
        self._values = [
            [-flip if row >> bit & 1 else flip for row in rows] for bit, flip in enumerate(self.input_flips)
        ]
        self._values += [[next(self._fresh) for _ in rows] for _ in range(size)]
        self._wires = range(self._inputs, self._inputs + size)
        tuples = combinations if arity <= self._inputs else combinations_with_replacement
        self.selectors = {
            wire: {
                operands: next(self._fresh) for operands in sorted(tuples(range(wire), arity), key=lambda t: t[::-1])
            }
            for wire in self._wires
        }
        self.functions = {wire: [next(self._fresh) for _ in range(1 << arity)] for wire in self._wires}
        self.outputs = [[next(self._fresh) for _ in self._values] for _ in range(table.output_bits)]

    def clauses(self) -> Iterator[_Clause]:
        yield [_TRUE]
        for wire in self._wires:
            yield from self._gate(wire)
            yield from self._symmetries(wire)
        for bit, choices in enumerate(self.outputs):
            yield choices
            flip = self.output_flips[bit]
            for (chosen, values), (row, entry) in product(
                zip(choices, self._values, strict=True), enumerate(self._table.entries)
            ):
                value = values[row] if entry >> bit & 1 else -values[row]
                yield from ([-chosen, value, flip], [-chosen, -value, -flip])

    def _gate(self, wire: int) -> Iterator[_Clause]:
        function, arity = self.functions[wire], self._gates.arity
        yield list(self.selectors[wire].values())
        tables = self._gates.tables_on(arity)
        allowed = {tuple(table >> (row << 3 - arity) & 1 for row in range(1 << arity)) for table in tables}
        for bits in (bits for bits in product((0, 1), repeat=1 << arity) if bits not in allowed):
            yield [-entry if bit else entry for entry, bit in zip(function, bits, strict=True)]
        for (operands, chosen), (row, value) in product(self.selectors[wire].items(), enumerate(self._values[wire])):
            for entry, signs in zip(function, product((1, -1), repeat=arity), strict=True):
                unless = [-chosen, *(sign * self._values[x][row] for sign, x in zip(signs, operands, strict=True))]
                yield from ([*unless, -entry, value], [*unless, entry, -value])

    def _symmetries(self, wire: int) -> Iterator[_Clause]:
        """Every gate is used, and the operand tuples do not decrease from one gate to the next."""
        users = [s for later in self._wires for operands, s in self.selectors[later].items() if wire in operands]
        yield users + [choices[wire] for choices in self.outputs]
        following = list(self.selectors.get(wire + 1, {}).values())
        for index, chosen in enumerate(self.selectors[wire].values()):
            yield from ([-chosen, -smaller] for smaller in following[:index])

    def circuit(self, true: set[int]) -> Circuit:
        builder, wires, arity = Builder(self._inputs, self._gates), list(range(self._inputs)), self._gates.arity
        for wire in self._wires:
            operands = next(operands for operands, chosen in self.selectors[wire].items() if chosen in true)
            table = sum((self.functions[wire][row >> 3 - arity] in true) << row for row in range(8))
            assert table not in OPERANDS
            wires.append(builder.add(table, [wires[operand] for operand in operands]))
        outputs = [wires[next(w for w, chosen in enumerate(choices) if chosen in true)] for choices in self.outputs]
        masks = (sum((f in true) << bit for bit, f in enumerate(fs)) for fs in (self.input_flips, self.output_flips))
        return builder.circuit(outputs, *masks)


def synthesise(table: Table, gates: GateSet, free_complements: bool, size: int, conflicts: int) -> Answer:
    """Looks for a circuit of exactly `size` gates, all of them used. Gives up after so many conflicts."""
    import z3

    encoding = _Encoding(table, gates, free_complements, size)
    clauses = list(encoding.clauses())
    solver = z3.SolverFor("QF_FD", ctx=z3.Context())
    solver.set("max_conflicts", conflicts)
    header = f"p cnf {max(abs(literal) for clause in clauses for literal in clause)} {len(clauses)}\n"
    solver.from_string(header + "".join(f"{' '.join(map(str, clause))} 0\n" for clause in clauses))
    verdict = solver.check()
    if verdict == z3.sat:
        model = solver.model()
        true = {int(name.name().removeprefix("k!")) for name in model.decls() if z3.is_true(model[name])}
        return Answer(True, encoding.circuit(true))
    if verdict == z3.unknown and solver.reason_unknown() in ("canceled", "interrupted from keyboard"):
        raise KeyboardInterrupt  # z3 takes the signal for itself while it runs
    return Answer(verdict == z3.unsat)
