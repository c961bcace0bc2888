"""The functions of a ring bundle."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

from kernwright.contracts import Call, Contract, Parameter, buffer, coefficients, count
from kernwright.families.ring.build.definition import Ring
from kernwright.library.packing.staging import packed_bytes

RANGE_MEANINGS = {
    "any": "any values",
    "signed": "in (-q, q)",
    "small": "in [-SMALL, SMALL]",
    "reduced": "in [0, q)",
    "centered": "in (-q/2, q/2]",
    "fields": "the raw fields, which may reach q or more",
    "ntt": "within +-NTT_BOUND",
    "product": "this target's base product, within +-PRODUCT_BOUND, or reduced",
    "invntt": "within +-INVNTT_BOUND",
    "zero": "all zero",
    "rounded": "in [0, q / 2^d + 1/2)",
    "remainder": "in (-2^d / 2, 2^d / 2]",
    "high": "in [0, (q - 1) / (2 gamma2))",
    "low": "in [-gamma2, gamma2]",
    "hint": "0 or 1",
}
ALIGNMENT = 64
_Order = Literal["standard", "target"]
_EITHER_OPERAND, _THE_OPERAND = (("r", "a"), ("r", "b")), (("r", "a"),)


class Sizes(NamedTuple):
    """In bytes, on all targets."""

    transformed: int
    work: int

    @property
    def is_aligned(self) -> bool:
        return self.transformed % ALIGNMENT == 0

    @property
    def residues(self) -> dict[int, int]:
        """How many a transformed value holds, by their width in bits."""
        return {bits: 8 * self.transformed // bits for bits in (16, 32)}


def ring_contracts(ring: Ring, sizes: Sizes) -> list[Contract]:
    functions = _Functions(ring, sizes)
    common = [*functions.products(), *functions.coefficients(), *functions.encodings(), *functions.rounding()]
    return [*common, *functions.transform_domain()] if ring.tree else common


def residue_contracts(ring: Ring, sizes: Sizes, item_bytes: int) -> list[Contract]:
    """What one target's glue calls, in a ring with auxiliary primes."""
    return list(_Functions(ring, sizes).residues(item_bytes))


def _contract(name: str, summary: str, *parameters: Parameter, calls: str = "", **more: Any) -> Contract:
    """`calls` is written as `copy t a; ntt t`. An argument `work+64` is so many bytes into that buffer."""
    steps = [step.split() for step in calls.split(";") if step]
    glue = tuple(Call(function=words[0], arguments=tuple(words[1:])) for words in steps)
    return Contract(name=name, summary=summary, parameters=parameters, calls=glue, **more)


class _Functions:
    def __init__(self, ring: Ring, sizes: Sizes) -> None:
        self._ring, self._spec, self._sizes = ring, ring.spec, sizes
        self._k = count("k", ring.spec.rank)
        self._r = self._poly("r", gives="reduced")

    def _poly(self, name: str, takes: str = "", gives: str = "", order: _Order = "standard", **more: Any) -> Parameter:
        fields = {"takes_order": order, "gives_order": order} | more
        return coefficients(name, self._spec.n, self._ring.lane_bits // 8, takes, gives).model_copy(update=fields)

    def _glue(self) -> dict[str, str]:
        if self._ring.tree:
            return {
                "poly_mul": "copy work b; copy r a; ntt work; ntt r; basemul r r work; wipe work; "
                "invntt_product r; reduce r",
                "transform": "copy t a; ntt t",
                "transform_small": "copy t b; ntt t",
                "inner_product": "basemul_acc r a b k; invntt_product r; reduce r",
            }
        small, second = "forward_small" if self._spec.small else "forward", f"work+{self._sizes.transformed}"
        return {
            "poly_mul": f"forward work a; {small} {second} b; product work work {second}; finish r work",
            "transform": "forward t a",
            "transform_small": f"{small} t b",
            "inner_product": "products work a b k; finish r work",
        }

    def products(self) -> Iterator[Contract]:
        poly, r, glue, within = self._poly, self._r, self._glue(), "ntt" if self._ring.tree else ""
        a, b = poly("a", "signed"), poly("b", "small" if self._spec.small else "signed")
        opaque = partial(poly, order="target", kind="transformed", size=self._sizes.transformed)
        t, work = opaque("t", gives=within), poly("work", kind="work", size=self._sizes.work)
        rows = [opaque(name, within, access="in", repeated=True) for name in "ab"]
        yield _contract("poly_mul", "r = a * b.", r, a, b, work, may_alias=_EITHER_OPERAND, calls=glue["poly_mul"])
        for name, which, factor in (("transform", "first", a), ("transform_small", "second", b)):
            yield _contract(name, f"Prepares a {which} factor for inner_product.", t, factor, calls=glue[name])
        summary = "r = a[0] * b[0] + ... + a[k-1] * b[k-1]."
        yield _contract("inner_product", summary, r, *rows, self._k, work, calls=glue["inner_product"])

    def residues(self, item_bytes: int) -> Iterator[Contract]:
        own = partial(self._poly, kind="residues", size=self._sizes.transformed, item_bytes=item_bytes)
        internal, r = partial(_contract, public=False), own("r")
        for name, takes in (("forward", "signed"), ("forward_small", "small"))[: 1 + bool(self._spec.small)]:
            yield internal(name, "The transforms of a, prime by prime.", own("t"), self._poly("a", takes))
        factors = [own(name, access="in") for name in "ab"]
        yield internal("product", "r = a * b, residue by residue.", r, *factors, may_alias=_EITHER_OPERAND)
        rows = [own(name, access="in", repeated=True) for name in "ab"]
        yield internal("products", "The sum of k such products.", r, *rows, self._k)
        work = own("work", access="inout", size=self._sizes.work)
        yield internal("finish", "From the product at the start of work to r. Wipes work.", self._r, work)

    def coefficients(self) -> Iterator[Contract]:
        poly, a = self._poly, self._poly("a", "any")
        yield _contract("reduce", "Reduces every coefficient modulo q.", poly("a", "any", "reduced"))
        for name, sign in (("add", "+"), ("sub", "-")):
            summary = f"r = a {sign} b, in either domain."
            yield _contract(name, summary, self._r, a, poly("b", "any"), may_alias=_EITHER_OPERAND)
        yield _contract("center", "Subtracts q from every coefficient above q/2.", poly("a", "reduced", "centered"))
        yield _contract(
            "norm_squared", "Returns the sum of the stored values' squares, saturating.", a, returns="uint64_t"
        )
        summary = "Returns 0 if every stored value has a magnitude below bound, else 1."
        yield _contract("check_bound", summary, a, Parameter(name="bound", kind="int32", secret=False), returns="int")

    def encodings(self) -> Iterator[Contract]:
        def pair(width: int, encode: tuple[str, str], decode: tuple[str, str], gives: str) -> Iterator[Contract]:
            out = buffer("out", packed_bytes(self._spec.n, width), "out")
            yield _contract(*encode, out, self._poly("a", "reduced"))
            yield _contract(*decode, self._poly("a", gives=gives), buffer("in", out.size))

        bits = self._ring.field_bits
        packing = f"Writes {bits} bits of each coefficient, lowest first."
        yield from pair(bits, ("pack", packing), ("unpack", "Undoes pack."), "fields")
        for d in self._spec.compress:
            rounding = f"Packs round(x * 2^{d} / q) mod 2^{d} of each coefficient, lowest bit first."
            scaling = f"Unpacks each field y as round(y * q / 2^{d})."
            yield from pair(d, (f"compress_{d}", rounding), (f"decompress_{d}", scaling), "reduced")
        for name, fields in self._ring.packings.items():
            value = "each coefficient" if fields.top is None else f"{fields.top} less each coefficient"
            out = buffer("out", packed_bytes(self._spec.n, fields.width), "out")
            summary = f"Writes {value} in {fields.width} bits, lowest first."
            yield _contract(f"pack_{name}", summary, out, self._poly("a", fields.name))
            unpacked = self._poly("a", gives=fields.name)
            yield _contract(f"unpack_{name}", f"Undoes pack_{name}.", unpacked, buffer("in", out.size))

    def rounding(self) -> Iterator[Contract]:
        poly, spec, a = self._poly, self._spec, self._poly("a", "reduced")
        if spec.power2round:
            parts = poly("high", gives="rounded"), poly("low", gives="remainder")
            summary = f"Power2Round of FIPS 204, with d = {spec.power2round}: a = high * 2^d + low."
            yield _contract("power2round", summary, *parts, a, may_alias=(("high", "a"),))
        if spec.gamma2:
            parts = poly("high", gives="high"), poly("low", gives="low")
            summary = f"Decompose of FIPS 204, with gamma2 = {spec.gamma2}: a = high * 2 gamma2 + low modulo q."
            yield _contract("decompose", summary, *parts, a, may_alias=(("high", "a"),))
            for part in ("high", "low"):
                summary = f"The {part} part of decompose alone."
                yield _contract(f"{part}_bits", summary, poly("r", gives=part), a, may_alias=_THE_OPERAND)
            summary = "MakeHint of FIPS 204: 1 where adding z to a changes its high part."
            yield _contract(
                "make_hint", summary, poly("r", gives="hint"), poly("z", "signed"), a, may_alias=_THE_OPERAND
            )
            summary = "UseHint of FIPS 204: the high part of a, or where h is 1, the next nearest one."
            yield _contract("use_hint", summary, poly("r", gives="high"), poly("h", "hint"), a, may_alias=_THE_OPERAND)

    def transform_domain(self) -> Iterator[Contract]:
        poly, own = self._poly, partial(self._poly, order="target")
        product, factors = own("r", gives="product"), [own(name, "ntt") for name in "ab"]
        copied = poly("r", gives="any"), poly("a", "any")
        yield _contract("copy", "r = a.", *copied, may_alias=_THE_OPERAND, public=False)
        yield _contract("wipe", "r = 0.", poly("r", gives="zero"), public=False)
        yield _contract("ntt", "The forward transform.", own("a", "signed", "ntt", takes_order="standard"))
        yield _contract("invntt", "Undoes ntt, modulo q.", own("a", "ntt", "invntt", gives_order="standard"))
        summary = "r = a * b in the transform domain, times this target's product factor."
        yield _contract("basemul", summary, product, *factors, may_alias=_EITHER_OPERAND)
        summary = "Like basemul, for the sum over k consecutive pairs of polynomials."
        yield _contract("basemul_acc", summary, product, *(own(name, "ntt", repeated=True) for name in "ab"), self._k)
        summary = "Adds one more product to a base product."
        yield _contract("basemul_add", summary, own("r", "product", "product"), *factors, may_alias=_EITHER_OPERAND)
        summary = "The inverse transform of a base product, with the product factor cancelled."
        yield _contract("invntt_product", summary, own("a", "product", "invntt", gives_order="standard"))
        summary = "Cancels the product factor, to give what ntt would for the product."
        yield _contract("from_product", summary, own("a", "product", "reduced"))
        summary = "From this target's order to that of FIPS 203 and 204, reduced."
        yield _contract("ntt_export", summary, self._r, own("a", "any"), may_alias=_THE_OPERAND)
        summary = "From the order of FIPS 203 and 204 to this target's."
        yield _contract("ntt_import", summary, own("r", gives="reduced"), poly("a", "reduced"), may_alias=_THE_OPERAND)
