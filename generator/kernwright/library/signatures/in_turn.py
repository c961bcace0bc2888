"""The back end that runs one hash at a time and holds every value. The other two are variations on it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from kernwright.arithmetic.interval import Interval
from kernwright.lang.polynomials import Bytes
from kernwright.lang.procedures import Action
from kernwright.lang.row_procedures import RETRY, RowAction, RowProcedure
from kernwright.lang.rows import (
    Applied,
    Below,
    Bounded,
    Challenge,
    Held,
    Keep,
    Mask,
    Product,
    Rows,
    Store,
    Uniform,
    Use,
)
from kernwright.library.glue import plus
from kernwright.library.keccak.jobs import Job, job_of
from kernwright.library.kems.work_area import Member
from kernwright.library.signatures.arithmetic import Arithmetic
from kernwright.library.signatures.row_code import SAMPLER_ROOM, Place, RowCode
from kernwright.library.signatures.streams import Stream

NONCES = 1 << 16


class Streams(NamedTuple):
    uniform: Stream
    bounded: Stream


class InTurn(RowCode):
    def __init__(self, prefix: str, target: str, arithmetic: Arithmetic, streams: Streams, permutation: str) -> None:
        super().__init__(prefix, target, arithmetic)
        self.streams, self._permutation = streams, permutation
        self.areas: dict[str, dict[str, Member]] = {}
        self.keccak_calls: dict[str, Counter[str]] = {}
        self._area, self._calls, self._times = "", Counter[str](), 1
        self._parameters: dict[str, str] = {}  # of the operation at hand, each with its declaration
        self._held: dict[Held, Place] = {}
        self._matrix_rows = 0  # that are held ahead of the step that takes them

    def operation(self, name: str, area: str, procedure: RowProcedure, parameters: dict[str, str]) -> None:
        """Writes `run_NAME`, which returns an error code. Operations of one `area` share a type of work area."""
        self._area, self._parameters, self._work = area, parameters, f"{self.own(f'{area}_work')} *w"
        self.members, self._matrix_rows = self.areas.setdefault(area, {}), 0
        self._calls = self.keccak_calls[name] = Counter()
        self.sponge("sponge")
        self.release_all()
        *before, last = procedure.actions
        with self.function(f"run_{name}", f"{procedure.title}.", [*parameters.values()], f"{self._hidden} int"):
            if isinstance(last, RowAction) and last.body:
                self._attempts(name, before, last.body)
            else:
                self.carry_out(procedure.actions)
                self.line("return 0;")

    def _attempts(self, name: str, before: Sequence[Action], body: Sequence[Action]) -> None:
        parts = [x for action in body if isinstance(action, RowAction) for x in action.parts()]
        mask, matrix = (next(x for x in parts if isinstance(x, kind)) for kind in (Mask, Uniform))
        assert isinstance(mask, Mask) and isinstance(matrix, Uniform)
        self.prepare(before, mask, matrix)
        self._calls = self.keccak_calls[f"each attempt of {name}"] = Counter()
        with self.block(f"for (w->kappa = 0; w->kappa <= {NONCES - 2 * mask.count}ul; w->kappa += {mask.count})"):
            self.attempt(body, mask)
            self.line("return 0;")
        self.line(self._failing("KEY") + " /* no sound key needs so many attempts */")

    def prepare(self, actions: Sequence[Action], mask: Mask, matrix: Uniform) -> None:
        """Does what comes before the attempts, and what they share."""
        self.carry_out(actions)
        self._matrix_rows = matrix.count
        with self.repeat("i", matrix.count) as i:
            self._sample_row(matrix, i)

    def attempt(self, actions: Sequence[Action], mask: Mask) -> None:
        self.carry_out(actions)

    def carry_out(self, actions: Sequence[Action]) -> None:
        for action in actions:
            self.act(action)

    def act(self, action: Action) -> None:
        places = [self.at(x) for x in (*action.writes, *action.reads)]
        if action.hash:
            self.hash_alone(job_of(action))
        elif action.kind == "message":
            self.absorb_message(action, "w->sponge")
            self._permute("w->sponge")
            self.take_digest(action, "w->sponge")
        elif not isinstance(action, RowAction):
            self.line(f"{self._prefix}_copy({', '.join(places)}, {action.writes[0].size});")
        elif action.kind == "helper":
            self._call_or_fail(action.name, [*places, *action.more], action.failure)
        else:
            self.step(action)

    def _failing(self, failure: str) -> str:
        return "continue;" if failure == RETRY else f"return {self._prefix.upper()}_ERROR_{failure};"

    def _call_or_fail(self, function: str, arguments: Sequence[object], failure: str) -> None:
        if not failure:
            self.call(function, *arguments)
            return
        with self.block(f"if ({self.own(function)}({', '.join(map(str, arguments))}))"):
            self.line(self._failing(failure))

    def hash_alone(self, job: Job) -> None:
        self.call("clear_one", "w->sponge")
        at = 0
        for piece, size in job.pieces:
            self.call("absorb", "w->sponge", at, piece, size)
            at = (at + size) % job.rate
        self.call("squeeze", "w->sponge", at, job.ending, *job.out)
        self.count_permutations(job.permutations)

    def sponge(self, name: str) -> str:
        """Returns a state, with room for a block behind it."""
        return self.member("uint64_t", name, 25 + max(stream.block_room for stream in self.streams) // 8)

    def _permute(self, state: str) -> None:
        self.call(self._permutation, state)
        self.count_permutations(1)

    def absorb_message(self, action: Action, state: str) -> None:
        self.call("absorb_message", state, self.at(action.reads[0]), "ctx", "ctxlen", "m", "mlen")

    def take_digest(self, action: Action, state: str) -> None:
        self.call("take_one", state, 0, self.at(action.writes[0]), action.writes[0].size // 8)

    def begin_ball(self, x: Challenge, state: str) -> None:
        self.call("begin_ball", state, self.at(x.seed))

    def ball_state(self, x: Challenge) -> str:
        self.begin_ball(x, "w->sponge")
        self._permute("w->sponge")
        return "w->sponge"

    def count_permutations(self, single: int) -> None:
        self._calls["single"] += single * self._times

    @contextmanager
    def repeat(self, counter: str, times: int) -> Iterator[str]:
        self._times *= times
        with self.loop(counter, times) as index:
            yield index
        self._times //= times

    # Steps

    def uses_of(self, action: RowAction) -> Sequence[Use]:
        return action.uses

    def step(self, action: RowAction, row: int | None = None) -> None:
        """Calls a function for all its rows, or for one."""
        if not (uses := self.uses_of(action)):
            return
        name, self.roots = f"{self._area}_{action.name}", set()
        parameters: list[str] = []
        head = f"{self._hidden} {'int' if action.failure else 'void'}"
        with self.function(name, f"{action.title}.", parameters, head):
            self.before_rows(uses)
            if row is None:
                with self.repeat("i", uses[0].value.count) as i:
                    self._row(uses, i)
            else:
                self._row(uses, "i")
            self._lines += ["    return 0;"] if action.failure else []
            passed = [each for each in self._parameters if each in self.roots]
            parameters += [f"{'const ' * (each not in _written_by(uses))}uint8_t *{each}" for each in passed]
            parameters += ["size_t i"] if row is not None else []
        self._call_or_fail(name, ["w", *passed, *([row] if row is not None else [])], action.failure)

    def before_rows(self, uses: Sequence[Use]) -> None:
        """May do part of a step for all rows at once."""

    def _row(self, uses: Sequence[Use], row: str) -> None:
        self.expect(use.value for use in uses)
        for use in uses:
            x = self.keep(use, row) if isinstance(use, Keep) else self.value(use.value, row)
            if isinstance(use, Store):
                self.call(
                    self.arithmetic.packing("pack", use.fields, x.is_short),
                    self.at(use.destination, use.value.count, row),
                    x.text,
                )
            elif isinstance(use, Below):
                test = f"{self.own('check_bound')}({x.text}, {use.bound})"
                with self.block(f"if ({self._prefix}_revealed((uint32_t){test}))"):
                    self.line("return 1;")
            self.release(x.text)

    def keep(self, use: Keep, row: str) -> Place:
        held, is_short = use.held, isinstance(use.value, Applied) and use.value.operation.startswith("small")
        name = self.member("int16_t" if is_short else "coeff", held.name, held.count * self.n)
        x = self.value(use.value, row, plus(name, (self.n, row)))
        self._held[held] = x._replace(text=name)
        return x

    # Values

    def formula_of(self, x: Rows) -> Rows:
        return x

    def fetch(self, x: Rows, row: str, into: str) -> Place:
        if isinstance(x, Held):
            return self._held[x]._replace(text=plus(self._held[x].text, (self.n, row)))
        if isinstance(x, Product):
            return self.product(x, row, into)
        if isinstance(x, Mask):
            return self.mask(x, row, into)
        assert isinstance(x, Bounded)
        return Place(
            self.bounded(x, row), Interval.symmetric(self.streams.bounded.sampling.subtract_from or 0), is_short=True
        )

    def bounded(self, x: Bounded, row: str) -> str:
        return self.sample(self.streams.bounded, x.seed, row or "0", self.temporary(is_short=True))

    def sample(self, stream: Stream, seed: Bytes, nonce: str, into: str) -> str:
        self.call(f"sample_{stream.name}", into, "w->sponge", self.at(seed), nonce)
        self.count_permutations(stream.blocks)
        return into

    def mask_job(self, x: Mask, out: str, first: int, counter: str) -> Job:
        seed, size = (self.at(x.seed), x.seed.size), self.n * x.fields.width // 8
        return Job("shake256", (seed,), (out, size), first.to_bytes(2, "little"), f"mask {first}", counter=counter)

    def mask(self, x: Mask, row: str, into: str) -> Place:
        fields = f"(uint8_t *){(spare := self.temporary())}"
        self.hash_alone(self.mask_job(x, fields, 0, plus("w->kappa", (1, row))))
        result = self.unpacked(fields, x.fields, into)
        self.release(spare)
        return result

    def entry(self, matrix: Uniform, row: str, column: str, into: str) -> Place:
        """It may overwrite the start of the next polynomial."""
        self.sample(self.streams.uniform, matrix.rho, plus(0, (256, row), (1, column)), into)
        entry = Place(into, self.arithmetic.reduced)
        if self.arithmetic.is_reordered:
            self.apply("import", [entry], into)
        return entry

    def matrix_row(self, matrix: Uniform, row: str) -> str:
        rows, size = max(self._matrix_rows, 1), matrix.columns * self.arithmetic.entry_stride
        name = self.member("coeff", "matrix", rows * size + SAMPLER_ROOM)
        wrapped = row if rows >= matrix.count else f"({row} & {rows - 1})"
        return plus(name, (size, wrapped if rows > 1 else ""))

    def _sample_row(self, matrix: Uniform, row: str) -> None:
        with self.repeat("j", matrix.columns) as j:
            self.entry(matrix, row, j, plus(self.matrix_row(matrix, row), (self.arithmetic.entry_stride, j)))

    def product(self, x: Product, row: str, into: str) -> Place:
        matrix, vector = x.operands
        assert isinstance(matrix, Uniform) and isinstance(vector, Held)
        if not self._matrix_rows:
            self._sample_row(matrix, row)
        entries = Place(self.matrix_row(matrix, row), self.arithmetic.reduced)
        return self.apply("dot", [entries, self._held[vector]], into)[0]


def _written_by(uses: Sequence[Use]) -> set[str]:
    spare = (use.held.spare for use in uses if isinstance(use, Keep))
    return {x.root for x in (*spare, *(use.destination for use in uses if isinstance(use, Store))) if x}
