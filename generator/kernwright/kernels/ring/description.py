"""A ring's plans as plain data and comment lines."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from kernwright.arithmetic.modular import LANE, Modular
from kernwright.kernels.ring.transform_plan import Butterfly, Exchange, PassPlan, Shrink, TransformPlan


def describe_arithmetic(modular: Modular) -> dict[str, Any]:
    reductions = [
        {"name": r.name, "formula": str(r.recipe or "a product with 1"), "range": list(r.range_for(LANE))}
        for r in modular.reductions
    ]
    constants = modular.describe() | {"product factor": modular.product_factor}
    return {"multiplication": modular.method, "constants": constants, "reductions": reductions}


def describe_transform(plan: TransformPlan) -> list[dict[str, Any]]:
    return [_describe_pass(step) for step in plan.passes]


def _describe_pass(plan: PassPlan) -> dict[str, Any]:
    bounds: dict[int, int] = {}
    shrinks: Counter[tuple[str, str]] = Counter()
    for step in plan.steps:
        if isinstance(step, Butterfly):
            number = step.layer.number
            bounds[number] = max(bounds.get(number, 0), *(result.magnitude for result in step.results))
            if step.product_reduction:
                shrinks[step.product_reduction.name, f"layer {number} would overflow"] += 1
        elif isinstance(step, Shrink):
            shrinks[step.reduction.name if step.reduction else "scaling", step.reason] += 1
    return {
        "vectors": plan.layout.vectors,
        "layers": [{"layer": number, "bound": bound} for number, bound in bounds.items()],
        "shuffles": 2 * sum(isinstance(step, Exchange) for step in plan.steps),
        "reductions": [{"method": how, "vectors": count, "reason": why} for (how, why), count in shrinks.items()],
    }


def transform_notes(passes: list[dict[str, Any]]) -> list[str]:
    lines = []
    for number, step in enumerate(passes, 1):
        shuffles = f", {step['shuffles']} shuffles" * bool(step["shuffles"])
        lines.append(f"Pass {number}: {step['vectors']} vectors at a time{shuffles}")
        lines += [f"  after layer {layer['layer']}: |x| <= {layer['bound']}" for layer in step["layers"]]
        lines += [f"  {r['method']} on {r['vectors']} of them: {r['reason']}" for r in step["reductions"]]
    return lines


def explanation(target: Mapping[str, Any]) -> list[str]:
    constants, order = target["constants"] | {"inverse scale": target["inverse_scale"]}, target["order"]
    slots = f"blocks of {len(order)}, holding the slots {str(order[:10])[1:-1]}, ..."
    return [
        f"{target['lanes']} lane(s), {target['multiplication']} products with constants",
        "Constants: " + "; ".join(f"{key} = {value}" for key, value in constants.items()),
        *(f"Reduction ({r['name']}): {r['formula']} takes any lane to {r['range']}" for r in target["reductions"]),
        "Ranges: " + "; ".join(f"after {key} {target['ranges'][key]}" for key in ("ntt", "product", "invntt")),
        f"Order: {'standard' if order == sorted(order) else slots}",
        *("\n  ".join([f"{name}:", *transform_notes(passes)]) for name, passes in target["transforms"].items()),
        *(f"{name}: {text}" for name, text in (target["products"] | target["rounding"]).items()),
    ]


def summary(facts: Mapping[str, Any]) -> list[str]:
    root = f"the root {facts['root']}, of order {facts['root_order']}"
    return [f"{facts['layers']} layers with {root}, leave residues of degree {facts['base_degree']}."]
