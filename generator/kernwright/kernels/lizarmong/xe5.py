"""The XE5 code on words, with no branch or table: a block is 256 payload bits, then ten registers of parity."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from kernwright.asm.graph import Node
from kernwright.circuits.gates import Gate
from kernwright.targets.integers import Integers

PAYLOAD_BYTES, BLOCK_BYTES = 32, 64
_BITS, _RUN = 256, 16
_LENGTHS = (16, 17, 19, 21, 23, 25, 29, 31, 37)
_STARTS = tuple(accumulate(_LENGTHS, initial=_BITS // _RUN))

_Stretch = tuple[int, int, int]  # from a bit, to a bit, so many


def _periods(start: int, length: int) -> Iterator[_Stretch]:
    """From the payload to one register."""
    return ((first, start, min(length, _BITS - first)) for first in range(0, _BITS, length))


class Xe5:
    def __init__(self, ints: Integers) -> None:
        self._ints, self._rows, self._size = ints, ints.rows, ints.bits // 8
        self._in, self._out = ints.rows.pointer("in"), ints.rows.pointer("out")

    def _load(self, start: int) -> list[Node]:
        return [self._rows.load(self._in, start + at, self._size) for at in range(0, PAYLOAD_BYTES, self._size)]

    def _word(self, words: Sequence[Node], stretches: Iterable[_Stretch], number: int) -> Node:
        """One word of the XOR of all that is moved."""
        ints, bits = self._ints, self._ints.bits
        masks: dict[tuple[int, int], int] = {}  # by the source's word and how far it moves left
        for source, to, length in stretches:
            for bit in range(max(to, number * bits), min(to + length, (number + 1) * bits)):
                word, place = divmod(source + bit - to, bits)
                masks[word, bit % bits - place] = masks.get((word, bit % bits - place), 0) | 1 << bit % bits
        return self._rows.xor(
            *(ints.low_bits(ints.shift(words[word], left), mask) for (word, left), mask in masks.items())
        )

    def _parities(self, payload: Sequence[Node]) -> list[Node]:
        ints, folded = self._ints, list(payload)
        for distance in (8, 4, 2, 1):
            folded = [self._rows.xor(word, ints.shift(word, -distance)) for word in folded]
        stretches = [(_BITS + _RUN * run, run, 1) for run in range(_BITS // _RUN)]
        for start, length in zip(_STARTS, _LENGTHS, strict=False):
            stretches += _periods(start, length)
        return [self._word([*payload, *folded], stretches, number) for number in range(len(payload))]

    def emit_encode(self) -> str:
        payload = self._load(0)
        for number, word in enumerate([*payload, *self._parities(payload)]):
            self._rows.store(word, self._out, number * self._size, self._size)
        self._rows.flush()
        return (
            f"the payload, then ten registers of parity. The first has a cell for each run of {_RUN} bits; in the "
            f"others, of {', '.join(map(str, _LENGTHS))} cells, bit t feeds cell t modulo the length."
        )

    def emit_decode(self) -> str:
        ints, rows = self._ints, self._rows
        rows.code.heading("The syndrome")
        kept = rows.flush(list(map(rows.xor, self._parities(self._load(0)), self._load(PAYLOAD_BYTES))))
        for number in range(len(kept)):
            rows.code.heading(f"The votes on word {number}")
            syndrome = [rows.given(reg, owned=False) for reg in kept]
            firsts = self._word(syndrome, [(run, _RUN * run, 1) for run in range(_BITS // _RUN)], number)
            votes = [ints.sub(ints.shift(firsts, _RUN), firsts)]
            for start, length in zip(_STARTS, _LENGTHS, strict=False):
                stretches = [(cell, bit, size) for bit, cell, size in _periods(start, length)]
                votes.append(self._word(syndrome, stretches, number))
            corrected = rows.xor(self._load(0)[number], self._six_or_more(votes))
            rows.store(corrected, self._out, number * self._size, self._size)
            rows.flush()
        return "a payload bit flips if six or more of its ten parity cells are wrong, by a bitsliced count."

    def _six_or_more(self, votes: Sequence[Node]) -> Node:
        """A bitsliced count of the ten."""
        rows, digits = self._rows, list[Node]()
        for seen, carry in enumerate(votes, 1):
            for place, digit in enumerate(digits):
                digits[place], carry = rows.xor(digit, carry), rows.both(digit, carry)
            digits += [carry] * (seen.bit_length() > len(digits))
        return rows.gate(Gate("or", (0, 1)), (digits[3], rows.both(digits[2], digits[1])))
