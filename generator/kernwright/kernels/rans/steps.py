"""What one symbol does to a state, in each lane, and the tables for that."""

from functools import partial

from kernwright.asm.ir import Reg
from kernwright.kernels.rans.definition import Rans
from kernwright.targets.numbers import Numbers
from kernwright.targets.vector_numbers import words_of

_PACKED_SLOT_BITS = 12  # up to which a slot's symbol, offset and frequency fit one word
_REFUSED = [(1 << 31) - 1, (1 << 31) - 1, 0, 0, 0, 0, 1, 0]  # a bytewise entry that leaves the state alone


def _packed_spans(rans: Rans) -> list[int]:
    return [start | (size - 1) << 16 if size else 0 for start, size in rans.spans]


class Decoder:
    """Tables hold each frequency less 1, since the largest needs a bit more than a slot."""

    def __init__(self, rans: Rans, numbers: Numbers, saves_memory: bool) -> None:
        self._rans, self._numbers, self._saves_memory, table = rans, numbers, saves_memory, numbers.rows.table
        slots = [(symbol, offset, size - 1) for symbol, (_, size) in enumerate(rans.spans) for offset in range(size)]
        if rans.slot_bits <= _PACKED_SLOT_BITS:
            self._entries = table("slots", 4, [symbol | offset << 8 | less << 20 for symbol, offset, less in slots])
            tables = "A word of `slots` has the symbol, the offset from bit 8, and the frequency less 1 from bit 20"
        else:
            self._symbols = table("symbols", 4, words_of(bytes(symbol for symbol, _, _ in slots)))
            spans = _packed_spans(rans) if saves_memory else [offset | less << 16 for _, offset, less in slots]
            self._entries = table("spans", 4, spans)
            low_half = "a symbol's first slot" if saves_memory else "a slot's offset"
            tables = f"`symbols` has a byte for each slot, and a word of `spans` {low_half} below the frequency less 1"
        self.method = (
            f"the low {rans.slot_bits} bits of a state x are a slot; x = frequency * (x >> {rans.slot_bits}) + offset. "
            f"Below 2^{rans.low_bits}, x takes in {'bytes' if rans.streams == 1 else '16 bits'}. {tables}."
        )

    def decode(self, x: Reg) -> tuple[Reg, Reg]:
        """A symbol, in the low byte, and the state before its refill."""
        numbers, bits = self._numbers, self._rans.slot_bits
        slot, quotient = numbers.field(x, 0, bits), numbers.shift(x, -bits)
        if bits <= _PACKED_SLOT_BITS:
            symbol = numbers.look_up(self._entries, slot)
            less, offset = numbers.shift(symbol, -20), numbers.field(symbol, 8, 12)
        else:
            four = numbers.look_up(self._symbols, numbers.shift(slot, -2))
            symbol = numbers.shift_right_by(four, numbers.shift(numbers.field(slot, 0, 2), 3))
            entry = numbers.look_up(self._entries, numbers.field(symbol, 0, 8) if self._saves_memory else slot)
            less, offset = numbers.shift(entry, -16), numbers.field(entry, 0, 16)
            offset = numbers.sub(slot, offset) if self._saves_memory else offset
        return symbol, numbers.add(numbers.mul(less, quotient), numbers.add(quotient, offset))

    def refill(self, x: Reg, position: Reg) -> tuple[Reg, Reg]:
        return (self._refill_bytes if self._rans.streams == 1 else self._refill_half)(x, position)

    def _refill_bytes(self, x: Reg, position: Reg) -> tuple[Reg, Reg]:
        """A second byte is needed only after a symbol that is rarer than 1 in 256."""
        rans, numbers = self._rans, self._numbers
        stream = numbers.at(numbers.rows.pointer("stream"), position)
        refills = 1 + (min(filter(None, rans.frequencies)) << 8 < 1 << rans.slot_bits)
        result, following = x, None
        for taken in range(1, refills + 1):
            byte = numbers.load_narrow(stream, taken - 1, 1)
            following = numbers.either(numbers.shift(following, 8), byte) if following else byte
            margin = numbers.add(x, -(1 << rans.low_bits + 8 - 8 * taken))
            result = numbers.where_negative(margin, numbers.either(numbers.shift(x, 8 * taken), following), result)
            position = numbers.add(position, numbers.shift(margin, -31))
        return result, position

    def _refill_half(self, x: Reg, position: Reg) -> tuple[Reg, Reg]:
        low_bits, numbers = self._rans.low_bits, self._numbers
        margin = numbers.add(x, -(1 << low_bits)) if low_bits < 16 else numbers.add(numbers.shift(x, -low_bits), -1)
        halves, position = numbers.take_halves(numbers.rows.pointer("stream"), position, margin)
        return numbers.either(numbers.where_negative(margin, numbers.shift(x, 16), x), halves), position


class BytewiseEncoder:
    """A state is below 2^31, so a 32-bit reciprocal is exact. The quotient is taken before bytes leave the state, and
    shifted with it, which takes the choice of their number off the critical path."""

    method = (
        "last symbol first, a state x emits up to two bytes; then x += (x / frequency) * rest + start. A symbol's "
        "eight words in `encoding` are the limits above which one and two bytes leave, a reciprocal and its shift, "
        "the rest of the slots, its start, 1 if it cannot be encoded, and padding."
    )

    def __init__(self, rans: Rans, numbers: Numbers) -> None:
        self._numbers, words = numbers, []
        for start, size in rans.spans:
            right, rest = (size - 1).bit_length(), (1 << rans.slot_bits) - size
            limits = [min(size << 31 - rans.slot_bits + more, 1 << 31) - 1 for more in (0, 8)]
            words += [*limits, -((-1 << 31 + right) // size), right, rest, start, 0, 0] if size else _REFUSED
        self._table = numbers.rows.table("encoding", 4, words)

    def __call__(self, x: Reg, symbol: Reg, position: Reg) -> tuple[Reg, Reg, Reg]:
        numbers = self._numbers
        entry = numbers.at(self._table, numbers.shift(symbol, 3))
        word = partial(numbers.load, entry)
        numbers.store_reversed(x, numbers.at(numbers.rows.pointer("stream"), position))
        first, second = (numbers.shift(numbers.sub(word(offset), x), -31) for offset in (0, 4))
        emitted = numbers.add(first, second)
        position = numbers.sub(position, emitted)
        quotient = numbers.shift_right_by(numbers.mul_high(x, word(8), 31), numbers.plus_eight_times(word(12), emitted))
        kept = numbers.add(numbers.shift_right_by(x, numbers.shift(emitted, 3)), word(20))
        return numbers.add(numbers.mul(quotient, word(16)), kept), position, word(24)


class InterleavedEncoder:
    method = (
        "last symbol first, a state x may emit 16 bits; then x += (x / frequency) * (the rest of the slots) + start. "
        "`reciprocals` gives a quotient that is at most 1 short, which the remainder corrects. A word of `spans` has "
        "the start below the frequency less 1."
    )

    def __init__(self, rans: Rans, numbers: Numbers) -> None:
        self._rans, self._numbers, table = rans, numbers, numbers.rows.table
        self._reciprocals = table("reciprocals", 4, [size and ((1 << 32) - 1) // size for _, size in rans.spans])
        self._spans = table("spans", 4, _packed_spans(rans))

    def __call__(self, x: Reg, symbol: Reg, position: Reg) -> tuple[Reg, Reg, Reg]:
        rans, numbers = self._rans, self._numbers
        reciprocal, span = numbers.look_up(self._reciprocals, symbol), numbers.look_up(self._spans, symbol)
        less = numbers.shift(span, -16)
        margin = numbers.sub(less, numbers.shift(x, rans.slot_bits - rans.state_bits))
        position = numbers.put_halves(numbers.rows.pointer("stream"), position, margin, x)
        x = numbers.where_negative(margin, numbers.shift(x, -16), x)
        quotient = numbers.mul_high(x, reciprocal)
        remainder = numbers.sub(numbers.sub(x, quotient), numbers.mul(quotient, less))
        quotient = numbers.sub(quotient, numbers.sign(numbers.sub(less, remainder)))
        scaled = numbers.mul(quotient, numbers.sub(numbers.constant((1 << rans.slot_bits) - 1), less))
        is_refused = numbers.shift(numbers.add(numbers.shift(reciprocal, -1), -1), -31)
        return numbers.add(numbers.add(x, numbers.field(span, 0, 16)), scaled), position, is_refused
