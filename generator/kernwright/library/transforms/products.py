"""Products in the transform domain: of residues modulo x^D - c, summed in double width as far as ranges allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from kernwright.arithmetic.factor_tree import FactorTree, Integers
from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.modular import Modular
from kernwright.arithmetic.reductions import Reduction
from kernwright.lang.program import Pointer, Value
from kernwright.lang.shape import LaneShape
from kernwright.library.loops import unrolling
from kernwright.library.ranges import after, price
from kernwright.library.transforms.factors import FactorStream
from kernwright.library.zq import Zq

_MOST_WRAPPED_DEGREE = 4
_LOAD_REACH = 4096  # bytes, on a small CPU
Term = tuple[Value, ...]  # two factors, or where the target multiplies pairs, the three operands of that


@dataclass(frozen=True)
class ProductPlan:
    inputs: Interval
    reductions: tuple[Reduction | None, Reduction | None]  # of the two operands, as they are loaded
    chunk: int  # terms of one output that are narrowed together
    sums_wide: bool  # the products of all k pairs are summed before narrowing
    narrowed: Interval
    wrapped: Interval | None = None  # of the terms that wrap around, if they too are summed and narrowed first

    def describe(self) -> str:
        shrunk = [name for name, reduction in zip("ab", self.reductions, strict=True) if reduction]
        operands = f"{' and '.join(shrunk)} reduced first" if shrunk else "operands as they come"
        terms = "all k products" if self.sums_wide else "each term" if self.chunk == 1 else f"{self.chunk} terms"
        wrapped = ", after those that wrap around" if self.wrapped else ""
        return f"{operands}; {terms} narrowed at once to {self.narrowed}{wrapped}"


def _pairing(tree: FactorTree, shape: LaneShape) -> int:
    return 2 if shape.multiplies_pairs and tree.base_degree % 2 == 0 else 1


def plan_product(
    tree: FactorTree, shape: LaneShape, modular: Modular, inputs: Interval, rank: int | None
) -> ProductPlan:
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
        narrowed_apart = [(chunk, False) for chunk in chunks]
        for chunk, sums_wide in [(terms, True), *narrowed_apart] if rank else narrowed_apart:
            count = (rank or 1) if sums_wide else 1
            if narrowed := modular.narrowed_range(count * chunk * pairing * a.magnitude * b.magnitude):
                narrowings = terms / chunk / count
                resums = -(-terms // chunk) - (rank is None or sums_wide)
                cost = (
                    price(*reductions) + narrowings * modular.times_price + resums * (1 + modular.reductions[0].price)
                )
                priced.append((cost, narrowed.magnitude, ProductPlan(inputs, reductions, chunk, sums_wide, narrowed)))
    plan = min(priced, key=lambda entry: entry[:2])[2]
    return _with_sums_wrapped(plan, tree, modular, rank) if rank and shape.wraps_sums and plan.sums_wide else plan


def _with_sums_wrapped(plan: ProductPlan, tree: FactorTree, modular: Modular, rank: int) -> ProductPlan:
    """That takes one product with the constant in place of `rank`, and nearly twice the running sums."""
    if rank == 1 or not 1 < tree.base_degree <= _MOST_WRAPPED_DEGREE:
        return plan
    a, b = (after(reduction, plan.inputs).magnitude for reduction in plan.reductions)
    wrapped = modular.narrowed_range(rank * (tree.base_degree - 1) * a * b)
    assert wrapped, "it is a part of the plan's own sum"
    largest = rank * (tree.base_degree - 1) * a * b + max(rank * a * b, wrapped.magnitude * (tree.q // 2))
    narrowed = modular.narrowed_range(largest)
    return replace(plan, narrowed=narrowed, wrapped=wrapped) if narrowed else plan


def product_range(tree: FactorTree, shape: LaneShape, modular: Modular, plan: ProductPlan, adds: bool) -> Interval:
    """What a base product is kept within. If `adds`, that admits reduced values and `invntt`'s scaled input."""
    chunks = -(-tree.base_degree // _pairing(tree, shape) // plan.chunk)
    unreduced = Interval.symmetric(plan.narrowed.magnitude * chunks)
    if not adds and unreduced.within(modular.lane):
        return unreduced.hull(modular.reductions[0].range_for(modular.lane))
    scaled = modular.times_range(modular.lane, modular.growth(np.array([modular.product_factor])))
    return Interval.symmetric(tree.q - 1).hull(scaled).hull(unreduced if unreduced.within(modular.lane) else scaled)


class Products:
    """Builds the three base-product kernels. Each leaves its pointers at the polynomials' ends.

    A group is the vectors that hold the same residues.
    """

    def __init__(
        self, z: Zq, tree: FactorTree, order: Integers, plan: ProductPlan, limit: Interval, n: int = 0
    ) -> None:
        """With an `n`, the kernels take only so many coefficients."""
        self._z, self._k, self._plan, self._limit = z, z.k, plan, limit
        self._paired = _pairing(tree, z.shape) == 2
        self._vectors = tree.base_degree // _pairing(tree, z.shape)
        self._group_bytes = self._vectors * z.type.bytes
        slots = np.add.outer(np.arange(0, tree.n, len(order)), order).reshape(-1, self._vectors, z.type.lanes)
        self._leaf_constants = tree.leaf_constants[slots[:, 0] // tree.base_degree]
        self._stream = FactorStream(z, "base_constants")
        self._groups, self._copies = (n or tree.n) * z.lane_bytes // self._group_bytes, 1
        self._r, self._a, self._b = (z.k.pointers[name] for name in "rab")
        self.table_bytes = 0  # that a kernel has gone through

    def skip(self, parts: str, table_bytes: int) -> None:
        """Moves on to the constants of a later part of the polynomial."""
        if table_bytes:
            with self._k.repeat(parts, {self._stream.pointer: table_bytes}):
                pass

    def emit_single(self, added: Interval | None = None) -> None:
        """`added` is the range of r, if the product is added to it."""
        z = self._z
        # Where registers are few, the pointers of a long product wait in memory, and each iteration pays for that.
        is_crowded = z.k.shape.is_small and not self._paired and self._vectors > 2
        for groups in self._loop(6 if is_crowded else 16):
            for group in groups:
                for power, terms in self._terms(self._a, self._b, group):
                    offset, value = self._offsets(group)[power], self._narrow_sum(terms)
                    if added:
                        value = z.combined(value, z.load(self._r, offset, added))
                    z.store(z.fitted(value, self._limit), self._r, offset)

    def emit_sum(self, stride: int) -> None:
        """Sums k products, whose factors are `stride` bytes apart."""
        z, k, plan = self._z, self._k, self._plan
        if plan.wrapped:
            self._emit_wrapped_sum(stride, plan.wrapped)
            return
        if z.type.bits == 32 and k.shape.has_vectors and k.shape.registers <= 16:
            k.lookahead = 8  # any further, and the loads would take the registers of the narrowing's constants
        running = Interval.symmetric(z.modular.reductions[0].range_for(z.modular.lane).magnitude)
        for groups in self._loop(max(z.shape.body_budget // z.shape.running_sums, 1)):
            offsets = [offset for group in groups for offset in self._offsets(group)]
            totals = [k.zeros(z.type.doubled if plan.sums_wide else z.type) for _ in offsets]
            a, b = k.copy_pointer(self._a), k.copy_pointer(self._b)
            with k.repeat("k", {a: stride, b: stride}, totals):
                each = (
                    (group * self._vectors + power, terms)
                    for group in groups
                    for power, terms in self._terms(a, b, group)
                )
                for index, terms in each:
                    if plan.sums_wide:
                        totals[index] = self._accumulate(totals[index], terms)
                    else:
                        totals[index] = z.fitted(
                            z.combined(self._narrow_sum(terms), totals[index].within(running)), running
                        )
            for offset, total in zip(offsets, totals, strict=True):
                value = k.narrow(z.modular, total).within(plan.narrowed) if plan.sums_wide else total.within(running)
                z.store(z.fitted(value, self._limit), self._r, offset)

    def emit_fixed_sum(self, strides: tuple[int, int], count: int) -> None:
        """Sums exactly `count` products of residues of degree 1, with no inner loop. Each factor has its stride."""
        z, k, plan = self._z, self._k, self._plan
        assert self._vectors == 1
        if z.k.shape.has_vectors and k.shape.registers <= 16:
            k.lookahead = 8
        # Each further pair of pointers reaches the polynomials that a load's offset would not.
        span = max(_LOAD_REACH // max(strides), 1) if k.shape.is_small else count
        bases = [
            (self._a, self._b),
            *((k.copy_pointer(self._a), k.copy_pointer(self._b)) for _ in range(span, count, span)),
        ]
        for number, pair in enumerate(bases):
            for pointer, stride in zip(pair, strides, strict=True):
                k.advance(pointer, number * span * stride)
        for groups in self._loop(4 * count, [pointer for pair in bases[1:] for pointer in pair]):
            for group in groups:
                terms = [
                    (x, y)
                    for term in range(count)
                    for (x,), (y,) in [
                        self._operands(*bases[term // span], group, [term % span * each for each in strides])
                    ]
                ]
                value = z.dot(terms).within(plan.narrowed) if plan.sums_wide else self._narrow_sum(terms)
                z.store(z.fitted(value, self._limit), self._r, self._offsets(group)[0])

    def _emit_wrapped_sum(self, stride: int, wrapped: Interval) -> None:
        """Sums each coefficient of the whole products, and only then reduces them modulo x^D - c."""
        z, k, degree = self._z, self._k, self._vectors
        constants = self._leaf_constants * pow(z.modular.product_factor, -1, z.q)  # to undo the first narrowing
        for groups in self._loop(max(2 * z.shape.body_budget // z.shape.running_sums, 1)):
            places = list(product(groups, range(2 * degree - 1)))
            totals = [k.zeros(z.type.doubled) for _ in places]
            a, b = k.copy_pointer(self._a), k.copy_pointer(self._b)
            with k.repeat("k", {a: stride, b: stride}, totals):
                for group in groups:
                    for (i, x), (j, y) in product(*map(enumerate, self._operands(a, b, group))):
                        index = places.index((group, i + j))
                        totals[index] = k.add_products(totals[index], [(x, y)])
            sums = dict(zip(places, totals, strict=True))
            for group in groups:
                constant = self._stream.plain(constants[group :: self._copies])
                for power, offset in enumerate(self._offsets(group)):
                    total = sums[group, power]
                    if high := sums.get((group, power + degree)):
                        total = k.add_products(total, [(k.narrow(z.modular, high).within(wrapped), constant)])
                    value = k.narrow(z.modular, total).within(self._plan.narrowed)
                    z.store(z.fitted(value, self._limit), self._r, offset)

    def _operands(self, a: Pointer, b: Pointer, group: int, starts: Sequence[int] = (0, 0)) -> list[list[Value]]:
        z = self._z
        return [
            [z.reduced(z.load(pointer, start + at, self._plan.inputs), reduction) for at in self._offsets(group)]
            for pointer, start, reduction in zip((a, b), starts, self._plan.reductions, strict=True)
        ]

    def _loop(self, operations_per_vector: int, others: Sequence[Pointer] = ()) -> Iterator[range]:
        self._copies = unrolling(
            self._z, operations_per_vector * self._vectors * max(self._vectors // 2, 1), self._groups
        )
        trips, step = self._groups // self._copies, self._copies * self._group_bytes
        with self._k.repeat(trips, dict.fromkeys((self._r, self._a, self._b, *others), step)) as strides:
            yield range(self._copies)
            strides[self._stream.pointer] = self._stream.close()
        self.table_bytes = trips * strides[self._stream.pointer]

    def _offsets(self, group: int) -> range:
        return range(group * self._group_bytes, (group + 1) * self._group_bytes, self._z.type.bytes)

    def _terms(self, a: Pointer, b: Pointer, group: int) -> Iterator[tuple[int, list[Term]]]:
        """Yields what each output vector of the group sums. All inputs are loaded first, as r may be one of them.

        Where registers are few, the highest comes first: each lower one then replaces a factor by its wrapped form.
        """
        z, count = self._z, self._vectors
        xs, ys = self._operands(a, b, group)
        second = dict(enumerate(ys))  # a negative index is a coefficient that wrapped around, times the constant

        def wrap(index: int) -> None:
            second[index - count] = z.times(ys[index], self._stream.factor(self._leaf_constants[group :: self._copies]))

        if z.k.shape.is_small and not self._paired:
            for power in reversed(range(count)):
                if power + 1 < count:
                    wrap(power + 1)
                    self._stream.forget()
                yield power, [(x, second[power - j]) for j, x in enumerate(xs)]
            return
        for index in range(0 if self._paired else 1, count):
            wrap(index)
        self._stream.forget()
        places = range(1 - count, count)
        factors: dict[int, Term] = {m: (second[m],) for m in places}
        if self._paired:
            factors = {m: (z.k.lanewise("blend_halves", second[m], second[m - 1]), second[m]) for m in places}
        for power in range(count):
            yield power, [(x, *factors[power - j]) for j, x in enumerate(xs)]

    def _accumulate(self, total: Value | None, terms: Sequence[Term]) -> Value:
        if not self._paired:
            return self._k.add_products(total, [(x, y) for x, y in terms])
        for term in terms:
            total = self._k.add_complex(total, *term)
        assert total
        return total

    def _narrow_sum(self, terms: Sequence[Term]) -> Value:
        z, plan, total = self._z, self._plan, None
        for start in range(0, len(terms), plan.chunk):
            chunk = terms[start : start + plan.chunk]
            part = (
                z.k.narrow(z.modular, self._accumulate(None, chunk))
                if self._paired
                else z.dot([(x, y) for x, y in chunk])
            )
            part.within(plan.narrowed, f"narrowed to {plan.narrowed}")
            total = z.combined(total, part) if total else part
        assert total
        return total
