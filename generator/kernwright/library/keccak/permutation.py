"""Keccak-f[1600], for as many states as a row has 64-bit words. Lane x + 5y is word x of plane y."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Constants, Pointer, Value
from kernwright.library.keccak.lanes import LaneOps, Word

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
            lfsr = lfsr << 1 ^ (0x171 if lfsr >> 7 else 0)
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


def _plane(ops: LaneOps, read: _Reader, effects: Mapping[tuple[int, int], Word], y: int, half: int) -> list[Word]:
    """The rest of theta, then rho, pi and chi."""
    moved = []
    for x in range(5):
        column = (x + 3 * y) % 5
        left = _rotations()[column, x]
        source = ops.source_half(half, left)
        ops.begin(f"plane {y}: theta")
        word = ops.xor(effects[column, source], read((column, x, source)))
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
        for x, word in enumerate(_plane(ops, state.__getitem__, effects, y, half))
    }


def _owed_rotations(ops: LaneOps) -> dict[_Place, int]:
    owed = {(x, y, half): 0 for y in range(5) for half in range(ops.halves) for x in range(5)}
    some = ops.k.unknown(ops.k.shape.row)
    while True:
        after = _round(ops, {at: Word(some, left) for at, left in owed.items()})
        before, owed = owed, {at: word.owed for at, word in after.items()}
        if owed == before:
            return owed


def emit_permutation(k: Kernel, saves_stack: bool) -> str:
    """A permutation that `saves_stack` uses the caller's state as one of its two buffers, which takes a register."""
    ops = LaneOps(k)
    words = [word for constant in _round_constants() for word in ops.constant_words(constant)]
    constants = k.table(Constants("round_constants", words), ops.bits // 8)
    if k.shape.registers > 25 or k.shape.is_compiled:
        _emit_in_registers(ops, constants)
        return f"{ROUNDS} rounds, with the 25 lanes kept in registers. Pi only renames them."
    _InMemory(ops, _owed_rotations(LaneOps(Kernel(k.shape))), constants, saves_stack).emit()
    sentences = [
        f"{ROUNDS // 2} pairs of rounds, to a second buffer and back, a plane at a time. Pi is in the addresses."
    ]
    if ops.halves == 2:
        sentences.append("A lane, like a round constant, is two words: its even bits and its odd bits.")
    if k.shape.rotates_operands:
        sentences.append("Rho is left to the instructions that read a word, so each stored word still owes a rotation.")
    return " ".join(sentences)


def _emit_in_registers(ops: LaneOps, constants: Pointer) -> None:
    k, row, places = ops.k, ops.k.shape.row, [(x, y, 0) for y in range(5) for x in range(5)]
    state = k.pointers["state"]
    k.lookahead = 12  # finishing each plane early is faster than the scheduler's model believes
    lanes = [k.load(state, lane * row.bytes, row).named(f"A[{lane % 5},{lane // 5}]") for lane in range(25)]
    with k.repeat(ROUNDS, {constants: 8}, lanes):
        after = _round(ops, dict(zip(places, map(Word, lanes), strict=True)))
        ops.begin("iota")
        after[0, 0, 0] = ops.xor(after[0, 0, 0], Word(k.load(constants, 0, row, 8)))
        ops.begin("")
        lanes[:] = [after[at].value for at in places]
    for lane, value in enumerate(lanes):
        k.store(value, state, lane * row.bytes)


class _Buffer(NamedTuple):
    pointer: Pointer
    start: int


class _InMemory:
    """Rounds go from one buffer to the other and back, a plane at a time."""

    def __init__(self, ops: LaneOps, owed: Mapping[_Place, int], constants: Pointer, saves_stack: bool) -> None:
        self._ops, self._k, self._row, self._owed, self._constants = ops, ops.k, ops.k.shape.row, owed, constants
        self._converts, self._state, size = any(owed.values()), ops.k.pointers["state"], len(owed) * self._row.bytes
        has_both = self._converts and not saves_stack
        area = ops.k.scratch(2 * size if has_both else size)
        self._first, self._second = _Buffer(area, size) if has_both else _Buffer(self._state, 0), _Buffer(area, 0)
        if self._converts and saves_stack:
            self._first, self._second = self._second, self._first

    def _at(self, buffer: _Buffer, place: _Place) -> tuple[Pointer, int]:
        x, y, half = place
        word = (x * self._ops.halves + half) * 5 + y if self._converts else x + 5 * y
        return buffer.pointer, buffer.start + word * self._row.bytes

    def emit(self) -> None:
        k, first, second = self._k, self._first, self._second
        if self._converts:
            self._convert(undoes=False)
        # The last plane is stored too late for the next round's parities to wait for it, so it stays in registers too.
        last_plane = [k.load(*self._at(first, (x, 4, 0)), self._row) for x in range(5) if self._ops.halves == 1]
        with k.repeat(ROUNDS // 2, {self._constants: 16}, last_plane):
            last_plane[:] = self._round(second, first, self._round(first, second, last_plane, 0), 8)
        if self._converts:
            self._convert(undoes=True)

    def _convert(self, undoes: bool) -> None:
        ops, k = self._ops, self._k
        k.section("Back to the caller's form" if undoes else "Into the form that the rounds take")
        for lane in range(25):
            places = [(lane % 5, lane // 5, half) for half in range(ops.halves)]
            inner = [self._at(self._first, at) for at in places]
            outer = [(self._state, 8 * lane + self._row.bytes * half) for half in range(ops.halves)]
            words = [k.load(*at, self._row) for at in (inner if undoes else outer)]
            words = words if undoes or ops.halves == 1 else ops.split(words)
            turns = [self._owed[at] if undoes else -self._owed[at] for at in places]
            words = list(map(k.rotate_left, words, turns))
            words = ops.split(words, undoes=True) if undoes and ops.halves == 2 else words
            for word, at in zip(words, outer if undoes else inner, strict=True):
                k.store(word, *at)
            k.section()

    def _round(self, source: _Buffer, to: _Buffer, held: Sequence[Value], constant: int) -> list[Value]:
        """`held` is the last plane, if that stays in registers. Returns the new one."""
        ops, k, row = self._ops, self._k, self._row

        def read(place: _Place) -> Word:
            return Word(k.load(*self._at(source, place), row), self._owed[place])

        def column(x: int, half: int) -> list[Word]:
            if not held:
                values = k.load_run(*self._at(source, (x, 0, half)), row, 5)
                return [Word(value, self._owed[x, y, half]) for y, value in enumerate(values)]
            words = [*(read((x, y, half)) for y in range(4)), Word(held[x], self._owed[x, 4, half])]
            # Starting with the held word saves a load, but lengthens a chain.
            return words[::-1] if k.shape.latency == 1 and not self._converts else words

        k.section("Odd round" if constant else "Even round")
        ops.begin("parity")
        effects = _theta(ops, {(x, half): ops.xor(*column(x, half)) for half in range(ops.halves) for x in range(5)})
        for y, half in self._plane_order():
            bits = "" if ops.halves == 1 else ", odd bits" if half else ", even bits"
            k.section(f"Plane {y}{bits}" if k.shape.rotates_operands else "")
            words = _plane(ops, read, effects, y, half)
            if y == 0:
                ops.begin("iota")
                words[0] = ops.xor(words[0], Word(k.load(self._constants, constant + 4 * half, row, ops.bits // 8)))
            ops.begin("")
            for x, word in enumerate(words):
                assert word.owed == self._owed[x, y, half]
                k.store(word.value, *self._at(to, (x, y, half)))
        return [word.value for word in words] if held else []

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
