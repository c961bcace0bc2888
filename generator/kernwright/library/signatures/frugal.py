"""The back end that saves memory. It holds single polynomials and packed sums, and computes all else at each use."""

from collections.abc import Sequence

from kernwright.lang.procedures import Action
from kernwright.lang.row_procedures import RowAction
from kernwright.lang.rows import Applied, Held, Keep, Mask, Product, Rows, Uniform, Use
from kernwright.library.glue import plus
from kernwright.library.signatures.in_turn import InTurn
from kernwright.library.signatures.row_code import Place


class Frugal(InTurn):
    _summed: Held | None = None  # whose rows hold the sums of the step at hand

    def formula_of(self, x: Rows) -> Rows:
        if isinstance(x, Held) and not x.spare and not _is_worth_a_place(x):
            return self.formula_of(x.formula)
        return x

    def uses_of(self, action: RowAction) -> Sequence[Use]:
        return [use for use in action.uses if not isinstance(use, Keep) or self.formula_of(use.held) is use.held]

    def prepare(self, actions: Sequence[Action], mask: Mask, matrix: Uniform) -> None:
        self.carry_out(actions)

    def _packed_row(self, held: Held, row: str) -> str:
        """The first rows lie in the spare bytes, as many as fit."""
        assert held.spare
        size = self.n * self.arithmetic.whole.width // 8
        lent = min(held.spare.size // size, held.count)
        first = plus(self.at(held.spare), (size, row)) if lent else ""
        if lent == held.count:
            return first
        rest = self.member("uint8_t", held.name, (held.count - lent) * size)
        return f"{row} < {lent} ? {first} : {rest} + {size} * ({row} - {lent})" if lent else plus(rest, (size, row))

    def _put(self, held: Held, row: str, x: Place) -> Place:
        x = self.within(x, self.arithmetic.reduced)
        self.call(self.arithmetic.packing("pack", self.arithmetic.whole), self._packed_row(held, row), x.text)
        return x

    def _got(self, held: Held, row: str, into: str = "") -> Place:
        fields = self.unpacked(self._packed_row(held, row), self.arithmetic.whole, into)
        return fields._replace(range=self.arithmetic.reduced)

    def keep(self, use: Keep, row: str) -> Place:
        x = self.value(use.value, row)
        if use.held.spare:
            return self._put(use.held, row, x)
        self._held[use.held] = x
        self.retain(x.text)
        return x

    def fetch(self, x: Rows, row: str, into: str) -> Place:
        if not isinstance(x, Held):
            return super().fetch(x, row, into)
        if x.spare:
            return self._got(x, row, into)
        self.retain(self._held[x].text)
        return self._held[x]

    def before_rows(self, uses: Sequence[Use]) -> None:
        """A product that is held anyway goes column by column, so that its vector is computed once."""
        products = [(use.held, x) for use in uses if isinstance(use, Keep) for x in use.value.parts()]
        self._summed, x = next(((held, x) for held, x in products if isinstance(x, Product)), (None, None))
        if not (self._summed and x):
            return
        matrix, vector = x.operands
        assert isinstance(matrix, Uniform)
        with self.repeat("j", vector.count) as j:
            self.expect([vector])
            factor = self.value(vector, j)
            with self.repeat("i", x.count) as i:
                total = self._accumulate(self.temporary(), self.entry(matrix, i, j, self.temporary()), factor, j, i)
                self.release(self._put(self._summed, i, total).text)
            self.release(factor.text)

    def _accumulate(self, total: str, entry: Place, factor: Place, column: str, packed_row: str | None = None) -> Place:
        """Begins a sum in the first column, and adds to it in the others. Releases the entry."""
        first, (result,) = self.arithmetic.kernel("multiply", [entry.operand, factor.operand])
        if column:
            with self.block(f"if ({column} == 0)"):
                self.call(first, total, entry.text, factor.text)
            with self.block("else"):
                if self._summed and packed_row is not None:
                    self._got(self._summed, packed_row, total)
                later, _ = self.arithmetic.kernel("multiply_add", [result, entry.operand, factor.operand])
                self.call(later, total, entry.text, factor.text)
        else:
            self.call(first, total, entry.text, factor.text)
        self.release(entry.text)
        return Place(total, result.range)

    def product(self, x: Product, row: str, into: str) -> Place:
        matrix, vector = x.operands
        assert isinstance(matrix, Uniform)
        if self._summed:
            return self._got(self._summed, row)
        total = self.temporary()
        with self.repeat("j", vector.count) as j:
            self.expect([vector])
            factor = self.value(vector, j)
            result = self._accumulate(total, self.entry(matrix, row, j, self.temporary()), factor, j)
            self.release(factor.text)
        return result


def _is_worth_a_place(x: Held) -> bool:
    return x.count == 1 and isinstance(x.formula, Applied)
