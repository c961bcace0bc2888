"""An rANS coder's public functions, and its code for every target."""

from collections.abc import Mapping, Sequence
from math import fsum, log2
from typing import Any

from kernwright.contracts import Contract, buffer, count
from kernwright.kernels.collection import Collection, glue_stack
from kernwright.kernels.design import Design, Macro, TargetCode
from kernwright.kernels.rans.coder import ALPHABET, Rans, RansKernels
from kernwright.spec.models import RansSpec
from kernwright.targets.c.target import CALL_BYTES
from kernwright.targets.target import Target

FRAME_BYTES = 2 * 1408  # twice the glue's buffer and states
_STREAMS = (1, 8, 16, 32)
_MOST_SLOTS = 1 << 16


def design_rans(spec: RansSpec, targets: Sequence[Target]) -> Design:
    rans = _checked(spec)
    macros = [
        Macro("SYMBOLS", len(rans.frequencies), "in the alphabet"),
        Macro("STREAMS", rans.streams, "interleaved states"),
        Macro("STATE_BYTES", 4 * rans.streams, "a capacity of this plus twice the count always suffices"),
    ]
    code = {target.name: _build(rans, Collection(spec.prefix, target)) for target in targets}
    slots = 1 << rans.slot_bits
    entropy = fsum(size / slots * log2(slots / size) for size in rans.frequencies if size)
    title = f"rANS for {len(rans.frequencies)} symbols in {slots} slots, with {rans.streams} stream(s)"
    choices = {"bits_per_symbol": round(entropy, 3), "state_range_bits": [rans.low_bits, rans.state_bits]}
    return Design(spec, title, _contracts(), macros, code, choices)


def _checked(spec: RansSpec) -> Rans:
    frequencies, total = spec.frequencies, sum(spec.frequencies)
    if spec.streams not in _STREAMS:
        nearest = min(_STREAMS, key=lambda streams: abs(streams - spec.streams))
        raise spec.error("streams", f"streams = {spec.streams} is not 1, 8, 16 or 32", f"The nearest is {nearest}.")
    if len(frequencies) > ALPHABET:
        cause = f"there are {len(frequencies)} frequencies, and a symbol is one byte"
        raise spec.error("frequencies", cause, f"Give at most {ALPHABET}.")
    for symbol in (symbol for symbol, size in enumerate(frequencies) if not 0 <= size <= _MOST_SLOTS):
        cause = f"the frequency of symbol {symbol} is outside 0 to {_MOST_SLOTS}"
        raise spec.error("frequencies", cause, "Use 0 for a symbol that never occurs.")
    if total.bit_count() != 1 or total > _MOST_SLOTS:
        wanted, largest = min(1 << max(total - 1, 0).bit_length(), _MOST_SLOTS), max(frequencies)
        change = f"Raising the largest to {largest + wanted - total} makes it {wanted}."
        remedy = change if total < wanted else f"Scale them down to a sum of {wanted}."
        raise spec.error("frequencies", f"the frequencies sum to {total}, which is no power of two up to 2^16", remedy)
    return Rans(frequencies, spec.streams)


def _contracts() -> list[Contract]:
    def data(name: str, access: str, length: str) -> list[Any]:
        return [buffer(name, 1, access, repeated=True, length=length, secret=False), count(length)]

    shared: dict[str, Any] = {"templated": True, "timing_exceptions": ("rans",)}
    encode = "Returns the length, or 0 if a symbol has no slot or the capacity is too small. It may write all of out."
    decode = "Returns 0 if the input is exactly what encode gives for so many symbols. Otherwise they mean nothing."
    encoding = (*data("out", "out", "capacity"), *data("symbols", "in", "count"))
    decoding = (*data("symbols", "out", "count"), *data("in", "in", "len"))
    return [
        Contract(name="encode", summary=encode, parameters=encoding, returns="size_t", **shared),
        Contract(name="decode", summary=decode, parameters=decoding, returns="int", **shared),
    ]


def _build(rans: Rans, collection: Collection) -> TargetCode:
    glue = RansKernels(rans).add_to(collection)
    stack = glue_stack(collection.target, collection.kernels.values(), FRAME_BYTES)
    choices = {"lanes": collection.probe(32 * rans.streams).lanes if glue["has_groups"] else 1}
    stacks, tables = dict.fromkeys(("encode", "decode"), CALL_BYTES + stack.deepest), collection.tables.tables()
    return TargetCode(collection.target, collection.kernels, tables, choices, {}, glue_stack_bytes=stacks, glue=glue)


def summary(facts: Mapping[str, Any]) -> list[str]:
    low, high = facts["state_range_bits"]
    return [
        f"States lie in [2^{low}, 2^{high}). A symbol with this distribution takes {facts['bits_per_symbol']} bits."
    ]


def explanation(choices: Mapping[str, Any]) -> list[str]:
    return [f"It decodes {choices['lanes']} at a time."]
