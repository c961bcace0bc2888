"""Writes a scheme's procedures as C, for one target. The functions that it calls are in `templates/kem/`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, product

from kernwright.lang.polynomials import Bytes, Encoded, Kept, Matrix, Noise, Poly, Polys
from kernwright.lang.procedures import VALUE_BYTES, Action, Procedure
from kernwright.library.glue import Glue, plus
from kernwright.library.keccak.jobs import Job
from kernwright.library.keccak.timetable import Event, Lanes, keccak_calls
from kernwright.library.kems.parts import Part, held_by, roots_of, sources_of

SEED_START = VALUE_BYTES  # among the values: the streamed back end takes the seed of its noise from there


@dataclass(frozen=True)
class Sizes:
    n: int
    rank: int
    field_bits: int
    part: int  # the coefficients that most kernels take
    entry_bytes: int  # that are squeezed in advance for a matrix entry
    lanes: Lanes


class BackEnd(Glue, ABC):
    def __init__(self, prefix: str, target: str, sizes: Sizes) -> None:
        super().__init__(prefix, target)
        self.sizes = sizes
        self._linkage = self._hidden  # of an operation's body
        self.value_bytes = SEED_START + VALUE_BYTES
        self.places: Mapping[str, int] = {}  # of the operation's values
        self.keccak_calls: dict[str, dict[str, int]] = {}
        self.events: list[Event] = []  # of the operation that is being written

    def operation(self, name: str, procedure: Procedure, parameters: Sequence[str]) -> None:
        """Writes `run_NAME`, which returns an error code."""
        self.events, self.places = [], self._placed(procedure)
        comment = f"{procedure.title}. {_timing(procedure.actions)}"
        with self.function(f"run_{name}", comment, parameters, f"{self._linkage} int"):
            for value, start in self.places.items():
                self.line(f"uint8_t *const {value} = {Bytes('w->values', 0, start)};")
                self.value_bytes = max(self.value_bytes, start + VALUE_BYTES)
            self.carry_out(procedure.actions)
            self.line("return 0;")
        self.keccak_calls[name] = keccak_calls(self.events, self.sizes.lanes.ways)

    def _placed(self, procedure: Procedure) -> Mapping[str, int]:
        """Hashes that run one at a time reuse the place of a value that has had its last use, even if it is theirs."""
        actions, free_from, starts = procedure.actions, list[int](), dict[str, int]()
        last = {x.root: at for at, action in enumerate(actions) for x in (*action.reads, *action.writes)}
        for values in procedure.values:
            now = next(at for at, action in enumerate(actions) if values[0] in action.writes)
            starts_at = SEED_START // VALUE_BYTES if any(action.seed == values[0] for action in actions) else 0
            free = (at for at in count(starts_at) if max(free_from[at : at + len(values)], default=0) <= now)
            first = next(free) if self.sizes.lanes.ways == 1 else len(free_from)
            free_from += [0] * (first - len(free_from))
            free_from[first : first + len(values)] = [last[value.root] for value in values]
            starts |= {value.root: VALUE_BYTES * at for at, value in enumerate(values, first)}
        return starts

    @abstractmethod
    def carry_out(self, actions: Sequence[Action]) -> None: ...

    @abstractmethod
    def run(self, action: Action) -> None:
        """Calls a step."""

    @abstractmethod
    def hold(self, vector: Poly) -> None:
        """Computes the vector of a step's products, into `w->secret`."""

    @abstractmethod
    def encode(self, result: Encoded, held: Poly) -> None: ...

    @abstractmethod
    def keep(self, out: Bytes, value: Poly) -> None: ...

    def act(self, action: Action) -> None:
        prefix, out, reads = self._prefix, next(iter(action.writes), None), action.reads
        size = (out or reads[0]).size
        refusals = {
            "draw": (f"rng(context, {out}, {size}) != 0", "RANDOM"),
            "require_reduced": (f"{self.own('is_unreduced')}(w, {', '.join(map(str, reads))}, {size})", "KEY"),
            "require_equal": (f"{prefix}_difference({', '.join(map(str, reads))}, {size}) != 0", "KEY"),
            "require_digest": (f"{prefix}_difference({', '.join(map(str, reads))}, {size}) == 0", "KEY"),
        }
        if action.kind in refusals:
            with self.block(f"if ({refusals[action.kind][0]})"):
                self.line(f"return {prefix.upper()}_ERROR_{refusals[action.kind][1]};")
        elif action.kind in ("copy", "zero"):
            self.line(f"{prefix}_{action.kind}({', '.join(map(str, (out, *reads, size)))});")
        elif action.kind == "choose":
            self.call("choose_by_difference", "w", out, *reads)
        elif out and action.kept:
            self.keep(out, action.kept)
        else:
            self.run(action)

    @contextmanager
    def step_function(
        self, action: Action, instead: Mapping[str, object], part: Part | None = None
    ) -> Iterator[list[Encoded]]:
        """Calls a function for a step, or for a `part` of it, and gives the formulas in terms of its parameters.

        What lies in the work area is no parameter. Some arguments may be given `instead` of the action's.
        """
        assert action.step and action.arguments
        passed = {name: x for name, x in action.arguments.items() if not x.root.startswith("w->")}
        results = action.step.formulas(**action.arguments | {name: Bytes(name, x.size) for name, x in passed.items()})
        name, title, written = action.step.name, action.step.title, {result.destination.root for result in results}
        if part:
            used = roots_of(results, part)
            passed = {each: x for each, x in passed.items() if each in used}
            name, title = f"{name}_{part.name(results)}", f"{title}: {part.title(results)}"
        types = {each: f"{self._prefix}_coeff" if isinstance(x, Polys) else "uint8_t" for each, x in passed.items()}
        parameters = [f"{'' if each in written else 'const '}{types[each]} *{each}" for each in passed]
        rows = [part.row] if part and part.result is not None else []
        with self.function(name, f"{title}. {_timing([action])}", [*parameters, *("size_t i" for _ in rows)]):
            yield results
        self.call(name, "w", *(instead.get(x.root, x) for x in passed.values()), *rows)

    def call_step(self, action: Action, instead: Mapping[str, object]) -> None:
        with self.step_function(action, instead) as results:
            self.hold(held := held_by(results))
            for result in results:
                self.encode(result, held)

    def at(self, data: Bytes, width: int | None, index: str, part: str = "") -> str:
        """Returns the address of a polynomial's fields, or of those of one part."""
        bits, sizes = width or self.sizes.field_bits, self.sizes
        return plus(data, (sizes.n * bits // 8, index), (sizes.part * bits // 8, part))

    def poly_at(self, polys: Bytes, *steps: tuple[int, str]) -> str:
        """Returns the address of a kept polynomial. Each step is a number of them, and a counter."""
        n = self.sizes.n
        return plus(Bytes(polys.root, 0, n * polys.start), *((n * size, counter) for size, counter in steps))

    def row_of(self, kept: Kept, index: str, column: str = "") -> str:
        return self.poly_at(kept.source, (self.sizes.rank, index * kept.is_matrix), (1, column))

    def streams_of(self, action: Action, part: Part | None = None) -> Iterator[tuple[Bytes, Job]]:
        """Yields the hashes that a step or its part reads, each with its seed: the matrix entries and the noise."""
        for x, rows in [(action.kept, range(action.kept.count))] if action.kept else sources_of(action.results, part):
            for row, column in product(rows, range(x.count)) if isinstance(x, Matrix) else ():
                assert isinstance(x, Matrix)
                out = f"w->uniform[{row * x.count + column}]", self.sizes.entry_bytes
                place = bytes([row, column] if x.row_byte_first else [column, row])
                yield x.rho, Job("shake128", ((str(x.rho), x.rho.size),), out, place, name=f"entry {row}, {column}")
            for eta, nonce in ((x.eta, x.nonces[row]) for row in rows) if isinstance(x, Noise) else ():
                assert action.seed
                out, seed = (f"w->noise[{nonce}]", self.sizes.n * eta // 4), (str(action.seed), VALUE_BYTES)
                yield action.seed, Job("shake256", (seed,), out, bytes([nonce]), name=f"PRF {nonce}")


def _timing(actions: Sequence[Action]) -> str:
    polys = [*(x for a in actions for r in a.results for x in r.poly.parts()), *(action.kept for action in actions)]
    causes = {
        "the matrix's seed rho": any(isinstance(x, Matrix) for x in polys),
        "whether the key passes its check": any(action.kind.startswith("require") for action in actions),
        "whether the random source fails": any(action.kind == "draw" for action in actions),
    }
    named = "; ".join(cause for cause, holds in causes.items() if holds)
    return f"Its time depends on no secret, only on: {named}." if named else "Its time depends on no data."
