"""A KEM's ring kernels on one target. Their ranges fit together at the spec's rank."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import lcm

from kernwright.arithmetic.interval import Interval
from kernwright.asm.ir import Reg
from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract, Parameter, buffer, count, internal
from kernwright.kernels.kem.definition import Kem
from kernwright.kernels.ring import pointwise
from kernwright.kernels.ring.building import SHORT_VECTOR_BITS, Builder, RingKernels
from kernwright.kernels.ring.direct import emit_reordering, in_place
from kernwright.kernels.ring.domain import Domain, WayBack
from kernwright.kernels.ring.encoding import emit_decode, emit_encode
from kernwright.kernels.ring.products import Products
from kernwright.kernels.ring.ranges import Ranged, canonical, combined, scaled
from kernwright.targets.lanes import Lanes
from kernwright.targets.target import Target

_WORD_PART = 32

_Entry = tuple[Contract, Builder]


class Arithmetic:
    """Where a target has no vectors, most kernels take a `part` of a polynomial, so that nothing long is kept."""

    def __init__(self, kem: Kem, target: Target, streams: bool) -> None:
        spec, ring = kem.spec, kem.ring
        self._kem, self._target, self._streams = kem, target, streams
        self._domain = domain = Domain(kem.tree, target, ring.lane_bits, kem.tree.splitting.most_lanes, None)
        order = domain.layout.order.tolist()
        self.conventions = order, domain.modular.product_factor
        self.is_reordered = order != sorted(order)
        self.part = spec.n if domain.shape.lanes > 2 else lcm(_WORD_PART, len(order), 2 * kem.tree.base_degree)
        self.names_part = self.part < spec.n and kem.tree.base_degree > 1  # a product must find its constants
        noise = max(spec.eta_s, spec.eta_e)
        self._forward = domain.forward(max(spec.q - 1, noise))
        fields = Interval(0, (1 << ring.field_bits) - 1)
        factors = self._forward.output.hull(fields)
        self._back = WayBack(domain, factors, spec.rank, adds=True, streamed=streams)
        self.ranges = {
            "noise": Interval.symmetric(noise),
            "signed": Interval.symmetric(max(spec.q - 1, noise)),
            "reduced": Interval(0, spec.q - 1),
            "fields": fields,
            "ntt": factors,
            "sum": self._sum_range(factors),
            "product": self._back.limit,
            "invntt": self._back.inverse.output,
            "any": domain.modular.lane,
        }

    def _sum_range(self, factors: Interval) -> Interval:
        """Of what one more product is added to. ML-KEM's key begins as its transformed error."""
        start = Interval(0, 0) if self._kem.is_aigis else factors
        if self._back.each_product is None:
            return self._back.limit.hull(start)
        return start.plus(Interval.symmetric((self._kem.spec.rank - 1) * self._back.each_product.magnitude))

    def build(self) -> RingKernels:
        modular, groups = (
            self._domain.modular,
            [[*self._transforms(), *self._products(), *self._sums()], [*self._encodings()]],
        )
        built = RingKernels(self._kem.ring, self._target, [contract for group in groups for contract, _ in group])
        for group, most_lanes in zip(
            groups, (self._domain.most_lanes, SHORT_VECTOR_BITS // modular.lane_bits), strict=True
        ):
            for contract, builder in group:
                built.add(contract.name, modular, most_lanes, builder)
        return built

    def describe(self) -> dict[str, object]:
        return self._back.describe({"ntt": self._forward})

    def _coeffs(self, name: str, size: int, takes: str = "", gives: str = "", **more: object) -> Parameter:
        item, access = self._kem.ring.lane_bits // 8, "inout" if takes and gives else "in" if takes else "out"
        return buffer(name, size * item, access, "coeffs", item_bytes=item, takes=takes, gives=gives, **more)

    def _transforms(self) -> Iterator[_Entry]:
        n, layout, coeffs = self._kem.spec.n, self._domain.layout, self._coeffs
        yield (
            internal("ntt", "The forward transform.", coeffs("a", n, "signed", "ntt")),
            partial(in_place, plan=self._forward),
        )
        summary = "The inverse transform of a sum of products."
        yield (
            internal("invntt", summary, coeffs("a", n, "product", "invntt")),
            partial(in_place, plan=self._back.inverse),
        )
        reordering = partial(internal, may_alias=(("r", "a"),))
        yield (
            reordering(
                "export", "To the standard order, reduced.", coeffs("r", n, gives="reduced"), coeffs("a", n, "any")
            ),
            partial(emit_reordering, tree=self._kem.tree, n=n, layout=layout.to_standard, reduces=True),
        )
        if self.is_reordered or not self._streams:
            yield (
                reordering(
                    "import",
                    "From the standard order.",
                    coeffs("r", self.part, gives="fields"),
                    coeffs("a", self.part, "fields"),
                ),
                partial(emit_reordering, tree=self._kem.tree, n=self.part, layout=layout.from_standard, reduces=False),
            )

    def _products(self) -> Iterator[_Entry]:
        spec, back, coeffs = self._kem.spec, self._back, self._coeffs
        if not self._streams:
            rows = [coeffs(name, spec.n, "ntt", repeated=True) for name in "ab"]
            contract = internal(
                "dot", "The sum of k products.", coeffs("r", spec.n, gives="product"), *rows, count("k", spec.rank)
            )
            yield (
                contract,
                lambda lanes: back.products(lanes, back.summed).emit_sum(spec.rank, self._kem.ring.poly_bytes),
            )
            return
        factors = [coeffs(name, self.part, "ntt") for name in "ab"] + [
            count("part", spec.n // self.part - 1)
        ] * self.names_part
        for name, summary, takes in (("multiply", "r = a * b", ""), ("multiply_add", "r += a * b", "sum")):
            r, aliases = coeffs("r", self.part, takes, "any"), (("r", "a"), ("r", "b"))
            contract = internal(name, f"{summary}, up to {spec.rank} products in all.", r, *factors, may_alias=aliases)
            yield contract, partial(self._emit_part, contract=contract, added=self.ranges.get(takes))

    def _emit_part(self, lanes: Lanes, contract: Contract, added: Interval | None) -> None:
        back, domain = self._back, self._domain
        limit = back.limit if back.each_product is None else domain.modular.lane if added else back.each_product

        def products(into: Lanes) -> Products:
            return Products(into, domain.tree, domain.layout.order, back.single, limit, self.part)

        own = products(lanes)
        if self.names_part:
            trial = products(self._target.lanes(contract, domain.modular, TablePool("trial"), domain.most_lanes))
            trial.emit_single(added)
            own.skip(lanes.scalar("part"), contract.counts[-1], trial.table_bytes)
        own.emit_single(added)

    def _sums(self) -> Iterator[_Entry]:
        kem, undo = self._kem, pow(self._domain.modular.product_factor, -1, self._kem.spec.q)
        sums = {
            "add_noise": ("r = a + b.", self.part, [("invntt", 1), ("noise", 1)]),
            "add_message": (
                f"r = a + b {'-' if kem.is_aigis else '+'} c.",
                self.part,
                [("invntt", 1), ("noise", 1), ("reduced", -1 if kem.is_aigis else 1)],
            ),
            "subtract": ("r = a - b.", self.part, [("invntt", 1), ("reduced", -1)]),
        }
        if not kem.is_aigis and self._streams:
            sums["scale"] = ("r = a, scaled so that its products carry no factor.", kem.spec.n, [("ntt", undo)])
        elif not kem.is_aigis:
            sums["add_error"] = (
                "r = a + b, with a's product factor cancelled.",
                kem.spec.n,
                [("product", undo), ("ntt", 1)],
            )
        for name, (summary, size, terms) in sums.items():
            inputs = [self._coeffs(letter, size, takes) for letter, (takes, _) in zip("abc", terms, strict=False)]
            aliases = tuple(("r", each.name) for each in inputs)
            contract = internal(name, summary, self._coeffs("r", size, gives="reduced"), *inputs, may_alias=aliases)
            yield contract, partial(_emit_sum, n=size, terms=[(self.ranges[takes], factor) for takes, factor in terms])

    def _encodings(self) -> Iterator[_Entry]:
        spec, bits, size = self._kem.spec, self._kem.ring.field_bits, self.part
        names = {bits: ("pack", "unpack")} | {
            d: (f"compress_{d}", f"decompress_{d}") for d in (1, spec.d_t, spec.d_u, spec.d_v) if d
        }
        for width, (encode, decode) in names.items():
            rounds, packed = width < bits, size * width // 8
            yield (
                internal(
                    encode, f"To {width} bits each.", buffer("out", packed, "out"), self._coeffs("a", size, "reduced")
                ),
                partial(emit_encode, n=size, width=width, compress=rounds),
            )
            a = self._coeffs("a", size, gives="reduced" if rounds else "fields")
            yield (
                internal(decode, f"From {width} bits each.", a, buffer("in", packed)),
                partial(emit_decode, n=size, width=width, decompress=rounds),
            )
        if not self._kem.is_aigis:
            parameters = self._coeffs("a", size, "fields"), Parameter(name="bound", kind="int32", secret=False)
            contract = internal("check_bound", "Returns 1 if a value reaches the bound.", *parameters, returns="int")
            yield contract, partial(pointwise.emit_check_bound, n=size)


def _emit_sum(lanes: Lanes, n: int, terms: Sequence[tuple[Interval, int]]) -> None:
    def total(*values: Reg) -> Reg:
        (first, *rest) = (
            (scaled(lanes, Ranged(value, bound), abs(factor)), factor < 0)
            for value, (bound, factor) in zip(values, terms, strict=True)
        )
        result = first[0]
        for value, subtracts in rest:
            result = combined(lanes, result, value, subtracts)
        return canonical(lanes, result)

    pointwise.emit_map(
        lanes, n, lanes.pointer("r"), list(map(lanes.pointer, "abc"[: len(terms)])), 8 + 3 * len(terms), total
    )
