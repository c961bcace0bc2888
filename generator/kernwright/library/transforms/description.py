"""A ring's plans as plain data and comment lines."""

from collections import Counter
from collections.abc import Mapping
from math import prod
from typing import Any

from kernwright.arithmetic.factor_tree import FactorTree
from kernwright.arithmetic.modular import Modular
from kernwright.library.transforms.steps import Butterfly, Exchange, PassPlan, Shrink

_SHOWN_FACTORS = 4


def describe_tree(tree: FactorTree) -> dict[str, Any]:
    """Each level's factors are x^degree minus a constant."""
    levels = [
        {"layer": layer.number, "radix": layer.radix, "factors": tree.n // layer.distance, "degree": layer.distance}
        | {"first_constants": tree.constants_after(layer)[:_SHOWN_FACTORS].tolist()}
        for layer in tree.layers
    ]
    root = {"root": tree.root, "root_order": tree.splitting.order}
    return {"layers": len(levels), "base_degree": tree.base_degree, **root, "tree": levels}


def describe_arithmetic(modular: Modular) -> dict[str, Any]:
    reductions = [
        {"name": r.name, "formula": str(r.recipe or "a product with 1"), "range": list(r.range_for(modular.lane))}
        for r in modular.reductions
    ]
    constants = modular.describe() | {"product factor": modular.product_factor}
    return {"multiplication": modular.method, "constants": constants, "reductions": reductions}


def describe_pass(plan: PassPlan) -> dict[str, Any]:
    latest: dict[int, dict[int, int]] = {}  # by layer, each vector's bound
    shrinks: Counter[tuple[str, str]] = Counter()
    for step in plan.steps:
        if isinstance(step, Shrink):
            shrinks[step.reduction.name if step.reduction else "scaling", step.reason] += 1
        elif not isinstance(step, Exchange):
            results = zip(step.vectors, step.results, strict=False)
            latest.setdefault(step.layer.number, {}).update({v: bound.magnitude for v, bound in results if v >= 0})
            if isinstance(step, Butterfly) and step.product_reduction:
                shrinks[step.product_reduction.name, f"layer {step.layer.number} would overflow"] += 1
    return {
        "vectors": plan.layout.vectors,
        "layers": [{"layer": number, "bound": max(bounds.values())} for number, bounds in latest.items()],
        "shuffles": 2 * sum(isinstance(step, Exchange) for step in plan.steps),
        "reductions": [{"method": how, "vectors": count, "reason": why} for (how, why), count in shrinks.items()],
    }


def method_note(modular: Modular, is_inverse: bool) -> str:
    butterfly = "a + b and (a - b) w" if is_inverse else "a + b w and a - b w"
    return f"Method: butterflies give {butterfly}; x w is {modular.formula} ({modular.method})."


def transform_notes(passes: list[dict[str, Any]]) -> list[str]:
    lines = []
    for number, step in enumerate(passes, 1):
        shuffles = f", {step['shuffles']} shuffles" if step["shuffles"] else ""
        lines.append(f"Pass {number}: blocks of {step['vectors']} vectors{shuffles}")
        lines += [f"  after layer {layer['layer']}: |x| <= {layer['bound']}" for layer in step["layers"]]
        lines += [f"  {r['method']} on {r['vectors']} of them: {r['reason']}" for r in step["reductions"]]
    return lines


def domain_notes(modular: Modular, facts: Mapping[str, Any]) -> dict[str, list[str]]:
    """The comments above the transforms and the base products."""
    notes = {name: [f"Method: {text}"] for name, text in facts["products"].items()}
    for name, passes in facts["transforms"].items():
        notes[name] = [method_note(modular, is_inverse=name != "ntt"), *transform_notes(passes)]
    return notes


def proof_lines(target: Mapping[str, Any]) -> list[str]:
    primes, factors = target["primes"], target["factors_of_bound"]
    spelt = " * ".join(f"{value} ({name})" for name, value in factors.items())
    where = f"x^{target['length']} - 1, where nothing wraps" if target["is_padded"] else "the ring's own modulus"
    return [
        f"Auxiliary primes: {', '.join(map(str, primes))}, with the product {prod(primes)}; modulo {where}.",
        f"A coefficient is at most {spelt} = {target['bound']}.",
        f"Its last mixed-radix digit is then at most {target['last_digit']}, below half of {primes[-1]}: they suffice.",
    ]


def _tree_lines(facts: Mapping[str, Any]) -> list[str]:
    root = f"the root {facts['root']}, of order {facts['root_order']}"
    lines = [f"{facts['layers']} layers with {root}, leave residues of degree {facts['base_degree']}."]
    for level in facts["tree"]:
        power = f"x^{level['degree']}" if level["degree"] > 1 else "x"
        factors = "".join(f"({power} - {constant})" for constant in level["first_constants"])
        more = f" ... {level['factors']} in all" if level["factors"] > _SHOWN_FACTORS else ""
        lines.append(f"  layer {level['layer']}, radix {level['radix']}: {factors}{more}")
    return lines


def domain_lines(facts: Mapping[str, Any]) -> list[str]:
    constants = facts["constants"] | {"inverse scale": facts["inverse_scale"]}
    return [
        f"{facts['lanes']} lane(s) of {facts['lane_bits']} bits, {facts['multiplication']} products with constants",
        "Constants: " + "; ".join(f"{key} = {value}" for key, value in constants.items()),
        *(f"Reduction ({r['name']}): {r['formula']} takes any lane to {r['range']}" for r in facts["reductions"]),
        *("\n  ".join([f"{name}:", *transform_notes(passes)]) for name, passes in facts["transforms"].items()),
        *(f"{name}: {text}" for name, text in facts["products"].items()),
    ]


def explanation(target: Mapping[str, Any]) -> list[str]:
    if "primes" in target:
        lines = proof_lines(target)
        for facts in target["by_prime"]:
            lines += [f"-- modulo {facts['prime']} --", *_tree_lines(facts), *domain_lines(facts)]
    else:
        order = target["order"]
        slots = f"blocks of {len(order)}, holding the slots {str(order[:10])[1:-1]}, ..."
        lines = [
            *domain_lines(target),
            "Ranges: " + "; ".join(f"after {key} {target['ranges'][key]}" for key in ("ntt", "product", "invntt")),
            f"Order: {'standard' if order == sorted(order) else slots}",
        ]
    return lines + [f"{name}: {text}" for name, text in target["rounding"].items()]


def summary(facts: Mapping[str, Any]) -> list[str]:
    if facts["has_transform"]:
        return _tree_lines(facts)
    return ["q has no transform that fills a vector, so each target multiplies through auxiliary primes."]
