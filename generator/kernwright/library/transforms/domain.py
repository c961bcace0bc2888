"""A transform and its base products, planned for one prime on one target."""

from dataclasses import replace
from functools import partial
from typing import Any

from kernwright.arithmetic.factor_tree import FactorTree
from kernwright.arithmetic.interval import Interval
from kernwright.bundle.manifest import Auxiliary
from kernwright.library.transforms.description import describe_arithmetic, describe_pass
from kernwright.library.transforms.layout import plan_layout
from kernwright.library.transforms.products import ProductPlan, Products, plan_product, product_range
from kernwright.library.transforms.transform_plan import TransformPlan, plan_transform
from kernwright.library.zq import Zq
from kernwright.targets.target import Target


class Domain:
    def __init__(self, tree: FactorTree, target: Target, lane_bits: int, most_lanes: int, merge: int | None) -> None:
        self.most_bits = most_lanes * lane_bits
        shape = target.shape(self.most_bits).by_lane_bits[lane_bits]
        self.tree, self.modular = tree, shape.modular(tree.q)
        self.shape = replace(shape, merged_layers=merge, pairs_layers=False) if merge else shape
        self.layout = plan_layout(tree, self.shape)

    def record(self) -> Auxiliary:
        tree, factor, order = self.tree, self.modular.product_factor, self.layout.order.tolist()
        return Auxiliary(
            prime=tree.q,
            length=tree.n,
            radices=tree.splitting.radices,
            root=tree.root,
            product_factor=factor,
            order=order,
        )

    def forward(self, magnitude: int, half_empty: bool = False) -> TransformPlan:
        inputs = Interval.symmetric(magnitude)
        return plan_transform(self.tree, self.layout.forward, self.modular, inputs, half_empty=half_empty)


class ProductsAndInverse:
    """From two transforms within `factors`, through their product, to coefficients."""

    def __init__(self, domain: Domain, factors: Interval, rank: int, adds: bool, streamed: bool = False) -> None:
        """If `adds`, the inverse also takes what the public base products may give: sums, and reduced values.

        If products are `streamed`, one at a time, and a lane holds `rank` of them on top of a factor, they are added
        with no reduction. `each_product` is then their range.
        """
        self.domain, tree, modular = domain, domain.tree, domain.modular
        self.single, self.summed = (plan_product(tree, domain.shape, modular, factors, k) for k in (None, rank))
        each = product_range(tree, domain.shape, modular, self.single, adds=False)
        total = Interval.symmetric(rank * each.magnitude)
        self.each_product = each if streamed and total.plus(factors).within(modular.lane) else None
        self.limit = total if self.each_product else product_range(tree, domain.shape, modular, self.single, adds)
        scale = pow(tree.splitting.residues * modular.product_factor, -1, tree.q)
        inverse_from = partial(
            plan_transform,
            tree,
            domain.layout.inverse,
            modular,
            scale=scale,
            told_apart=domain.shape.vectors_told_apart,
        )
        self.inverse = inverse_from(self.limit)
        if self.summed.sums_wide and not streamed and not self.summed.narrowed.within(self.limit):
            # A sum of products needs no second reduction if the inverse takes it as it is, at no cost.
            roomy = inverse_from(wider := self.limit.hull(self.summed.narrowed))
            if roomy.price <= self.inverse.price:
                self.limit, self.inverse = wider, roomy

    def products(self, z: Zq, plan: ProductPlan) -> Products:
        return Products(z, self.domain.tree, self.domain.layout.order, plan, self.limit)

    def describe(self, forward: dict[str, TransformPlan]) -> dict[str, Any]:
        transforms = forward | {"invntt_product": self.inverse}
        return describe_arithmetic(self.domain.modular) | {
            "lanes": self.domain.shape.lanes,
            "lane_bits": self.domain.modular.lane_bits,
            "inverse_scale": self.inverse.scale,
            "transforms": {name: list(map(describe_pass, plan.passes)) for name, plan in transforms.items()},
            "products": {"basemul": self.single.describe(), "basemul_acc": self.summed.describe()},
        }
