"""Bit-vector terms. Equal ones are one object, constants fold, and moves of bits leave no trace."""

import operator
import struct
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from fractions import Fraction
from itertools import accumulate, groupby, pairwise
from math import prod
from typing import Any

from kernwright.machine.listing import Statement


class NotSymbolicError(Exception):
    """An instruction needs a constant where it has a term, or reaches outside its buffers."""


class Term:
    """`value` is a constant's bits, a variable's name, an extract's lowest bit, or a gate's truth table."""

    __slots__ = ("args", "number", "op", "origin", "value", "width")

    def __init__(self, op: str, width: int, args: "tuple[Term, ...]", value: Any, number: int) -> None:
        self.op, self.width, self.args, self.value, self.number = op, width, args, value, number
        self.origin: Statement | None = None  # the instruction that first made it

    @property
    def is_constant(self) -> bool:
        return self.op == "const"

    @property
    def parts(self) -> "tuple[Term, ...]":
        """Lowest first."""
        return self.args if self.op == "concat" else (self,)

    @property
    def known(self) -> int:
        if self.op != "const":
            raise NotSymbolicError("an operand that must be a constant depends on the data")
        return int(self.value)

    @property
    def signed(self) -> int:
        return self.known - (self.known >> self.width - 1 << self.width)


def ones(width: int) -> int:
    return (1 << width) - 1


# On Python's integers, and on arrays of NumPy's unsigned ones. The caller masks the result.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "monus": lambda a, b: (a - b) * (a > b),
    "min": lambda a, b: b ^ (a ^ b) * (a < b),
    "max": lambda a, b: b ^ (a ^ b) * (a > b),
    "select": lambda condition, a, b: b ^ (a ^ b) * condition,
}
_COMMUTE = frozenset({"add", "mul", "and", "or", "xor", "min", "max"})
BITWISE = frozenset({"and", "or", "xor"})


def cone(roots: Iterable[Term], known: Container[Term] = ()) -> list[Term]:
    """They and all that they depend on, operands first, short of what is known."""
    seen, waiting = set(), list(roots)
    while waiting:
        if (term := waiting.pop()) not in seen and term not in known:
            seen.add(term)
            waiting += term.args
    return sorted(seen, key=operator.attrgetter("number"))


class Terms:
    """If it `splits`, logic acts on each part of its operands separately, which keeps lanes apart."""

    def __init__(self, splits: bool = True) -> None:
        self._splits, self._made = splits, dict[tuple[Any, ...], Term]()
        self.origin: Statement | None = None

    def _term(self, op: str, width: int, args: tuple[Term, ...] = (), value: Any = None) -> Term:
        if (term := self._made.get(key := (op, width, args, value))) is None:
            term = self._made[key] = Term(op, width, args, value, len(self._made))
            term.origin = self.origin
        return term

    def constant(self, value: int, width: int) -> Term:
        return self._term("const", width, (), value & (1 << width) - 1)

    def variable(self, name: str, index: Hashable, width: int) -> Term:
        return self._term("var", width, (), (name, index))

    def rebuilt(self, term: Term, args: Sequence[Term]) -> Term:
        """The same operation on other operands."""
        if not args:
            return self._term(term.op, term.width, (), term.value)
        if term.op == "extract":
            return self.extract(args[0], term.value, term.width)
        if term.op == "sext":
            return self.sext(args[0], term.width)
        if term.op == "concat":
            return self.concat(args)
        return self.select(*args) if term.op == "select" else self.apply(term.op, *args)

    def substituted(self, root: Term, replacement: Callable[[Term], Term], done: dict[Term, Term]) -> Term:
        """With each variable replaced. `done` keeps the results, for later calls with the same replacement."""
        for term in cone([root], done):
            done[term] = replacement(term) if term.op == "var" else self.rebuilt(term, [done[arg] for arg in term.args])
        return done[root]

    def extract(self, x: Term, low: int, width: int) -> Term:
        if width == x.width:
            return x
        if x.op == "const":
            return self.constant(x.value >> low, width)
        if x.op == "extract":
            return self._term("extract", width, x.args, x.value + low)
        if x.op == "concat":
            return self.cut(x, [low, low + width])[0]
        if x.op == "sext":
            start = min(low, (inner := x.args[0]).width - 1)
            return self.sext(self.extract(inner, start, min(width, inner.width - start)), width)
        return self._term("extract", width, (x,), low)

    def cut(self, x: Term, edges: Sequence[int]) -> list[Term]:
        """The pieces between rising edges."""
        pieces, parts, index, start = [], x.parts, 0, 0
        for low, high in pairwise(edges):
            taken = []
            while low < high:
                part = parts[index]
                if (end := start + part.width) > low:
                    stop = end if end < high else high
                    taken.append(self.extract(part, low - start, stop - low))
                    low = stop
                if low >= end:
                    index, start = index + 1, end
            pieces.append(taken[0] if len(taken) == 1 else self.concat(taken))
        return pieces

    def lanes(self, x: Term, bits: int) -> Sequence[Term]:
        if len(parts := x.parts) * bits == x.width and all(part.width == bits for part in parts):
            return parts
        return self.cut(x, range(0, x.width + 1, bits))

    def of_bytes(self, cells: Iterable[tuple[Term, int]]) -> Term:
        """Each is a term and the number of one of its bytes. Neighbours are extracted together."""
        runs: list[list[Any]] = []
        for x, place in cells:
            if runs and runs[-1][0] is x and runs[-1][2] == place:
                runs[-1][2] += 1
            else:
                runs.append([x, place, place + 1])
        return self.concat([self.extract(x, 8 * low, 8 * (high - low)) for x, low, high in runs])

    def concat(self, pieces: Iterable[Term]) -> Term:
        parts: list[Term] = []
        width = 0
        for piece in pieces:
            width += piece.width
            for part in piece.parts:
                last = parts[-1] if parts else None
                if last is None or last.op != part.op:
                    parts.append(part)
                elif part.op == "const":
                    parts[-1] = self.constant(last.value | part.value << last.width, last.width + part.width)
                elif part.op == "extract" and part.args == last.args and part.value == last.value + last.width:
                    parts[-1] = self.extract(part.args[0], last.value, last.width + part.width)
                else:
                    parts.append(part)
        return parts[0] if len(parts) == 1 else self._term("concat", width, tuple(parts))

    def zext(self, x: Term, width: int) -> Term:
        """It may also narrow."""
        return self.concat([x, self.constant(0, width - x.width)]) if width > x.width else self.extract(x, 0, width)

    def sext(self, x: Term, width: int) -> Term:
        if width == x.width or x.op == "const":
            return x if width == x.width else self.constant(x.signed, width)
        if x.op == "concat" and x.args[-1].is_constant:
            return self.concat([x, self.constant(-(x.args[-1].signed < 0), width - x.width)])
        return self._term("sext", width, x.args if x.op == "sext" else (x,))

    def shift(self, x: Term, left: int) -> Term:
        """To the right, it brings in zeros."""
        if left == 0 or abs(left) >= x.width:
            return self.constant(0, x.width) if left else x
        kept, zeros = self.extract(x, max(-left, 0), x.width - abs(left)), self.constant(0, abs(left))
        return self.concat([zeros, kept] if left > 0 else [kept, zeros])

    def sar(self, x: Term, right: int) -> Term:
        right = min(right, x.width - 1)
        return self.sext(self.extract(x, right, x.width - right), x.width)

    def rotate(self, x: Term, right: int) -> Term:
        return self.concat(self.cut(x, [0, right % x.width, x.width])[::-1]) if right % x.width else x

    # A translation to C has its own forms of the next three, which take any operands.

    def shift_by(self, op: str, x: Term, count: Term) -> Term:
        """`op` is shl, shr or sar."""
        return self.sar(x, count.known) if op == "sar" else self.shift(x, count.known if op == "shl" else -count.known)

    def chosen(self, choices: Sequence[Term], index: Term) -> Term:
        """Picks by the low bits of the index, among a power of two of choices."""
        if index.is_constant or len(choices) == 1:
            return choices[index.value % len(choices) if index.is_constant else 0]
        half = len(choices) // 2
        bit = self.extract(index, half.bit_length() - 1, 1)
        return self.select(bit, self.chosen(choices[half:], index), self.chosen(choices[:half], index))

    def fused(self, start: Term, a: Term, b: Term) -> Term:
        """Returns start + a * b on finite doubles, rounded once."""
        first, *factors = (Fraction(struct.unpack("<d", x.known.to_bytes(8, "little"))[0]) for x in (start, a, b))
        return self.constant(int.from_bytes(struct.pack("<d", float(first + prod(factors))), "little"), 64)

    def sign(self, x: Term) -> Term:
        return self.extract(x, x.width - 1, 1)

    def inverted(self, x: Term) -> Term:
        return self.apply("xor", x, self.constant(-1, x.width))

    def less(self, a: Term, b: Term, signed: bool = False) -> Term:
        widened = self.sext if signed else self.zext
        return self.sign(self.apply("sub", widened(a, a.width + 1), widened(b, a.width + 1)))

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        if condition.is_constant or a is b:
            return a if a is b or condition.value else b
        return self._term("select", a.width, (condition, a, b))

    def clamped(self, x: Term, bits: int, signed: bool) -> Term:
        """A signed value, saturated to fewer bits."""
        low = -(1 << bits - 1) if signed else 0
        high, result = low + ones(bits), self.extract(x, 0, bits)
        result = self.select(self.less(x, self.constant(low, x.width), True), self.constant(low, bits), result)
        return self.select(self.less(self.constant(high, x.width), x, True), self.constant(high, bits), result)

    def apply(self, op: str, a: Term, b: Term) -> Term:
        if a.op == "const" == b.op:
            return self.constant(OPERATIONS[op](a.value, b.value), a.width)
        if op in _COMMUTE and (a.op == "const" or (b.op != "const" and a.number > b.number)):
            a, b = b, a
        if op in BITWISE:
            return self._logic(op, a, b)
        if b.op == "const" and b.value == (op == "mul") and op != "min":
            return a
        if op == "sub" and a.op == "const" and a.value == 0 and b is self.zext(bit := self.extract(b, 0, 1), b.width):
            return self.sext(bit, b.width)
        if op == "mul" and b.op == "const" and b.value == 0:
            return b
        for x, y in ((a, b), (b, a))[: 1 + (op == "add")] if op in ("add", "sub") else ():
            if y.op == "monus" and y.args[op == "add"] is x:  # how a CPU with neither gets a minimum or a maximum
                return self.apply("max" if op == "add" else "min", *y.args)
        return (self._regrouped(a, b) if op == "sub" else None) or self._term(op, a.width, (a, b))

    def _regrouped(self, a: Term, b: Term) -> Term | None:
        """Writes a - b as the plain butterfly that a multiply-accumulate stands for, whose parts have tight bounds."""
        for x, y in (a.args, a.args[::-1]) if a.op == "add" else ():
            if y.op == b.op == "mul":
                return self.apply("add", x, self.apply("sub", y, b))
            if b.op == "concat" and b is self.shift(x, 1):
                return self.apply("sub", y, x)
        for x, y in (b.args, b.args[::-1]) if b.op == "add" and a.op == "concat" else ():
            if a is self.shift(x, 1):
                return self.apply("sub", x, y)
        return None

    def _logic(self, op: str, a: Term, b: Term) -> Term:
        if a is b:
            return self.constant(0, a.width) if op == "xor" else a
        if b.op == "const" and (b.value == 0 or (b.value == ones(b.width) and op != "xor")):
            return b if bool(b.value) == (op == "or") and op != "xor" else a
        if not self._splits:
            return self._term(op, a.width, (a, b))
        for mask, x in ((a, b), (b, a)) if op != "xor" and len(a.parts) + len(b.parts) == 2 else ():
            if mask.op == "sext" and mask.args[0].width == 1:
                fixed = self.constant(-(op == "or"), x.width)
                return self.select(mask.args[0], *((fixed, x) if op == "or" else (x, fixed)))
        edges = sorted({0, *(edge for x in (a, b) for edge in accumulate(part.width for part in x.parts))})
        if len(edges) == 2 and b.op == "const" and op != "xor":
            edges = [0, *accumulate(len(list(run)) for _, run in groupby(f"{b.value:0{b.width}b}"[::-1]))]
        if len(edges) == 2:
            return self._term(op, a.width, (a, b))
        return self.concat([self.apply(op, x, y) for x, y in zip(self.cut(a, edges), self.cut(b, edges), strict=True)])

    def gate(self, table: int, a: Term, b: Term, c: Term) -> Term:
        """Bit 4a + 2b + c of the table."""
        if not self._splits and not (a.is_constant and b.is_constant and c.is_constant):
            return self._term("gate", a.width, (a, b, c), table)

        def of(values: int, inputs: Sequence[Term]) -> Term:
            if not inputs:
                return self.constant(-values, a.width)
            half = 1 << len(inputs) - 1
            clear, change = values & ones(half), (values ^ values >> half) & ones(half)
            return self.apply("xor", of(clear, inputs[1:]), self.apply("and", inputs[0], of(change, inputs[1:])))

        return of(table, [a, b, c])
