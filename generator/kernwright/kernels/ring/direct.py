"""The kernels of a ring whose q has a transform."""

from collections.abc import Sequence
from functools import partial

from kernwright.arithmetic.factor_tree import FactorTree
from kernwright.arithmetic.interval import Interval
from kernwright.contracts import Contract
from kernwright.kernels.collection import Builder, Collection
from kernwright.kernels.design import TargetCode
from kernwright.kernels.ring import pointwise
from kernwright.kernels.ring.building import add_common_kernels, common_ranges, with_contracts
from kernwright.kernels.ring.definition import Ring
from kernwright.kernels.ring.description import domain_notes
from kernwright.kernels.ring.domain import Domain, WayBack
from kernwright.kernels.ring.layout import Pass
from kernwright.kernels.ring.ranges import Ranged, canonical
from kernwright.kernels.ring.steps import PassPlan, outline
from kernwright.kernels.ring.transform import emit_pass, emit_transform
from kernwright.kernels.ring.transform_plan import TransformPlan
from kernwright.targets.lanes import Lanes
from kernwright.targets.target import Target


def direct_code(ring: Ring, targets: Sequence[Target], contracts: Sequence[Contract]) -> dict[str, TargetCode]:
    each = [_Direct(ring, target) for target in targets]
    # One bound for all targets, so that the header's macro is both what ntt may give and what the others accept.
    largest = max(ring.spec.q - 1, *(one.forward.output.magnitude for one in each))
    ntt_range = Interval(-largest, min(largest, Interval.of_signed(ring.lane_bits).high))
    return {target.name: one.build(contracts, ntt_range) for target, one in zip(targets, each, strict=True)}


def product_instructions(ring: Ring, target: Target, contracts: Sequence[Contract]) -> dict[str, int]:
    direct, built = _Direct(ring, target), Collection(ring.spec.prefix, target)
    back = WayBack(direct.domain, direct.forward.output, ring.spec.rank, adds=True)
    builders = {name: direct.builders(back)[name] for name in ("ntt", "basemul", "invntt_product")}
    built.add_on_lanes(direct.domain.modular, direct.domain.most_lanes, with_contracts(builders, contracts))
    return {name: kernel.executed for name, kernel in built.kernels.items()}


def in_place(lanes: Lanes, plan: TransformPlan, prescale: int | None = None) -> None:
    emit_transform(lanes, plan, lanes.pointer("a"), lanes.pointer("a"), prescale)


def emit_reordering(lanes: Lanes, tree: FactorTree, n: int, layout: Pass, reduces: bool) -> None:
    stages, destinations = outline(tree, layout, lanes.modular, None)
    plan = PassPlan(layout, tuple(step for stage in stages for step in stage), destinations)
    on_load = (lambda x: canonical(lanes, Ranged(x, lanes.modular.lane))) if reduces else None
    emit_pass(lanes, n, plan, lanes.pointer("a"), lanes.pointer("r"), on_load)


class _Direct:
    def __init__(self, ring: Ring, target: Target) -> None:
        assert ring.tree
        self._ring, self._target, (_, merge) = ring, target, ring.tuning(target.name, "merge")
        self.domain = Domain(ring.tree, target, ring.lane_bits, ring.tree.splitting.most_lanes, merge)
        self.forward = self.domain.forward(ring.spec.q - 1)

    def builders(self, back: WayBack) -> dict[str, Builder]:
        ring, domain, modular, n = self._ring, self.domain, self.domain.modular, self._ring.spec.n
        return {
            "ntt": partial(in_place, plan=self.forward),
            "invntt": partial(in_place, plan=back.inverse, prescale=modular.product_factor),
            "basemul": lambda lanes: back.products(lanes, back.single).emit_single(),
            "basemul_acc": lambda lanes: back.products(lanes, back.summed).emit_sum(ring.spec.rank, ring.poly_bytes),
            "basemul_add": lambda lanes: back.products(lanes, back.single).emit_single(added=back.limit),
            "invntt_product": partial(in_place, plan=back.inverse),
            "ntt_export": partial(
                emit_reordering, tree=domain.tree, n=n, layout=domain.layout.to_standard, reduces=True
            ),
            "ntt_import": partial(
                emit_reordering, tree=domain.tree, n=n, layout=domain.layout.from_standard, reduces=False
            ),
            "from_product": partial(pointwise.emit_from_product, n=n),
            "copy": partial(pointwise.emit_copy, n=n),
            "wipe": lambda lanes: pointwise.emit_zeros(lanes, lanes.pointer("r"), 0, n),
        }

    def build(self, contracts: Sequence[Contract], ntt_range: Interval) -> TargetCode:
        domain, modular = self.domain, self.domain.modular
        back = WayBack(domain, ntt_range, self._ring.spec.rank, adds=True)
        built = Collection(self._ring.spec.prefix, self._target)
        add_common_kernels(built, self._ring, contracts, modular)
        built.add_on_lanes(modular, domain.most_lanes, with_contracts(self.builders(back), contracts))

        choices = back.describe({"ntt": self.forward}) | {"rounding": built.rounding()}
        built.notes |= domain_notes(modular, choices)
        built.notes["invntt"] = [f"Multiplies by {modular.product_factor}, then goes on as invntt_product."]
        own = {"ntt": ntt_range, "product": back.limit, "invntt": back.inverse.output}
        ranges, order = common_ranges(self._ring) | own, domain.layout.order.tolist()
        return built.code(choices, ranges=ranges, order=order, product_factor=modular.product_factor)
