"""The kernels of a ring that multiplies through auxiliary primes. A transformed value has a part per prime."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import Any

from kernwright.arithmetic.factor_tree import FactorTree, smallest_root
from kernwright.arithmetic.interval import Interval
from kernwright.contracts import Contract
from kernwright.kernels.collection import Builder, Collection
from kernwright.kernels.design import TargetCode
from kernwright.kernels.ring import pointwise
from kernwright.kernels.ring.auxiliary import Auxiliary
from kernwright.kernels.ring.building import add_common_kernels, common_ranges, lanes_within, with_contracts
from kernwright.kernels.ring.contracts import Sizes, residue_contracts
from kernwright.kernels.ring.description import describe_tree, method_note, proof_lines
from kernwright.kernels.ring.domain import Domain, WayBack
from kernwright.kernels.ring.recombination import QUOTIENT_MARGIN, Recombination
from kernwright.kernels.ring.transform import emit_transform
from kernwright.targets.lanes import Lanes
from kernwright.targets.target import Target

_ALIGNMENT = 64


def sizes_for(plans: Sequence[Auxiliary]) -> Sizes:
    """The work area holds two transformed values. The quotient takes the place of the second."""
    transformed = max(_aligned(_transformed_bytes(plan)) for plan in plans)
    return Sizes(transformed, transformed + max(_aligned(_second_half_bytes(plan)) for plan in plans))


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT


def _transformed_bytes(plan: Auxiliary) -> int:
    return len(plan.primes) * plan.residue_bytes


def _second_half_bytes(plan: Auxiliary) -> int:
    quotient = (plan.ring.spec.n + 2 * QUOTIENT_MARGIN) * plan.lane_bits // 8 * plan.is_padded
    return max(_transformed_bytes(plan), quotient)


class Indirect:
    def __init__(self, plan: Auxiliary, target: Target, sizes: Sizes) -> None:
        ring, spec, splitting = plan.ring, plan.ring.spec, plan.splitting
        self._plan, self._target, self._sizes = plan, target, sizes
        most_lanes, (_, merge) = min(splitting.most_lanes, lanes_within(spec.n)), ring.tuning(target.name, "merge")
        trees = [FactorTree(prime, splitting, smallest_root(prime, splitting.order)) for prime in plan.primes]
        self._domains = [Domain(tree, target, plan.lane_bits, most_lanes, merge) for tree in trees]
        self._half_empty = plan.is_padded and self._domains[0].layout.forward[0].route[0] == splitting.n // 2
        magnitudes = {"forward": spec.q - 1} | ({"forward_small": spec.small} if spec.small else {})
        self._forward = [
            {name: domain.forward(magnitude, self._half_empty) for name, magnitude in magnitudes.items()}
            for domain in self._domains
        ]
        self._backs = [
            WayBack(domain, reduce(Interval.hull, (each.output for each in plans.values())), spec.rank, adds=False)
            for domain, plans in zip(self._domains, self._forward, strict=True)
        ]

    def build(self, contracts: Sequence[Contract]) -> TargetCode:
        plan, ring, first = self._plan, self._plan.ring, self._domains[0]
        own = residue_contracts(ring, self._sizes, plan.lane_bits // 8)
        built = Collection(ring.spec.prefix, self._target)
        add_common_kernels(built, ring, contracts, self._target.modular(ring.spec.q, ring.lane_bits))
        forward: dict[str, Builder] = {name: partial(self._emit_forward, name=name) for name in self._forward[0]}
        builders = forward | {
            "product": self._emit_product,
            "products": self._emit_products,
            "finish": self._emit_finish,
        }
        built.add_on_lanes(first.modular, first.most_lanes, with_contracts(builders, own))
        choices = self._describe() | {"rounding": built.rounding()}
        built.notes |= {name: [method_note(first.modular, is_inverse=False)] for name in forward}
        built.notes["finish"] = [method_note(first.modular, is_inverse=True), *proof_lines(choices)]
        return built.code(choices, ranges=common_ranges(ring))

    def _describe(self) -> dict[str, Any]:
        plan = self._plan
        return {
            "primes": list(plan.primes),
            "length": plan.splitting.n,
            "is_padded": plan.is_padded,
            "factors_of_bound": plan.factors_of_bound,
            "bound": plan.bound,
            "last_digit": plan.last_digit,
            "by_prime": [
                {"prime": prime} | describe_tree(back.domain.tree) | back.describe(forward)
                for prime, back, forward in zip(plan.primes, self._backs, self._forward, strict=True)
            ],
        }

    def _each_prime(self, lanes: Lanes, *pointers: str) -> Iterator[int]:
        """With those pointers at that prime's residues."""
        for number, domain in enumerate(self._domains):
            lanes.modular = domain.modular
            lanes.forget_constants()
            lanes.code.heading(f"Modulo {domain.tree.q}")
            for name in pointers:
                lanes.move_to(lanes.pointer(name), number * self._plan.residue_bytes)
            yield number

    def _emit_forward(self, lanes: Lanes, name: str) -> None:
        plan, t, source = self._plan, lanes.pointer("t"), lanes.pointer("a")
        if plan.is_padded or plan.lane_bits != plan.ring.lane_bits:  # the last prime's place holds a fit copy till then
            n, copy = plan.ring.spec.n, lanes.copy_pointer(t)
            lanes.advance(copy, _transformed_bytes(plan) - plan.residue_bytes)
            pointwise.emit_zeros(lanes, copy, n, plan.splitting.n >> self._half_empty)
            pointwise.emit_map(lanes, n, copy, [source], 3, lambda x: x)
            source = copy
        for number in self._each_prime(lanes, "t"):
            emit_transform(lanes, self._forward[number][name], source, t)

    def _emit_product(self, lanes: Lanes) -> None:
        for back in map(self._backs.__getitem__, self._each_prime(lanes, *"rab")):
            back.products(lanes, back.single).emit_single()

    def _emit_products(self, lanes: Lanes) -> None:
        for back in map(self._backs.__getitem__, self._each_prime(lanes, *"rab")):
            back.products(lanes, back.summed).emit_sum(self._plan.ring.spec.rank, self._sizes.transformed)

    def _emit_finish(self, lanes: Lanes) -> None:
        plan, work, second = self._plan, lanes.pointer("work"), self._sizes.transformed
        for number in self._each_prime(lanes, "work"):
            emit_transform(lanes, self._backs[number].inverse, work, work)
        lanes.move_to(work, 0)
        lanes.forget_constants()
        lanes.code.heading("Recombination")
        residues = [(back.domain.modular, back.inverse.output) for back in self._backs]
        Recombination(lanes, plan, residues, self._target.modular(plan.ring.spec.q, plan.lane_bits), second).emit()
        for start, size in ((0, _transformed_bytes(plan)), (second, _second_half_bytes(plan))):
            pointwise.emit_zeros(lanes, work, start // lanes.lane_bytes, (start + size) // lanes.lane_bytes)
