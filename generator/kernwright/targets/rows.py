"""Operations on registers as rows of bits, in which bitsliced kernels are written. Position 0 is the lowest bit.

Builders make a graph of values. `flush` orders it and emits the instructions.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from kernwright.asm.graph import Node, frugal_order
from kernwright.asm.ir import Mem, Reg
from kernwright.asm.syntax import InstructionSet
from kernwright.asm.tables import TablePool
from kernwright.circuits.gates import Gate
from kernwright.contracts import Contract
from kernwright.targets.control import Control, Pointer

_FREE = frozenset({"bits", "lent"})  # values that outlive a graph, so that no use of one frees a register

# Pairs of positions, to and from. They are those of block 0, and every other block's bits move alike.
Moves = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class RowShape:
    """What planning needs to know of a target."""

    width: int  # bits
    registers: int
    gates: str  # the name of its gate set
    column_bits: tuple[int, ...]  # the bits of a position along which data moves cheaply, the cheapest first
    rotates: bool  # moves are rotations of the register, so the order of the column bits matters
    pipes: int  # logic operations per cycle
    latency: int
    most_chunk_bytes: int  # of data that a mode should keep on the stack


def low_halves(width: int, bit: int) -> int:
    """The positions in which this bit is 0."""
    return sum(1 << position for position in range(width) if not position >> bit & 1)


class Rows(Control):
    shape: RowShape
    rotates_operands = False  # a gate's second operand can be rotated for nothing

    def __init__(self, instructions: InstructionSet, contract: Contract, tables: TablePool) -> None:
        super().__init__(instructions, contract)
        self.tables, self.stage = tables, ""
        self._nodes: dict[tuple[Any, ...], Node] = {}
        self._stores: list[Node] = []
        self.midway: list[Node] = []  # values that cut the graph in two, as a hint for its order
        self._unit: list[Node] | None = None

    @property
    def row_bytes(self) -> int:
        return self.shape.width // 8

    def node(self, op: str, *args: Any) -> Node:
        if (op, *args) not in self._nodes:
            node = self._nodes[op, *args] = Node(op, args, self.stage)
            if self._unit is not None and node.sources:
                node.unit = self._unit
                self._unit.append(node)
        return self._nodes[op, *args]

    @contextmanager
    def together(self) -> Iterator[None]:
        """What is built within runs in one piece, in its own order."""
        outer, self._unit = self._unit, [] if self._unit is None else self._unit
        yield
        self._unit = outer

    def given(self, reg: Reg, owned: bool = True) -> Node:
        """An `owned` register may be overwritten after its last use in this graph."""
        return self.node("given" if owned else "lent", reg)

    def constant(self, bits: int) -> Node:
        return self.node("bits", bits)

    def load(self, pointer: Pointer, offset: int, size: int = 0, copy: int = 0) -> Node:
        """Fewer bytes than a row's are repeated. Loads with different `copy` numbers are not shared."""
        return self.node("read", pointer, offset, size or self.row_bytes, copy)

    def load_run(self, pointer: Pointer, offset: int, count: int) -> list[Node]:
        return [self.load(pointer, offset + row * self.row_bytes) for row in range(count)]

    def _table_address(self, purpose: str, word_bytes: int, words: Sequence[int]) -> Reg:
        return self.code.value("address", self.tables.add(purpose, word_bytes, words, are_bits=True))

    def table(self, purpose: str, word_bytes: int, words: Sequence[int]) -> Pointer:
        return Pointer(self._table_address(purpose, word_bytes, words), "", "", word_bytes)

    def lasting_table(self, purpose: str, word_bytes: int, words: Sequence[int]) -> Pointer:
        """Its address is taken once, ahead of any loop."""
        return Pointer(self._once(purpose, lambda: self._table_address(purpose, word_bytes, words)), "", "", 1)

    def store(self, value: Node, pointer: Pointer, offset: int, size: int = 0, after: Node | None = None) -> None:
        """`after` is a load that this store would spoil."""
        self._stores.append(Node("write", (value, pointer, offset, size or self.row_bytes), self.stage, after=after))

    def gate(self, gate: Gate, operands: Sequence[Node]) -> Node:
        return self.node(gate.op, *operands)

    def xor(self, *terms: Node) -> Node:
        total = terms[0]
        for term in terms[1:]:
            total = self.gate(Gate("xor", (0, 1)), (total, term))
        return total

    def both(self, a: Node, b: Node) -> Node:
        return self.gate(Gate("and", (0, 1)), (a, b))

    def but_not(self, a: Node, b: Node) -> Node:
        return self.gate(Gate("andn", (0, 1)), (a, b))

    def add_bytes(self, a: Node, b: Node) -> Node:
        return self.node("add8", a, b)

    def rotated_left(self, x: Node, left: int) -> Node:
        """Each 64-bit word, or the row if it is narrower."""
        return self._rotated_left(x, left) if left else x

    @abstractmethod
    def _rotated_left(self, x: Node, left: int) -> Node: ...

    def masked(self, x: Node, mask: int) -> Node:
        return x if mask == (1 << self.shape.width) - 1 else self.both(x, self.constant(mask))

    @abstractmethod
    def exchange(self, a: Node, b: Node, bit: int) -> tuple[Node, Node]:
        """Swaps the positions of `a` in which this bit is 1 with the positions of `b` in which it is 0."""

    @abstractmethod
    def mix(self, terms: Sequence[tuple[Node, Moves]], columns: int) -> Node:
        """The XOR of all that is moved. `columns` has the bits of a position that do not number the block."""

    def instructions_for(self, node: Node) -> int:
        return int(bool(node.sources))

    def order(self, roots: Sequence[Node]) -> list[Node]:
        return frugal_order(roots, _FREE, self.shape.registers, self.midway)

    def flush(self, results: Sequence[Node] = ()) -> list[Reg]:
        """Emits the stores, and gives each result a register of its own."""
        roots = [*self._stores, *results]
        self._simplify(roots)
        order = self.order(roots)
        uses = Counter([*results, *(source for node in order for source in node.sources)])
        regs: dict[Node, Any] = {}
        for node in order:
            self.code.stage = node.stage
            uses.subtract(node.sources)
            operands = [regs[arg] if isinstance(arg, Node) else arg for arg in node.args]
            dying = [regs[x] for x in node.sources if not uses[x] and x.op not in _FREE]
            regs[node] = self._emit(node.op, operands, dying)
        self.code.stage, self._nodes, self._stores, self.midway = "", {}, [], []
        return [
            self._copy(regs[node]) if node.op in _FREE or node in results[:index] else regs[node]
            for index, node in enumerate(results)
        ]

    def _simplify(self, roots: Sequence[Node]) -> None:
        """May rewrite nodes in place, now that all their users are known."""

    def _copy(self, reg: Reg) -> Reg:
        return self.code.value("copy_vector", reg)

    def _emit(self, op: str, operands: list[Any], dying: Sequence[Reg]) -> Any:
        if op in ("given", "lent"):
            return operands[0]
        if op == "part":
            return operands[0][operands[1]]
        if op == "bits":
            return self._constant(operands[0])
        if op == "read":
            return self._load(operands[0], self.address(*operands[:2]), operands[2])
        if op == "write":
            return self._store(operands[0], operands[1], self.address(*operands[1:3]), operands[3])
        if self.code.instruction_set.ops[op].roles[0] != "x":
            return self.code.value(op, *operands)
        result = operands[0] if operands[0] in dying else self._copy(operands[0])
        self.code.emit(op, result, *operands[1:])
        return result

    def constant_register(self, bits: int) -> Reg:
        """Emitted at once, outside any graph, as is the next."""
        return self._constant(bits)

    def load_repeated(self, pointer: Pointer, offset: int, size: int) -> Reg:
        return self._load(pointer, self.address(pointer, offset), size)

    @abstractmethod
    def _constant(self, bits: int) -> Reg: ...

    def _load(self, pointer: Pointer, address: Mem, size: int) -> Reg:
        return self.code.value("load" if size == self.row_bytes else f"broadcast{8 * size}", address)

    def _store(self, value: Reg, pointer: Pointer, address: Mem, size: int) -> None:
        self.code.emit("store" if size == self.row_bytes else f"store_low{8 * size}", address, value)

    def wipe(self, pointer: Pointer, offset: int) -> None:
        self.code.emit("store", self.address(pointer, offset), self._once("zero", lambda: self.code.value("zero")))

    def _table(self, bits: int) -> str:
        return self.tables.add_vector(
            4, [bits >> at & 0xFFFFFFFF for at in range(0, self.shape.width, 32)], are_bits=True
        )

    def _exchange_by_xor(self, a: Node, b: Node, bit: int) -> tuple[Node, Node]:
        with self.together():
            difference = self.masked(self._xor_shifted(b, a, -(1 << bit)), low_halves(self.shape.width, bit))
            return self._xor_shifted(a, difference, 1 << bit), self.xor(b, difference)

    def _xor_shifted(self, a: Node, b: Node, left: int) -> Node:
        """Within each 64-bit word, at least."""
        return self.node("xor_left" if left > 0 else "xor_right", a, b, abs(left))
