"""Writes the calls that compute one row of a formula, and finds places for what passes between them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from itertools import count
from math import prod
from typing import NamedTuple

from kernwright.arithmetic.interval import Interval
from kernwright.lang.polynomials import Bytes
from kernwright.lang.rows import Applied, Challenge, Fields, Held, Hints, Rows, Second, Unpacked
from kernwright.library.glue import Glue, plus
from kernwright.library.kems.work_area import Member
from kernwright.library.signatures.arithmetic import IN_PLACE, Arithmetic, Operand

SAMPLER_ROOM = 16  # coefficients of 32 bits, by which a sampler may run past a polynomial's end
_POOLS = {False: "terms", True: "short_terms"}


class Place(NamedTuple):
    text: str  # in C
    range: Interval
    is_short: bool = False

    @property
    def operand(self) -> Operand:
        return Operand(self.range, self.is_short)


class RowCode(Glue, ABC):
    def __init__(self, prefix: str, target: str, arithmetic: Arithmetic) -> None:
        super().__init__(prefix, target)
        self.arithmetic, self.n = arithmetic, arithmetic.n
        self.members: dict[str, Member] = {}  # of the work area at hand
        self.roots: set[str] = set()  # of the bytes that the function at hand has touched
        self._users = Counter[str]()  # still to come, of each place in a pool
        self._readers, self._known = Counter[Rows](), dict[Rows, list[Place]]()

    @abstractmethod
    def formula_of(self, x: Rows) -> Rows:
        """Itself, or for a value that is not really held, what is computed in its place."""

    @abstractmethod
    def fetch(self, x: Rows, row: str, into: str) -> Place:
        """Computes a value that each back end finds in its own way."""

    def member(self, kind: str, name: str, *dimensions: int) -> str:
        if name not in self.members or prod(dimensions) > prod(self.members[name][2]):
            self.members[name] = kind, name, dimensions
        return f"w->{name}"

    def at(self, data: Bytes, rows: int = 1, row: str = "") -> str:
        """Returns the address of some bytes, or of one row of them."""
        self.roots.add(data.root)
        if data.root.startswith("w->"):
            self.member("uint8_t", data.root.removeprefix("w->"), data.start + data.size)
        return plus(data, (data.size // rows, row if rows > 1 else ""))

    def temporary(self, is_short: bool = False) -> str:
        """Returns a free place, which has one user until that releases it."""
        pool = _POOLS[is_short]
        number = next(number for number in count() if not self._users[f"w->{pool}[{number}]"])
        self.member("int16_t" if is_short else "coeff", pool, number + 1, self.n + SAMPLER_ROOM * (1 + is_short))
        self._users[place := f"w->{pool}[{number}]"] = 1
        return place

    def retain(self, text: str, users: int = 1) -> None:
        if text in self._users:
            self._users[text] += users

    def release(self, *texts: str) -> None:
        for text in texts:
            self.retain(text, -1)

    def release_all(self) -> None:
        self._users.clear()

    def expect(self, values: Iterable[Rows]) -> None:
        """Announces one call of `value` for each, so that what they share is computed once."""
        for x in map(self.formula_of, values):
            if not self._readers[x] and isinstance(x, Applied | Second):
                self.expect(x.operands)
            self._readers[x] += 1

    def value(self, x: Rows, row: str, into: str = "") -> Place:
        """The caller releases it. It need not lie at `into`, if it has a place of its own."""
        x = self.formula_of(x)
        if x not in self._known:
            self._known[x] = self._computed(x, row, into)
            seconds = sum(isinstance(other, Second) and other.operands[0] is x for other in +self._readers)
            self.retain(self._known[x][0].text, self._readers[x] - seconds - 1)
            if not seconds:
                self.release(*(place.text for place in self._known[x][1:]))
        self._readers[x] -= 1
        return (self._known[x] if self._readers[x] else self._known.pop(x))[0]

    def _computed(self, x: Rows, row: str, into: str) -> list[Place]:
        if isinstance(x, Second):  # it is asked for after the first
            self._readers[x.operands[0]] -= 1
            return self._known.pop(x.operands[0])[1:]
        if isinstance(x, Applied):
            hands_down = (len(x.operands) == 1 and x.operation != "narrow") or x.operation in IN_PLACE
            operands = [self.value(y, row, into * (hands_down and not at)) for at, y in enumerate(x.operands)]
            return self.apply(x.operation, operands, into)
        if isinstance(x, Unpacked):
            return [self.unpacked(self.at(x.source, x.count, row), x.fields, into)]
        if isinstance(x, Hints):
            self.call("read_hints", into := into or self.temporary(), self.at(x.source), row or 0)
            return [Place(into, Interval(0, 1))]
        if isinstance(x, Challenge):
            return [self._challenge(x, into)]
        return [self.fetch(x, row if x.count > 1 or not isinstance(x, Held) else "", into)]

    def _challenge(self, x: Challenge, into: str) -> Place:
        state = self.ball_state(x)
        if x.is_public:
            self.call("public_ball", into := into or self.temporary(), state, x.scale)
            return Place(into, Interval.symmetric(abs(x.scale)))
        bits = Bytes("w->ball", 2 * self.n // 8)
        self.call("secret_ball", self.at(bits), state)
        ones, minus_ones = (self.unpacked(self.at(half), Fields(1)) for half in bits.cut(self.n // 8))
        return self.apply("subtract", [ones, minus_ones], into)[0]

    @abstractmethod
    def ball_state(self, x: Challenge) -> str:
        """Returns a state that holds the first block of the challenge's stream."""

    def unpacked(self, source: str, fields: Fields, into: str = "") -> Place:
        self.call(self.arithmetic.packing("unpack", fields), into := into or self.temporary(), source)
        return Place(into, fields.range)

    def within(self, x: Place, limit: Interval) -> Place:
        return x if x.range.within(limit) else self.apply("reduce", [x])[0]

    def apply(self, operation: str, operands: list[Place], into: str = "") -> list[Place]:
        """Releases the operands."""
        arithmetic = self.arithmetic
        if operation == "center" and operands[0].range.within(arithmetic.centred):
            return operands
        if arithmetic.would_overflow(operation, [x.operand for x in operands]):
            operands = [self.within(x, Interval.symmetric(arithmetic.q)) for x in operands]
        name, results = arithmetic.kernel(operation, [x.operand for x in operands])
        if name in IN_PLACE:
            outputs, inputs = [operands[0].text], [x.text for x in operands[1:]]
        else:
            inputs = [x.text for x in operands]
            dying = [x.text for x in operands if self._users.get(x.text) == 1 and x.is_short == results[0].is_short]
            outputs = [into or next(iter(dying), "") or self.temporary(results[0].is_short)]
            outputs += [self.temporary() for _ in results[1:]]
            self.retain(outputs[0], outputs[0] in inputs)
        self.call(name, *outputs, *inputs)
        self.release(*inputs)
        return [Place(text, *result) for text, result in zip(outputs, results, strict=True)]
