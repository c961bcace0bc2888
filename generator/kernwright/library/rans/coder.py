"""rANS kernels. They have no branch on the data, and `templates/rans/` sees to it that their buffers suffice."""

from collections.abc import Sequence
from functools import partial

from kernwright.contracts import Contract, buffer, count, internal
from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Pointer, Value
from kernwright.lang.shape import SHORT_VECTORS
from kernwright.lang.types import WORD, Vec
from kernwright.library.rans.steps import BytewiseEncoder, Decoder, InterleavedEncoder
from kernwright.library.rans.table import Rans
from kernwright.library.translation_unit import TranslationUnit

SLACK_BYTES = 32  # that a vector may touch beyond those that count
FRAME_BYTES = 2 * 1408  # twice the glue's buffer and states


class RansKernels:
    """Adds them to the unit. `templates/rans/` reads its public members."""

    most_decoded, most_encoded = 1024, 256  # symbols in one call
    few_decoded = most_decoded // 4  # near the input's end

    def __init__(self, unit: TranslationUnit, rans: Rans, encoder_condition: str = "") -> None:
        self.rans, self._condition = rans, encoder_condition
        self._position, self._refused = rans.state_bytes, rans.state_bytes + 4
        self.has_groups = rans.streams > 1 and unit.shape.has_vectors  # such kernels take a symbol for every stream
        for name, size in {"symbols": 1, **({"groups": self.rans.streams} if self.has_groups else {})}.items():
            unit.add(self._contract("decode", name, size), partial(self._emit_decode, size=size), 32 * max(size, 8))
            unit.add(self._contract("encode", name, size), partial(self._emit_encode, size=size), SHORT_VECTORS)

    @staticmethod
    def reach(symbols: int) -> int:
        """The bytes of the stream that a call on so many symbols may touch."""
        return 2 * symbols + SLACK_BYTES

    def _contract(self, way: str, unit: str, size: int) -> Contract:
        most, decodes = (self.most_decoded, True) if way == "decode" else (self.most_encoded, False)
        meaning = (
            f"32-bit words: {self.rans.streams} state(s), a position, and a count of refused symbols; input and output"
        )
        state = buffer("state", self._refused + 4, "inout", "unsigned", item_bytes=4, secret=False, meaning=meaning)
        symbols = buffer("symbols", size, "out" if decodes else "in", repeated=True, secret=False)
        stream = buffer("stream", self.reach(most), "in" if decodes else "out", secret=False)
        summary = (
            f"Decodes {unit}. It may read two bytes for each symbol and {SLACK_BYTES} more, and counts those it used."
            if decodes
            else f"Encodes {unit} into the end of the stream. The position goes from the symbols' end to its start."
        )
        parameters = state, symbols, stream, count("count", most // size)
        condition = "" if decodes else self._condition
        return internal(f"{way}_{unit}", summary, *parameters, timing_exceptions=("rans",), condition=condition)

    def _held_states(self, k: Kernel, t: Vec, size: int) -> list[Value]:
        """One lane keeps interleaved states in memory, and holds none."""
        offsets = range(0, 4 * size, t.bytes) if size == self.rans.streams else ()
        return [k.load(k.pointers["state"], offset, t).named("states") for offset in offsets]

    def _store_states(self, k: Kernel, states: Sequence[Value]) -> None:
        for index, x in enumerate(states):
            k.store(x, k.pointers["state"], index * x.type.bytes)

    def _state_of(self, k: Kernel, index: Value) -> Pointer:
        return k.indexed(k.pointers["state"], k.field(index, 0, self.rans.stream_bits))

    def _emit_decode(self, k: Kernel, size: int) -> str:
        t, symbols = k.shape.words if size > 1 else WORD, k.pointers["symbols"]
        decoder, held = Decoder(self.rans, k, saves_memory=not k.shape.has_vectors), self._held_states(k, t, size)
        carried = [k.zeros(WORD).named("position"), *(held or [k.zeros(WORD).named("index")])]
        with k.repeat("count", {symbols: size}, carried):
            position, *others = carried
            place = None if held else self._state_of(k, others[0])
            states, k.stage = [], "decode"
            decoded = [decoder.decode(x) for x in ([k.load(place, 0, t)] if place else others)]
            for index, (symbol, x) in enumerate(decoded):
                k.stage = "refill"
                x, position = decoder.refill(x, position)
                k.stage = ""
                k.store_lanes(symbol, symbols, index * t.lanes, 1)
                states.append(x)
            if place:
                k.store(states[0], place, 0)
            carried[:] = [position, *(states if held else [others[0] + 1])]
        k.store(carried[0], k.pointers["state"], self._position)
        self._store_states(k, carried[1:] if held else [])
        return decoder.method

    def _emit_encode(self, k: Kernel, size: int) -> str:
        t, state = k.shape.words if size > 1 else WORD, k.pointers["state"]
        encode = (BytewiseEncoder if self.rans.streams == 1 else InterleavedEncoder)(self.rans, k)
        held, start = self._held_states(k, t, size), k.constant(WORD, self.reach(self.most_encoded) - 2 * t.lanes)
        carried = [k.load(state, self._position, WORD).named("index"), start.named("position"), k.zeros(t), *held]
        with k.repeat("count", carrying=carried):
            index, position, refused, *states = carried
            index += -size
            symbols = k.indexed(k.pointers["symbols"], index)
            place = None if held else self._state_of(k, index)
            states = [k.load(place, 0, t)] if place else states
            for vector in reversed(range(len(states))):
                symbol = k.load_lanes(symbols, vector * t.lanes, t, 1)
                states[vector], position, is_refused = encode(states[vector], symbol, position)
                refused += is_refused
            if place:
                k.store(states.pop(), place, 0)
            carried[:] = [index, position, refused, *states]
        _, position, refused, *states = carried
        k.store(position + 2 * t.lanes, state, self._position)
        k.store(k.total(refused), state, self._refused, 4)
        self._store_states(k, states)
        return encode.method
