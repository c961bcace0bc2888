"""rANS kernels. They have no branch on the data, and `templates/rans/` sees to it that their buffers suffice.

`state` holds each stream's state, then a position in the bytes, then the number of symbols that cannot be encoded.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

from kernwright.asm.ir import Reg
from kernwright.contracts import Contract, buffer, count, internal
from kernwright.kernels.collection import Collection
from kernwright.targets.control import Pointer
from kernwright.targets.numbers import Numbers, words_of

ALPHABET = 256
MOST_DECODED, MOST_ENCODED = 1024, 256  # symbols in one call
SLACK_BYTES = 32  # that a vector may touch beyond those that count
_PACKED_SLOT_BITS = 12  # up to which a slot's symbol, offset and frequency fit one word
_BYTEWISE_LOW_BITS = 23

_Decoder = Callable[
    [Reg], tuple[Reg, Reg]
]  # from a state to a symbol, in the low byte, and the state before its refill


@dataclass(frozen=True)
class Rans:
    frequencies: tuple[int, ...]
    streams: int

    @property
    def slot_bits(self) -> int:
        return sum(self.frequencies).bit_length() - 1

    @property
    def low_bits(self) -> int:
        """A state is at least 2 to this power."""
        return _BYTEWISE_LOW_BITS if self.streams == 1 else max(self.slot_bits, 15)

    @property
    def state_bits(self) -> int:
        return self.low_bits + (8 if self.streams == 1 else 16)

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        """The first slot and the frequency of every byte."""
        frequencies = [*self.frequencies, *[0] * (ALPHABET - len(self.frequencies))]
        return list(zip(accumulate(frequencies, initial=0), frequencies, strict=False))


class RansKernels:
    def __init__(self, rans: Rans, encoder_condition: str = "") -> None:
        self._rans, self._condition = rans, encoder_condition
        self._position, self._refused = 4 * rans.streams, 4 * rans.streams + 4

    def add_to(self, collection: Collection) -> dict[str, Any]:
        """Returns what the template needs to know."""
        streams, is_small = self._rans.streams, collection.probe().lanes == 1
        has_groups = streams > 1 and not is_small
        for unit, size in {"symbols": 1, **({"groups": streams} if has_groups else {})}.items():
            decode = partial(self._emit_decode, size=size, saves_memory=is_small)
            collection.add(self._contract("decode", unit, size), decode, 32 * max(size, 8))
            collection.add(self._contract("encode", unit, size), partial(self._emit_encode, size=size), 256)
        sizes = {"most_decoded": MOST_DECODED, "most_encoded": MOST_ENCODED, "slack": SLACK_BYTES}
        return {"rans": self._rans, "has_groups": has_groups} | sizes

    def _contract(self, way: str, unit: str, size: int) -> Contract:
        most, decodes = (MOST_DECODED, True) if way == "decode" else (MOST_ENCODED, False)
        state = buffer("state", self._refused + 4, "inout", "unsigned", item_bytes=4, secret=False)
        symbols = buffer("symbols", size, "out" if decodes else "in", repeated=True, secret=False)
        stream = buffer("stream", 2 * most + SLACK_BYTES, "in" if decodes else "out", secret=False)
        summary = (
            f"Decodes {unit}. It may read two bytes for each symbol and {SLACK_BYTES} more, and counts those it used."
            if decodes
            else f"Encodes {unit} into the end of the stream. The position goes from the symbols' end to its start."
        )
        parameters = state, symbols, stream, count("count", most // size)
        condition = "" if decodes else self._condition
        return internal(f"{way}_{unit}", summary, *parameters, timing_exceptions=("rans",), condition=condition)

    def _decoder(self, numbers: Numbers, saves_memory: bool) -> _Decoder:
        """Tables hold each frequency less 1, since the largest needs a bit more than a slot."""
        bits, spans, table = self._rans.slot_bits, self._rans.spans, numbers.rows.table
        slots = [(symbol, offset, size - 1) for symbol, (_, size) in enumerate(spans) for offset in range(size)]
        if bits <= _PACKED_SLOT_BITS:
            entries = table("slots", 4, [symbol | offset << 8 | less << 20 for symbol, offset, less in slots])
        else:
            names = table("symbols", 4, words_of(bytes(symbol for symbol, _, _ in slots)))
            by_symbol = [start | (size - 1) << 16 if size else 0 for start, size in spans]
            entries = table("spans", 4, by_symbol if saves_memory else [at | less << 16 for _, at, less in slots])

        def decode(x: Reg) -> tuple[Reg, Reg]:
            slot, quotient = numbers.field(x, 0, bits), numbers.shift(x, -bits)
            if bits <= _PACKED_SLOT_BITS:
                symbol = numbers.look_up(entries, slot)
                less, offset = numbers.shift(symbol, -20), numbers.field(symbol, 8, 12)
            else:
                four = numbers.look_up(names, numbers.shift(slot, -2))
                symbol = numbers.shift_right_by(four, numbers.shift(numbers.field(slot, 0, 2), 3))
                entry = numbers.look_up(entries, numbers.field(symbol, 0, 8) if saves_memory else slot)
                less, offset = numbers.shift(entry, -16), numbers.field(entry, 0, 16)
                offset = numbers.sub(slot, offset) if saves_memory else offset
            return symbol, numbers.add(numbers.mul(less, quotient), numbers.add(quotient, offset))

        return decode

    def _held_states(self, numbers: Numbers, size: int) -> list[Reg]:
        """One lane keeps interleaved states in memory."""
        offsets = range(0, 4 * size, numbers.vector_bytes) if size == self._rans.streams else ()
        return [numbers.load(numbers.rows.pointer("state"), offset) for offset in offsets]

    def _store_states(self, numbers: Numbers, states: Sequence[Reg]) -> None:
        for index, x in enumerate(states):
            numbers.store(x, numbers.rows.pointer("state"), index * numbers.vector_bytes)

    def _state_of(self, numbers: Numbers, index: Reg) -> Pointer:
        return numbers.at(numbers.rows.pointer("state"), numbers.field(index, 0, self._rans.streams.bit_length() - 1))

    def _emit_decode(self, numbers: Numbers, size: int, saves_memory: bool) -> None:
        numbers = numbers if size > 1 else numbers.scalars
        rows, scalars, decode = numbers.rows, numbers.scalars, self._decoder(numbers, saves_memory)
        symbols, refill = rows.pointer("symbols"), self._refill_bytes if self._rans.streams == 1 else self._refill_half
        held = self._held_states(numbers, size)
        carried = [scalars.zero(), *(held or [scalars.zero()])]
        with rows.repeat_up_to(rows.scalar("count"), MOST_DECODED // size, carried) as loop:
            position, *others = loop.values
            place = None if held else self._state_of(numbers, others[0])
            states = []
            for index, (symbol, x) in enumerate([decode(x) for x in ([numbers.load(place, 0)] if place else others)]):
                x, position = refill(numbers, x, position)
                numbers.store_narrow(symbol, symbols, index * numbers.lanes, 1)
                states.append(x)
            if place:
                numbers.store(states[0], place, 0)
            loop.values = [position, *(states if held else [numbers.add(others[0], 1)])]
            loop.advance(symbols, size)
        scalars.store(loop.values[0], rows.pointer("state"), self._position)
        self._store_states(numbers, loop.values[1:] if held else [])

    def _refill_bytes(self, numbers: Numbers, x: Reg, position: Reg) -> tuple[Reg, Reg]:
        """A second byte is needed only after a symbol that is rarer than 1 in 256."""
        rans, stream = self._rans, numbers.at(numbers.rows.pointer("stream"), position)
        refills = 1 + (min(filter(None, rans.frequencies)) << 8 < 1 << rans.slot_bits)
        result, following = x, None
        for taken in range(1, refills + 1):
            byte = numbers.load_narrow(stream, taken - 1, 1)
            following = numbers.either(numbers.shift(following, 8), byte) if following else byte
            margin = numbers.add(x, -(1 << rans.low_bits + 8 - 8 * taken))
            result = numbers.where_negative(margin, numbers.either(numbers.shift(x, 8 * taken), following), result)
            position = numbers.add(position, numbers.shift(margin, -31))
        return result, position

    def _refill_half(self, numbers: Numbers, x: Reg, position: Reg) -> tuple[Reg, Reg]:
        low_bits = self._rans.low_bits
        margin = numbers.add(x, -(1 << low_bits)) if low_bits < 16 else numbers.add(numbers.shift(x, -low_bits), -1)
        halves, position = numbers.take_halves(numbers.rows.pointer("stream"), position, margin)
        return numbers.either(numbers.where_negative(margin, numbers.shift(x, 16), x), halves), position

    def _emit_encode(self, numbers: Numbers, size: int) -> None:
        numbers = numbers if size > 1 else numbers.scalars
        rows, scalars, state = numbers.rows, numbers.scalars, numbers.rows.pointer("state")
        encode = (_BytewiseEncoder if self._rans.streams == 1 else _InterleavedEncoder)(self._rans, numbers)
        held, start = self._held_states(numbers, size), 2 * MOST_ENCODED + SLACK_BYTES - 2 * numbers.lanes
        carried = [scalars.load(state, self._position), scalars.copy(scalars.constant(start)), numbers.zero(), *held]
        with rows.repeat_up_to(rows.scalar("count"), MOST_ENCODED // size, carried) as loop:
            index, position, refused, *states = loop.values
            index = scalars.add(index, -size)
            symbols, place = (
                numbers.at(rows.pointer("symbols"), index),
                None if held else self._state_of(numbers, index),
            )
            states = [numbers.load(place, 0)] if place else states
            for vector in reversed(range(len(states))):
                symbol = numbers.load_narrow(symbols, vector * numbers.lanes, 1)
                states[vector], position, is_refused = encode(states[vector], symbol, position)
                refused = numbers.add(refused, is_refused)
            if place:
                numbers.store(states.pop(), place, 0)
            loop.values = [index, position, refused, *states]
        _, position, refused, *states = loop.values
        scalars.store(scalars.add(position, 2 * numbers.lanes), state, self._position)
        numbers.store_total(refused, state, self._refused)
        self._store_states(numbers, states)


class _BytewiseEncoder:
    """A state is below 2^31, so a 32-bit reciprocal is exact. The quotient is taken before bytes leave the state, and
    shifted with it, which takes the choice of their number off the critical path."""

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


_REFUSED = [(1 << 31) - 1, (1 << 31) - 1, 0, 0, 0, 0, 1, 0]  # leaves the state alone


class _InterleavedEncoder:
    """The reciprocal gives a quotient that is at most 1 short."""

    def __init__(self, rans: Rans, numbers: Numbers) -> None:
        self._rans, self._numbers, table = rans, numbers, numbers.rows.table
        self._reciprocals = table("reciprocals", 4, [size and ((1 << 32) - 1) // size for _, size in rans.spans])
        self._spans = table("spans", 4, [start | (size - 1) << 16 if size else 0 for start, size in rans.spans])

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
