"""rANS kernels. They have no branch on the data, and `templates/rans/` sees to it that their buffers suffice."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from kernwright.asm.ir import Reg
from kernwright.contracts import Contract, buffer, count, internal
from kernwright.kernels.collection import Collection
from kernwright.kernels.rans.definition import Rans
from kernwright.kernels.rans.steps import BytewiseEncoder, Decoder, InterleavedEncoder
from kernwright.targets.control import Pointer
from kernwright.targets.numbers import Numbers

MOST_DECODED, MOST_ENCODED = 1024, 256  # symbols in one call
SLACK_BYTES = 32  # that a vector may touch beyond those that count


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
            collection.add_on_numbers(self._contract("decode", unit, size), decode, 32 * max(size, 8))
            collection.add_on_numbers(self._contract("encode", unit, size), partial(self._emit_encode, size=size), 256)
        sizes = {"most_decoded": MOST_DECODED, "most_encoded": MOST_ENCODED, "slack": SLACK_BYTES}
        return {"rans": self._rans, "has_groups": has_groups} | sizes

    def _contract(self, way: str, unit: str, size: int) -> Contract:
        most, decodes = (MOST_DECODED, True) if way == "decode" else (MOST_ENCODED, False)
        meaning = (
            f"32-bit words: {self._rans.streams} state(s), a position, and a count of refused symbols; input and output"
        )
        state = buffer("state", self._refused + 4, "inout", "unsigned", item_bytes=4, secret=False, meaning=meaning)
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

    def _held_states(self, numbers: Numbers, size: int) -> list[Reg]:
        """One lane keeps interleaved states in memory."""
        offsets = range(0, 4 * size, numbers.vector_bytes) if size == self._rans.streams else ()
        return [numbers.load(numbers.rows.pointer("state"), offset) for offset in offsets]

    def _store_states(self, numbers: Numbers, states: Sequence[Reg]) -> None:
        for index, x in enumerate(states):
            numbers.store(x, numbers.rows.pointer("state"), index * numbers.vector_bytes)

    def _state_of(self, numbers: Numbers, index: Reg) -> Pointer:
        return numbers.at(numbers.rows.pointer("state"), numbers.field(index, 0, self._rans.streams.bit_length() - 1))

    def _emit_decode(self, numbers: Numbers, size: int, saves_memory: bool) -> str:
        numbers = numbers if size > 1 else numbers.scalars
        rows, scalars, symbols = numbers.rows, numbers.scalars, numbers.rows.pointer("symbols")
        decoder = Decoder(self._rans, numbers, saves_memory)
        held = self._held_states(numbers, size)
        carried = [scalars.zero(), *(held or [scalars.zero()])]
        with rows.repeat_up_to(rows.scalar("count"), MOST_DECODED // size, carried) as loop:
            position, *others = loop.values
            place = None if held else self._state_of(numbers, others[0])
            states, numbers.code.stage = [], "decode"
            decoded = [decoder.decode(x) for x in ([numbers.load(place, 0)] if place else others)]
            for index, (symbol, x) in enumerate(decoded):
                numbers.code.stage = "refill"
                x, position = decoder.refill(x, position)
                numbers.code.stage = ""
                numbers.store_narrow(symbol, symbols, index * numbers.lanes, 1)
                states.append(x)
            if place:
                numbers.store(states[0], place, 0)
            loop.values = [position, *(states if held else [numbers.add(others[0], 1)])]
            loop.advance(symbols, size)
        scalars.store(loop.values[0], rows.pointer("state"), self._position)
        self._store_states(numbers, loop.values[1:] if held else [])
        return decoder.method

    def _emit_encode(self, numbers: Numbers, size: int) -> str:
        numbers = numbers if size > 1 else numbers.scalars
        rows, scalars, state = numbers.rows, numbers.scalars, numbers.rows.pointer("state")
        encode = (BytewiseEncoder if self._rans.streams == 1 else InterleavedEncoder)(self._rans, numbers)
        held, start = self._held_states(numbers, size), 2 * MOST_ENCODED + SLACK_BYTES - 2 * numbers.lanes
        carried = [scalars.load(state, self._position), scalars.copy(scalars.constant(start)), numbers.zero(), *held]
        with rows.repeat_up_to(rows.scalar("count"), MOST_ENCODED // size, carried) as loop:
            index, position, refused, *states = loop.values
            index = scalars.add(index, -size)
            symbols = numbers.at(rows.pointer("symbols"), index)
            place = None if held else self._state_of(numbers, index)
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
        return encode.method
