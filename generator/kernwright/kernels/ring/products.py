"""Products in the transform domain: of residues modulo x^D - c, summed in double width as far as ranges allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from kernwright.arithmetic.factor_tree import FactorTree, Integers, repeated_order
from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.modular import Modular
from kernwright.arithmetic.reductions import Reduction
from kernwright.asm.ir import Reg
from kernwright.kernels.loops import unrolling
from kernwright.kernels.ring.ranges import Ranged, after, combined, fitted, price, reduced
from kernwright.targets.control import Pointer
from kernwright.targets.factors import FactorStream
from kernwright.targets.lanes import Lanes, Wide
from kernwright.targets.shape import Shape

Term = tuple[Reg, ...]  # two factors, or where the target multiplies pairs, the three operands of that


@dataclass(frozen=True)
class ProductPlan:
    inputs: Interval
    reductions: tuple[Reduction | None, Reduction | None]  # of the two operands, as they are loaded
    chunk: int  # terms of one output that are narrowed together
    sums_wide: bool  # the products of all k pairs are summed before narrowing
    narrowed: Interval

    def describe(self) -> str:
        shrunk = [name for name, reduction in zip("ab", self.reductions, strict=True) if reduction]
        operands = f"{' and '.join(shrunk)} reduced first" if shrunk else "operands as they come"
        terms = "all k products" if self.sums_wide else "each term" if self.chunk == 1 else f"{self.chunk} terms"
        return f"{operands}; {terms} narrowed at once to {self.narrowed}"


def _pairing(tree: FactorTree, shape: Shape) -> int:
    return 2 if shape.multiplies_pairs and tree.base_degree % 2 == 0 else 1


def plan_product(tree: FactorTree, shape: Shape, modular: Modular, inputs: Interval, rank: int | None) -> ProductPlan:
    """For one product, or with a `rank`, for a sum of up to that many."""
    pairing = _pairing(tree, shape)
    terms = tree.base_degree // pairing
    growth = modular.growth(tree.leaf_constants)
    chunks = [1] if terms <= shape.narrows_each_up_to else [terms >> k for k in range(terms.bit_length())]
    priced = []
    options = [None, *modular.reductions]
    for reductions in product(options, options):
        a, b = (after(reduction, inputs) for reduction in reductions)
        if tree.base_degree > 1:
            b = b.hull(modular.times_range(b, growth))
        for chunk, sums_wide in [(terms, True)] * bool(rank) + [(chunk, False) for chunk in chunks]:
            count = (rank or 1) if sums_wide else 1
            if narrowed := modular.narrowed_range(count * chunk * pairing * a.magnitude * b.magnitude):
                narrowings = terms / chunk / count
                resums = -(-terms // chunk) - (rank is None or sums_wide)
                cost = (
                    price(*reductions) + narrowings * modular.times_price + resums * (1 + modular.reductions[0].price)
                )
                priced.append((cost, narrowed.magnitude, ProductPlan(inputs, reductions, chunk, sums_wide, narrowed)))
    return min(priced, key=lambda entry: entry[:2])[2]


def product_range(tree: FactorTree, shape: Shape, modular: Modular, plan: ProductPlan, adds: bool) -> Interval:
    """What a base product is kept within. If `adds`, that admits reduced values and `invntt`'s scaled input."""
    chunks = -(-tree.base_degree // _pairing(tree, shape) // plan.chunk)
    unreduced = Interval.symmetric(plan.narrowed.magnitude * chunks)
    if not adds and unreduced.within(modular.lane):
        return unreduced.hull(modular.reductions[0].range_for(modular.lane))
    scaled = modular.times_range(modular.lane, modular.growth(np.array([modular.product_factor])))
    return Interval.symmetric(tree.q - 1).hull(scaled).hull(unreduced if unreduced.within(modular.lane) else scaled)


class Products:
    """Emits the three base-product kernels. Each leaves its pointers at the polynomials' ends.

    A group is the vectors that hold the same residues.
    """

    def __init__(
        self, lanes: Lanes, tree: FactorTree, order: Integers, plan: ProductPlan, limit: Interval, n: int = 0
    ) -> None:
        """With an `n`, the kernels take only so many coefficients."""
        self._lanes, self._plan, self._limit = lanes, plan, limit
        self._paired = _pairing(tree, lanes.shape) == 2
        self._vectors = tree.base_degree // _pairing(tree, lanes.shape)
        self._group_bytes = self._vectors * lanes.vector_bytes
        slots = repeated_order(order, tree.n).reshape(-1, self._vectors, lanes.shape.lanes)
        self._leaf_constants = tree.leaf_constants[slots[:, 0] // tree.base_degree]
        self._stream = FactorStream(lanes, "base_constants")
        self._groups, self._copies = (n or tree.n) * lanes.lane_bytes // self._group_bytes, 1
        self.table_bytes = 0  # that a kernel has gone through

    def skip(self, parts: Reg, most: int, table_bytes: int) -> None:
        """Moves on to the constants of a later part of the polynomial."""
        if table_bytes:
            with self._lanes.repeat_up_to(parts, most) as loop:
                loop.advance(self._stream.pointer, table_bytes)

    def emit_single(self, added: Interval | None = None) -> None:
        """`added` is the range of r, if the product is added to it."""
        lanes = self._lanes
        r, a, b = map(lanes.pointer, "rab")
        for groups in self._loop([r, a, b], 16):
            for group in groups:
                for offset, terms in zip(self._offsets(group), self._terms(a, b, group), strict=True):
                    value = self._narrow_sum(terms)
                    if added:
                        value = combined(lanes, value, Ranged(lanes.load(r, offset), added))
                    lanes.store(fitted(lanes, value, self._limit).reg, r, offset)

    def emit_sum(self, rank: int, stride: int) -> None:
        """The factors of consecutive products are `stride` bytes apart."""
        lanes, plan = self._lanes, self._plan
        r, a, b = map(lanes.pointer, "rab")
        carried = Interval.symmetric(lanes.modular.reductions[0].range_for(lanes.modular.lane).magnitude)
        for groups in self._loop([r, a, b], max(lanes.shape.body_budget // lanes.shape.running_sums, 1)):
            offsets = [offset for group in groups for offset in self._offsets(group)]
            totals = [lanes.wide_zero() if plan.sums_wide else (lanes.zero(),) for _ in offsets]
            factors = lanes.copy_pointer(a), lanes.copy_pointer(b)
            with lanes.repeat_up_to(lanes.scalar("k"), rank) as loop:
                outputs = (terms for group in groups for terms in self._terms(*factors, group))
                for total, terms in zip(totals, outputs, strict=True):
                    if plan.sums_wide:
                        self._accumulate(total, terms)
                    else:
                        value = combined(lanes, self._narrow_sum(terms), Ranged(total[0], carried))
                        lanes.assign(total[0], fitted(lanes, value, carried).reg)
                for pointer in factors:
                    loop.advance(pointer, stride)
            for offset, total in zip(offsets, totals, strict=True):
                value = Ranged(lanes.narrow(total), plan.narrowed) if plan.sums_wide else Ranged(total[0], carried)
                lanes.store(fitted(lanes, value, self._limit).reg, r, offset)

    def _loop(self, pointers: Sequence[Pointer], operations_per_vector: int) -> Iterator[range]:
        groups = self._groups
        self._copies = unrolling(
            self._lanes, operations_per_vector * self._vectors * max(self._vectors // 2, 1), groups
        )
        with self._lanes.repeat(groups // self._copies, rewind=False) as loop:
            yield range(self._copies)
            for pointer in pointers:
                loop.advance(pointer, self._copies * self._group_bytes)
            loop.advance(self._stream.pointer, record := self._stream.close())
        self.table_bytes = groups // self._copies * record

    def _offsets(self, group: int) -> range:
        return range(group * self._group_bytes, (group + 1) * self._group_bytes, self._lanes.vector_bytes)

    def _terms(self, a: Pointer, b: Pointer, group: int) -> Iterator[list[Term]]:
        """What each output vector of the group sums. Every input is loaded first, as the output may overwrite it."""
        lanes, count = self._lanes, self._vectors
        xs, ys = (
            [reduced(lanes, Ranged(lanes.load(p, at), self._plan.inputs), shrink).reg for at in self._offsets(group)]
            for p, shrink in zip((a, b), self._plan.reductions, strict=True)
        )
        second = dict(enumerate(ys))  # a negative index is a coefficient that wrapped around, times the constant
        for index in range(0 if self._paired else 1, count):
            factor = lanes.factor(self._stream, self._leaf_constants[group :: self._copies])
            second[index - count] = lanes.times(ys[index], factor)
        self._stream.forget()
        straddling = {m: lanes.straddle(second[m], second[m - 1]) for m in range(1 - count, count) if self._paired}
        for k in range(count):
            yield [(x, *([straddling[k - j]] if self._paired else []), second[k - j]) for j, x in enumerate(xs)]

    def _accumulate(self, total: Wide | None, terms: Sequence[Term]) -> Wide:
        if not self._paired:
            return self._lanes.accumulate(total, [(x, y) for x, y in terms])
        for term in terms:
            total = self._lanes.accumulate_pairs(total, *term)
        assert total
        return total

    def _narrow_sum(self, terms: Sequence[Term]) -> Ranged:
        lanes, plan = self._lanes, self._plan
        total = None
        for start in range(0, len(terms), plan.chunk):
            chunk = terms[start : start + plan.chunk]
            reg = lanes.narrow(self._accumulate(None, chunk)) if self._paired else lanes.dot([(x, y) for x, y in chunk])
            lanes.code.annotate(f"narrowed to {plan.narrowed}")
            total = combined(lanes, total, Ranged(reg, plan.narrowed)) if total else Ranged(reg, plan.narrowed)
        assert total
        return total
