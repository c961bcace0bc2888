"""The gates that CPUs have, and what each costs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

UNIT = 100  # costs are kept in hundredths, as LIGHTER keeps them

# A function of up to three operands is a table of 8 bits, in which bit 4a + 2b + c is its value.
OPERANDS = (0xF0, 0xCC, 0xAA)

OPERATIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    "not": (1, lambda a: ~a),
    "and": (2, lambda a, b: a & b),
    "or": (2, lambda a, b: a | b),
    "xor": (2, lambda a, b: a ^ b),
    "andn": (2, lambda a, b: a & ~b),
    "orn": (2, lambda a, b: a | ~b),
    "sel": (3, lambda a, b, c: a & b | ~a & c),
    "xor3": (3, lambda a, b, c: a ^ b ^ c),
    "bcax": (3, lambda a, b, c: a ^ b & ~c),
}

_BASIC = ("not", "and", "or", "xor")
_ARM = (*_BASIC, "andn", "orn")
GATE_SETS = {
    "bgc": _BASIC,
    "avx2": (*_BASIC, "andn"),
    "neon": _ARM,
    "neon-bsl": (*_ARM, "sel"),
    "neon-sha3": (*_ARM, "sel", "xor3", "bcax"),
    "m4": _ARM,
    "avx512": ("lut3",),
}


def look_up(table: int, a: Any, b: Any, c: Any) -> Any:
    """Bit by bit, on integers or arrays of them."""
    result = a & 0
    for row in range(8):
        if table >> row & 1:
            result = result | (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result


def depends_on(table: int, operand: int) -> bool:
    distance = 4 >> operand
    return bool((table ^ table << distance) & OPERANDS[operand])


class Gate(NamedTuple):
    op: str
    inputs: tuple[int, ...]  # wires: the circuit's inputs come first, then a wire for each gate
    table: int = 0  # of a lut3

    def apply(self, *values: Any) -> Any:
        return look_up(self.table, *values) if self.op == "lut3" else OPERATIONS[self.op][1](*values)

    def rewired(self, wires: Any) -> "Gate":
        return self._replace(inputs=tuple(wires[wire] for wire in self.inputs))

    @property
    def function(self) -> int:
        """Its table, with its inputs as the operands in order."""
        return int(self.apply(*OPERANDS[: len(self.inputs)])) & 0xFF


@dataclass(frozen=True)
class GateSet:
    costs: Mapping[str, int]

    @classmethod
    def named(cls, name: str, weights: Mapping[str, int] | None = None) -> "GateSet":
        return cls({op: (weights or {}).get(op, UNIT) for op in GATE_SETS[name]})

    @cached_property
    def forms(self) -> dict[int, Gate]:
        """The cheapest gate for each table that one gate can compute. Its inputs are operand numbers."""
        found: dict[int, Gate] = {}
        for op in sorted(self.costs, key=self.costs.__getitem__):
            if op == "lut3":
                gates = [Gate(op, (0, 1, 2), table) for table in range(256)]
            else:
                gates = [Gate(op, order) for order in product(range(3), repeat=OPERATIONS[op][0])]
            for gate in gates:
                table = gate.apply(*(OPERANDS[operand] for operand in gate.inputs)) & 0xFF
                used = [operand for operand in range(3) if depends_on(table, operand)] or [0]
                if table not in OPERANDS:
                    found.setdefault(table, gate.rewired([x if x in used else used[0] for x in range(3)]))
        return found

    @cached_property
    def arity(self) -> int:
        return max(len(gate.inputs) for gate in self.forms.values())

    def tables_on(self, arity: int) -> list[int]:
        """Those of the forms that use no more than the first so many operands."""
        return [table for table in self.forms if not any(depends_on(table, operand) for operand in range(arity, 3))]

    def cost_of(self, table: int) -> int:
        return self.costs[self.forms[table].op]
