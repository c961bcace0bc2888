"""The values of a scheme, as expressions in its inputs. Equal expressions are one object.

A coefficient is a polynomial modulo q in atoms. An atom stands for whatever is not a sum or a product: a field of some
bytes, a slot of a transform, a rounded value. Bytes are terms, whose variables stand for hashes and packed values.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce

from kernwright.machine.terms import Term, Terms
from kernwright.proofs.residues import Polynomial

_Monomial = tuple[int, ...]
Reasons = frozenset[Hashable]  # a condition that holds if any of these does


@dataclass(eq=False, slots=True)
class Residue:
    terms: Mapping[_Monomial, int]
    meaning: tuple[Hashable, ...] = ()  # of an atom


Poly = tuple[Residue, ...]


class Algebra:
    def __init__(self, q: int) -> None:
        self.q, self.t = q, Terms()
        self._residues: dict[Hashable, Residue] = {}
        self._atoms: dict[Hashable, Residue] = {}
        self._transforms: dict[Hashable, Poly] = {}
        self._images: dict[Hashable, tuple[object, Poly]] = {}  # each keeps its map alive, whose identity is the key
        # A function is run many times over, with different tests failing, and mostly meets the same values again.
        self.xor, self.combined, self.whole = cache(self._xor), cache(self._combined), cache(self._whole)
        self.each, self.packed, self.unpacked = cache(self._each), cache(self._packed), cache(self._unpacked)

    # Coefficients

    def _residue(self, terms: dict[_Monomial, int]) -> Residue:
        terms = {x: c % self.q for x, c in terms.items() if c % self.q}
        return self._residues.get(key := frozenset(terms.items())) or self._residues.setdefault(key, Residue(terms))

    def constant(self, value: int) -> Residue:
        return self._residue({(): value})

    def atom(self, *meaning: Hashable) -> Residue:
        if (atom := self._atoms.get(meaning)) is None:
            atom = self._atoms[meaning] = self._residue({(len(self._atoms),): 1})
            atom.meaning = meaning
        return atom

    def _each(self, name: Hashable, *polys: Poly) -> Poly:
        """A function of the coefficients in one place."""
        return tuple(self.atom(name, *values) for values in zip(*polys, strict=True))

    def _whole(self, name: Hashable, source: Hashable, n: int) -> Poly:
        """A polynomial that is some function of the source."""
        tag = self.atom(name, source)
        return tuple(self.atom(tag, at) for at in range(n))

    def mapped(self, outputs: Sequence[Polynomial], **inputs: Poly) -> Poly:
        if (key := (id(outputs), *inputs.items())) not in self._images:
            self._images[key] = outputs, self._image(outputs, inputs)
        return self._images[key][1]

    def _image(self, outputs: Sequence[Polynomial], inputs: Mapping[str, Poly]) -> Poly:
        results = []
        for output in outputs:
            total: dict[_Monomial, int] = {}
            for factors, weight in output.items():
                product: list[tuple[_Monomial, int]] = [((), weight)]
                for name, at in factors:
                    product = [(x + y, c * d) for x, c in product for y, d in inputs[name][at].terms.items()]
                for x, c in product:
                    monomial = tuple(sorted(x))
                    total[monomial] = total.get(monomial, 0) + c
            results.append(self._residue(total))
        return tuple(results)

    def _combined(self, *weighted: tuple[int, Poly]) -> Poly:
        results = []
        for values in zip(*(poly for _, poly in weighted), strict=True):
            total: dict[_Monomial, int] = {}
            for (weight, _), value in zip(weighted, values, strict=True):
                for x, c in value.terms.items():
                    total[x] = total.get(x, 0) + weight * c
            results.append(self._residue(total))
        return tuple(results)

    def transformed(self, poly: Poly, is_inverse: bool = False) -> Poly:
        """In the standard order. Of its linearity, only that a factor passes through is used."""
        if (key := (poly, is_inverse)) not in self._transforms:
            factor = next((min(each.terms.items())[1] for each in poly if each.terms), 1)
            plain = self.whole(
                "invntt" if is_inverse else "ntt", self._scaled(pow(factor, -1, self.q), poly), len(poly)
            )
            self._transforms[key] = self._scaled(factor, plain)
        return self._transforms[key]

    def _scaled(self, factor: int, poly: Poly) -> Poly:
        return poly if factor == 1 else self.combined((factor, poly))

    # Between coefficients and bytes

    def _packed(self, poly: Poly, width: int, top: int | None = None) -> Term:
        """Each field is the residue in [0, q), which must fit."""
        return self.t.concat([self.t.variable("field", each, width) for each in self._mirrored(poly, top)])

    def _unpacked(self, data: Term, width: int, top: int | None = None) -> Poly:
        return self._mirrored(tuple(map(self.field, self.t.lanes(data, width))), top)

    def field(self, x: Term) -> Residue:
        if x.op == "var" and x.value[0] == "field":
            assert isinstance(x.value[1], Residue)
            return x.value[1]
        return self.constant(x.value) if x.is_constant else self.atom("field", x)

    def _mirrored(self, poly: Poly, top: int | None) -> Poly:
        return poly if top is None else self.combined((top, (self.constant(1),) * len(poly)), (-1, poly))

    def compressed(self, poly: Poly, d: int) -> Term:
        if d == 1 and self.q % 2:  # then x and -x round to the same bit
            poly = tuple(
                max(pair, key=lambda x: sorted(x.terms.items()))
                for pair in zip(poly, self._scaled(-1, poly), strict=True)
            )
        return self.packed(self.each(("compress", d), poly), d)

    def decompressed(self, data: Term, d: int) -> Poly:
        return tuple(self.atom("decompress", x) for x in self.t.lanes(data, d))

    def binomial(self, data: Term, eta: int) -> Poly:
        return tuple(self.atom("binomial", x) for x in self.t.lanes(data, 2 * eta))

    # Bytes

    def text(self, data: bytes) -> Term:
        return self.t.constant(int.from_bytes(data, "little"), 8 * len(data))

    def permuted(self, state: Term) -> Term:
        return self.t.variable("permuted", state, state.width)

    def _xor(self, a: Term, b: Term) -> Term:
        """A byte at a time, so that the order and the size of the steps do not show."""
        for x, y in ((a, b), (b, a)):
            if x.is_constant and not x.value:
                return y
        return self.t.concat(map(self._xor_of_bytes, self.t.lanes(a, 8), self.t.lanes(b, 8)))

    def _xor_of_bytes(self, *both: Term) -> Term:
        parts, constant = frozenset[Term](), 0
        for x in both:
            is_sum = x.op == "var" and x.value[0] == "xor"
            own, number = x.value[1] if is_sum else (frozenset(), x.value) if x.is_constant else ({x}, 0)
            parts, constant = parts.symmetric_difference(own), constant ^ number
        if len(parts) == 1 and not constant:
            return next(iter(parts))
        return self.t.variable("xor", (parts, constant), 8) if parts else self.t.constant(constant, 8)

    def sponge(self, message: Term, rate: int, ending: int) -> Iterable[Term]:
        """The states from which FIPS 202 takes its output, `rate` bytes from each."""
        t, length = self.t, message.width // 8
        padding = bytearray([ending]).ljust(rate - length % rate, b"\0")
        padding[-1] |= 0x80
        state = t.constant(0, 1600)
        for block in t.lanes(t.concat([message, self.text(bytes(padding))]), 8 * rate):
            state = self.permuted(self.xor(state, t.zext(block, 1600)))
        while True:
            yield state
            state = self.permuted(state)

    def hashed(self, message: Term, rate: int, ending: int, size: int) -> Term:
        blocks = (
            self.t.extract(x, 0, 8 * rate)
            for _, x in zip(range(0, size, rate), self.sponge(message, rate, ending), strict=False)
        )
        return self.t.extract(self.t.concat(blocks), 0, 8 * size)

    # Conditions

    def flag(self, reasons: Iterable[Hashable]) -> Term:
        """An int that is 1 if any of them holds."""
        return self.t.zext(self.t.variable("any of", frozenset(reasons), 1), 32)

    def nonzero(self, x: Term) -> Reasons:
        found, waiting = set[Hashable](), [x]
        while waiting:
            if (x := waiting.pop()).op in ("or", "concat"):
                waiting += x.args
            elif x.op == "extract" and x.args[0].op == "or":
                waiting += (self.t.extract(arg, x.value, x.width) for arg in x.args[0].args)
            elif x.op == "var" and x.value[0] == "any of":
                found |= x.value[1]
            elif not x.is_constant or x.value:
                found.update(self.t.lanes(x, 8) if x.width % 8 == 0 else [x])
        return frozenset(found)

    def differ(self, a: Term, b: Term) -> Reasons:
        return self.nonzero(self.xor(a, b))

    def reach(self, polys: Iterable[Poly], bound: int, kind: str = "magnitude") -> Reasons:
        """That the magnitude of a coefficient's residue nearest to 0 reaches the bound; or that a "field" does."""
        return frozenset((kind, each, bound) for poly in polys for each in poly)

    def chosen(self, reasons: Reasons, if_none: Term, otherwise: Term) -> Term:
        return self.t.variable("choice", (reasons, if_none, otherwise), if_none.width)

    def joined(self, *parts: Term | bytes) -> Term:
        return self.t.concat([x if isinstance(x, Term) else self.text(x) for x in parts if x])

    def cut(self, data: Term, *sizes: int) -> list[Term]:
        """Into pieces of so many bytes, and the rest if there is any."""
        edges = reduce(lambda edges, size: [*edges, edges[-1] + 8 * size], sizes, [0])
        return self.t.cut(data, edges if edges[-1] == data.width else [*edges, data.width])
