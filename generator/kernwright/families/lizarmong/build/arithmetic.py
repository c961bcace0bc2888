"""The byte ring's kernels that work in 16-bit lanes.

No prime below 2^15 holds a product of bytes with a ternary polynomial. So a byte is two signed digits of base 16,
each is multiplied on its own, and a coefficient of either product is at most 8 times the weight.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from kernwright.arithmetic.factor_tree import FactorTree, smallest_root, splittings
from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.primes import primes_with_root
from kernwright.contracts import Parameter, buffer, coefficients, internal
from kernwright.families.lizarmong.build.definition import LizarMong, Q
from kernwright.families.ring.build.definition import SHORT_Q_LIMIT
from kernwright.lang.program import Value
from kernwright.lang.shape import SHORT_VECTORS
from kernwright.library.packing.encoding import emit_decode, emit_encode
from kernwright.library.pointwise import emit_map
from kernwright.library.transforms.costs import product_cost
from kernwright.library.transforms.domain import Domain, ProductsAndInverse
from kernwright.library.transforms.transform import in_place
from kernwright.library.translation_unit import ModularKernel, TranslationUnit
from kernwright.library.zq import Zq
from kernwright.targets.target import Target

_DIGIT = 8  # the largest magnitude of one
_PLANE_BYTES = 8  # of kwon20's error sampler, which takes each bit plane of so many bytes at once


class _Ending(NamedTuple):
    """What becomes of a product: r = c + sign * product, rounded to a multiple of `step`."""

    summary: str
    sign: int = 0  # 0 where there is no c, and r is the product itself
    step: int = 1
    is_wide: bool = False  # r is coefficients, not bytes


def _signed(x: Value, bits: int) -> Value:
    """Returns the low bits as a signed number, once half their range has been added."""
    return (x & (1 << bits) - 1) - (1 << bits - 1)


def _transform_for(scheme: LizarMong, target: Target) -> FactorTree:
    spec = scheme.spec
    shapes = [each for each in splittings("negacyclic", spec.n) if spec.layers in (None, len(each.radices))]
    if not shapes:
        depths = ", ".join(str(len(each.radices)) for each in splittings("negacyclic", spec.n)[::-1])
        raise spec.error(
            "layers", f"layers = {spec.layers} is no depth of a transform here", f"The choices are {depths}."
        )
    options = [
        (next(primes_with_root(each.order, 2 * _DIGIT * spec.weight + 1, SHORT_Q_LIMIT)), each) for each in shapes
    ]
    prime, splitting = min(options, key=lambda option: product_cost(target, option[1], option[0], 16))
    return FactorTree(prime, splitting, smallest_root(prime, splitting.order))


class ByteRing:
    def __init__(self, scheme: LizarMong, target: Target) -> None:
        self._scheme, self._target, self._n = scheme, target, scheme.spec.n
        tree = _transform_for(scheme, target)
        self._domain = Domain(tree, target, 16, tree.splitting.most_lanes, None)
        self._forward = self._domain.forward(_DIGIT)
        self._back = ProductsAndInverse(self._domain, self._forward.output, 1, adds=False)
        self.auxiliaries = [self._domain.record()] if scheme.spec.constant_time else []
        self.ranges = {
            "bits": Interval(0, 1),
            "digits": Interval.symmetric(_DIGIT),
            "byte": Interval(0, Q - 1),
            "ntt": self._forward.output,
            "product": self._back.limit,
            "invntt": self._back.inverse.output,
            "any": self._domain.modular.lane,
        }

    def describe(self) -> dict[str, object]:
        tree = self._domain.tree
        facts = {"prime": tree.q, "layers": len(tree.layers), "bound": _DIGIT * self._scheme.spec.weight}
        return facts | self._back.describe({"ntt": self._forward})

    def add_to(self, unit: TranslationUnit) -> None:
        own = unit.shape.by_lane_bits[16].modular(Q)
        unit.add_modular(self._domain.modular, self._domain.most_bits, [*self._product(), *self._endings()])
        unit.add_modular(own, SHORT_VECTORS, self._conversions())
        if self._scheme.is_kwon:
            unit.add_modular(own, 16 * _PLANE_BYTES, [self._error_planes()])

    def _coeffs(self, name: str, takes: str = "", gives: str = "") -> Parameter:
        return coefficients(name, self._n, 2, takes, gives)

    def _bytes(self, name: str) -> Parameter:
        return buffer(name, self._n, "out" if name == "r" else "in")

    def _map(self, name: str, summary: str, function: Callable[..., Value], *parameters: Parameter) -> ModularKernel:
        """`function` takes the arithmetic, then a vector of each input. r may be an input of its own kind."""
        r, *inputs = parameters
        aliases = tuple(("r", each.name) for each in inputs if each.kind == r.kind)

        def emit(z: Zq) -> None:
            pointers = [z.k.pointers[each.name] for each in inputs]
            emit_map(z, self._n, z.k.pointers["r"], pointers, 6 * len(inputs), partial(function, z))

        return internal(name, summary, *parameters, may_alias=aliases), emit

    def _product(self) -> Iterator[ModularKernel]:
        if not self._scheme.spec.constant_time:
            return
        back, coeffs, prime = self._back, self._coeffs, self._domain.tree.q
        digits: dict[str, tuple[str, Callable[[Zq, Value], Value]]] = {
            "low_digits": ("Each byte's signed low digit: (a + 8) mod 16 - 8.", lambda z, x: _signed(x + 8, 4)),
            "high_digits": (
                "Each byte's signed high digit, so that a = low + 16 high modulo 256.",
                lambda z, x: _signed(x + 136 >> 4, 4),
            ),
            "signed_bytes": ("Each byte as a signed number.", lambda z, x: _signed(x + 128, 8)),
        }
        for name, (summary, function) in digits.items():
            yield self._map(name, summary, function, coeffs("r", gives="digits"), self._bytes("a"))
        summary = f"The forward transform modulo {prime}, a prime that holds any product of digits and a secret."
        yield internal("ntt", summary, coeffs("a", "digits", "ntt")), partial(in_place, plan=self._forward)
        factors = coeffs("r", gives="product"), coeffs("a", "ntt"), coeffs("b", "ntt")
        summary = f"r = a * b on transformed values modulo {prime}, up to a factor that invntt cancels."
        contract = internal("multiply", summary, *factors, may_alias=(("r", "a"),))
        yield contract, lambda z: back.products(z, back.single).emit_single()
        contract = internal("invntt", f"The inverse transform modulo {prime}.", coeffs("a", "product", "invntt"))
        yield contract, partial(in_place, plan=back.inverse)

    def _endings(self) -> Iterator[ModularKernel]:
        spec = self._scheme.spec
        endings = {
            "end_plainly": _Ending("the product"),
            "end_key": _Ending("c less the product", sign=-1),
            "end_first": _Ending("the product", step=Q // spec.p),
            "end_second": _Ending("c plus the product", sign=1, step=Q // spec.k),
            "end_decryption": _Ending("c plus the product", sign=1, is_wide=True),
        }
        halves = [self._coeffs(name, "invntt") for name in "ab"] if spec.constant_time else [self._bytes("a")]
        for name, ending in endings.items():
            r = self._coeffs("r", gives="byte") if ending.is_wide else self._bytes("r")
            rounded = f", rounded to a multiple of {ending.step}" if ending.step > 1 else ""
            product = f"a + 16 b, each centred modulo {self._domain.tree.q}" if spec.constant_time else "a"
            summary = f"r = {ending.summary} modulo {Q}{rounded}. The product is {product}."
            yield self._map(
                name, summary, partial(self._ended, ending), r, *halves, *([self._bytes("c")] if ending.sign else [])
            )

    def _ended(self, ending: _Ending, z: Zq, *values: Value) -> Value:
        """A lane may wrap here, as only its low byte counts."""
        total = values[0]
        if self._scheme.spec.constant_time:
            low, high = (
                z.exact(x.within(self._back.inverse.output), _DIGIT * self._scheme.spec.weight) for x in values[:2]
            )
            total = low + (high << 4)
        if ending.sign:
            total = values[-1] + total if ending.sign > 0 else values[-1] - total
        return total + ending.step // 2 & Q - ending.step

    def _conversions(self) -> Iterator[ModularKernel]:
        n, coeffs, r = self._n, self._coeffs, self._bytes("r")
        yield self._map("to_bytes", "r = a modulo 256.", lambda z, x: x & Q - 1, r, coeffs("a", "digits"))
        yield self._map("to_top_bits", "r = 128 a.", lambda z, x: x << 7, r, coeffs("a", "bits"))
        contract = internal("from_bits", "Unpacks bits, lowest first.", coeffs("a", gives="bits"), buffer("in", n // 8))
        yield contract, partial(emit_decode, n=n, width=1, decompress=False)
        summary = "Packs a bit for each coefficient, which is 1 from 64 to 191."
        contract = internal("compress_1", summary, buffer("out", n // 8, "out"), coeffs("a", "byte"))
        yield contract, partial(emit_encode, n=n, width=1, compress=True)
        if self._scheme.spec.constant_time:
            maps = coeffs("r", gives="digits"), coeffs("a", "bits"), coeffs("b", "bits")
            summary = "r = 2 b - a: a secret, from the maps of its taken and its positive positions."
            yield self._map("ternary", summary, lambda z, a, b: b + b - a, *maps)

    def _error_planes(self) -> ModularKernel:
        def emit(z: Zq) -> None:
            r, source = z.k.pointers["r"], z.k.pointers["in"]
            with z.k.repeat(self._n // (8 * _PLANE_BYTES), {source: 2 * _PLANE_BYTES, r: 16 * _PLANE_BYTES}):
                for first in range(0, _PLANE_BYTES, z.type.lanes):
                    a, b = z.load(source, first), z.load(source, first + _PLANE_BYTES)
                    for plane in range(8):
                        z.store((a >> plane & 1) - (b >> plane & 1), r, 2 * (_PLANE_BYTES * plane + first))

        summary = "Noise in [-1, 1]: of every 16 bytes, each bit plane of the first eight less that of the others."
        return internal("error", summary, self._coeffs("r", gives="digits"), buffer("in", self._n // 4)), emit
