"""An rANS coder's public functions, and its code for every target."""

from collections.abc import Mapping, Sequence
from math import fsum, log2
from typing import Any

from kernwright.contracts import Contract, Parameter, buffer, count, templated
from kernwright.kernels.collection import Collection
from kernwright.kernels.design import Design, Macro, TargetCode
from kernwright.kernels.published import borrowed_name_notices
from kernwright.kernels.rans.coder import RansKernels
from kernwright.kernels.rans.definition import Rans, define_rans
from kernwright.spec.models import RansSpec
from kernwright.targets.target import Target

FRAME_BYTES = 2 * 1408  # twice the glue's buffer and states


def design_rans(spec: RansSpec, targets: Sequence[Target]) -> Design:
    rans = define_rans(spec)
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
    notices = borrowed_name_notices(spec, _defining_keys)
    return Design(spec, title, _contracts(), macros, code, choices, notices=notices)


def _defining_keys(spec: RansSpec) -> dict[str, Any]:
    return spec.model_dump(include={"frequencies", "streams"})


def _contracts() -> list[Contract]:
    def data(name: str, access: str, length: str) -> list[Parameter]:
        return [buffer(name, 1, access, repeated=True, length=length, secret=False), count(length)]

    encode = "Returns the length, or 0 if a symbol has no slot or the capacity is too small. It may write all of out."
    decode = "Returns 0 if the input is exactly what encode gives for so many symbols. Otherwise they mean nothing."
    encoding = (*data("out", "out", "capacity"), *data("symbols", "in", "count"))
    decoding = (*data("symbols", "out", "count"), *data("in", "in", "len"))
    return [
        templated("encode", encode, *encoding, returns="size_t", timing_exceptions=("rans",)),
        templated("decode", decode, *decoding, returns="int", timing_exceptions=("rans",)),
    ]


def _build(rans: Rans, collection: Collection) -> TargetCode:
    glue = RansKernels(rans).add_to(collection)
    choices = {"lanes": collection.probe(32 * rans.streams).lanes if glue["has_groups"] else 1}
    stacks = dict.fromkeys(("encode", "decode"), collection.glue_stack(FRAME_BYTES).stated_bytes)
    return collection.code(choices, stacks, glue)


def summary(facts: Mapping[str, Any]) -> list[str]:
    low, high = facts["state_range_bits"]
    return [
        f"States lie in [2^{low}, 2^{high}). A symbol with this distribution takes {facts['bits_per_symbol']} bits."
    ]


def explanation(choices: Mapping[str, Any]) -> list[str]:
    return [f"It decodes {choices['lanes']} at a time."]
