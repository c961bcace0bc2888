"""Plans a ring for every target, and builds its kernels."""

from collections.abc import Sequence
from typing import Any

from kernwright.kernels.design import Design, Macro, TargetCode
from kernwright.kernels.packing.staging import packed_bytes
from kernwright.kernels.published import borrowed_name_notices
from kernwright.kernels.ring.auxiliary import choose_auxiliary, ranked_auxiliaries
from kernwright.kernels.ring.contracts import RANGE_MEANINGS, Sizes, ring_contracts
from kernwright.kernels.ring.definition import Ring, define, own_splittings
from kernwright.kernels.ring.description import describe_tree
from kernwright.kernels.ring.direct import direct_code
from kernwright.kernels.ring.indirect import Indirect, sizes_for
from kernwright.spec.models import RingSpec
from kernwright.targets.target import Target

_SWEPT_MERGES, _SWEPT_AUXILIARIES = (2, 3, 4), 4


def design_ring(spec: RingSpec, targets: Sequence[Target]) -> Design:
    ring = define(spec)
    if ring.tree:
        sizes = Sizes(ring.poly_bytes, ring.poly_bytes)
        contracts = ring_contracts(ring, sizes)
        code, choices = direct_code(ring, targets, contracts), describe_tree(ring.tree)
    else:
        plans = {target: choose_auxiliary(ring, target) for target in targets}
        sizes = sizes_for(list(plans.values()))
        contracts, choices = ring_contracts(ring, sizes), {}
        code = {target.name: Indirect(plan, target, sizes).build(contracts) for target, plan in plans.items()}
    title = f"Arithmetic in Z_{spec.q}[x]/({ring.modulus.text(spec.n, ' ')})"
    choices |= {"has_transform": ring.tree is not None}
    glue = {"coeff_bits": ring.lane_bits, "transformed_bytes": sizes.transformed}
    macros, notices = _macros(ring, sizes, code), borrowed_name_notices(spec, _defining_keys)
    return Design(ring.spec, title, contracts, macros, code, choices, RANGE_MEANINGS, glue, notices)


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
    elif not ring.tree and choose_auxiliary(ring, target) and held.isdisjoint({"layers", "primes"}):
        best = ranked_auxiliaries(ring, target)[:_SWEPT_AUXILIARIES]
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
        *[Macro("SMALL", spec.small or 0, "the largest magnitude in a second factor")] * bool(spec.small),
        Macro("WORK_BYTES", sizes.work, "of a work area"),
        Macro("PACKED_BYTES", packed_bytes(spec.n, ring.field_bits), "what pack writes"),
        *(Macro(f"COMPRESSED_{d}_BYTES", packed_bytes(spec.n, d), f"what compress_{d} writes") for d in spec.compress),
        *(
            Macro(f"{name.upper()}_BOUND", max(each.ranges[name].magnitude for each in code.values()), meaning)
            for name, meaning in bounds.items()
            if ring.tree
        ),
    ]
