"""What one symbol does to a state, in each lane, and the tables for that."""

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Constants, Pointer, Value
from kernwright.lang.types import WORD
from kernwright.library.rans.table import Rans

_PACKED_SLOT_BITS = 12  # up to which a slot's symbol, offset and frequency fit one word
_REFUSED = [(1 << 31) - 1, (1 << 31) - 1, 0, 0, 0, 0, 1, 0]  # a bytewise entry that leaves the state alone


def _packed_spans(rans: Rans) -> list[int]:
    return [start | (size - 1) << 16 if size else 0 for start, size in rans.spans]


def _table(k: Kernel, purpose: str, words: list[int]) -> Pointer:
    return k.table(Constants(purpose, words), 4)


class Decoder:
    """Tables hold each frequency less 1, since the largest needs a bit more than a slot."""

    def __init__(self, rans: Rans, k: Kernel, saves_memory: bool) -> None:
        self._rans, self._k, self._saves_memory = rans, k, saves_memory
        slots = [(symbol, offset, size - 1) for symbol, (_, size) in enumerate(rans.spans) for offset in range(size)]
        if rans.slot_bits <= _PACKED_SLOT_BITS:
            self._entries = _table(k, "slots", [symbol | offset << 8 | less << 20 for symbol, offset, less in slots])
            tables = "A word of `slots` has the symbol, the offset from bit 8, and the frequency less 1 from bit 20"
        else:
            self._symbols = _table(k, "symbols", memoryview(bytes(symbol for symbol, _, _ in slots)).cast("I").tolist())
            spans = _packed_spans(rans) if saves_memory else [offset | less << 16 for _, offset, less in slots]
            self._entries = _table(k, "spans", spans)
            low_half = "a symbol's first slot" if saves_memory else "a slot's offset"
            tables = f"`symbols` has a byte for each slot, and a word of `spans` {low_half} below the frequency less 1"
        self.method = (
            f"the low {rans.slot_bits} bits of a state x are a slot; x = frequency * (x >> {rans.slot_bits}) + offset. "
            f"Below 2^{rans.low_bits}, x takes in {'bytes' if rans.streams == 1 else '16 bits'}. {tables}."
        )

    def decode(self, x: Value) -> tuple[Value, Value]:
        """Returns a symbol, in the low byte, and the state before its refill."""
        k, bits = self._k, self._rans.slot_bits
        slot, quotient = k.field(x, 0, bits), x >> bits
        if bits <= _PACKED_SLOT_BITS:
            symbol = k.look_up(self._entries, slot)
            less, offset = symbol >> 20, k.field(symbol, 8, 12)
        else:
            symbol = k.lanewise("shr_by", k.look_up(self._symbols, slot >> 2), k.field(slot, 0, 2) << 3)
            entry = k.look_up(self._entries, k.field(symbol, 0, 8) if self._saves_memory else slot)
            less, offset = entry >> 16, k.field(entry, 0, 16)
            offset = slot - offset if self._saves_memory else offset
        return symbol, less * quotient + (quotient + offset)

    def refill(self, x: Value, position: Value) -> tuple[Value, Value]:
        return (self._refill_bytes if self._rans.streams == 1 else self._refill_half)(x, position)

    def _refill_bytes(self, x: Value, position: Value) -> tuple[Value, Value]:
        """A second byte is needed only after a symbol that is rarer than 1 in 256."""
        rans, k = self._rans, self._k
        stream, result, following = k.indexed(k.pointers["stream"], position), x, None
        for taken in (1, 2) if min(filter(None, rans.frequencies)) << 8 < 1 << rans.slot_bits else (1,):
            byte = k.load_lanes(stream, taken - 1, WORD, 1)
            following = following << 8 | byte if following else byte
            margin = x + -(1 << rans.low_bits + 8 - 8 * taken)
            result = k.select(margin, x << 8 * taken | following, result)
            position += margin >> 31
        return result, position

    def _refill_half(self, x: Value, position: Value) -> tuple[Value, Value]:
        low_bits, k = self._rans.low_bits, self._k
        margin = x + -(1 << low_bits) if low_bits < 16 else (x >> low_bits) + -1
        halves, position = k.expand(margin, k.pointers["stream"], position)
        return k.select(margin, x << 16, x) | halves, position


class BytewiseEncoder:
    """A state is below 2^31, so a 32-bit reciprocal is exact. The quotient is taken before bytes leave the state, and
    shifted with it, which takes the choice of their number off the critical path."""

    method = (
        "last symbol first, a state x emits up to two bytes; then x += (x / frequency) * rest + start. A symbol's "
        "eight words in `encoding` are the limits above which one and two bytes leave, a reciprocal and its shift, "
        "the rest of the slots, its start, 1 if it cannot be encoded, and padding."
    )

    def __init__(self, rans: Rans, k: Kernel) -> None:
        self._k, words = k, []
        for start, size in rans.spans:
            right, rest = (size - 1).bit_length(), (1 << rans.slot_bits) - size
            limits = [min(size << 31 - rans.slot_bits + more, 1 << 31) - 1 for more in (0, 8)]
            words += [*limits, -((-1 << 31 + right) // size), right, rest, start, 0, 0] if size else _REFUSED
        self._table = _table(k, "encoding", words)

    def __call__(self, x: Value, symbol: Value, position: Value) -> tuple[Value, Value, Value]:
        """Returns the state, the position, and 1 if the symbol is refused."""
        k, entry = self._k, self._k.indexed(self._table, symbol << 3)

        def word(number: int) -> Value:
            return k.load(entry, 4 * number, WORD)

        k.store_big_endian(x, k.indexed(k.pointers["stream"], position))
        emitted = (word(0) - x >> 31) + (word(1) - x >> 31)
        position -= emitted
        quotient = k.lanewise("shr_by", k.mul_shift(x, word(2), 31), k.shifted("add", word(3), emitted, 3))
        kept = k.lanewise("shr_by", x, emitted << 3) + word(5)
        return quotient * word(4) + kept, position, word(6)


class InterleavedEncoder:
    method = (
        "last symbol first, a state x may emit 16 bits; then x += (x / frequency) * (the rest of the slots) + start. "
        "`reciprocals` gives a quotient that is at most 1 short, which the remainder corrects. A word of `spans` has "
        "the start below the frequency less 1."
    )

    def __init__(self, rans: Rans, k: Kernel) -> None:
        self._rans, self._k = rans, k
        self._reciprocals = _table(k, "reciprocals", [size and ((1 << 32) - 1) // size for _, size in rans.spans])
        self._spans = _table(k, "spans", _packed_spans(rans))

    def __call__(self, x: Value, symbol: Value, position: Value) -> tuple[Value, Value, Value]:
        rans, k = self._rans, self._k
        reciprocal, span = k.look_up(self._reciprocals, symbol), k.look_up(self._spans, symbol)
        less = span >> 16
        margin = less - (x >> rans.state_bits - rans.slot_bits)
        position = k.compact_down(x, margin, k.pointers["stream"], position)
        x = k.select(margin, x >> 16, x)
        quotient = k.lanewise("mul_high_unsigned", x, reciprocal)
        remainder = x - quotient - quotient * less
        quotient -= k.sign(less - remainder)
        scaled = quotient * ((1 << rans.slot_bits) - 1 - less)
        is_refused = (reciprocal >> 1) + -1 >> 31
        return x + k.field(span, 0, 16) + scaled, position, is_refused
