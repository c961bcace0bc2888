"""The fixed-weight sampler on a fixed schedule."""

from collections.abc import Sequence

from kernwright.asm.graph import Node
from kernwright.circuits.gates import Gate
from kernwright.kernels.lizarmong.definition import LizarMong
from kernwright.targets.integers import Integers

WORD_BYTES = 8  # of each of the state's last two words; also how far a step may read


def state_bytes(n: int) -> int:
    return n // 4 + 2 * WORD_BYTES


class FixedSchedule:
    def __init__(self, ints: Integers, scheme: LizarMong) -> None:
        self._ints, self._rows, self._scheme = ints, ints.rows, scheme
        self._state, self._data = ints.rows.pointer("state"), ints.rows.pointer("in")
        self._map_bytes = scheme.spec.n // 8
        self._offsets = range(0, 2 * self._map_bytes, ints.rows.row_bytes)

    def emit(self) -> str:
        """Vectors keep the maps in registers; single words leave them in memory."""
        ints, rows, word = self._ints, self._rows, self._ints.bits // 8
        counts = 2 * self._map_bytes
        held = [rows.load(self._state, at) for at in self._offsets if ints.lanes > 1]
        shortfall = ints.sub(ints.splat(0), rows.load(self._state, counts, word))
        start = rows.flush([shortfall, ints.splat(-1), ints.splat(0), ints.splat(0), *held])
        with rows.repeat_up_to(rows.scalar("steps"), self._scheme.steps_per_buffer, start) as loop:
            shortfall, here, following, placed, *held = map(rows.given, loop.values)
            loop.values = rows.flush(self._step(shortfall, here, following, placed, held))
            loop.advance(self._data, self._scheme.stride)
        shortfall, here, following, placed, *held = map(rows.given, loop.values)
        for at, value in zip(self._offsets, held, strict=False):
            rows.store(value, self._state, at)
        rows.store(ints.sub(placed, shortfall), self._state, counts, word)
        ran_off = here if self._scheme.is_kwon else self._either(here, following, placed)
        rows.store(ran_off, self._state, counts + WORD_BYTES, word)
        rows.flush()
        return (
            "it visits every place at which a draw could begin; whether one does is a secret mask. The state is two "
            f"maps of {self._scheme.spec.n} bits, of the positions that are taken and of those that are +1; a word "
            "with how many are missing; and one that is set if the cursor ran off the end. Each step meets every word "
            "of both maps."
        )

    def _either(self, *terms: Node) -> Node:
        if len(terms) == 1:
            return terms[0]
        half = len(terms) // 2
        return self._rows.gate(Gate("or", (0, 1)), (self._either(*terms[:half]), self._either(*terms[half:])))

    def _step(self, shortfall: Node, here: Node, following: Node, placed: Node, held: Sequence[Node]) -> list[Node]:
        """A draw begins `here`, at the `following` place, or two on if the last step `placed` a position.

        Draws are two places apart at least, so counting a placement one step late lets two steps overlap.
        """
        ints, rows, is_kwon = self._ints, self._rows, self._scheme.is_kwon
        x, counted = rows.load(self._data, 0, ints.bits // 8), ints.sub(shortfall, placed)
        draws = rows.both(here, ints.sign(counted if is_kwon else shortfall))
        is_new = self._place(x, draws, maps := list(held) or [rows.load(self._state, at) for at in self._offsets])
        for at, value in zip(self._offsets, [] if held else maps, strict=False):
            rows.store(value, self._state, at)
        kept = maps if held else []
        if is_kwon:
            return [counted, draws, following, is_new, *kept]
        return [counted, following, rows.xor(placed, rows.xor(draws, is_new)), is_new, *kept]

    def _place(self, x: Node, draws: Node, maps: list[Node]) -> Node:
        """Updates `maps`, and tells whether the position was free. A draw's first two bytes are big-endian."""
        ints, rows, is_kwon = self._ints, self._rows, self._scheme.is_kwon
        within, skipped = ints.bits.bit_length() - 1, 2 * is_kwon

        def as_drawn(word: int) -> int:
            return int.from_bytes((word << within + skipped).to_bytes(2, "big"), "little")

        bit = ints.power_of_two(ints.shift(x, -8 - skipped))
        which = ints.low_bits(x, as_drawn((self._scheme.spec.n >> within) - 1))
        is_plus = ints.sign(ints.shift(x, ints.bits - 1 - (9 if is_kwon else 17)))
        half, free = len(maps) // 2, []
        for row in range(half):
            words = ints.constant([as_drawn(row * ints.lanes + lane) for lane in range(ints.lanes)])
            free.append(rows.both(rows.but_not(ints.equal(which, words), maps[row]), bit))
            maps[row] = rows.xor(maps[row], rows.both(free[-1], draws))
            maps[half + row] = rows.xor(maps[half + row], rows.both(free[-1], rows.both(draws, is_plus)))
        spread = self._either(*free)
        for lane_bit in range(ints.lanes.bit_length() - 1):
            spread = self._either(spread, ints.swapped(spread, lane_bit))
        # It has one bit at most. `draws` comes in last, so that the slow search need not wait for it.
        return rows.both(ints.sign(ints.sub(ints.splat(0), spread)), draws)
