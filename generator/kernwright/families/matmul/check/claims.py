"""What the kernels of a matrix product must compute.

A step is one word of each of a strip's rows, and one word for each of a panel's columns. Where entries have 16 bits, a
word holds those of two terms of the sum. A strip keeps a chunk of one row's steps together.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import product

from kernwright.contracts import Contract
from kernwright.families.matmul.spec import MatmulSpec
from kernwright.machine.terms import Term, Terms
from kernwright.proofs.claims import EXACT, Claims
from kernwright.proofs.code import Code
from kernwright.proofs.forms import ONE, UNIT, Form, signed_range
from kernwright.proofs.integers import Integers
from kernwright.proofs.report import ClaimError, UndecidedError
from kernwright.proofs.streams import prove_wipe

_Entry = tuple[str, int]
_Sum = dict[tuple[_Entry, ...], int]  # of entries and of their products
_WORDS_IN_A_VECTOR = {"avx2": 8, "avx512": 16, "neon": 4, "m4": 1}
_MOST_PRODUCTS = 1 << 19


class MatmulClaims(Claims):
    def __init__(self, code: Code, spec: MatmulSpec) -> None:
        self._code, self._spec, self._item_bytes = code, spec, 2 if spec.bits <= 16 else 4
        self._lanes, self._per_word = _WORDS_IN_A_VECTOR[code.target.name], 4 // self._item_bytes

    def prove(self, contract: Contract) -> str:
        if contract.name == "wipe":
            return prove_wipe(self._code, contract)
        if not contract.name.startswith("product_"):
            self._require(contract, self._dots(contract), self._spec.bits, result_bytes=4)
            return "each sum is that of a row's products with the vector, as far as whole vectors reach"
        if any(each.name == "bits" for each in self._code.contracts["product_right_spare"].parameters):
            raise UndecidedError("no proof covers entries of 17 bits that are split")
        kind = contract.name.split("_")[1]
        wanted = {"left": self._left, "right": self._right, "tile": self._tile}[kind](contract)
        self._require(contract, wanted, self._spec.bits if kind == "tile" else 8 * self._item_bytes, self._item_bytes)
        return EXACT

    def _entries(self, kernel: str, parameter: str) -> int:
        return self._code.contracts[kernel].parameter(parameter).size // self._item_bytes

    @property
    def _tile_shape(self) -> tuple[int, int]:
        columns = self._entries("product_right_spare", "steps") // self._per_word
        return self._entries("product_tile_spare", "c") // columns, columns

    def _in_strip(self, row: int, term: int) -> int:
        chunk = max(self._lanes, 4) * self._per_word
        return (term // chunk * self._tile_shape[0] + row) * chunk + term % chunk

    def _in_panel(self, term: int, column: int, columns: int) -> int:
        """With two entries to a word, a vector of even columns comes before one of odd columns."""
        step, half = divmod(term, self._per_word)
        block, within = divmod(column, self._per_word * self._lanes)
        word = (block * self._per_word + within % self._per_word) * self._lanes + within // self._per_word
        return (step * columns + word) * self._per_word + half

    def _factor(self, contract: Contract, at: int) -> _Sum:
        sign = 1 if contract.name.endswith("_sum") else -1 if contract.name.endswith("_difference") else 0
        return {(("x", at),): 1} | ({(("y", at),): sign} if sign else {})

    def _stride(self, contract: Contract) -> int:
        return self._tile_shape[1] if contract.name.endswith("_spare") else self._spec.n

    def _left(self, contract: Contract) -> dict[_Entry, _Sum]:
        terms = self._entries(contract.name, "x")
        whole = range(terms - terms % (max(self._lanes, 4) * self._per_word))
        return {("strip", self._in_strip(0, term)): self._factor(contract, term) for term in whole}

    def _right(self, contract: Contract) -> dict[_Entry, _Sum]:
        columns, stride = self._tile_shape[1], self._stride(contract)
        places = product(range(self._entries(contract.name, "steps") // columns), range(columns))
        return {("steps", self._in_panel(i, j, columns)): self._factor(contract, i * stride + j) for i, j in places}

    def _tile(self, contract: Contract) -> dict[_Entry, _Sum]:
        (rows, columns), stride, wanted = self._tile_shape, self._stride(contract), dict[_Entry, _Sum]()
        terms = range(self._entries(contract.name, "panel") // columns)
        if rows * columns * len(terms) > _MOST_PRODUCTS:
            raise UndecidedError("its sums are too long")
        left = [[("strip", self._in_strip(row, term)) for term in terms] for row in range(rows)]
        right = [[("panel", self._in_panel(term, column, columns)) for term in terms] for column in range(columns)]
        for name, update in zip("cd", contract.name.split("_")[2:], strict=False):
            for row, column in product(range(rows), range(columns)):
                entry = name, row * stride + column
                wanted[entry] = dict.fromkeys(
                    zip(right[column], left[row], strict=True), -1 if update == "subtract" else 1
                )
                wanted[entry] |= {(entry,): 1} if update in ("add", "subtract") else {}
        return wanted

    def _dots(self, contract: Contract) -> dict[_Entry, _Sum]:
        sums, rows, x = contract.parameters
        stated = re.match(r"The first (\d+) entries", contract.summary)  # C adds the rest
        terms = range(int(stated[1]) if stated else self._spec.k)
        return {
            (sums.name, row): {((rows.name, row * self._spec.k + term), (x.name, term)): 1 for term in terms}
            for row in range(sums.size // 4)
        }

    def _require(self, contract: Contract, wanted: Mapping[_Entry, _Sum], bits: int, result_bytes: int) -> None:
        """That those entries are those sums modulo 2^bits, and that nothing else is written."""
        t, width = Terms(), 8 * self._item_bytes
        entries = {
            entry: t.variable(*entry, width) for each in wanted.values() for factors in each for entry in factors
        }
        inputs = {
            each.name: _buffer(t, each.name, each.size, entries) for each in contract.parameters if each.access != "out"
        }
        integers, seen = Integers(None, 0, dict.fromkeys(entries.values(), signed_range(width))), set[object]()
        for run in self._code.runs(t, contract, inputs, 1):
            written = {(name, at // result_bytes) for name, region in run.regions.items() for at in region.writers}
            if written != wanted.keys():
                raise ClaimError("it does not write exactly the entries of its result", None)
            for (name, at), total in wanted.items():
                result = run.machine.content(run.regions[name], at * result_bytes, result_bytes)
                if (name, at, result) not in seen:
                    seen.add((name, at, result))
                    integers.evaluate([low := t.extract(result, 0, bits)])
                    rest = integers.forms[low].plus(
                        _form(integers, (([entries[x] for x in xs], c) for xs, c in total.items())), -1
                    )
                    is_masked = "tile" not in contract.name or result is t.zext(low, result.width)
                    if rest.canonical(bits).terms or not is_masked:
                        raise ClaimError(
                            f"{name}[{at}] is not the specified value", run.writer(name, at * result_bytes)
                        )


def _buffer(t: Terms, name: str, size: int, entries: Mapping[_Entry, Term]) -> Term:
    """With unknown bytes between the entries that count."""
    parts, end = [], 0
    for at, x in sorted((at, x) for (own, at), x in entries.items() if own == name):
        parts += [t.variable(f"{name} gap", at, at * x.width - end)] * (at * x.width > end) + [x]
        end = (at + 1) * x.width
    return t.concat(parts + [t.variable(f"{name} gap", -1, 8 * size - end)] * (8 * size > end))


def _form(integers: Integers, monomials: Iterable[tuple[list[Term], int]]) -> Form:
    terms = {}
    for factors, coefficient in monomials:
        first, second = [*(integers.forms[x] for x in factors), Form.of(ONE)][:2]
        (atom,) = integers.product(first, second).terms
        terms[atom] = coefficient * UNIT
    return Form(terms)
