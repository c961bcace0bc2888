"""Lowering for AArch64: general registers, memory and bit moves."""

from collections.abc import Sequence

from kernwright.lang.program import At
from kernwright.lang.types import Vec, low_halves
from kernwright.machine.graph import Node
from kernwright.machine.ir import Mem, Phys, Reg
from kernwright.targets.arm import ArmLowering
from kernwright.targets.generic.lowering import Wide
from kernwright.targets.generic.vectors import VectorLowering, compactions
from kernwright.targets.neon.instructions import SP

_UNSCALED_REACH, _SCALED_REACH = 256, 16384  # the second for an offset that is a multiple of the access's size
_PAIR_REACH = 1008  # the largest offset of ldp
_MOST_HELD = 14  # constants in registers, in a kernel that is ordered for few


class NeonLowering(VectorLowering, ArmLowering):
    frame_register = SP

    def _reach(self, base: Reg | Phys, offset: int) -> tuple[Reg | Phys, int]:
        if offset < _UNSCALED_REACH or (offset % 16 == 0 and offset < _SCALED_REACH):
            return base, offset
        return self.moved(base, offset - offset % _UNSCALED_REACH), offset % _UNSCALED_REACH

    def held_constant(self, bits: int, type: Vec) -> Reg:
        def load() -> Reg:
            return self.code.value("load", Mem(self.code.value("address", self.vector_table(bits, type, type.bytes))))

        def splat() -> Reg:
            return self.code.value("splat", self.code.value("constant", bits & 0xFFFF))

        if self.bank(type) == "gpr":
            return super().held_constant(bits, type)
        if self.kernel.reorders and bits not in self._constants and len(self._constants) >= _MOST_HELD:
            return load()
        return self.once(bits, splat if len(set(type.with_bits(16).unpack(bits))) == 1 else load)

    def op_select(self, t: Vec, margin: Node, chosen: Node, otherwise: Node) -> Node | None:
        if t.lanes > 1:
            return None
        self.effect("test.w", margin)
        return self.node("select_negative.w", chosen, otherwise)

    def op_reaches(self, t: Vec, a: Node, b: Node) -> Node:
        self.effect("compare32", a, b)
        return self.node("set_not_less")

    def op_shr_by(self, t: Vec, x: Node, rights: Node) -> Node | None:
        return self.node("shl_by.32", x, self.node("sub.32", self.constant(t, 0), rights)) if t.lanes > 1 else None

    def op_shift_each(self, t: Vec, x: Node, lefts: Sequence[int]) -> Node:
        return self.typed("shl_by", t, x, self.constant(t, lefts))

    def op_rotate_right(self, t: Vec, x: Node, right: int) -> Node | None:
        if t != self.shape.row or t.lanes == 1:
            return None
        with self.together():
            return self.node("shift_in_right64", self.node("shl.64", x, 64 - right), x, right)

    # Memory

    def op_broadcast(self, t: Vec, at: At) -> Node:
        return self.node(self._broadcast, at)

    def _broadcast(self, at: At) -> Reg:
        return self.code.value(f"splat{8 * at.size}", self.emit(f"load_low{8 * at.size}", [at]))

    def op_load_low(self, t: Vec, at: At) -> Node:
        return self.node(f"load_low{8 * at.size}", at)

    def op_load_widened(self, t: Vec, at: At) -> Node:
        if t.lanes == 1:
            return self.node(f"load{8 * at.size}.w", at)
        x = self.op_load_low(t, at)
        x = self.node("extend_bytes", x) if at.size == t.lanes else x
        return self.node("extend", x) if t.bits == 32 else x

    def op_load_run(self, t: Vec, at: At) -> Wide | None:
        is_pair = t.lanes > 1 and at.size == 2 * t.bytes and at.offset <= _PAIR_REACH
        return self.parts(self.node("load_two", at), 2) if is_pair else None

    def op_store(self, t: Vec, x: Node, at: At, first_byte: int) -> Node:
        return super().op_store(t, self.node("high64", x) if first_byte else x, at, 0)

    def narrowed(self, t: Vec, x: Node, item_bytes: int) -> Node:
        if t.bits == 16:
            return self.node("even_bytes", x, x)
        return self.node("truncate", x) if item_bytes == 2 else super().narrowed(t, x, item_bytes)

    def op_look_up(self, t: Vec, table: At, index: Node) -> Node | None:
        if t.lanes == 1:
            return None
        found, base = self.node("zero"), self.node(self.base, table.pointer)
        for lane in range(t.lanes):
            entry = self.node(lambda start, at: Mem(self.index(start, at, 4)), base, self.node("lane.w", index, lane))
            found = self.node("load_lane.32", found, entry, lane)
        return found

    # Across lanes

    def op_exchange(self, t: Vec, a: Node, b: Node, bit: int) -> Wide:
        if bit == 6 and a.op == b.op == "load" and _are_adjacent(a.args[0], b.args[0]):
            pair = self.loaded_by[a] = self.loaded_by[b] = self.node(self.load_several, "load_unzipped", a.args[0])
            with self.together():
                return self.parts(pair, 2)
        with self.together():
            if bit >= 3:
                return self.node(f"transpose1_{1 << bit}", a, b), self.node(f"transpose2_{1 << bit}", a, b)
            up, down = self.node("shl.8", b, 1 << bit), self.node("shr.8", a, 1 << bit)
            mask = self.constant(self.shape.row, low_halves(64, bit))
            return self.node("insert_if_clear", a, up, mask), self.node("insert_if_set", b, down, mask)

    def op_low_halves(self, t: Vec, a: Node, b: Node) -> Node:
        return self.node("transpose1_16", a, b)

    def op_high_halves(self, t: Vec, a: Node, b: Node) -> Node:
        return self.node("transpose2_16", a, b)

    def op_largest(self, t: Vec, x: Node, source: Vec) -> Node:
        return self.node("low64", self.typed("largest", source, x))

    def op_join_narrowed(self, t: Vec, a: Node, b: Node) -> Node:
        return self.node("even_lanes.16", a, b)

    def op_merge_fields(self, t: Vec, width: int, *vectors: Node) -> Node:
        if len(vectors) == 1:
            return vectors[0]
        half = len(vectors) // 2
        pair = self.op_merge_fields(t, width, *vectors[:half]), self.op_merge_fields(t, width, *vectors[half:])
        if width * half == 8:
            return self.node("even_bytes", *pair)
        return self.node(
            "shift_insert", self.node("even_lanes.16", *pair), self.node("odd_lanes.16", *pair), width * half
        )

    def _tally(self, t: Vec, margin: Node, weight: int) -> Node:
        """Returns a word whose low byte has a bit for each negative lane. Above that, each counts `weight`."""
        marks = self.constant(t, [256 * weight + (1 << lane) for lane in range(t.lanes)])
        return self.node(
            "low64", self.typed("total", t, self.node("and", self.typed("sar", t, margin, t.bits - 1), marks))
        )

    def negatives(self, t: Vec, margin: Node) -> tuple[Node, Node]:
        tally = self._tally(t, margin, 2)
        return self.node("field.w", tally, 0, 8), self.node("shr.w", tally, 8)

    def op_compact(self, t: Vec, x: Node, margin: Node, at: At) -> Node:
        tally = self._tally(t, margin, 1)
        order = self.entry("compactions", compactions(t.lanes, t.bits // 8), self.node("mask", tally, 0xFF))
        x = self.node("shuffle_bytes", x, self.node("load", order))
        self.op_store(t, x if at.size == t.bytes else self.narrowed(t, x, 2), at, 0)
        return self.step(at.pointer, self.node("shift_right", tally, 8))


def _are_adjacent(first: At, second: At) -> bool:
    return first.pointer is second.pointer and second.offset == first.offset + first.size
