"""A KEM's ring kernels on one target. Their ranges fit together at the spec's rank."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import lcm

from kernwright.arithmetic.interval import Interval
from kernwright.contracts import Parameter, buffer, coefficients, count, internal
from kernwright.families.kem.build.definition import Kem
from kernwright.lang.kernel import Kernel
from kernwright.lang.polynomials import Sum
from kernwright.lang.program import Value
from kernwright.lang.shape import SHORT_VECTORS
from kernwright.library import pointwise
from kernwright.library.packing.encoding import emit_decode, emit_encode
from kernwright.library.transforms.description import domain_notes
from kernwright.library.transforms.domain import Domain, ProductsAndInverse
from kernwright.library.transforms.products import Products
from kernwright.library.transforms.transform import emit_reordering, in_place
from kernwright.library.translation_unit import ModularKernel, TranslationUnit
from kernwright.library.zq import Zq
from kernwright.targets.target import Target

_WORD_PART = 32
_RANGES = {"dot": "product", "decompress": "reduced", "ntt": "ntt", "invntt": "invntt", "noise": "noise"}  # by kernel


class Arithmetic:
    """Where a target has no vectors, most kernels take a `part` of a polynomial, so that nothing long is kept."""

    def __init__(self, kem: Kem, target: Target, streams: bool) -> None:
        spec, ring = kem.spec, kem.ring
        self._kem, self._target, self._streams = kem, target, streams
        self._domain = domain = Domain(kem.tree, target, ring.lane_bits, kem.tree.splitting.most_lanes, None)
        order = domain.layout.order.tolist()
        self.conventions = {"order": order, "product_factor": domain.modular.product_factor}
        self.is_reordered = order != sorted(order)
        self.part = spec.n if domain.shape.lanes > 2 else lcm(_WORD_PART, len(order), 2 * kem.tree.base_degree)
        self.names_part = self.part < spec.n and kem.tree.base_degree > 1  # a product must find its constants
        noise = max(spec.eta_s, spec.eta_e)
        self._forward = domain.forward(max(spec.q - 1, noise))
        fields = Interval(0, (1 << ring.field_bits) - 1)
        factors = self._forward.output.hull(fields)
        self._back = ProductsAndInverse(domain, factors, spec.rank, adds=True, streamed=streams)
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

    def add_to(self, unit: TranslationUnit) -> dict[str, object]:
        """Returns its choices."""
        modular, lanewise = self._domain.modular, [*self._transforms(), *self._products(), *self._sums()]
        unit.add_modular(modular, self._domain.most_bits, lanewise)
        unit.add_modular(modular, SHORT_VECTORS, self._encodings())
        choices = self._back.describe({"ntt": self._forward}) | {"rounding": unit.rounding()}
        notes = domain_notes(modular, choices)
        unit.notes |= {"ntt": notes["ntt"], "invntt": notes["invntt_product"]}
        return choices

    def _coeffs(self, name: str, size: int, takes: str = "", gives: str = "", **more: object) -> Parameter:
        return coefficients(name, size, self._kem.ring.lane_bits // 8, takes, gives, **more)

    def _transforms(self) -> Iterator[ModularKernel]:
        n, part, layout, coeffs = self._kem.spec.n, self.part, self._domain.layout, self._coeffs
        summary = f"The forward transform modulo {self._kem.spec.q}, into the target's order."
        yield internal("ntt", summary, coeffs("a", n, "signed", "ntt")), partial(in_place, plan=self._forward)
        summary = "The inverse transform of a sum of products, which cancels their factor."
        contract = internal("invntt", summary, coeffs("a", n, "product", "invntt"))
        yield contract, partial(in_place, plan=self._back.inverse)
        reordering, emit = partial(internal, may_alias=(("r", "a"),)), partial(emit_reordering, tree=self._kem.tree)
        summary = "A transformed polynomial from the target's order to the standard one, reduced."
        contract = reordering("export", summary, coeffs("r", n, gives="reduced"), coeffs("a", n, "any"))
        yield contract, partial(emit, n=n, layout=layout.to_standard, reduces=True)
        if self.is_reordered or not self._streams:
            summary = "Transformed values from the standard order to the target's."
            contract = reordering("import", summary, coeffs("r", part, gives="fields"), coeffs("a", part, "fields"))
            yield contract, partial(emit, n=part, layout=layout.from_standard, reduces=False)

    def _products(self) -> Iterator[ModularKernel]:
        spec, back, coeffs, poly_bytes = self._kem.spec, self._back, self._coeffs, self._kem.ring.poly_bytes
        factor = self._domain.modular.product_factor
        carried = f" Each carries the factor {factor}." if factor != 1 else ""
        if not self._streams:
            rows = [coeffs(name, spec.n, "ntt", repeated=True) for name in "ab"]
            summary = f"The sum of k products of transformed polynomials.{carried}"
            contract = internal("dot", summary, coeffs("r", spec.n, gives="product"), *rows, count("k", spec.rank))
            yield contract, lambda z: back.products(z, back.summed).emit_sum(poly_bytes)
            return
        factors = [coeffs(name, self.part, "ntt") for name in "ab"]
        if self.names_part:
            factors.append(count("part", spec.n // self.part - 1))
        for name, formula, takes in (("multiply", "r = a * b", ""), ("multiply_add", "r += a * b", "sum")):
            summary = f"{formula} on transformed values, up to {spec.rank} products in all.{carried}"
            r, aliases = coeffs("r", self.part, takes, "any"), (("r", "a"), ("r", "b"))
            contract = internal(name, summary, r, *factors, may_alias=aliases)
            yield contract, partial(self._emit_part, added=self.ranges.get(takes))

    def _emit_part(self, z: Zq, added: Interval | None) -> None:
        back, domain = self._back, self._domain
        limit = back.limit if back.each_product is None else domain.modular.lane if added else back.each_product

        def products(into: Zq) -> Products:
            return Products(into, domain.tree, domain.layout.order, back.single, limit, self.part)

        own = products(z)
        if self.names_part:
            trial = products(Zq(Kernel(z.k.shape, z.k.contract), z.modular, is_one_of_many=True))
            trial.emit_single(added)
            own.skip("part", trial.table_bytes)
        own.emit_single(added)

    def _sums(self) -> Iterator[ModularKernel]:
        kem, undo = self._kem, pow(self._domain.modular.product_factor, -1, self._kem.spec.q)
        formulas = (x for _, procedure in kem.scheme.procedures() for x in procedure.polynomials())
        for name, x in {x.kernel: x for x in formulas if isinstance(x, Sum)}.items():
            terms = [(_RANGES[term.maker], sign) for term, sign in zip(x.operands, x.signs, strict=True)]
            size, signs = self.part, zip("bc", x.signs[1:], strict=False)
            formula, remark = "a" + "".join(f" {'+' if sign > 0 else '-'} {letter}" for letter, sign in signs), ""
            if name == "add_error":
                size, remark = kem.spec.n, " That cancels the factor of a product." if undo != 1 else ""
                formula, terms = f"{undo} {formula}", [("product", undo), *terms[1:]]
                if self._streams:
                    name, formula, terms = "scale", f"{undo} a", [("ntt", undo)]
            summary = f"r = {formula} modulo {kem.spec.q}.{remark}"
            inputs = [self._coeffs(letter, size, takes) for letter, (takes, _) in zip("abc", terms, strict=False)]
            aliases = tuple(("r", each.name) for each in inputs)
            contract = internal(name, summary, self._coeffs("r", size, gives="reduced"), *inputs, may_alias=aliases)
            yield contract, partial(_emit_sum, n=size, terms=[(self.ranges[takes], factor) for takes, factor in terms])

    def _encodings(self) -> Iterator[ModularKernel]:
        spec, bits, size = self._kem.spec, self._kem.ring.field_bits, self.part
        widths = [width for width in (1, spec.d_t, spec.d_u, spec.d_v) if width]
        names = {bits: ("pack", "unpack")} | {d: (f"compress_{d}", f"decompress_{d}") for d in widths}
        for width, (encode, decode) in names.items():
            rounds, packed, fields = width < bits, size * width // 8, f"{width}-bit fields, lowest bit first"
            summary = f"Packs {f'round(x * 2^{width} / {spec.q})' if rounds else 'each x'} into {fields}."
            contract = internal(encode, summary, buffer("out", packed, "out"), self._coeffs("a", size, "reduced"))
            yield contract, partial(emit_encode, n=size, width=width, compress=rounds)
            summary = f"Unpacks {fields}{f', as round(x * {spec.q} / 2^{width})' if rounds else ''}."
            a = self._coeffs("a", size, gives="reduced" if rounds else "fields")
            contract = internal(decode, summary, a, buffer("in", packed))
            yield contract, partial(emit_decode, n=size, width=width, decompress=rounds)
        if not self._kem.is_aigis:
            parameters = self._coeffs("a", size, "fields"), Parameter(name="bound", kind="int32", secret=False)
            contract = internal("check_bound", "Returns 1 if a value reaches the bound.", *parameters, returns="int")
            yield contract, partial(pointwise.emit_check_bound, n=size)


def _emit_sum(z: Zq, n: int, terms: Sequence[tuple[Interval, int]]) -> None:
    def total(*values: Value) -> Value:
        result, *rest = (
            z.scaled(x.within(bound), abs(factor)) for x, (bound, factor) in zip(values, terms, strict=True)
        )
        for value, (_, factor) in zip(rest, terms[1:], strict=True):
            result = z.combined(result, value, factor < 0)
        return z.canonical(result)

    inputs = [z.k.pointers[name] for name in "abc"[: len(terms)]]
    pointwise.emit_map(z, n, z.k.pointers["r"], inputs, 8 + 3 * len(terms), total)
