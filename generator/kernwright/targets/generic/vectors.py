"""Lowering for the targets that have vectors and a byte shuffle, beside general registers."""

from abc import abstractmethod
from collections.abc import Sequence

from kernwright.lang.program import At, Constants
from kernwright.lang.types import CHUNK_BYTES, NO_BYTE, Vec
from kernwright.machine.graph import Node
from kernwright.machine.ir import Mem, Reg
from kernwright.targets.generic.lowering import Wide
from kernwright.targets.generic.scalars import ScalarLowering


class VectorLowering(ScalarLowering):
    """Each result in a general register clears its upper half, so that a word can serve as an index."""

    def bank(self, type: Vec) -> str:
        return "vec" if type.lanes > 1 or type.kind != "int" else "gpr"

    def spellings(self, op: str, type: Vec) -> Sequence[str]:
        if self.bank(type) == "gpr":
            return [f"{op}.q" if type.bits == 64 else f"{op}.w"]
        return f"{op}.real" if type.kind == "real" else f"{op}.{type.bits}", op

    def registers_for(self, type: Vec) -> int:
        return 2 if type.kind == "sum" else super().registers_for(type)

    def _zero(self, type: Vec) -> Reg:
        if self.bank(type) == "gpr":
            return super()._zero(type)
        return self.code.value(self.instruction("zero", type) or "")

    def new_constant(self, bits: int, type: Vec) -> Reg:
        if self.bank(type) == "gpr":
            return super().new_constant(bits, type)
        return self.copy(self.held_constant(bits, type)) if bits else self._zero(type)

    def vector_table(self, bits: int, type: Vec, size: int) -> str:
        """Stores `size` bytes of a constant, and returns its symbol. Only signed lanes are written as numbers."""
        word = type if type.signed or type.bits == 8 else type.with_bits(32)
        words = word.unpack(bits) * (size // type.bytes)
        return self.tables.add_vector(word.bits // 8, words, are_bits=not type.signed)

    def shuffled(self, t: Vec, x: Node, sources: Sequence[int]) -> Node:
        """Takes the same bytes of each chunk, then zeros."""
        order = [*sources, *[NO_BYTE] * (CHUNK_BYTES - len(sources))]
        return self.typed("shuffle_bytes", t, x, self.constant(t.with_bits(8), order))

    def narrowed(self, t: Vec, x: Node, item_bytes: int) -> Node:
        """Puts the low bytes of all lanes side by side. This does it within each chunk."""
        return self.shuffled(t, x, [at for at in range(CHUNK_BYTES) if at % (t.bits // 8) < item_bytes])

    def op_store(self, t: Vec, x: Node, at: At, first_byte: int) -> Node:
        name = self.instruction("store", t) if at.size == t.bytes else self.instruction(f"store{8 * at.size}", t)
        return self.effect(name, at, x)

    def op_store_narrowed(self, t: Vec, x: Node, at: At) -> Node:
        return self.op_store(t, self.narrowed(t, x, at.size // t.lanes), at, 0)

    def add_halves(self, total: Wide, x: Node) -> Wide:
        """Sums the low and the high halves of 64-bit lanes apart."""
        row = self.shape.row
        halves = self.node("and", x, self.constant(row, 0xFFFFFFFF)), self.node("shr.64", x, 32)
        return [self.update(running, "add.64", running, half) for running, half in zip(total, halves, strict=True)]

    def saturated(self, low: Node, high: Node) -> Node:
        """Returns low + 2^32 high in 64-bit lanes, or all ones."""
        excess = self.node("shr.64", self.node("add.64", high, self.node("shr.64", low, 32)), 32)
        overflows = self.node("shr.64", self.node("sub.64", self.node("zero"), excess), 63)
        total = self.node("add.64", low, self.node("shl.64", high, 32))
        return self.node("or", total, self.node("sub.64", self.node("zero"), overflows))

    # Compaction and expansion: the signs of the lanes choose a shuffle from a table.

    @abstractmethod
    def negatives(self, t: Vec, margin: Node) -> tuple[Node, Node]:
        """Returns, in general registers, a bit for each negative 32-bit lane, and twice their number."""

    def lasting_table(self, purpose: str, entries: Sequence[bytes]) -> Node:
        """Returns a table's address, which is taken once, ahead of any loop."""

        def address() -> Reg:
            reg = self.table_address(Constants(purpose, memoryview(b"".join(entries)).cast("I").tolist()), 4)
            reg.name = purpose
            return reg

        return self.node(lambda: self.once(purpose, address))

    def entry(self, purpose: str, entries: Sequence[bytes], index: Node) -> Node:
        """Returns the address of an entry, as an operand."""
        table = self.lasting_table(purpose, entries)
        return self.node(lambda base, number: Mem(self.index(base, number, len(entries[0]))), table, index)

    def op_expand(self, t: Vec, margin: Node, at: At) -> Wide | None:
        if t.lanes == 1:
            return None
        orders = [
            bytes(
                2 * taken.index(lane) + at if lane in taken and at < 2 else NO_BYTE
                for lane in range(t.lanes)
                for at in range(4)
            )
            for taken in subsets(t.lanes)
        ]
        pattern, size = self.negatives(t, margin)
        halves = self._chunk(t, at)
        return self.node("shuffle_bytes", halves, self.node("load", self.entry("expansions", orders, pattern))), size

    def op_compact_down(self, _: Vec, x: Node, margin: Node, at: At, t: Vec) -> Node | None:
        if t.lanes == 1:
            return None
        none = bytes([NO_BYTE])
        orders = [byte_indices(kept, 2).rjust(2 * t.lanes, none).ljust(CHUNK_BYTES, none) for kept in subsets(t.lanes)]
        pattern, size = self.negatives(t, margin)
        order = self._chunk(t, self.entry("packings", orders, pattern))
        self.op_store(t, self.node("shuffle_bytes", self.narrowed(t, x, 2), order), at, 0)
        return size

    def _chunk(self, t: Vec, at: At | Node) -> Node:
        return self.node("load" if t.bytes == CHUNK_BYTES else "broadcast128", at)


def subsets(lanes: int) -> list[list[int]]:
    """Returns the lanes that each pattern of bits names."""
    return [[lane for lane in range(lanes) if pattern >> lane & 1] for pattern in range(1 << lanes)]


def byte_indices(lanes: Sequence[int], size: int) -> bytes:
    return bytes(lane * size + at for lane in lanes for at in range(size))


def compactions(lanes: int, size: int) -> list[bytes]:
    """Returns, for each pattern of lanes, the indices that bring them to the front. A lane has `size` of them."""
    return [byte_indices(kept, size).ljust(lanes * size, b"\0") for kept in subsets(lanes)]
