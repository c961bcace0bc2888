"""The kernels of a ring that multiplies through auxiliary primes. A transformed value has a part per prime."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial, reduce
from typing import Any

from kernwright.arithmetic.factor_tree import FactorTree, smallest_root
from kernwright.arithmetic.interval import Interval
from kernwright.bundle.module import TargetCode
from kernwright.contracts import Contract
from kernwright.families.ring.build.auxiliary import Auxiliary
from kernwright.families.ring.build.building import add_common_kernels, common_ranges, lanes_within, with_contracts
from kernwright.families.ring.build.contracts import ALIGNMENT, Sizes, residue_contracts
from kernwright.families.ring.build.recombination import QUOTIENT_MARGIN, Recombination
from kernwright.lang.kernel import Kernel
from kernwright.library import pointwise
from kernwright.library.transforms.description import describe_tree, method_note, proof_lines
from kernwright.library.transforms.domain import Domain, ProductsAndInverse
from kernwright.library.transforms.transform import emit_transform
from kernwright.library.translation_unit import ModularBuilder, TranslationUnit, round_up
from kernwright.library.zq import Zq
from kernwright.targets.target import Target


def sizes_for(plans: Collection[Auxiliary]) -> Sizes:
    """The work area holds two transformed values. The quotient takes the place of the second."""
    transformed = round_up(max(plan.transformed_bytes for plan in plans), ALIGNMENT)
    return Sizes(transformed, transformed + round_up(max(map(_second_half_bytes, plans)), ALIGNMENT))


def _second_half_bytes(plan: Auxiliary) -> int:
    quotient = (plan.ring.spec.n + 2 * QUOTIENT_MARGIN) * plan.lane_bits // 8
    return max(plan.transformed_bytes, quotient if plan.needs_division else 0)


class Indirect:
    def __init__(self, plan: Auxiliary, target: Target, sizes: Sizes) -> None:
        ring, spec, splitting = plan.ring, plan.ring.spec, plan.splitting
        self._plan, self._target, self._sizes = plan, target, sizes
        most_lanes, (_, merge) = min(splitting.most_lanes, lanes_within(spec.n)), ring.spec.tuning(target.name, "merge")
        trees = [FactorTree(prime, splitting, smallest_root(prime, splitting.order)) for prime in plan.primes]
        self._domains = [Domain(tree, target, plan.lane_bits, most_lanes, merge) for tree in trees]
        self._half_empty = plan.is_padded and self._domains[0].layout.forward[0].route[0] == splitting.n // 2
        magnitudes = {"forward": spec.q - 1} | ({"forward_small": spec.small} if spec.small else {})
        self._forward = [
            {name: domain.forward(magnitude, self._half_empty) for name, magnitude in magnitudes.items()}
            for domain in self._domains
        ]
        self._backs = [
            ProductsAndInverse(
                domain, reduce(Interval.hull, (each.output for each in plans.values())), spec.rank, adds=False
            )
            for domain, plans in zip(self._domains, self._forward, strict=True)
        ]

    def build(self, contracts: Sequence[Contract]) -> TargetCode:
        plan, ring, first = self._plan, self._plan.ring, self._domains[0]
        own = residue_contracts(ring, self._sizes, plan.lane_bits // 8)
        built = TranslationUnit(ring.spec.prefix, self._target)
        add_common_kernels(built, ring, contracts, built.shape.by_lane_bits[ring.lane_bits].modular(ring.spec.q))
        forward: dict[str, ModularBuilder] = {name: partial(self._emit_forward, name=name) for name in self._forward[0]}
        builders = forward | {
            "product": self._emit_product,
            "products": self._emit_products,
            "finish": self._emit_finish,
        }
        built.add_modular(first.modular, first.most_bits, with_contracts(builders, own))
        choices = self._describe() | {"rounding": built.rounding()}
        built.notes |= {name: [method_note(first.modular, is_inverse=False)] for name in forward}
        built.notes["finish"] = [method_note(first.modular, is_inverse=True), *proof_lines(choices)]
        ranges = common_ranges(ring)
        for prime, back, plans in zip(plan.primes, self._backs, self._forward, strict=True):
            ranges[f"transformed {prime}"] = reduce(Interval.hull, (each.output for each in plans.values()))
            ranges[f"product {prime}"] = back.limit
        return built.code(choices, ranges=ranges, auxiliaries=[domain.record() for domain in self._domains])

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

    def _each_prime(self, k: Kernel, *pointers: str) -> Iterator[tuple[int, Zq]]:
        """Yields each prime's number and arithmetic, with those pointers at its residues."""
        for number, domain in enumerate(self._domains):
            k.forget_constants()
            k.section(f"Modulo {domain.tree.q}")
            for name in pointers:
                k.move_to(k.pointers[name], number * self._plan.residue_bytes)
            yield number, Zq(k, domain.modular, is_one_of_many=True)

    def _emit_forward(self, first: Zq, name: str) -> None:
        plan, k, t, source = self._plan, first.k, first.k.pointers["t"], first.k.pointers["a"]
        if plan.is_padded:  # the last prime's place holds a padded copy till then
            n, copy = plan.ring.spec.n, k.copy_pointer(t)
            k.advance(copy, plan.transformed_bytes - plan.residue_bytes)
            pointwise.emit_zeros(first, copy, n, plan.splitting.n // 2 if self._half_empty else plan.splitting.n)
            pointwise.emit_map(first, n, copy, [source], 3, lambda x: x)
            source = copy
        for number, z in self._each_prime(k, "t"):
            emit_transform(z, self._forward[number][name], source, t)

    def _emit_product(self, first: Zq) -> None:
        for number, z in self._each_prime(first.k, *"rab"):
            self._backs[number].products(z, self._backs[number].single).emit_single()

    def _emit_products(self, first: Zq) -> None:
        for number, z in self._each_prime(first.k, *"rab"):
            self._backs[number].products(z, self._backs[number].summed).emit_sum(self._sizes.transformed)

    def _emit_finish(self, first: Zq) -> None:
        plan, k, work, second = self._plan, first.k, first.k.pointers["work"], self._sizes.transformed
        residues = []
        for number, z in self._each_prime(k, "work"):
            emit_transform(z, self._backs[number].inverse, work, work)
            residues.append((z, self._backs[number].inverse.output))
        k.move_to(work, 0)
        k.forget_constants()
        k.section("Recombination")
        Recombination(Zq(k, first.shape.modular(plan.ring.spec.q), is_one_of_many=True), plan, residues, second).emit()
        for start, size in ((0, plan.transformed_bytes), (second, _second_half_bytes(plan))):
            pointwise.emit_zeros(first, work, start // first.lane_bytes, (start + size) // first.lane_bytes)
