"""The world in which a scheme's C runs on variables. A kernel does what it is proved to, if given what it needs."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from kernwright.contracts import Contract
from kernwright.machine.terms import Term, ones
from kernwright.proofs.c.interpreter import World
from kernwright.proofs.c.memory import Memory, Pointer, cells_of
from kernwright.proofs.c.types import Integer
from kernwright.proofs.claims import must_fit
from kernwright.proofs.code import Code
from kernwright.proofs.forms import Bounds, hull, signed_range
from kernwright.proofs.report import ClaimError, UndecidedError
from kernwright.proofs.schemes.algebra import Algebra, Residue
from kernwright.proofs.schemes.invocation import Held, Invocation
from kernwright.proofs.schemes.paths import Path


class SymbolicWorld(World):
    """A scheme adds the meanings of its own kernels and helpers."""

    path: Path

    def __init__(self, code: Code, algebra: Algebra) -> None:
        super().__init__()
        self.code, self.algebra, self.t, self.memory = code, algebra, algebra.t, Memory(algebra.t)
        self.kernels_called: set[str] = set()
        # Most polynomials are read whole, just as they were written.
        self._cells: dict[tuple[Held, int], tuple[Any, ...]] = {}
        self._held_in: dict[tuple[tuple[Any, ...], int], Held] = {}
        self._kernels = {code.symbol(name): each for name, each in code.contracts.items() if not each.is_glue}
        self._helpers = self.helpers()

    def helpers(self) -> Mapping[str, Callable[..., Any]]:
        """By symbol, the functions of C whose meaning is taken on trust."""
        return {}

    def function(self, name: str) -> Callable[..., Any] | None:
        if name in self._kernels:
            return partial(self._invoke, self._kernels[name])
        return self._helpers.get(name) or word_helper(name, self.memory)

    def _invoke(self, contract: Contract, *arguments: Any) -> Any:
        self.kernels_called.add(contract.name)
        return self.kernel(Invocation(self, contract, arguments))

    def kernel(self, call: Invocation) -> Any:
        match call.name:
            case "wipe":
                call.give_data(self.t.constant(0, 8 * call.count * call.contract.parameters[0].size))
            case "check_bound":
                return self._check_bound(call)
            case "permute" | "permute_wide":
                lanes = self.t.lanes(call.data("state"), 64)
                ways = len(lanes) // 25
                states = [
                    self.t.lanes(self.algebra.permuted(self.t.concat(lanes[way::ways])), 64) for way in range(ways)
                ]
                self.memory.store_items(
                    call.arguments["state"], 8, [x for row in zip(*states, strict=True) for x in row]
                )
            case "permute_split":
                lanes = self.t.lanes(self.algebra.permuted(self.state(call.arguments["state"])), 64)
                self.memory.store_items(call.arguments["state"], 8, list(map(self._split, lanes, self.turns)))
            case "lanes_in" | "lanes_out" | "lanes_back":
                self._convert(call)
            case _:
                raise UndecidedError(f"no claim says what {call.name} does")
        return None

    # Keccak's lanes, where they stay split

    turns: Sequence[tuple[int, ...]] = ()

    def state(self, pointer: Pointer) -> Term:
        """Of one sponge, in plain lanes."""
        lanes = self.t.lanes(self.memory.term(pointer, 200), 64)
        return self.t.concat(map(self._joined, lanes, self.turns) if self.turns else lanes)

    def _split(self, lane: Term, turns: tuple[int, ...]) -> Term:
        return self.t.variable("split", (lane, turns), 64)

    def _joined(self, x: Term, turns: tuple[int, ...]) -> Term:
        if x.op == "var" and x.value[0] == "split" and x.value[1][1] == turns:
            lane: Term = x.value[1][0]
            return lane
        return x if x is self.t.constant(0, 64) else self.t.variable("joined", (x, turns), 64)

    def _convert(self, call: Invocation) -> None:
        given, out = call.arguments, []
        for at in range(call.count):
            lane, sign = self.memory.term(given["in"].moved(8 * at), 8), -1 if call.name == "lanes_out" else 1
            turns = tuple(sign * self.memory.load(given["turns"].moved(2 * at + half), 1) % 32 for half in range(2))
            if turns not in self.turns:
                raise ClaimError(f"{call.name} is given turns that no lane has", None)
            if call.name == "lanes_in":
                lane = self.algebra.xor(self._joined(self.memory.term(given["out"].moved(8 * at), 8), turns), lane)
            out.append(self._joined(lane, turns) if call.name == "lanes_out" else self._split(lane, turns))
        self.memory.store_items(given["out"], 8, out)

    # Coefficients

    def put(self, pointer: Pointer, item_bytes: int, held: Held) -> None:
        if (held, item_bytes) not in self._cells:
            values = [self.t.variable("coefficient", (each, held.bounds), 8 * item_bytes) for each in held.poly]
            self._cells[held, item_bytes] = cells = tuple(cells_of(values, item_bytes))
            self._held_in[cells, item_bytes] = held
        self.memory.store_cells(pointer, self._cells[held, item_bytes])

    def spoil(self, pointer: Pointer, size: int) -> None:
        pointer.object.cells[pointer.span(size)] = [None] * size

    def coefficients(self, pointer: Pointer, length: int, item_bytes: int) -> Held:
        cells, below = tuple(pointer.object.cells[pointer.span(length * item_bytes)]), self.path.below
        poly, (low, high) = self._held_in.get((cells, item_bytes)) or self._one_by_one(pointer, length, item_bytes)
        if self._is_centred((low, high)) and all(each in below for each in poly):
            limit = max(below[each] for each in poly) - 1
            low, high = max(low, -limit), min(high, limit)
        return Held(poly, (low, high))

    def _one_by_one(self, pointer: Pointer, length: int, item_bytes: int) -> Held:
        found = [self._coefficient(x, item_bytes) for x in self.memory.items(pointer, length, item_bytes)]
        return Held(tuple(residue for residue, _ in found), hull({bounds for _, bounds in found}))

    def _coefficient(self, x: Any, item_bytes: int) -> tuple[Residue, Bounds]:
        if isinstance(x, int):
            x = Integer(item_bytes, True).wrapped(x)
            return self.algebra.constant(x), (x, x)
        if x.op == "var" and x.value[0] == "coefficient":
            return x.value[1]  # type: ignore[no-any-return]
        if self.path.has_accepted(candidate := self._significant(x), self.algebra.q):
            return self.algebra.field(candidate), (0, self.algebra.q - 1)
        return self.algebra.atom("unknown", x), signed_range(x.width)

    def _significant(self, x: Term) -> Term:
        top = x.parts[-1]
        return self.t.concat(x.parts[:-1]) if x.op == "concat" and top is self.t.constant(0, top.width) else x

    def _is_centred(self, bounds: Bounds) -> bool:
        return 2 * max(map(abs, bounds)) < self.algebra.q

    def _check_bound(self, call: Invocation) -> Term:
        poly, bounds, bound = call.take("a"), call.read("a").bounds, call.arguments["bound"]
        if self._is_centred(bounds):
            return self.algebra.flag(self.algebra.reach([poly], bound))
        if all(
            each.meaning[:1] == ("field",) and bounds == (0, ones(getattr(each.meaning[1], "width", 0)))
            for each in poly
        ):
            return self.algebra.flag(self.algebra.reach([poly], bound, "field"))
        raise ClaimError("check_bound is given values that their residues do not determine", None)

    def pack(self, call: Invocation, width: int, top: int | None = None) -> None:
        poly, (low, high) = call.take("a"), call.read("a").bounds
        must_fit(
            (low, high) if top is None else (top - high, top - low), (0, self.algebra.q - 1), "a field", "a residue"
        )
        call.give_data(self.algebra.packed(poly, width, top))

    def reject(
        self, call: Invocation, bits: int, kept_bits: int, bound: int, output: Callable[[Term], Residue], bounds: Bounds
    ) -> int:
        candidates = (
            (self.t.extract(x, 0, kept_bits) for x in self.t.lanes(call.data("in"), bits)) if call.count else ()
        )
        poly = tuple(map(output, self.path.accepted(candidates, bound)))
        call.give(poly, bounds)
        call.spoil(len(poly) * call.contract.parameters[0].item_bytes)
        return len(poly)

    # What the C itself does with data

    def operate(self, op: str, a: Any, b: Any, kind: Integer) -> Any:
        t, x = self.t, self.memory.as_term(a, kind.size)
        if op in ("<<", ">>") and isinstance(b, int):
            return t.sar(x, b) if op == ">>" and kind.is_signed else t.shift(x, b if op == "<<" else -b)
        if op == "<" and isinstance(b, int) and not kind.is_signed:
            return int(self.path.accepts(self._significant(x), b))
        y = self.memory.as_term(b, kind.size)
        if op in ("==", "!="):
            return int(self.path.decide(self.algebra.differ(x, y), tuple(self.calls)) == (op == "!="))
        if op == "^":
            return self.algebra.xor(x, y)
        return t.apply("and" if op == "&" else "or", x, y) if op in ("&", "|") else super().operate(op, a, b, kind)


def word_helper(name: str, memory: Memory) -> Callable[..., Any] | None:
    """Those that read and write a word, lowest byte first. In a library, they may have any member's prefix."""
    if not (found := re.fullmatch(r"\w+_(read|write)(32|64)", name)):
        return None
    size = int(found[2]) // 8
    return partial(memory.load, size=size) if found[1] == "read" else lambda at, word: memory.store(at, size, word)
