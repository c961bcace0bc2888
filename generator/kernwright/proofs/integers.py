"""Reads terms as integers: each is congruent to a form, modulo 2 to its width.

A shift or a wrap brings in a remainder, and equal remainders are one unknown. Montgomery's, Barrett's and Plantard's
products then cancel by algebra alone, so none of them is known here by its shape.
"""

from collections.abc import Hashable, Iterable, Mapping

from kernwright.machine.terms import Term, cone, ones
from kernwright.proofs.bounder import Bounder, pieces
from kernwright.proofs.forms import ONE, POINT, UNIT, Atom, Bounds, Form, Input
from kernwright.proofs.report import UndecidedError

_MOST_STEPS = 4
_MOST_PRODUCTS = 64


class Integers:
    def __init__(
        self,
        q: int | None,
        lane_bits: int,
        inputs: Mapping[Term, Bounds],
        enumerates: bool = False,
        names: Mapping[Term, Input] | None = None,
    ) -> None:
        """With a `q`, a lane with a known residue becomes one unknown, so that forms stay short.

        An input that is no variable needs one of the `names`.
        """
        if q and q % 2 == 0 and q.bit_count() > 1:
            raise UndecidedError("congruences are proved only modulo an odd q or a power of two")
        self._q, self._lane_bits, self.bounds = q, lane_bits, Bounder(enumerates)
        self._is_tight = enumerates or not q
        self._unscale = pow(UNIT, -1, q) if q and q % 2 else 0
        self.forms = {x: Form.of(Atom(*bounds, residue=(names or {}).get(x, x.value))) for x, bounds in inputs.items()}
        self._made: dict[Hashable, Form] = {}
        self._atoms: dict[Hashable, Atom] = {}  # products and steps

    def evaluate(self, outputs: Iterable[Term]) -> None:
        terms = cone(outputs, self.forms)
        read = {x for term in terms for x in self._read_as_numbers(term) if x.width == self._lane_bits}
        for term in terms:
            form = self._form(term)
            self.forms[term] = self._gathered(form, term.width) if self._q and term in read else form

    def _read_as_numbers(self, term: Term) -> tuple[Term, ...]:
        whole = term.op in ("sext", "concat", "min", "max", "monus") or (term.op == "extract" and term.value)
        return term.args if whole else ()

    def read(self, term: Term, signed: bool = False) -> Form:
        return self.remainder(self.forms[term], term.width, -(1 << term.width - 1) * signed)

    def residue(self, form: Form) -> dict[Atom, int] | None:
        """Modulo q, unless that depends on a remainder or a step."""
        assert self._q
        if self._unscale:
            terms = {atom: reduced for atom, c in form.terms.items() if (reduced := c * self._unscale % self._q)}
        else:
            terms = form.canonical(self._q.bit_length() - 1).terms
            if any(c % UNIT for c in terms.values()):
                return None
            terms = {atom: (c >> POINT) % self._q for atom, c in terms.items()}
        return terms if all(atom.residue is not None for atom in terms) else None

    def _gathered(self, form: Form, bits: int) -> Form:
        for each in (form, form.reduced(bits)) if form.unknowns > 1 else ():
            low, high = self.bounds(each)
            if (high - low) >> bits == 0 and (residue := self.residue(each)) is not None:
                return self._made.setdefault(("gathered", each.key), Form.of(Atom(low, high, residue=residue)))
        return form

    def _form(self, term: Term) -> Form:
        op, args, forms = term.op, term.args, self.forms
        if op == "const":
            return Form.constant(term.signed)
        if op in ("add", "sub"):
            return self._sum(forms[args[0]], forms[args[1]], 1 if op == "add" else -1)
        if op == "mul":
            return self.product(forms[args[0]], forms[args[1]])
        if op == "extract":
            return self.quotient(forms[args[0]], term.value) if term.value else forms[args[0]]
        if op == "sext":
            return self.read(args[0], signed=True)
        if op == "concat":
            total, place = Form.constant(0), 0
            for part in args:
                is_top = place + part.width == term.width  # where any congruent value will do
                total = self._sum(total, forms[part] if is_top else self.read(part), 1 << place)
                place += part.width
            return total
        if op == "xor" and args[1].is_constant and args[1].value == ones(term.width):
            return Form.constant(-1).plus(forms[args[0]], -1)
        if op == "select":
            return self._either(self.read(args[0]), forms[args[1]], forms[args[2]], term.width)
        if op in ("min", "max", "monus"):
            a, b = forms[args[0]], forms[args[1]]
            is_less = self.quotient(self.read(args[0]).plus(self.read(args[1]), -1), term.width).times(-1)
            choices = {"min": (a, b), "max": (b, a), "monus": (Form.constant(0), a.plus(b, -1))}
            return self._either(is_less, *choices[op], term.width)
        return Form.of(Atom(0, ones(term.width)))

    def _sum(self, a: Form, b: Form, times: int) -> Form:
        total = a.plus(b, times)
        if self._is_tight:  # each operand's bounds were rounded inwards, which can beat those of the whole
            (low, high), added = self.bounds(a), sorted(times * end for end in self.bounds(b))
            total.bounds = max(low + added[0], self.bounds(total)[0]), min(high + added[1], self.bounds(total)[1])
        return total

    def _either(self, condition: Form, a: Form, b: Form, bits: int) -> Form:
        return b.plus(self.product(condition, a.plus(b, -1).reduced(bits)))

    def product(self, a: Form, b: Form) -> Form:
        for form, other in ((a, b), (b, a)):
            if not other.unknowns:
                return form.times(other.terms.get(ONE, 0) >> POINT)
        if len(a.terms) * len(b.terms) > _MOST_PRODUCTS:
            a, b = (self._made.setdefault(("whole", x.key), Form.of(Atom(*self.bounds(x)))) for x in (a, b))
        total = Form({})
        for x, first in a.terms.items():
            for y, second in b.terms.items():
                total = total.plus(Form({self._atoms_product(x, y): exactly(first * second, POINT)}))
        return total

    def _atoms_product(self, x: Atom, y: Atom) -> Atom:
        x, y = sorted((x, y), key=lambda atom: atom.number)
        if x is ONE:
            return y
        if x.threshold is not None and y.threshold is not None and x.root is y.root:
            return x if x.threshold > y.threshold else y
        if (x, y) not in self._atoms:
            ends = [a * b for a in (x.low, x.high) for b in (y.low, y.high)]
            made = Atom(max(min(ends), 0) if x is y else min(ends), max(ends))
            made.residue = (x, y) if x.residue is not None and y.residue is not None else None
            for remainder, other in ((y, x), (x, y)):
                if remainder.congruent and not made.congruent:
                    made.congruent, made.bits = self.product(remainder.congruent, Form.of(other)), remainder.bits
            self._atoms[x, y] = made
        return self._atoms[x, y]

    def quotient(self, form: Form, bits: int) -> Form:
        """Rounded down."""
        multiple, (low, high) = form.plus(self.remainder(form, bits, 0), -1), self.bounds(form)
        result = Form({atom: exactly(c, bits) for atom, c in multiple.terms.items()})
        least, most = self.bounds(result)
        result.bounds = max(least, low >> bits), min(most, high >> bits)
        if self._q and not self._unscale and any(c % UNIT for c in result.terms.values()):
            return Form.of(Atom(*result.bounds))  # modulo a power of two, all that counts is that it is an integer
        return result

    def remainder(self, form: Form, bits: int, start: int) -> Form:
        """The congruent value in [start, start + 2^bits)."""
        for simplified in (None, Form.reduced, Form.canonical):
            if simplified:
                form = simplified(form, bits)
            low, high = self.bounds(form)
            if (wraps := low - start >> bits) == high - start >> bits:
                moved = form.plus(Form.constant(wraps << bits), -1) if wraps else form
                moved.bounds = low - (wraps << bits), high - (wraps << bits)
                return moved
        if (key := (form.key, bits, start)) not in self._made:
            root = form.root
            is_stepped = root and all(atom in (root, ONE) or atom.threshold is not None for atom in form.terms)
            if root and is_stepped and (high - start >> bits) - wraps <= _MOST_STEPS:
                self._made[key] = self._stepped(form, root, bits, start)
            else:
                self._made[key] = Form.of(Atom(start, start + ones(bits), root, None, form, bits))
        return self._made[key]

    def _stepped(self, form: Form, root: Atom, bits: int, start: int) -> Form:
        """It wraps only a few times along the root's range, and each becomes a step."""
        slope, size, wraps, result = form.terms.get(root, 0), UNIT << bits, 0, form
        for x, last, offset in pieces(root, form.terms.items()):
            offset += form.terms.get(ONE, 0) - start * UNIT
            while x <= last:
                now = (slope * x + offset) // size
                step = self._atoms.setdefault((root, x), Atom(0, 1, root, x)) if x > root.low else ONE
                result, wraps = result.plus(Form.of(step), wraps - now << bits), now
                if slope > 0:
                    x = -((offset - (now + 1) * size) // slope)
                else:
                    x = (offset - now * size) // -slope + 1 if slope else last + 1
        return result


def exactly(coefficient: int, bits: int) -> int:
    if coefficient & ones(bits):
        raise UndecidedError("its shifts are nested too deeply")
    return coefficient >> bits
