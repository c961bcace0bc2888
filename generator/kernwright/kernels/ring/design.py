"""Plans a ring for every target, and builds its kernels."""

from collections.abc import Callable, Sequence
from functools import partial

from kernwright.arithmetic.factor_tree import FactorTree
from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.modular import LANE
from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract
from kernwright.kernels.design import Design, Macro, TargetCode
from kernwright.kernels.ring import pointwise
from kernwright.kernels.ring.contracts import RANGE_MEANINGS, ring_contracts
from kernwright.kernels.ring.description import describe_arithmetic, describe_transform, transform_notes
from kernwright.kernels.ring.encoding import emit_decode, emit_encode
from kernwright.kernels.ring.feasibility import field_bits, resolve
from kernwright.kernels.ring.layout import Pass, plan_layout
from kernwright.kernels.ring.products import ProductPlan, Products, plan_product, product_range
from kernwright.kernels.ring.ranges import Ranged, canonical
from kernwright.kernels.ring.transform import emit_pass, emit_transform
from kernwright.kernels.ring.transform_plan import PassPlan, outline, plan_transform
from kernwright.spec.models import RingSpec
from kernwright.targets.lanes import Lanes
from kernwright.targets.target import Target

Builder = Callable[[Lanes], str | None]  # may return the formula that it chose


def design_ring(spec: RingSpec, targets: Sequence[Target]) -> Design:
    spec = resolve(spec)
    assert spec.layers and spec.root
    tree = FactorTree(spec.q, spec.n, spec.layers, spec.root)
    contracts = ring_contracts(spec)
    rings = [_TargetRing(spec, tree, target) for target in targets]
    # One bound for all targets, so that the header's macro is both what ntt may give and what the others accept.
    ntt_range = Interval.symmetric(max(spec.q - 1, *(ring.forward.output.magnitude for ring in rings)))
    ntt_range = Interval(ntt_range.low, min(ntt_range.high, LANE.high))
    code = {ring.target.name: ring.build(contracts, ntt_range) for ring in rings}
    choices = {"layers": tree.depth, "base_degree": tree.base_degree, "root": tree.root, "root_order": 2 << tree.depth}
    title = f"Arithmetic in Z_{spec.q}[x]/(x^{spec.n} + 1)"
    return Design(spec, title, contracts, _macros(spec, code), code, choices, RANGE_MEANINGS)


def _macros(spec: RingSpec, code: dict[str, TargetCode]) -> list[Macro]:
    def bound(name: str, meaning: str) -> Macro:
        return Macro(f"{name.upper()}_BOUND", max(each.ranges[name].magnitude for each in code.values()), meaning)

    return [
        Macro("Q", spec.q, "the modulus"),
        Macro("N", spec.n, "coefficients in a polynomial"),
        Macro("RANK", spec.rank, "the most products in one sum"),
        *[Macro("SMALL", spec.small or 0, "the largest magnitude in a second factor")] * bool(spec.small),
        Macro("WORK_BYTES", 2 * spec.n, "of a work area"),
        Macro("PACKED_BYTES", spec.n * field_bits(spec.q) // 8, "what pack writes"),
        *(Macro(f"COMPRESSED_{d}_BYTES", spec.n * d // 8, f"what compress_{d} writes") for d in spec.compress),
        bound("ntt", "the largest magnitude after ntt"),
        bound("product", "the largest magnitude after a base product, on any target"),
        bound("invntt", "the largest magnitude after an inverse transform"),
    ]


class _TargetRing:
    def __init__(self, spec: RingSpec, tree: FactorTree, target: Target) -> None:
        self._spec, self._tree, self.target = spec, tree, target
        self._modular = target.modular(spec.q)
        self._residues = 1 << tree.depth  # each needs a lane of its own, so few residues mean short vectors
        self._shape = target.shape(self._residues)
        self._layout = plan_layout(tree, self._shape)
        self.forward = plan_transform(tree, self._layout.forward, self._modular, Interval.symmetric(spec.q - 1))

    def build(self, contracts: Sequence[Contract], ntt_range: Interval) -> TargetCode:
        spec, tree, modular, layout = self._spec, self._tree, self._modular, self._layout
        single, summed = (plan_product(tree, self._shape, modular, ntt_range, rank) for rank in (None, spec.rank))
        limit = product_range(tree, self._shape, modular, single)
        scale = pow(self._residues * modular.product_factor, -1, spec.q)
        inverse = plan_transform(tree, layout.inverse, modular, limit, scale)

        def products(lanes: Lanes, plan: ProductPlan) -> Products:
            return Products(lanes, tree, layout.order, plan, limit)

        ordered: dict[str, Builder] = {
            "ntt": partial(emit_transform, n=spec.n, plan=self.forward),
            "invntt": partial(emit_transform, n=spec.n, plan=inverse, prescale=modular.product_factor),
            "invntt_product": partial(emit_transform, n=spec.n, plan=inverse),
            "basemul": lambda lanes: products(lanes, single).emit_single(adds=False),
            "basemul_add": lambda lanes: products(lanes, single).emit_single(adds=True),
            "basemul_acc": lambda lanes: products(lanes, summed).emit_sum(spec.rank),
            "ntt_export": partial(self._reorder, layout=layout.to_standard, reduces=True),
            "ntt_import": partial(self._reorder, layout=layout.from_standard, reduces=False),
        }
        builders = ordered | _order_free_builders(spec)
        tables = TablePool(f"{spec.prefix}_{self.target.name}")
        kernels, formulas = {}, {}
        for contract in (contract for contract in contracts if not contract.calls):
            lanes = self.target.lanes(contract, modular, tables, self._residues if contract.name in ordered else spec.n)
            if (formula := builders[contract.name](lanes)) and "compress" in contract.name:
                formulas[contract.name] = formula
            kernels[contract.name] = self.target.finish(spec.prefix, contract, lanes.code.function)

        transforms = {"ntt": describe_transform(self.forward), "invntt_product": describe_transform(inverse)}
        sums = {"basemul": single.describe(), "basemul_acc": summed.describe()}
        choices = describe_arithmetic(modular) | {"lanes": self._shape.lanes, "inverse_scale": scale}
        choices |= {"transforms": transforms, "products": sums, "rounding": formulas}
        notes = {name: transform_notes(passes) for name, passes in transforms.items()}
        notes |= {name: [f"Method: {text}"] for name, text in (sums | formulas).items()}
        notes["invntt"] = [f"Multiplies by {modular.product_factor}, then goes on as invntt_product."]
        ranges = _fixed_ranges(spec) | {"ntt": ntt_range, "product": limit, "invntt": inverse.output}
        order = layout.order.tolist()
        return TargetCode(self.target, kernels, tables.tables(), choices, notes, ranges, order, modular.product_factor)

    def _reorder(self, lanes: Lanes, layout: Pass, reduces: bool) -> None:
        stages, destinations = outline(self._tree, layout, self._modular, None)
        plan = PassPlan(layout, tuple(step for stage in stages for step in stage), destinations)
        on_load = (lambda x: canonical(lanes, Ranged(x, LANE))) if reduces else None
        emit_pass(lanes, self._spec.n, plan, lanes.pointer("a"), lanes.pointer("r"), on_load)


def _order_free_builders(spec: RingSpec) -> dict[str, Builder]:
    n, bits = spec.n, field_bits(spec.q)
    builders: dict[str, Builder] = {
        "reduce": partial(pointwise.emit_reduce, n=n),
        "add": partial(pointwise.emit_sum, n=n, subtract=False),
        "sub": partial(pointwise.emit_sum, n=n, subtract=True),
        "center": partial(pointwise.emit_center, n=n),
        "norm_squared": partial(pointwise.emit_norm_squared, n=n),
        "check_bound": partial(pointwise.emit_check_bound, n=n),
        "from_product": partial(pointwise.emit_from_product, n=n),
        "copy": partial(pointwise.emit_copy, n=n),
        "wipe": partial(pointwise.emit_wipe, n=n),
        "pack": partial(emit_encode, n=n, width=bits, compress=False),
        "unpack": partial(emit_decode, n=n, width=bits, decompress=False),
    }
    for width in spec.compress:
        builders[f"compress_{width}"] = partial(emit_encode, n=n, width=width, compress=True)
        builders[f"decompress_{width}"] = partial(emit_decode, n=n, width=width, decompress=True)
    return builders


def _fixed_ranges(spec: RingSpec) -> dict[str, Interval]:
    q = spec.q
    return {
        "any": LANE,
        "signed": Interval.symmetric(q - 1),
        "reduced": Interval(0, q - 1),
        "centered": Interval.symmetric(q // 2),
        "fields": Interval(0, (1 << field_bits(q)) - 1),
        "zero": Interval(0, 0),
    } | ({"small": Interval.symmetric(spec.small)} if spec.small else {})
