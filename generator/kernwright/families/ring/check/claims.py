"""What each ring kernel must compute, in a ring bundle or in a KEM."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import product
from math import prod
from operator import eq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernwright.contracts import Contract
from kernwright.families.ring.check.chains import prove_calls
from kernwright.families.ring.model.reading import reference_ring
from kernwright.families.ring.model.transform import Transform
from kernwright.families.ring.spec import RingSpec
from kernwright.proofs.claims import Claims
from kernwright.proofs.code import Code
from kernwright.proofs.fields import FieldMap, prove_fields
from kernwright.proofs.modular import Map, Modular
from kernwright.proofs.norms import prove_bound_check, prove_norm
from kernwright.proofs.report import UndecidedError
from kernwright.proofs.residues import Polynomial

_LONGEST = 4096
_MOST_PRODUCTS = 1 << 17

CONGRUENT = "no lane overflows, outputs are in range, and they are the specified map modulo q"
EXACT = "the result is exactly the specified one"


@cache
def _matrix(transform: Transform, inverse: bool) -> NDArray[np.int64]:
    return np.array([*map(transform.invntt if inverse else transform.ntt, np.eye(transform.ring.n, dtype=np.int64))]).T


class RingClaims(Claims):
    def __init__(self, code: Code, q: int, n: int, transform: Transform | None) -> None:
        self._code, self._q, self._n, self._transform = code, q, n, transform
        self.factor = code.record.product_factor
        order = code.record.order or [0]
        self._slots = [start + slot for start in range(0, n, len(order)) for slot in order]  # by the target's position

    def prove_calls(self, contract: Contract) -> str:
        return prove_calls(self._code, contract)

    def prove(self, contract: Contract, known_as: str | None = None) -> str:
        name, width = contract.name.rstrip("_0123456789"), contract.name.rpartition("_")[2]
        if self._n > _LONGEST:
            raise UndecidedError(f"proofs stop at n = {_LONGEST}")
        if name in ("pack", "unpack", "compress", "decompress"):
            prove_fields(self._code, contract, self._encoding(contract, int(width) if width.isdigit() else 0))
        elif name == "copy":  # chains pass a range through it, so a congruent value would not do
            bits = 8 * contract.parameters[0].item_bytes
            prove_fields(self._code, contract, FieldMap(self._n, bits, (1 << bits) - 1, bits, eq))
        elif name in ("norm_squared", "check_bound"):
            (prove_norm if name == "norm_squared" else prove_bound_check)(self._code, contract)
        elif any(each.kind == "residues" for each in contract.parameters):
            raise UndecidedError("no proof covers products through auxiliary primes")
        else:
            kernel = Modular(self._code, contract, self._q)
            for count in contract.counts:
                kernel.prove(count, self._map(known_as or name, contract, count))
            return CONGRUENT
        return EXACT

    def _encoding(self, contract: Contract, d: int) -> FieldMap:
        coefficients = next(each for each in contract.parameters if each.kind == "coeffs")
        q, bits, n = self._q, 8 * coefficients.item_bytes, coefficients.size // coefficients.item_bytes
        width = d or (q - 1).bit_length()

        def encodes(x: Any, y: Any) -> Any:
            return _rounds(x << d, q, y) | (y == 0) & _rounds(x << d, q, 1 << d) if d else x == y

        def decodes(y: Any, x: Any) -> Any:
            return _rounds(y * q, 1 << d, x) if d else x == y

        if coefficients.access == "in":
            return FieldMap(n, bits, q - 1, width, encodes)
        return FieldMap(n, width, (1 << width) - 1, bits, decodes)

    def sums(self, contract: Contract, **factors: int) -> list[Polynomial]:
        terms = [(name, factor % self._q) for name, factor in factors.items()]
        return [{((name, at),): factor for name, factor in terms} for at in range(_length(contract))]

    def _map(self, name: str, contract: Contract, count: int) -> Map:
        undo, slots = pow(self.factor, -1, self._q), self._slots
        maps: dict[str, Callable[[], Map]] = {
            **dict.fromkeys(("reduce", "center"), lambda: self.sums(contract, a=1)),
            "wipe": lambda: self.sums(contract),
            "add": lambda: self.sums(contract, a=1, b=1),
            "sub": lambda: self.sums(contract, a=1, b=-1),
            "from_product": lambda: self.sums(contract, a=undo),
            "ntt_export": lambda: _moved(np.argsort(slots).tolist()),
            "ntt_import": lambda: _moved(slots[: _length(contract)]),
            "ntt": lambda: _matrix(self._transform, False)[slots],
            "invntt": lambda: _matrix(self._transform, True)[:, slots],
            "invntt_product": lambda: _matrix(self._transform, True)[:, slots] * undo % self._q,
            "basemul": lambda: self.products(range(self._n), 1),
            "basemul_acc": lambda: self.products(range(self._n), count),
            "basemul_add": lambda: self.products(range(self._n), 1, adds=True),
        }
        return maps[name]()

    @cached_property
    def _base_product(self) -> list[list[tuple[int, int, int]]]:
        """For each position: those of two factors, and their product's coefficient, from the reference model."""
        assert self._transform
        degree, places = self._n // prod(self._transform.radices), np.argsort(self._slots).tolist()
        if self._n * degree > _MOST_PRODUCTS:
            raise UndecidedError("its base products are too long")
        units = np.tile(np.eye(degree, dtype=np.int64), self._n // degree)
        terms: list[list[tuple[int, int, int]]] = [[] for _ in places]
        for i, j in product(range(degree), repeat=2):
            result = self._transform.basemul(units[i], units[j]) * self.factor % self._q
            for slot in np.flatnonzero(result).tolist():
                start = slot - slot % degree
                terms[places[slot]].append((places[start + i], places[start + j], int(result[slot])))
        return terms

    def products(self, positions: Sequence[int], count: int, adds: bool = False) -> list[Polynomial]:
        """Of `count` pairs, on buffers that begin at the first of these positions."""

        def terms(at: int) -> Iterator[tuple[tuple[tuple[str, int], ...], int]]:
            yield from [((("r", at - positions[0]),), 1)] if adds else []
            for start, (i, j, coefficient) in product(
                range(-positions[0], count * self._n - positions[0], self._n), self._base_product[at]
            ):
                yield (("a", start + i), ("b", start + j)), coefficient

        return [dict(terms(at)) for at in positions]


def _moved(sources: Sequence[int]) -> list[Polynomial]:
    return [{(("a", at),): 1} for at in sources]


def _length(contract: Contract) -> int:
    return contract.parameters[0].size // contract.parameters[0].item_bytes


def _rounds(numerator: int, denominator: int, result: int) -> bool:
    """Halves go up. It has no division, which would slow a solver down."""
    error = 2 * numerator + denominator - 2 * denominator * result
    return (error >= 0) & (error < 2 * denominator)


def ring_claims(code: Code, spec: RingSpec) -> RingClaims:
    return RingClaims(code, spec.q, spec.n, reference_ring(spec)[1])
