"""The XE5 code on words, with no branch or table: a block is 256 payload bits, then ten registers of parity."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import accumulate
from operator import xor

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Value

PAYLOAD_BYTES, BLOCK_BYTES = 32, 64
_BITS, _RUN = 256, 16
_LENGTHS = (16, 17, 19, 21, 23, 25, 29, 31, 37)
_STARTS = tuple(accumulate(_LENGTHS, initial=_BITS // _RUN))

_Stretch = tuple[int, int, int]  # from a bit, to a bit, so many


def _periods(start: int, length: int) -> Iterator[_Stretch]:
    """From the payload to one register."""
    return ((first, start, min(length, _BITS - first)) for first in range(0, _BITS, length))


def _load(k: Kernel, start: int) -> list[Value]:
    t = k.shape.integers(32)
    return [k.load(k.pointers["in"], start + at, t, t.bits // 8) for at in range(0, PAYLOAD_BYTES, t.bits // 8)]


def _store(word: Value, number: int) -> None:
    size = word.type.bits // 8
    word.kernel.store(word, word.kernel.pointers["out"], number * size, size)


def _word(words: Sequence[Value], stretches: Iterable[_Stretch], number: int) -> Value:
    """Returns one word of the XOR of all that is moved."""
    bits = words[0].type.bits
    masks: dict[tuple[int, int], int] = {}  # by the source's word and how far it moves left
    for source, to, length in stretches:
        for bit in range(max(to, number * bits), min(to + length, (number + 1) * bits)):
            word, place = divmod(source + bit - to, bits)
            masks[word, bit % bits - place] = masks.get((word, bit % bits - place), 0) | 1 << bit % bits
    return reduce(xor, [words[word] << left & mask for (word, left), mask in masks.items()])


def _parities(payload: Sequence[Value]) -> list[Value]:
    folded = list(payload)
    for distance in (8, 4, 2, 1):
        folded = [word ^ word >> distance for word in folded]
    stretches = [(_BITS + _RUN * run, run, 1) for run in range(_BITS // _RUN)]
    for start, length in zip(_STARTS, _LENGTHS, strict=False):
        stretches += _periods(start, length)
    return [_word([*payload, *folded], stretches, number) for number in range(len(payload))]


def emit_encode(k: Kernel) -> str:
    payload = _load(k, 0)
    for number, word in enumerate([*payload, *_parities(payload)]):
        _store(word, number)
    return (
        f"the payload, then ten registers of parity. The first has a cell for each run of {_RUN} bits; in the "
        f"others, of {', '.join(map(str, _LENGTHS))} cells, bit t feeds cell t modulo the length."
    )


def emit_decode(k: Kernel) -> str:
    k.section("The syndrome")
    syndrome = list(map(xor, _parities(_load(k, 0)), _load(k, PAYLOAD_BYTES)))
    for number in range(len(syndrome)):
        k.section(f"The votes on word {number}")
        firsts = _word(syndrome, [(run, _RUN * run, 1) for run in range(_BITS // _RUN)], number)
        votes = [(firsts << _RUN) - firsts]
        for start, length in zip(_STARTS, _LENGTHS, strict=False):
            votes.append(_word(syndrome, [(cell, bit, size) for bit, cell, size in _periods(start, length)], number))
        _store(_load(k, 0)[number] ^ _six_or_more(votes), number)
    return "a payload bit flips if six or more of its ten parity cells are wrong, by a bitsliced count."


def _six_or_more(votes: Sequence[Value]) -> Value:
    digits: list[Value] = []
    for seen, carry in enumerate(votes, 1):
        for place, digit in enumerate(digits):
            digits[place], carry = digit ^ carry, digit & carry
        if seen.bit_length() > len(digits):
            digits.append(carry)
    return digits[3] | digits[2] & digits[1]
