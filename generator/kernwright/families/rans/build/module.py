"""An rANS coder's public functions, and its code for every target."""

from collections.abc import Mapping
from math import fsum, log2
from typing import Any

from kernwright.bundle.module import Macro, Module, TargetCode
from kernwright.contracts import Contract, Parameter, buffer, count, templated
from kernwright.families.rans.spec import RansSpec
from kernwright.library.published import borrowed_name_notices
from kernwright.library.rans.coder import FRAME_BYTES, RansKernels
from kernwright.library.rans.table import Rans
from kernwright.library.translation_unit import TranslationUnit
from kernwright.targets.target import Target


def link_rans(plan: tuple[RansSpec, Rans], code: dict[str, TargetCode]) -> Module:
    spec, rans = plan
    macros = [
        Macro("SYMBOLS", len(rans.frequencies), "in the alphabet"),
        Macro("STREAMS", rans.streams, "interleaved states"),
        Macro("STATE_BYTES", rans.state_bytes, "a capacity of this plus twice the count always suffices"),
    ]
    slots = 1 << rans.slot_bits
    entropy = fsum(size / slots * log2(slots / size) for size in rans.frequencies if size)
    title = f"rANS for {len(rans.frequencies)} symbols in {slots} slots, with {rans.streams} stream(s)"
    choices = {"bits_per_symbol": round(entropy, 3), "state_range_bits": [rans.low_bits, rans.state_bits]}
    notices = borrowed_name_notices(spec, _defining_keys)
    return Module(spec, title, _contracts(), macros, code, choices, notices=notices)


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


def build_rans(plan: tuple[RansSpec, Rans], target: Target) -> TargetCode:
    spec, rans = plan
    unit = TranslationUnit(spec.prefix, target)
    glue = RansKernels(unit, rans)
    choices = {"lanes": target.shape(32 * rans.streams).words.lanes if glue.has_groups else 1}
    return unit.code(choices, dict.fromkeys(("encode", "decode"), unit.glue_stack(FRAME_BYTES).stated_bytes), glue=glue)


def summary(facts: Mapping[str, Any]) -> list[str]:
    low, high = facts["state_range_bits"]
    return [
        f"States lie in [2^{low}, 2^{high}). A symbol with this distribution takes {facts['bits_per_symbol']} bits."
    ]


def explanation(choices: Mapping[str, Any]) -> list[str]:
    return [f"It decodes {choices['lanes']} at a time."]
