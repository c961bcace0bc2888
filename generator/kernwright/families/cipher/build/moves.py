"""Moves of columns within a row, and the XOR of rows so moved.

With vectors, one shuffle moves bytes at will. In a general register, columns move by rotations and masks.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from kernwright.families.cipher.build.swaps import Moves, Swap, swap_plans
from kernwright.families.cipher.build.tape import Sources, Tape
from kernwright.lang.types import CHUNK_BYTES

_CHUNK = 8 * CHUNK_BYTES
_BOTTOM, _TOP = 0xFFFF, 0xFFFF0000

Term = tuple[int, Moves]  # a value, and where its bits go
Part = tuple[int, int, int]  # a value, the bits that it is meant to give, and its turn to the right


@cache
def is_still(moves: Moves) -> bool:
    return all(to == source for to, source in moves)


class Mover:
    """Positions are those of one block. `repeat` has the bits that go with position 0, one for each block."""

    def __init__(self, tape: Tape, repeat: int) -> None:
        self.tape, self.repeat = tape, repeat

    def mix(self, terms: Sequence[Term], wanted: int) -> int:
        """Returns the XOR of all that is moved. That holds only at the `wanted` positions; the others have anything."""
        alike: dict[Moves, list[int]] = defaultdict(list)
        for value, moves in terms:
            alike[moves].append(value)
        sums = [(self.tape.total(alike[moves]), moves) for moves in sorted(alike, key=lambda x: not is_still(x))]
        if self.tape.shape.has_vectors:
            return self.tape.total(part for x, moves in sums for part in self._shuffled(x, moves, wanted * self.repeat))
        return self._rotated(sums, wanted * self.repeat)

    def _kept(self, x: int, kept: int, wanted: int) -> int:
        cleared = wanted & ~kept
        return self.tape.mask(x, _plainest(kept, cleared, self.tape.span)) if cleared & ~self.tape.zeros[x] else x

    def _shuffled(self, x: int, moves: Moves, wanted: int) -> Iterator[int]:
        tape = self.tape
        for left, crosses, sources, kept in _shuffles(moves, self.repeat, tape.span):
            part = tape.shift_left(tape.swap_chunks(x) if crosses else x, left)
            yield self._kept(tape.shuffle(part, sources) if sources else part, kept, wanted)

    def _rotated(self, terms: Sequence[Term], wanted: int) -> int:
        tape, parts = self.tape, []
        for x, moves in terms:
            swaps, turns = _rotations(moves, self.repeat, tape.span, tape.shape.rotates_operands)
            for distance, lower in swaps:
                difference = tape.mask(tape.xor(x, tape.rotate_right(x, distance)), lower)
                x = tape.xor(tape.xor(x, difference), tape.rotate_right(difference, -distance))
            parts += [(x, kept, right) for right, kept in turns]
        halves = [part for part in parts if part[1] in (_BOTTOM, _TOP) and part[2] % 16 == 0]
        lows, highs = ([part for part in halves if part[1] == half] for half in (_BOTTOM, _TOP))
        for low, high in zip(lows, highs, strict=False) if "blend_halves" in tape.shape.strengths else ():
            parts = [*(part for part in parts if part is not low and part is not high), self._joined(low, high)]
        first = min(right for *_, right in parts)  # the rest turn against it, and a later step may take up its turn
        rows = [
            tape.rotate_right(self._kept(x, tape.rotated(kept, -right), tape.rotated(wanted, -right)), right - first)
            for x, kept, right in sorted(parts, key=lambda part: part[2])
        ]
        return tape.rotate_right(tape.total(rows), first)

    def _joined(self, bottom: Part, top: Part) -> Part:
        """Where each half of a term is a half of a source, one instruction makes it."""
        (low, _, falls), (high, _, rises), tape = bottom, top, self.tape
        if falls and rises:
            return tape.step("blend_halves", (high, low)), tape.ones, 16
        return (
            tape.step("high_halves" if falls else "low_halves" if rises else "blend_halves", (low, high)),
            tape.ones,
            0,
        )

    def exchange(self, a: int, b: int, bit: int) -> tuple[int, int]:
        """Swaps the positions of `a` in whose number this bit is 1 with the positions of `b` in which it is 0."""
        tape, distance = self.tape, 1 << bit
        if "blend_halves" in tape.shape.strengths and distance == 16:
            return tape.step("low_halves", (a, b)), tape.step("high_halves", (a, b))
        difference = tape.mask(tape.xor(b, tape.rotate_right(a, distance)), tape.ones // ((1 << distance) + 1))
        return tape.xor(a, tape.rotate_right(difference, -distance)), tape.xor(b, difference)


@cache
def _plainest(kept: int, cleared: int, span: int) -> int:
    """Returns a mask of the shortest period, since many rows can share it and it may fit in an instruction."""
    for period in (8, 16, 32):
        copies, mask = ((1 << span) - 1) // ((1 << period) - 1), 0
        for at in range(0, span, period):
            mask |= (kept >> at) % (1 << period) * copies
        if not mask & cleared:
            return mask
    return kept


@cache
def _shuffles(moves: Moves, repeat: int, span: int) -> list[tuple[int, bool, Sources, int]]:
    """Each is a shift, whether it crosses chunks, its bytes' sources if any moves, and the bits that it must give."""
    offsets = [byte for byte in range(span // 8) if repeat >> 8 * byte & 1]
    layers: dict[tuple[int, bool], list[tuple[dict[int, int], list[int]]]] = defaultdict(list)
    for to, source in sorted(moves, key=lambda move: (move[0] ^ move[1]) >> 3):
        alike = layers[to % 8 - source % 8, bool((to ^ source) & _CHUNK)]
        if not (layer := next((x for x in alike if x[0].get(to >> 3, source >> 3) == source >> 3), None)):
            alike.append(layer := ({}, []))
        layer[0].update((to >> 3 | offset, source >> 3 | offset) for offset in offsets)
        layer[1].append(repeat << to)
    return [
        (left, crosses, _sources(taken, span), sum(kept))
        for (left, crosses), alike in layers.items()
        for taken, kept in alike
    ]


def _sources(taken: Mapping[int, int], span: int) -> Sources:
    if all((byte - source) % CHUNK_BYTES == 0 for byte, source in taken.items()):
        return ()
    return tuple(taken[byte] % CHUNK_BYTES if byte in taken else None for byte in range(span // 8))


@cache
def _rotations(moves: Moves, repeat: int, span: int, turns_are_free: bool) -> tuple[list[Swap], list[tuple[int, int]]]:
    """Returns the swaps to make first; then each turn to the right, and the bits that it is meant to give."""
    swap_price, turn_price = (5, 2) if turns_are_free else (6, 3)
    options = []
    for swaps, rest in swap_plans(moves, repeat, span):
        turns: dict[int, int] = defaultdict(int)
        for to, source in rest:
            turns[(source - to) % span] |= repeat << to
        options.append(((swap_price - 0.5) * len(swaps) + turn_price * len(turns) - (len(turns) == 1), swaps, turns))
    _, swaps, turns = min(options, key=lambda option: option[0])
    return swaps, sorted(turns.items())
