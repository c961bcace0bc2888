"""The ring functions in terms of the reference models."""

from collections.abc import Callable
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from kernwright.families.ring.check.cases import Inputs
from kernwright.families.ring.model import rounding
from kernwright.families.ring.model.reading import reference_ring
from kernwright.families.ring.model.rings import Poly
from kernwright.families.ring.spec import RingSpec

_EDGES = 1024
_EACH_VALUE = {
    "reduce",
    "add",
    "sub",
    "center",
    "from_product",
    "pack",
    "unpack",
    "compress",
    "decompress",
    "ntt_export",
    "pack_signed",
    "unpack_signed",
    "power2round",
    "decompose",
    "high_bits",
    "low_bits",
    "make_hint",
    "use_hint",
}


def _as_bytes(values: Poly) -> bytes:
    return values.astype(np.uint8).tobytes()


def _as_array(data: bytes) -> Poly:
    return np.frombuffer(data, dtype=np.uint8).astype(np.int64)


class Expected(NamedTuple):
    """Of the function's first parameter or its first two, or of its return value."""

    value: Poly | tuple[Poly, Poly] | int
    modulus: int | None = None  # if given, any congruent value within the contract's range is right


def fields_of(function: str, q: int) -> tuple[int, int | None]:
    """The width of what a function packs or unpacks, by its name; and what its values are subtracted from."""
    numbers = [int(word) for word in function.split("_") if word.isdigit()]
    if len(numbers) == 2:
        return sum(numbers).bit_length(), numbers[1]
    return numbers[0] if numbers else (q - 1).bit_length(), None


class RingOracle:
    def __init__(self, spec: RingSpec) -> None:
        (self._ring, self.transform), self.n = reference_ring(spec), spec.n
        self._d, self._gamma2 = spec.power2round or 1, spec.gamma2 or 1

    def acts_on_each_value(self, function: str) -> bool:
        """Whether trying every value of an input covers what the function can do with it."""
        return function.rstrip("_0123456789") in _EACH_VALUE

    def width(self, function: str) -> int:
        """Of the fields that it packs or unpacks, if any."""
        return fields_of(function, self._ring.q)[0]

    def edges(self, function: str) -> list[int]:
        """Values at which a result steps: multiples of q and their halves, and where compression rounds up."""
        q, steps = self._ring.q, 1 << self.width(function)
        if function.endswith(("round", "decompose", "bits", "hint")):
            half = 1 << self._d - 1 if function == "power2round" else self._gamma2
            return [half * k for k in set(np.linspace(0, q // half, _EDGES, dtype=np.int64).tolist())]
        multiples = np.linspace(-(1 << 32) // q, (1 << 32) // q, _EDGES, dtype=np.int64).tolist()
        roundings = np.linspace(0, steps - 1, _EDGES, dtype=np.int64).tolist()
        return [*{k * q // 2 for k in (*multiples, -2, -1, 1, 2)}, *{(2 * y + 1) * q // (2 * steps) for y in roundings}]

    def sum_of_products(self, a: Poly, b: Poly, multiply: Callable[..., Poly] | None = None) -> Poly:
        """Of consecutive polynomials, in the ring unless another product is given."""
        pairs = zip(a.reshape(-1, self.n), b.reshape(-1, self.n), strict=True)
        return self._ring.reduce(sum(starmap(multiply or self._ring.multiply, pairs), np.zeros(self.n, dtype=np.int64)))

    def _in_the_domain(self, given: dict[str, Any], factor: int) -> dict[str, Callable[[], Poly]]:
        if (domain := self.transform) is None:
            return {}
        a, b = given.get("a"), given.get("b")  # type: (Any, Any)
        undo = pow(factor, -1, self._ring.q)
        return {
            "transform": lambda: domain.ntt(a),
            "transform_small": lambda: domain.ntt(b),
            "inner_product": lambda: domain.invntt(self.sum_of_products(a, b, domain.basemul)),
            "ntt": lambda: domain.ntt(a),
            "invntt": lambda: domain.invntt(a),
            "basemul": lambda: domain.basemul(a, b) * factor,
            "basemul_acc": lambda: self.sum_of_products(a, b, domain.basemul) * factor,
            "basemul_add": lambda: given["r"] + domain.basemul(a, b) * factor,
            "invntt_product": lambda: domain.invntt(a * undo),
            "from_product": lambda: a * undo,
        }

    def expect(self, function: str, inputs: Inputs, product_factor: int) -> Expected:
        """Inputs and result are in the standard order."""
        ring, given = self._ring, dict[str, Any](inputs)
        a, b = given.get("a"), given.get("b")  # type: (Any, Any)
        name, (width, top) = function.rstrip("_0123456789"), fields_of(function, ring.q)
        congruent: dict[str, Callable[[], Poly]] = {
            "poly_mul": lambda: ring.multiply(a, b),
            "add": lambda: a + b,
            "sub": lambda: a - b,
            **dict.fromkeys(("reduce", "ntt_export", "ntt_import"), lambda: a),
            **self._in_the_domain(given, product_factor),
        }
        exact: dict[str, Callable[[], Poly | tuple[Poly, Poly] | int]] = {
            "center": lambda: ring.center(a),
            "norm_squared": lambda: ring.norm_squared(a),
            "check_bound": lambda: ring.check_bound(a, given["bound"]),
            **dict.fromkeys(("pack", "pack_signed"), lambda: _as_array(ring.bit_pack(a, width, top))),
            **dict.fromkeys(("unpack", "unpack_signed"), lambda: ring.bit_unpack(_as_bytes(given["in"]), width, top)),
            "power2round": lambda: rounding.power2round(ring.q, self._d, a),
            "decompose": lambda: rounding.decompose(ring.q, self._gamma2, a),
            "high_bits": lambda: rounding.decompose(ring.q, self._gamma2, a)[0],
            "low_bits": lambda: rounding.decompose(ring.q, self._gamma2, a)[1],
            "make_hint": lambda: rounding.make_hint(ring.q, self._gamma2, given["z"], a),
            "use_hint": lambda: rounding.use_hint(ring.q, self._gamma2, given["h"], a),
            "compress": lambda: _as_array(ring.compress(a, width)),
            "decompress": lambda: ring.decompress(_as_bytes(given["in"]), width),
            "copy": lambda: a,
            "wipe": lambda: np.zeros(self.n, dtype=np.int64),
        }
        return Expected(congruent[name]() % ring.q, ring.q) if name in congruent else Expected(exact[name]())
