"""The functions of a ring bundle."""

from typing import Any, Literal

from kernwright.contracts import Call, Contract, Parameter
from kernwright.kernels.ring.feasibility import field_bits
from kernwright.spec.models import RingSpec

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
}
_Order = Literal["standard", "target"]


def _calls(*lines: str) -> tuple[Call, ...]:
    return tuple(Call(function=line.split()[0], arguments=tuple(line.split()[1:])) for line in lines)


def ring_contracts(spec: RingSpec) -> list[Contract]:
    n, second = spec.n, "small" if spec.small else "signed"

    def poly(name: str, takes: str = "", gives: str = "", order: _Order = "standard", **more: Any) -> Parameter:
        access = "inout" if takes and gives else "in" if takes else "out"
        fields = {"kind": "coeffs", "access": access, "takes_order": order, "gives_order": order} | more
        return Parameter(name=name, size=2 * n, takes=takes, gives=gives, **fields)

    def contract(name: str, summary: str, *parameters: Parameter, **more: Any) -> Contract:
        return Contract(name=name, summary=summary, parameters=parameters, **more)

    def encoding(encode: str, decode: str, width: int, how: str, back: str, gives: str) -> list[Contract]:
        out = Parameter(name="out", kind="bytes", access="out", size=n * width // 8)
        source = Parameter(name="in", kind="bytes", size=out.size)
        return [contract(encode, how, out, poly("a", "reduced")), contract(decode, back, poly("a", gives=gives), source)]

    k = Parameter(name="k", kind="count", size=spec.rank, secret=False)
    work = Parameter(name="work", kind="work", access="out", size=2 * n)
    r, operands = poly("r", gives="reduced"), (("r", "a"), ("r", "b"))
    factors = [poly(name, "ntt", order="target") for name in "ab"]
    rows = [poly(name, "ntt", order="target", repeated=True) for name in "ab"]
    product = poly("r", gives="product", order="target")
    prepared = poly("t", gives="ntt", order="target", kind="transformed")
    bits = field_bits(spec.q)
    contracts = [
        contract(
            "poly_mul", "r = a * b.", r, poly("a", "signed"), poly("b", second), work.model_copy(update={"gives": "zero"}),
            may_alias=operands,
            calls=_calls("copy work b", "copy r a", "ntt work", "ntt r", "basemul r r work", "wipe work", "invntt_product r", "reduce r"),
        ),
        contract("transform", "Prepares a first factor for inner_product.", prepared, poly("a", "signed"), calls=_calls("copy t a", "ntt t")),
        contract("transform_small", "Prepares a second factor for inner_product.", prepared, poly("b", second), calls=_calls("copy t b", "ntt t")),
        contract(
            "inner_product", "r = a[0] * b[0] + ... + a[k-1] * b[k-1].",
            r, *(row.model_copy(update={"kind": "transformed"}) for row in rows), k, work,
            calls=_calls("basemul_acc r a b k", "invntt_product r", "reduce r"),
        ),
        contract("reduce", "Reduces every coefficient modulo q.", poly("a", "any", "reduced")),
        contract("add", "r = a + b, in either domain.", r, poly("a", "any"), poly("b", "any"), may_alias=operands),
        contract("sub", "r = a - b, in either domain.", r, poly("a", "any"), poly("b", "any"), may_alias=operands),
        contract("center", "Subtracts q from every coefficient above q/2.", poly("a", "reduced", "centered")),
        contract("norm_squared", "Returns the sum of the squares of the stored values.", poly("a", "any"), returns="uint64_t"),
        contract(
            "check_bound", "Returns 0 if every stored value has a magnitude below bound, else 1.",
            poly("a", "any"), Parameter(name="bound", kind="int32", secret=False), returns="int",
        ),
        *encoding("pack", "unpack", bits, f"Writes {bits} bits of each coefficient, lowest first.", "Undoes pack.", "fields"),
        contract("ntt", "The forward transform.", poly("a", "signed", "ntt", gives_order="target")),
        contract("invntt", "Undoes ntt, modulo q.", poly("a", "ntt", "invntt", takes_order="target")),
        contract("basemul", "r = a * b in the transform domain, times this target's product factor.", product, *factors, may_alias=operands),
        contract("basemul_acc", "Like basemul, for the sum over k consecutive pairs of polynomials.", product, *rows, k),
        contract("basemul_add", "Adds one more product to a base product.", poly("r", "product", "product", "target"), *factors, may_alias=operands),
        contract(
            "invntt_product", "The inverse transform of a base product, with the product factor cancelled.",
            poly("a", "product", "invntt", takes_order="target"),
        ),
        contract("from_product", "Cancels the product factor, to give what ntt would for the product.", poly("a", "product", "reduced", "target")),
        contract("ntt_export", "From this target's order to that of FIPS 203, reduced.", r, poly("a", "any", order="target"), may_alias=operands[:1]),
        contract(
            "ntt_import", "From the order of FIPS 203 to this target's.",
            poly("r", gives="reduced", order="target"), poly("a", "reduced"), may_alias=operands[:1],
        ),
        contract("copy", "r = a.", poly("r", gives="any"), poly("a", "any"), may_alias=operands[:1], public=False),
        contract("wipe", "r = 0.", poly("r", gives="zero"), public=False),
    ]  # fmt: skip
    for width in spec.compress:
        rounding = f"Packs round(x * 2^{width} / q) mod 2^{width} of each coefficient, lowest bit first."
        scaling = f"Unpacks each field y as round(y * q / 2^{width})."
        contracts += encoding(f"compress_{width}", f"decompress_{width}", width, rounding, scaling, "reduced")
    return contracts
