"""Keccak-f[1600], for as many states as a row has 64-bit words. Lane x + 5y is word x of plane y."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial

from kernwright.asm.ir import Reg
from kernwright.kernels.keccak.lanes import LaneOps, Word
from kernwright.targets.control import Pointer
from kernwright.targets.rows import Rows

ROUNDS = 24
_Place = tuple[int, int, int]  # x, y, and which word of the lane
_Reader = Callable[[_Place], Word]


@cache
def _rotations() -> dict[tuple[int, int], int]:
    x, y, found = 1, 0, {(0, 0): 0}
    for step in range(24):
        found[x, y], x, y = (step + 1) * (step + 2) // 2 % 64, y, (2 * x + 3 * y) % 5
    return found


def _round_constants() -> Iterator[int]:
    lfsr = 1
    for _ in range(ROUNDS):
        constant = 0
        for power in range(7):
            constant |= (lfsr & 1) << (1 << power) - 1
            lfsr = lfsr << 1 ^ 0x171 * (lfsr >> 7)
        yield constant


def _theta(ops: LaneOps, parities: Mapping[tuple[int, int], Word]) -> dict[tuple[int, int], Word]:
    """What each column gains. Column 0's owes nothing, which makes the owed rotations the same in every round."""
    ops.begin("theta")
    effects = {
        (x, half): ops.xor(
            parities[(x - 1) % 5, half], ops.rotated(parities[(x + 1) % 5, ops.source_half(half, 1)], half, 1)
        )
        for x, half in parities
    }
    return {(x, half): word if x else ops.aligned(word) for (x, half), word in effects.items()}


def _plane(ops: LaneOps, read: _Reader, effect: Callable[[int, int], Word], y: int, half: int) -> list[Word]:
    """The rest of theta, then rho, pi and chi."""
    moved = []
    for x in range(5):
        column = (x + 3 * y) % 5
        left = _rotations()[column, x]
        source = ops.source_half(half, left)
        ops.begin(f"plane {y}: theta")
        word = ops.xor(effect(column, source), read((column, x, source)))
        ops.begin(f"plane {y}: rho")
        moved.append(ops.rotated(word, half, left))
    ops.begin(f"plane {y}: chi")
    return [ops.chi(moved[x], moved[(x + 1) % 5], moved[(x + 2) % 5]) for x in range(5)]


def _round(ops: LaneOps, state: Mapping[_Place, Word]) -> dict[_Place, Word]:
    """Without its constant."""
    columns = [(x, half) for half in range(ops.halves) for x in range(5)]
    ops.begin("parity")
    effects = _theta(ops, {(x, half): ops.xor(*(state[x, y, half] for y in range(5))) for x, half in columns})
    return {
        (x, y, half): word
        for y in range(5)
        for half in range(ops.halves)
        for x, word in enumerate(_plane(ops, state.__getitem__, lambda x, half: effects[x, half], y, half))
    }


def _owed_rotations(ops: LaneOps) -> dict[_Place, int]:
    owed = {(x, y, half): 0 for y in range(5) for half in range(ops.halves) for x in range(5)}
    some = ops.rows.constant(0)
    while True:
        after = _round(ops, {at: Word(some, left) for at, left in owed.items()})
        before, owed = owed, {at: word.owed for at, word in after.items()}
        if owed == before:
            return owed


def emit_permutation(rows: Rows, scratch: Rows, in_registers: bool, saves_stack: bool) -> str:
    """A permutation that `saves_stack` uses the caller's state as one of its two buffers, which takes a register."""
    ops = LaneOps(rows)
    words = [word for constant in _round_constants() for word in ops.constant_words(constant)]
    constants = rows.table("round_constants", ops.bits // 8, words)
    if in_registers:
        _emit_in_registers(ops, constants)
        return f"{ROUNDS} rounds, with the 25 lanes kept in registers. Pi only renames them."
    _InMemory(ops, _owed_rotations(LaneOps(scratch)), constants, saves_stack).emit()
    sentences = [
        f"{ROUNDS // 2} pairs of rounds, to a second buffer and back, a plane at a time. Pi is in the addresses."
    ]
    if ops.halves == 2:
        sentences.append("A lane, like a round constant, is two words: its even bits and its odd bits.")
    if rows.rotates_operands:
        sentences.append("Rho is left to the instructions that read a word, so each stored word still owes a rotation.")
    return " ".join(sentences)


def _emit_in_registers(ops: LaneOps, constants: Pointer) -> None:
    rows, places = ops.rows, [(x, y, 0) for y in range(5) for x in range(5)]
    state, size = rows.pointer("state"), rows.row_bytes
    rows.code.function.window = 12  # finishing each plane early is faster than the scheduler's model believes
    with rows.repeat(ROUNDS, False, rows.flush([rows.load(state, lane * size) for lane in range(25)])) as loop:
        after = _round(ops, {at: Word(rows.given(reg)) for at, reg in zip(places, loop.values, strict=True)})
        ops.begin("iota")
        after[0, 0, 0] = ops.xor(after[0, 0, 0], Word(rows.load(constants, 0, 8)))
        ops.begin("")
        loop.values = rows.flush([after[at].node for at in places])
        loop.advance(constants, 8)
    for lane, reg in enumerate(loop.values):
        rows.store(rows.given(reg), state, lane * size)
    rows.flush()


class _InMemory:
    """Rounds go from one buffer to the other and back, a plane at a time."""

    def __init__(self, ops: LaneOps, owed: Mapping[_Place, int], constants: Pointer, saves_stack: bool) -> None:
        self._ops, self._rows, self._owed, self._constants = ops, ops.rows, owed, constants
        self._size = len(owed) * ops.rows.row_bytes
        self._converts = any(owed.values())
        has_both = self._converts and not saves_stack
        self._state, area = ops.rows.pointer("state"), ops.rows.scratch(self._size * (1 + has_both))
        self._first, self._second = (area, self._size) if has_both else (self._state, 0), (area, 0)
        if self._converts and saves_stack:
            self._first, self._second = self._second, self._first

    def _offset(self, place: _Place) -> int:
        x, y, half = place
        return ((x * self._ops.halves + half) * 5 + y if self._converts else x + 5 * y) * self._rows.row_bytes

    def emit(self) -> None:
        rows, halves, first, second = self._rows, self._ops.halves, self._first, self._second
        if self._converts:
            self._convert(undoes=False)
        # The last plane is stored too late for the next round's parities to wait for it, so it stays in registers too.
        last_plane = [rows.load(first[0], first[1] + self._offset((x, 4, 0))) for x in range(5 * (halves == 1))]
        with rows.repeat(ROUNDS // 2, False, rows.flush(last_plane)) as loop:
            loop.values = self._round(second, first, self._round(first, second, loop.values, 0), 8)
            loop.advance(self._constants, 16)
        if self._converts:
            self._convert(undoes=True)

    def _convert(self, undoes: bool) -> None:
        ops, rows = self._ops, self._rows
        rows.code.heading("Back to the caller's form" if undoes else "Into the form that the rounds take")
        for lane in range(25):
            places = [(lane % 5, lane // 5, half) for half in range(ops.halves)]
            inner = [(self._first[0], self._first[1] + self._offset(at)) for at in places]
            outer = [(self._state, 8 * lane + rows.row_bytes * half) for half in range(ops.halves)]
            words = [rows.load(*at) for at in (inner if undoes else outer)]
            words = words if undoes or ops.halves == 1 else ops.split(words)
            words = [
                rows.rotated_left(x, self._owed[at] * (1 if undoes else -1) % ops.bits)
                for x, at in zip(words, places, strict=True)
            ]
            words = ops.split(words, undoes=True) if undoes and ops.halves == 2 else words
            for word, at in zip(words, outer if undoes else inner, strict=True):
                rows.store(word, *at)
            rows.flush()

    def _round(
        self, source: tuple[Pointer, int], to: tuple[Pointer, int], held: Sequence[Reg], constant: int
    ) -> list[Reg]:
        ops, rows = self._ops, self._rows

        def read(place: _Place) -> Word:
            return Word(rows.load(source[0], source[1] + self._offset(place)), self._owed[place])

        def column(x: int, half: int) -> list[Word]:
            if held:
                nodes = [*(read((x, y, half)).node for y in range(4)), rows.given(held[x])]
            else:
                nodes = rows.load_run(source[0], source[1] + self._offset((x, 0, half)), 5)
            words = [Word(node, self._owed[x, y, half]) for y, node in enumerate(nodes)]
            # Starting with the held word saves a load, but lengthens a chain.
            return words[::-1] if held and rows.shape.latency == 1 and not self._converts else words

        rows.code.heading(f"{'Odd' if constant else 'Even'} round")
        ops.begin("parity")
        parities = {(x, half): ops.xor(*column(x, half)) for half in range(ops.halves) for x in range(5)}
        effects, order = _theta(ops, parities), self._plane_order()
        regs = dict(zip(effects, rows.flush([word.node for word in effects.values()]), strict=True))

        def effect(x: int, half: int, is_last_use: bool) -> Word:
            return Word(rows.given(regs[x, half], owned=is_last_use), effects[x, half].owed)

        for y, half in order:
            if rows.rotates_operands:
                rows.code.heading(f"Plane {y}" + (", odd bits" if half else ", even bits") * (ops.halves == 2))
            words = _plane(ops, read, partial(effect, is_last_use=(y, half) == order[-1]), y, half)
            if y == 0:
                ops.begin("iota")
                words[0] = ops.xor(words[0], Word(rows.load(self._constants, constant + 4 * half, ops.bits // 8)))
            ops.begin("")
            for x, word in enumerate(words):
                assert word.owed == self._owed[x, y, half]
                rows.store(word.node, to[0], to[1] + self._offset((x, y, half)))
            kept = rows.flush([word.node for word in words] if held and y == 4 else [])
        return kept

    def _plane_order(self) -> list[tuple[int, int]]:
        """Each half-plane needs five of theta's ten words, so those that need the same ones follow each other."""
        planes = [(y, half) for y in range(5) for half in range(self._ops.halves)]

        def needs(y: int, half: int) -> set[tuple[int, int]]:
            return {((x + 3 * y) % 5, self._ops.source_half(half, _rotations()[(x + 3 * y) % 5, x])) for x in range(5)}

        order = [planes.pop(0)]
        while planes:
            order.append(max(planes, key=lambda plane: len(needs(*plane) & needs(*order[-1]))))
            planes.remove(order[-1])
        return order
