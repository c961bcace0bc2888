"""A sampler's one kernel for every target, and the contract around it."""

import warnings
from collections.abc import Mapping
from typing import Any

from kernwright.bundle.module import Macro, Module, TargetCode
from kernwright.contracts import Contract, Parameter, buffer, count, templated
from kernwright.families.sampler.build.definition import checked, counting_rows
from kernwright.families.sampler.build.distribution import describe, distribution, field_bits, sampled_positions
from kernwright.families.sampler.build.glue import GluePlan
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.lang.types import Vec
from kernwright.library.published import borrowed_name_notices
from kernwright.library.sampling import pointwise, scans, sorting
from kernwright.library.sampling.building import add_sampler
from kernwright.library.sampling.integers import repeated
from kernwright.library.sampling.sampling import Sampling
from kernwright.library.translation_unit import TranslationUnit, round_up
from kernwright.spec.models import Spec
from kernwright.targets.target import CALL_BYTES, GLUE_BYTES, Target

# A kernel works on whole vectors and whole loads. Glue pads the arrays of a sampler that is smaller.
_LEAST_OUTPUTS, _LEAST_INPUT_BYTES = 34, 16
_MOST_GROUPS = 1024
_REJECTS = ("rejection-pattern",)
_WORST_LOG2_DISTANCE = -6  # that passes without a warning


def input_bytes(spec: SamplerSpec) -> int:
    return -(-sampled_positions(spec) * field_bits(spec) // 8)


def _is_small(spec: SamplerSpec) -> bool:
    return spec.n < _LEAST_OUTPUTS or input_bytes(spec) < _LEAST_INPUT_BYTES


def plan_sampler(spec: SamplerSpec) -> SamplerSpec:
    """Returns the spec in normal form."""
    spec = checked(spec)
    runs = distribution(spec)
    low, high = min(runs[0].low, 0), runs[-1].high
    needed = next((bits for bits in (16, 32) if -(1 << bits - 1) <= low and high < 1 << bits - 1), 0)
    if not needed or needed > (spec.coeff_bits or 32):
        key = next(key for key in ("coeff_bits", "subtract_from", "offset", "values") if getattr(spec, key) is not None)
        cause = f"outputs from {runs[0].low} to {high} do not fit {spec.coeff_bits or 32} signed bits"
        raise spec.error(key, cause, "Leave coeff_bits out." if needed else "Use a smaller value.")
    return spec.model_copy(update={"coeff_bits": spec.coeff_bits or needed})


def warn_if_far_from_gaussian(gaussian: Mapping[str, Any], place: str) -> None:
    if (distance := gaussian["log2_statistical_distance"]) > _WORST_LOG2_DISTANCE:
        cause = f"the statistical distance from the Gaussian is 2^{distance}"
        warnings.warn(f"{place}: {cause}; give more `bits` or `depth`", stacklevel=2)


def link_sampler(spec: SamplerSpec, code: dict[str, TargetCode]) -> Module:
    contract, bits, runs = _public_contract(spec), field_bits(spec), distribution(spec)
    macros = [Macro("N", spec.n, "outputs")]
    if contract.name == "sample":
        macros.append(Macro("INPUT_BYTES", input_bytes(spec), "what sample reads"))
    else:
        cuts = "one candidate" if spec.method == "ball" else "a stream may be cut at multiples of this"
        macros.append(Macro("GROUP_BYTES", bits // min(bits & -bits, 8), cuts))
    title = f"A {spec.method} sampler of {spec.n} values in [{runs[0].low}, {runs[-1].high}]"
    facts = describe(spec)
    if spec.sigma:
        warn_if_far_from_gaussian(facts["gaussian"], spec.file)
    return Module(
        spec,
        title,
        [contract, *_for_public_input(spec)],
        macros,
        code,
        facts,
        notices=borrowed_name_notices(spec, _defining_keys),
    )


def _defining_keys(spec: SamplerSpec) -> dict[str, Any]:
    return checked(spec).model_dump(exclude={*Spec.model_fields, "coeff_bits"})


def _samples(spec: SamplerSpec, size: int, **more: Any) -> Parameter:
    item_bytes = (spec.coeff_bits or 0) // 8
    return buffer("out", size * item_bytes, "out", "samples", item_bytes=item_bytes, **more)


def _public_contract(spec: SamplerSpec) -> Contract:
    if spec.method in ("rejection", "ball"):
        out, data = _samples(spec, 1, repeated=True, length="count"), buffer("in", 1, repeated=True, length="len")
        summary = "Returns how many outputs it made, at most count. Those after them, up to count, may be overwritten."
        if spec.method == "ball":
            summary = "Takes the whole stream in one piece. Returns N, or 0 if count is not N or the input runs out."
        parameters = out, count("count"), data, count("len")
        return templated("sample_some", summary, *parameters, returns="size_t", timing_exceptions=_REJECTS)
    buffers = _samples(spec, spec.n), buffer("in", input_bytes(spec))
    is_glue = _is_small(spec) or spec.method == "fixed-weight"
    return Contract(name="sample", summary="Samples N values from random bytes.", parameters=buffers, templated=is_glue)


def _for_public_input(spec: SamplerSpec) -> list[Contract]:
    """The ball is many times faster where its draws may serve as addresses."""
    if spec.method != "ball":
        return []
    parameters = [each.model_copy(update={"secret": False}) for each in _public_contract(spec).parameters]
    summary = "sample_some for input that is public, such as a signature's. If the input runs out, out is spoilt."
    return [templated("sample_public", summary, *parameters, returns="size_t", timing_exceptions=("public-data",))]


def _kernel_contract(spec: SamplerSpec, padded: SamplerSpec, t: Vec) -> Contract:
    def kernel(summary: str, *parameters: Parameter, **more: Any) -> Contract:
        return Contract(name="kernel", summary=summary, parameters=parameters, public=False, **more)

    if spec.method == "rejection":
        group = pointwise.rejection_group(t, field_bits(spec))
        out, data = _samples(spec, group, repeated=True), buffer("in", group * field_bits(spec) // 8, repeated=True)
        summary = "Returns how many candidates of whole groups it accepted."
        return kernel(summary, out, data, count("groups", _MOST_GROUPS), returns="size_t", timing_exceptions=_REJECTS)
    if spec.method == "ball":
        steps = buffer("steps", 8 * scans.STEP_WORDS * (spec.weight or 0), kind="rows")
        return kernel("Carries out the drawn steps, which are given last first.", _samples(spec, padded.n), steps)
    work = [buffer("work", sorting.work_bytes(t, padded.n), "out", "rows")] if spec.method == "fixed-weight" else []
    data = buffer("in", max(input_bytes(padded), _LEAST_INPUT_BYTES))
    return kernel("Samples, into an array that may be longer than N.", _samples(spec, padded.n), data, *work)


def sampling_of(spec: SamplerSpec) -> Sampling:
    keys = spec.model_dump(
        include={"keep_bits", "bound", "modulo", "subtract_from", "offset", "weight", "values"}, exclude_none=True
    )
    if spec.method == "cdt":
        keys |= {"has_sign": spec.convention == "frodo", "rows": tuple(counting_rows(spec))}
    return Sampling(spec.method, spec.n, spec.coeff_bits or 0, field_bits(spec), **keys)


def build_sampler(spec: SamplerSpec, target: Target) -> TargetCode:
    unit, sampling, public = TranslationUnit(spec.prefix, target), sampling_of(spec), _public_contract(spec)
    t, padded = unit.shape.integers(sampling.lane_bits), spec.model_copy(update={"n": max(spec.n, _LEAST_OUTPUTS)})
    contract = _kernel_contract(spec, padded, t) if public.templated else public
    add_sampler(unit, sampling, contract)
    kernel, sizes = unit.kernels[contract.name], {parameter.name: parameter.size for parameter in contract.parameters}
    # The glue's own arrays lie in the frame that it wipes, except for a work area, which the kernel wipes.
    pads = _is_small(spec) or spec.method == "rejection"
    copied = sizes.get("steps", 0) + (sizes["out"] + sizes.get("in", 0) if pads else 0)
    wiped = GLUE_BYTES + kernel.unwiped_bytes + 2 * round_up(copied, 256)
    stacks = {public.name: sizes.get("work", 0) + wiped + kernel.stack_bytes + 2 * CALL_BYTES}
    stacks |= {each.name: GLUE_BYTES for each in _for_public_input(spec)}
    choices: dict[str, float] = {"lanes": t.lanes, "lane_bits": t.bits}
    if not unit.shape.is_compiled and spec.method == "rejection":
        candidates = _MOST_GROUPS * pointwise.rejection_group(t, sampling.field_bits)
        choices["instructions_per_candidate"] = round(kernel.executed / candidates, 2)
    elif not unit.shape.is_compiled:
        choices["instructions_per_output"] = round(kernel.executed / spec.n, 2)
    return unit.code(choices, stacks, glue=GluePlan(spec, sizes, pads, wiped, repeated(t, 1)))


def explanation(choices: Mapping[str, Any]) -> list[str]:
    lines = [f"{choices['lanes']} lane(s) of {choices['lane_bits']} bits"]
    if each := choices.get("instructions_per_output"):
        lines.append(f"{each:g} instructions per output")
    if each := choices.get("instructions_per_candidate"):
        lines.append(f"{each:g} instructions per candidate; the kernel takes up to {_MOST_GROUPS} groups of them")
    return lines
