"""Kernels one after another: each must take what the one before gives."""

from kernwright.contracts import Contract
from kernwright.proofs.claims import must_fit
from kernwright.proofs.code import Code
from kernwright.proofs.report import ClaimError

# What a kernel makes of its inputs' meanings. T is the transform, and a product in its domain carries a factor.
_STEPS: dict[tuple[str, ...], str] = {
    **{(name, value): value for name in ("copy", "reduce") for value in ("a", "b", "a b")},
    **{("ntt", value): f"T {value}" for value in "ab"},
    **{(name, "T a", "T b"): "T a T b" for name in ("basemul", "basemul_acc")},
    ("invntt_product", "T a T b"): "a b",
    ("wipe",): "",
}
_RESULTS = {"poly_mul": "a b", "inner_product": "a b", "transform": "T a", "transform_small": "T b"}


def prove_calls(code: Code, contract: Contract) -> str:
    """Of a ring's glue, once its kernels are proved."""
    ranges = code.record.ranges
    held = {
        each.name: (("T " if each.kind == "transformed" else "") + each.name, ranges[each.takes], "its caller")
        for each in contract.parameters
        if each.takes
    }
    for call in contract.calls:
        callee = code.contracts[call.function]
        passed = list(zip(callee.parameters, call.arguments, strict=True))
        taken = [(each, held[name]) for each, name in passed if each.takes]
        for each, (_, bounds, giver) in taken:
            must_fit(bounds, ranges[each.takes], giver, callee.name)
        if (meaning := _STEPS.get((callee.name, *(value for _, (value, _, _) in taken)))) is None:
            raise ClaimError(f"{callee.name} is given the wrong values", None)
        bounds = taken[0][1][1] if callee.name == "copy" else ranges[callee.parameters[0].gives]
        held[call.arguments[0]] = meaning, bounds, callee.name
    meaning, bounds, giver = held[contract.parameters[0].name]
    must_fit(bounds, ranges[contract.parameters[0].gives], giver, "its caller")
    if meaning != _RESULTS[contract.name]:
        raise ClaimError("its calls do not make the specified result", None)
    return "it only calls proved kernels, whose ranges fit together"
