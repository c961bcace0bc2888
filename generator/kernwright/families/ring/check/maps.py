"""The maps modulo q that ring kernels compute, from the reference model, in one target's order of slots."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from kernwright.bundle.manifest import Auxiliary, TargetRecord
from kernwright.families.ring.model.rings import Ring
from kernwright.families.ring.model.transform import Transform
from kernwright.proofs.butterflies import Butterflies
from kernwright.proofs.forms import Input
from kernwright.proofs.modular import Map
from kernwright.proofs.report import UndecidedError
from kernwright.proofs.residues import Polynomial
from kernwright.proofs.schemes.algebra import Algebra, Poly

_MOST_PRODUCTS = 1 << 19


def sums(q: int, length: int, **factors: int) -> list[Polynomial]:
    """Each output is a weighted sum of the named inputs in its place."""
    return [{((name, at),): factor % q for name, factor in factors.items()} for at in range(length)]


def applied(algebra: Algebra, wanted: Map, inputs: Mapping[str, Poly]) -> Poly:
    """What a kernel with that map gives, in a scheme whose transform it is."""
    if not isinstance(wanted, Butterflies):
        return algebra.mapped(wanted, **inputs)
    (poly,) = inputs.values()
    ordered = tuple(poly[at] for at in np.argsort(wanted.inputs).tolist())
    result = algebra.transformed(ordered, wanted.is_inverse)
    return algebra.combined((wanted.factor, tuple(result[at] for at in wanted.outputs)))


class Domain:
    def __init__(self, transform: Transform, record: TargetRecord | Auxiliary | None = None) -> None:
        """With no record, the order is the standard one and products carry no factor."""
        self.transform, self.q, self.n = transform, transform.ring.q, transform.ring.n
        self.factor, order = (record.product_factor, record.order or [0]) if record else (1, [0])
        self.undo = pow(self.factor, -1, self.q)
        self.slots = [start + slot for start in range(0, self.n, len(order)) for slot in order]  # by position
        self._places: list[int] = np.argsort(self.slots).tolist()

    @classmethod
    def of_prime(cls, record: Auxiliary, n: int, lower: tuple[tuple[int, int], ...] = ((0, 1),)) -> "Domain":
        """Modulo an auxiliary prime, and x^n plus the `lower` terms."""
        return cls(Transform(Ring(record.prime, n, lower), record.radices, record.root), record)

    def named(self, kernel: str, length: int = 0) -> Map:
        """The map of a scheme's kernel of that name, which may work on so many coefficients of a polynomial."""
        match kernel:
            case "ntt":
                return self.forward()
            case "invntt":
                return self.inverse(of_product=True)
            case "export":
                return self.exported()
            case "import":
                return self.imported(length or self.n)
        return self.products(adds={"multiply": False, "multiply_add": True}[kernel])

    def forward(self, inputs: int = 0) -> Butterflies:
        """Of a polynomial with so many coefficients, if it has fewer than n."""
        return Butterflies([each.tolist() for each in self.transform.joins], range(inputs or self.n), self.slots)

    def inverse(self, of_product: bool) -> Butterflies:
        undoing = [each.tolist() for each in reversed(self.transform.splits)]
        return Butterflies(undoing, self.slots, range(self.n), self.undo if of_product else 1, is_inverse=True)

    def exported(self) -> list[Polynomial]:
        return [{(("a", at),): 1} for at in self._places]

    def imported(self, length: int) -> list[Polynomial]:
        return [{(("a", at),): 1} for at in self.slots[:length]]

    @cached_property
    def _base_product(self) -> list[list[tuple[int, int, int]]]:
        """For each position: those of two factors, and their product's coefficient."""
        degree, places = self.n // prod(self.transform.radices), self._places
        if self.n * degree > _MOST_PRODUCTS:
            raise UndecidedError("its base products are too long")
        units = np.tile(np.eye(degree, dtype=np.int64), self.n // degree)
        terms: list[list[tuple[int, int, int]]] = [[] for _ in places]
        for i, j in product(range(degree), repeat=2):
            result = self.transform.basemul(units[i], units[j]) * self.factor % self.q
            for slot in np.flatnonzero(result).tolist():
                start = slot - slot % degree
                terms[places[slot]].append((places[start + i], places[start + j], int(result[slot])))
        return terms

    def products(
        self,
        count: int = 1,
        adds: bool = False,
        positions: Sequence[int] = (),
        start: int = 0,
        strides: Sequence[int] = (),
    ) -> list[Polynomial]:
        """The sum of `count` of them, whose factors lie `strides` apart. The first of the `positions` is at `start`."""
        positions, (a_stride, b_stride) = positions or range(self.n), strides or (self.n, self.n)
        shift = start - positions[0]

        def terms(at: int) -> Iterator[tuple[tuple[Input, ...], int]]:
            yield from [((("r", at + shift),), 1)] if adds else []
            for pair, (i, j, coefficient) in product(range(count), self._base_product[at]):
                yield (("a", pair * a_stride + i + shift), ("b", pair * b_stride + j + shift)), coefficient

        return [dict(terms(at)) for at in positions]
