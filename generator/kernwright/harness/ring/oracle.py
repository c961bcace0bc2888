"""The ring functions in terms of `reference.ring`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kernwright.arithmetic.factor_tree import Integers
from kernwright.bundle.ring_answers import reference_ring
from kernwright.harness.ring.cases import Inputs
from kernwright.kernels.ring.feasibility import resolve
from kernwright.spec.models import RingSpec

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
}


def _as_bytes(values: Integers) -> bytes:
    return values.astype(np.uint8).tobytes()


def _as_array(data: bytes) -> Integers:
    return np.frombuffer(data, dtype=np.uint8).astype(np.int64)


class Expected(NamedTuple):
    """Of the function's first parameter, or of its return value."""

    value: Integers | int
    modulus: int | None = None  # if given, any congruent value within the contract's range is right


class RingOracle:
    def __init__(self, spec: RingSpec) -> None:
        self._ring, self.n = reference_ring(resolve(spec)), spec.n

    def acts_on_each_value(self, function: str) -> bool:
        """Whether trying every value of an input covers what the function can do with it."""
        return function.rstrip("_0123456789") in _EACH_VALUE

    def _sum_of_products(self, a: Integers, b: Integers) -> Integers:
        total = np.zeros(self.n, dtype=np.int64)
        for x, y in zip(a.reshape(-1, self.n), b.reshape(-1, self.n), strict=True):
            total += self._ring.basemul(x, y)
        return total

    def expect(self, function: str, inputs: Inputs, product_factor: int) -> Expected:
        """Inputs and result are in the standard order."""
        ring, given = self._ring, dict[str, Any](inputs)
        a, b = given.get("a"), given.get("b")  # type: (Any, Any)
        name = function.rstrip("_0123456789")
        width = int(function[len(name) + 1 :] or 0)
        undo = pow(product_factor, -1, ring.q)
        congruent: dict[str, Callable[[], Integers]] = {
            "poly_mul": lambda: ring.multiply(a, b),
            "transform": lambda: ring.ntt(a),
            "transform_small": lambda: ring.ntt(b),
            "inner_product": lambda: ring.invntt(ring.reduce(self._sum_of_products(a, b))),
            "add": lambda: a + b,
            "sub": lambda: a - b,
            "ntt": lambda: ring.ntt(a),
            "invntt": lambda: ring.invntt(a),
            "basemul": lambda: ring.basemul(a, b) * product_factor,
            "basemul_acc": lambda: self._sum_of_products(a, b) * product_factor,
            "basemul_add": lambda: given["r"] + ring.basemul(a, b) * product_factor,
            "invntt_product": lambda: ring.invntt(a * undo),
            "from_product": lambda: a * undo,
            **dict.fromkeys(("reduce", "ntt_export", "ntt_import"), lambda: a),
        }
        exact: dict[str, Callable[[], Integers | int]] = {
            "center": lambda: ring.center(a),
            "norm_squared": lambda: ring.norm_squared(a),
            "check_bound": lambda: ring.check_bound(a, given["bound"]),
            "pack": lambda: _as_array(ring.pack(a)),
            "unpack": lambda: ring.unpack(_as_bytes(given["in"])),
            "compress": lambda: _as_array(ring.compress(a, width)),
            "decompress": lambda: ring.decompress(_as_bytes(given["in"]), width),
            "copy": lambda: a,
            "wipe": lambda: np.zeros(self.n, dtype=np.int64),
        }
        return Expected(congruent[name]() % ring.q, ring.q) if name in congruent else Expected(exact[name]())
