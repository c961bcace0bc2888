"""Plans a ring for every target, and builds its kernels."""

from dataclasses import dataclass
from typing import Any

from kernwright.bundle.module import Macro, Module, TargetCode
from kernwright.contracts import Contract
from kernwright.families.ring.build.auxiliary import Auxiliary, auxiliaries_for, choose_auxiliary
from kernwright.families.ring.build.contracts import RANGE_MEANINGS, Sizes, ring_contracts
from kernwright.families.ring.build.definition import Ring, define, own_splittings
from kernwright.families.ring.build.direct import Direct, transformed_range
from kernwright.families.ring.build.indirect import Indirect, sizes_for
from kernwright.families.ring.spec import RingSpec
from kernwright.library.packing.staging import packed_bytes
from kernwright.library.published import borrowed_name_notices
from kernwright.library.transforms.description import describe_tree
from kernwright.targets import targets_for
from kernwright.targets.target import Target

_SWEPT_MERGES, _SWEPT_AUXILIARIES = (2, 3, 4), 4


@dataclass(frozen=True)
class RingPlan:
    """What the code of all targets has in common, and the choices of each from which that follows."""

    ring: Ring
    sizes: Sizes
    contracts: list[Contract]
    direct: dict[str, Direct]  # by target, where q has a transform of its own
    auxiliaries: dict[str, Auxiliary]  # by target, where it has none


def plan_ring(spec: RingSpec) -> RingPlan:
    ring, targets = define(spec), targets_for(spec)
    if ring.tree:
        sizes = Sizes(ring.poly_bytes, ring.poly_bytes)
        direct = {name: Direct(ring, target) for name, target in targets.items()}
        return RingPlan(ring, sizes, ring_contracts(ring, sizes), direct, {})
    candidates = list(auxiliaries_for(ring))
    chosen = {name: choose_auxiliary(ring, target, candidates) for name, target in targets.items()}
    sizes = sizes_for(chosen.values())
    return RingPlan(ring, sizes, ring_contracts(ring, sizes), {}, chosen)


def build_ring(plan: RingPlan, target: Target) -> TargetCode:
    if plan.direct:
        ntt_range = transformed_range(plan.ring, plan.direct.values())
        return plan.direct[target.name].build(target, plan.contracts, ntt_range)
    return Indirect(plan.auxiliaries[target.name], target, plan.sizes).build(plan.contracts)


def link_ring(plan: RingPlan, code: dict[str, TargetCode]) -> Module:
    ring, spec = plan.ring, plan.ring.spec
    title = f"Arithmetic in Z_{spec.q}[x]/({ring.modulus.text(spec.n, ' ')})"
    choices = (describe_tree(ring.tree) if ring.tree else {}) | {"has_transform": ring.tree is not None}
    macros, notices = _macros(ring, plan.sizes, code), borrowed_name_notices(spec, _defining_keys)
    meanings = RANGE_MEANINGS | {fields.name: f"in {fields.range}" for fields in ring.packings.values()}
    return Module(spec, title, plan.contracts, macros, code, choices, meanings, plan, notices=notices)


def _defining_keys(spec: RingSpec) -> dict[str, Any]:
    """`layers` and `root` change only the transform's domain, not the ring."""
    return define(spec).spec.model_dump(include={"q", "n", "modulus"})


def shared_keys(spec: RingSpec) -> set[str]:
    return {"layers"} if define(spec).tree else set()


def ring_sweep(spec: RingSpec, target: Target) -> list[dict[str, Any]]:
    """A `root` belongs to one depth, so it holds `layers`. Given `primes` or `layers` are held against each other."""
    ring = define(spec)
    held = {key.removeprefix(f"{target.name}.") for key in spec.overridden}
    choices: list[dict[str, Any]] = [{}]
    if ring.tree and spec.root is None and "layers" not in held:
        choices = [{"layers": len(each.radices)} for each in own_splittings(spec.q, ring.modulus)]
    elif not ring.tree:
        ranked = sorted(auxiliaries_for(ring), key=lambda each: each.cost(target))
        choose_auxiliary(ring, target, ranked)  # refuses `layers` or `primes` that do not work
        if held.isdisjoint({"layers", "primes"}):
            best = ranked[:_SWEPT_AUXILIARIES]
            choices = [{"layers": len(each.splitting.radices), "primes": list(each.primes)} for each in best]
    return [choice | {"merge": merge} for choice in choices for merge in _SWEPT_MERGES]


def _macros(ring: Ring, sizes: Sizes, code: dict[str, TargetCode]) -> list[Macro]:
    spec = ring.spec
    bounds = {
        "ntt": "the largest magnitude after ntt",
        "product": "the largest magnitude after a base product, on any target",
        "invntt": "the largest magnitude after an inverse transform",
    }
    return [
        Macro("Q", spec.q, "the modulus"),
        Macro("N", spec.n, "coefficients in a polynomial"),
        Macro("RANK", spec.rank, "the most products in one sum"),
        *([Macro("SMALL", spec.small, "the largest magnitude in a second factor")] if spec.small else []),
        Macro("WORK_BYTES", sizes.work, "of a work area"),
        Macro("PACKED_BYTES", packed_bytes(spec.n, ring.field_bits), "what pack writes"),
        *(Macro(f"COMPRESSED_{d}_BYTES", packed_bytes(spec.n, d), f"what compress_{d} writes") for d in spec.compress),
        *(
            Macro(f"PACKED_{name.upper()}_BYTES", packed_bytes(spec.n, fields.width), f"what pack_{name} writes")
            for name, fields in ring.packings.items()
        ),
        *(
            Macro(f"{name.upper()}_BOUND", max(each.ranges[name].magnitude for each in code.values()), meaning)
            for name, meaning in bounds.items()
            if ring.tree
        ),
    ]
