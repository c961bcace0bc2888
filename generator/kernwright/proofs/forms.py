"""Exact linear forms over integer unknowns, with fractions whose denominators are powers of two."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

POINT = 128  # coefficients are stored with so many binary places
UNIT = 1 << POINT

_numbers = count()
Bounds = tuple[int, int]
Input = tuple[str, int]  # a buffer's name, and a place in it


def hull(ranges: Iterable[Bounds]) -> Bounds:
    lows, highs = zip(*ranges, strict=True)
    return min(lows), max(highs)


def signed_range(bits: int) -> Bounds:
    return -1 << bits - 1, (1 << bits - 1) - 1


@dataclass(eq=False, slots=True)
class Atom:
    """An unknown integer, and what is known of it.

    A step is 1 where its `root` is at least its `threshold`, and 0 below. A remainder is congruent to a form modulo
    2^`bits`; its root, if it has one, is the only other unknown on which it depends.
    """

    low: int
    high: int
    root: "Atom | None" = None
    threshold: int | None = None
    congruent: "Form | None" = None
    bits: int = 0
    residue: Any = None  # modulo q: an input's name, a pair of factors, or a dict of earlier atoms' coefficients
    number: int = field(default_factory=_numbers.__next__)


ONE = Atom(1, 1, residue={})


class Form:
    """Its value is always an integer. `bounds` may be known from how it was made."""

    __slots__ = ("_key", "bounds", "terms")

    def __init__(self, terms: dict[Atom, int], bounds: Bounds | None = None) -> None:
        self.terms, self.bounds = terms, bounds
        self._key: Hashable = None

    @classmethod
    def of(cls, atom: Atom) -> "Form":
        return cls({atom: UNIT}, (atom.low, atom.high))

    @classmethod
    def constant(cls, value: int) -> "Form":
        return cls({ONE: value << POINT} if value else {}, (value, value))

    @property
    def unknowns(self) -> int:
        return len(self.terms) - (ONE in self.terms)

    @property
    def key(self) -> Hashable:
        self._key = self._key or frozenset(self.terms.items())
        return self._key

    @property
    def root(self) -> Atom | None:
        """The one unknown of which it is a function, if there is one."""
        roots = {atom.root or atom for atom in self.terms if atom is not ONE}
        return roots.pop() if len(roots) == 1 else None

    def plus(self, other: "Form", times: int = 1) -> "Form":
        terms = self.terms.copy()
        for atom, coefficient in other.terms.items():
            if total := terms.get(atom, 0) + times * coefficient:
                terms[atom] = total
            else:
                terms.pop(atom, None)
        return Form(terms)

    def times(self, factor: int) -> "Form":
        return Form({atom: coefficient * factor for atom, coefficient in self.terms.items() if factor})

    def reduced(self, bits: int) -> "Form":
        """Congruent modulo 2^bits, with the smallest coefficients."""
        half = 1 << POINT + bits - 1
        terms = ((atom, (coefficient + half & 2 * half - 1) - half) for atom, coefficient in self.terms.items())
        return Form({atom: coefficient for atom, coefficient in terms if coefficient})

    def canonical(self, bits: int) -> "Form":
        """Also with remainders replaced by what they are remainders of, where that keeps the congruence."""
        form = self.reduced(bits)
        while found := [
            atom for atom, c in form.terms.items() if atom.congruent and c % (UNIT << max(bits - atom.bits, 0)) == 0
        ]:
            atom = max(found, key=lambda each: each.number)
            assert atom.congruent
            form = form.plus(atom.congruent.plus(Form.of(atom), -1), form.terms[atom] >> POINT).reduced(bits)
        return form
