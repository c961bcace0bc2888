"""Takes apart words that hold several fields. A sum splits between two fields if no carry can cross."""

from functools import reduce
from itertools import accumulate, groupby

import numpy as np

from kernwright.machine.terms import BITWISE, Term, Terms, cone
from kernwright.proofs.deciding import every_value, tabulated

MOST_SCANNED = 1 << 20  # values of a field, to learn which bits of a term never change


class Separator:
    def __init__(self, t: Terms, largest: int, only_products: bool = False) -> None:
        """The fields are the variables `in`, each of at most `largest`."""
        self._t, self._largest = t, largest
        self._splits = ("mul",) if only_products else ("add", "sub", "mul", "sext", "select", *BITWISE)
        self._sources: dict[Term, frozenset[Term]] = {}
        self._shapes: dict[Term, Term] = {}
        self._apart: dict[Term, Term] = {}
        self._fixed: dict[Term, tuple[int, int]] = {}

    def sources(self, root: Term) -> frozenset[Term]:
        """Its variables; at most three."""
        for term in () if root in self._sources else cone([root], self._sources):
            found = frozenset([term] if term.op == "var" else []).union(*(self._sources[arg] for arg in term.args))
            self._sources[term] = frozenset(list(found)[:3])
        return self._sources[root]

    def shape(self, root: Term) -> Term:
        """The same function of the first field."""
        return self._t.substituted(root, lambda x: self._t.variable("in", 0, x.width), self._shapes)

    def apart(self, roots: list[Term]) -> list[Term]:
        for term in cone(roots, self._apart):
            self._t.origin = term.origin
            self._apart[term] = self._split(self._t.rebuilt(term, [self._apart[arg] for arg in term.args]))
        return [self._apart[root] for root in roots]

    def _split(self, term: Term) -> Term:
        if term.op == "concat":
            return self._t.concat(map(self._split, term.args))
        if len(self.sources(term)) < 2 or term.op not in self._splits:
            return term
        t, args = self._t, [self.with_fixed_bits(arg) for arg in term.args]
        if term.op == "sext":
            *lower, top = args[0].parts
            return t.concat([*lower, t.sext(top, term.width - args[0].width + top.width)])
        if term.op == "mul" and args[1].is_constant:
            return self._times(args[0], args[1].value)
        if term.op in ("add", "sub"):
            return self._sum(term, args[0], args[1], term.op == "sub")
        return t.rebuilt(term, args)

    def _times(self, x: Term, factor: int) -> Term:
        """Each field times the factor, added up."""
        t, products = self._t, []
        if factor.bit_count() == 1:
            return t.shift(x, factor.bit_length() - 1)
        for part, end in zip(x.parts, accumulate(part.width for part in x.parts), strict=True):
            alone = t.zext(part, x.width - end + part.width)
            times = t.apply("mul", alone, t.constant(factor, alone.width))
            products.append(t.shift(t.zext(self.with_fixed_bits(times), x.width), end - part.width))
        return reduce(lambda a, b: self.with_fixed_bits(self._sum(t.apply("add", a, b), a, b, False)), products)

    def with_fixed_bits(self, x: Term) -> Term:
        """Bits that are the same for every value of their field become constants."""
        t, parts = self._t, []
        for part in x.parts:
            if self._is_one_field(part) and self._largest < MOST_SCANNED:
                always, ever = self._bits_of(self.shape(part))
                varying = t.apply("and", part, t.constant(ever ^ always, part.width))
                part = t.apply("or", varying, t.constant(always, part.width))
            parts.append(part)
        return t.concat(parts)

    def _is_one_field(self, x: Term) -> bool:
        return [source.value[0] for source in self.sources(x)] == ["in"] and x.width <= 64

    def _bits_of(self, shape: Term) -> tuple[int, int]:
        if shape not in self._fixed:
            values = np.concatenate([tabulated(shape, x) for x in every_value(0, self._largest)])
            self._fixed[shape] = int(np.bitwise_and.reduce(values)), int(np.bitwise_or.reduce(values))
        return self._fixed[shape]

    def _sum(self, term: Term, a: Term, b: Term, subtracts: bool) -> Term:
        """What cannot be split is left as a part of the term."""
        t = self._t
        if not subtracts and (both := t.apply("and", a, b)).is_constant and both.value == 0:
            return t.apply("or", a, b)
        owners = [[self.sources(part) for part in x.parts for _ in range(part.width)] for x in (a, b)]
        current, labels = frozenset[Term](), []
        for first, second in zip(*owners, strict=True):
            labels.append(current := first | second or current)
        edges = [0, *accumulate(len(list(run)) for _, run in groupby(labels))]
        carry, parts = t.constant(subtracts, 1), list[Term]()
        for x, y in zip(t.cut(a, edges), t.cut(t.inverted(b) if subtracts else b, edges), strict=True):
            if not carry.is_constant:
                done = sum(part.width for part in parts)
                return t.concat([*parts, t.extract(term, done, term.width - done)])
            x, y, carry = (t.zext(each, x.width + 1) for each in (x, y, carry))
            total, carry = t.cut(t.apply("add", t.apply("add", x, y), carry), [0, x.width - 1, x.width])
            carry = self.with_fixed_bits(carry) if x.width <= 64 else carry
            parts.append(total)
        return t.concat(parts)
