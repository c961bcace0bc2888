"""Straight-line code on whole registers, cheap to build and to price. A value is the number of its step."""

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

from kernwright.circuits.circuit import Circuit
from kernwright.lang.shape import Shape
from kernwright.lang.types import NO_BYTE

KEY, SBOX, LINEAR, TRANSPOSITION = "key", "S-box", "linear", "transposition"
Sources = tuple[int | None, ...]  # each byte comes from that place in its own chunk, or is 0


class Step(NamedTuple):
    op: str
    sources: tuple[int, ...]
    detail: Any  # what is fixed in the instruction
    varying: Any  # what a loop can change from turn to turn: an offset, or a constant that it then takes from a table
    stage: str
    round: int


class Tape:
    """A vector's constants and positions cover `span` bits, which repeat in a wider register."""

    def __init__(self, shape: Shape, span: int) -> None:
        self.shape, self.span, self.ones = shape, span, (1 << span) - 1
        self.steps: list[Step] = []
        self.zeros: list[int] = []  # of each value, the bits that are known to be 0
        self.key_rows: set[int] = set()
        self.stage, self._round = "", 0
        self._shared: dict[tuple[Any, ...], int] = {}

    def begin_round(self, number: int) -> None:
        """Equal steps are shared only within a round, so that rounds stay alike."""
        if number != self._round:
            self._round, self._shared = number, {}

    def step(
        self, op: str, sources: Sequence[int] = (), detail: Any = None, varying: Any = None, zeros: int = 0
    ) -> int:
        stage = KEY if op == "xor" and not self.key_rows.isdisjoint(sources) else self.stage
        self.steps.append(Step(op, tuple(sources), detail, varying, stage, self._round))
        self.zeros.append(zeros & self.ones)
        return len(self.steps) - 1

    def _once(self, op: str, sources: Sequence[int], detail: Any, varying: Any, zeros: int) -> int:
        if (key := (op, *sources, detail, varying)) not in self._shared:
            self._shared[key] = self.step(op, sources, detail, varying, zeros)
        return self._shared[key]

    def load(self, space: str, offset: Any, size: int, zeros: int = 0) -> int:
        """Fewer bytes than a vector's are repeated."""
        return self._once("load", (), (space, size), offset, zeros)

    def store(self, x: int, space: str, offset: int, size: int) -> None:
        self.step("store", (x,), (space, size), offset)

    def constant(self, bits: int, may_be_set: int) -> int:
        """Other rounds may set other bits, and what is known of zeros must hold in all."""
        return self.step("constant", (), None, bits, ~may_be_set)

    def xor(self, a: int, b: int) -> int:
        return self._once("xor", (a, b), None, None, self.zeros[a] & self.zeros[b])

    def total(self, values: Iterable[int]) -> int:
        return reduce(self.xor, values)

    def mask(self, x: int, kept: int) -> int:
        fixed, varying = (None, kept) if self.shape.has_vectors else (kept, None)
        return self._once("mask", (x,), fixed, varying, self.zeros[x] | ~kept)

    def rotated(self, bits: int, right: int) -> int:
        right %= self.span
        return (bits >> right | bits << self.span - right) & self.ones

    def rotate_right(self, x: int, right: int) -> int:
        right %= self.span
        return self._once("rotate", (x,), right, None, self.rotated(self.zeros[x], right)) if right else x

    def shift_left(self, x: int, left: int) -> int:
        """Of a vector, for bits that stay in their bytes. A negative count goes right."""
        return self._once("shift", (x,), left, None, 0) if left else x

    def swap_chunks(self, x: int) -> int:
        return self._once("swap_chunks", (x,), None, None, 0)

    def shuffle(self, x: int, sources: Sources) -> int:
        return self._once("shuffle", (x,), None, *_order_and_zeros(sources, self.zeros[x], self.span))

    def look_up(self, x: int, table: Sequence[int]) -> int:
        """For each byte that is below 16."""
        unused = bytes([0xFF ^ (1 << max(table).bit_length()) - 1]) * (self.span // 8)
        return self._once("look_up", (x,), tuple(table), None, int.from_bytes(unused, "little"))

    def box(self, circuit: Circuit, inputs: Sequence[int]) -> list[int]:
        whole = self.step("box", inputs, circuit)
        return [self.step("part", (whole,), at) for at in range(len(circuit.outputs))]

    def pruned(self) -> list[Step]:
        """The steps that a store needs."""
        needed = set[int]()
        for at in reversed(range(len(self.steps))):
            if at in needed or self.steps[at].op in ("store", "result"):
                needed.update((at, *self.steps[at].sources))
        numbers = {old: new for new, old in enumerate(sorted(needed))}
        kept = map(self.steps.__getitem__, numbers)
        return [Step(step.op, tuple([numbers[x] for x in step.sources]), *step[2:]) for step in kept]


@cache
def _order_and_zeros(sources: Sources, zeros: int, span: int) -> tuple[int, int]:
    old = zeros.to_bytes(span // 8, "little")
    new = bytes(0xFF if at is None else old[to & ~15 | at] for to, at in enumerate(sources))
    order = bytes(NO_BYTE if at is None else at for at in sources)
    return int.from_bytes(order, "little"), int.from_bytes(new, "little")
