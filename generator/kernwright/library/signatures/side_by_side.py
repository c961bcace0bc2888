"""The back end that hashes side by side, to a timetable. Each attempt's hash shares its lanes with the next masks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count

from kernwright.lang.polynomials import Bytes
from kernwright.lang.procedures import Action
from kernwright.lang.row_procedures import RETRY, RowAction
from kernwright.lang.rows import Bounded, Challenge, Held, Hints, Keep, Mask, Product, Rows, Store, Uniform, Unpacked
from kernwright.library.keccak.jobs import Chore, Job, Task, blocks_with, conflict, job_of
from kernwright.library.keccak.timetable import Event, Lanes, keccak_calls, parked_states, statements, timetable
from kernwright.library.signatures.arithmetic import Arithmetic
from kernwright.library.signatures.in_turn import InTurn, Streams
from kernwright.library.signatures.row_code import Place
from kernwright.library.signatures.streams import Stream
from kernwright.library.translation_unit import round_up

_ROWS_AHEAD = 2  # of the matrix, where each is used once


def _row_of(data: Bytes, rows: int, row: int | None) -> Bytes:
    size = data.size // rows
    return data if row is None or rows == 1 else Bytes(data.root, size, data.start + size * row)


class SideBySide(InTurn):
    """A task waits only for those whose bytes it shares. In those, a held value counts as one byte for each row."""

    def __init__(
        self, prefix: str, target: str, arithmetic: Arithmetic, streams: Streams, permutation: str, lanes: Lanes
    ) -> None:
        super().__init__(prefix, target, arithmetic, streams, permutation)
        self._lanes = lanes
        self._tasks: dict[Task, Action] = {}
        self._chores: dict[Chore, Callable[[], None]] = {}
        self._in_standard_order: set[Rows] = set()
        self._row_chores: set[Task] = set()
        self._entries: dict[Chore, Job] = {}  # their streams get a place once the timetable is known

    def carry_out(self, actions: Sequence[Action]) -> None:
        self._plan(actions)
        self._run()

    def prepare(self, actions: Sequence[Action], mask: Mask, matrix: Uniform) -> None:
        self._plan(actions)
        self._plan_masks(mask, 0, "")
        self._matrix_rows = matrix.count
        for row in range(matrix.count):
            self._plan_entries(matrix, row, is_kept=True)
        self._run()

    def attempt(self, actions: Sequence[Action], mask: Mask) -> None:
        """No lane may be left half done, so the tests wait for them all."""
        tests = next(
            at for at, action in enumerate(actions) if isinstance(action, RowAction) and action.failure == RETRY
        )
        self._plan(actions[:tests], has_matrix=True)
        self._plan_masks(mask, mask.count, "w->kappa")
        self._run()
        super().carry_out(actions[tests:])

    def _add(self, task: Task, writes: Sequence[Bytes], reads: Sequence[Bytes]) -> None:
        access = Action("run", writes, reads)
        task.after += [earlier for earlier, other in self._tasks.items() if conflict(other, access)]
        self._tasks[task] = access

    def _add_chore(
        self, work: Callable[[], None], writes: Sequence[Bytes], reads: Sequence[Bytes], *after: Task
    ) -> Chore:
        self._add(chore := Chore(list(after)), writes, reads)
        self._chores[chore] = work
        return chore

    def _plan(self, actions: Sequence[Action], has_matrix: bool = False) -> None:
        for action in actions:
            if action.hash:
                self._plan_hash(action)
            elif action.kind == "message":
                self._plan_message(action)
            elif isinstance(action, RowAction) and action.uses:
                self._plan_step(action, has_matrix)
            else:
                self._add_chore(partial(self.act, action), action.writes, action.reads)

    def _plan_hash(self, action: Action) -> None:
        """It may begin on the first rows of its input."""
        for data in (*action.writes, *action.reads):
            self.at(data)
        self._add(job := job_of(action), action.writes, action.reads)
        rows = [task for task in job.after if isinstance(task, Chore) and task in self._row_chores]
        job.after = [task for task in job.after if task not in rows]
        job.gates = {block: chore for chore in rows for block in blocks_with(action, job, self._tasks[chore].writes)}

    def _plan_permutation(self, name: str, prepare: Callable[[str], None], reads: Sequence[Bytes]) -> Bytes:
        """For a hash that plain C begins and finishes. Returns its state."""
        state = Bytes(self.sponge(name), 1)
        self._add_chore(partial(prepare, state.root), [state], reads)
        self._add(Job("shake256", (), (state.root, 0), name=f"the {name}", state=state.root), [state], [])
        return state

    def _plan_message(self, action: Action) -> None:
        state = self._plan_permutation("message", partial(self.absorb_message, action), action.reads)
        self._add_chore(partial(self.take_digest, action, state.root), action.writes, [state])

    def ball_state(self, x: Challenge) -> str:
        return self.sponge("challenge") if x.is_public else super().ball_state(x)

    def _plan_step(self, action: RowAction, has_matrix: bool) -> None:
        """A step that reads a stream for each row goes row by row."""
        streamed = [x for x in action.parts() if isinstance(x, Bounded) or (isinstance(x, Uniform) and not has_matrix)]
        for ball in (x for x in action.parts() if isinstance(x, Challenge) and x.is_public):
            self._plan_permutation("challenge", partial(self.begin_ball, ball), [ball.seed])
        if not streamed:
            self._add_chore(partial(self.step, action), *self._accesses(action, None))
            return
        x, before = streamed[0], list[Task]()
        if self.arithmetic.is_reordered:
            self._in_standard_order.update(each.operands[1] for each in action.parts() if isinstance(each, Product))
        for row in range(x.count):
            if isinstance(x, Uniform):
                self._matrix_rows = min(_ROWS_AHEAD, x.count)
                self._plan_entries(x, row)
            elif isinstance(x, Bounded):
                stream = self.streams.bounded
                place = _row_of(self._squeezed(x), x.count, row)
                self._add(self._stream_job(stream, x.seed, row, str(place), f"secret {row}"), [place], [x.seed])
            before = [self._add_chore(partial(self.step, action, row), *self._accesses(action, row), *before)]
            self._row_chores.update(before)

    def _stream_job(self, stream: Stream, seed: Bytes, nonce: int, out: str, name: str) -> Job:
        pieces = ((self.at(seed), seed.size),)
        return Job(stream.function, pieces, (out, stream.ahead), nonce.to_bytes(2, "little"), name)

    def _plan_entries(self, matrix: Uniform, row: int, is_kept: bool = False) -> None:
        for column in range(matrix.columns):
            job = self._stream_job(self.streams.uniform, matrix.rho, 256 * row + column, "", f"entry {row}, {column}")
            self._add(job, [], [matrix.rho])
            place = Bytes("w->matrix", 1, row % self._matrix_rows * matrix.columns + column)
            chore = self._add_chore(partial(self._read_entry, matrix, job, place.start, is_kept), [place], [], job)
            self._entries[chore] = job

    def _plan_masks(self, mask: Mask, first: int, counter: str) -> None:
        for row in range(mask.count):
            place = _row_of(self._squeezed(mask), mask.count, row)
            self._add(self.mask_job(mask, str(place), first + row, counter), [place], [mask.seed])

    def _squeezed(self, x: Bounded | Mask) -> Bytes:
        if isinstance(x, Mask):
            return Bytes("w->masks", x.count * self.n * x.fields.width // 8)
        return Bytes("w->secrets", x.count * self.streams.bounded.room)

    def _accesses(self, action: RowAction, row: int | None) -> tuple[list[Bytes], list[Bytes]]:
        writes = [_row_of(use.destination, use.value.count, row) for use in action.uses if isinstance(use, Store)]
        writes += [Bytes(use.held.name, 1) for use in action.uses if isinstance(use, Keep)]
        return writes, [data for x in action.parts() for data in self._read_by(x, row)]

    def _read_by(self, x: Rows, row: int | None) -> Iterator[Bytes]:
        if isinstance(x, Unpacked):
            yield _row_of(x.source, x.count, row)
        elif isinstance(x, Bounded | Mask):
            yield _row_of(self._squeezed(x), x.count, row)
        elif isinstance(x, Uniform) and row is not None:
            yield Bytes("w->matrix", x.columns, row % self._matrix_rows * x.columns)
        elif isinstance(x, Held):
            yield Bytes(x.name, 1)
        elif isinstance(x, Hints):
            yield x.source
        elif isinstance(x, Challenge):
            yield from (x.seed, Bytes("w->challenge", 1))

    def _run(self) -> None:
        events = timetable(list(self._tasks), self._lanes, interrupts=True)
        self._place_streams(events)
        self.member("uint64_t", "lanes", 25 * self._lanes.ways)
        self.member("uint64_t", "parked", 25 * parked_states(events))
        for event in events:
            if isinstance(event, Chore):
                self._chores[event]()
            else:
                for line in statements(event, self.own, self._permutation):
                    self.line(line)
        self._calls.update(keccak_calls(events, self._lanes.ways))
        self._tasks, self._entries = {}, {}

    def _place_streams(self, events: Sequence[Event]) -> None:
        """An entry's stream has a place from its first block until it is read."""
        room, taken = self.streams.uniform.room, dict[Job, int]()
        for event in events:
            if isinstance(event, Chore) and event in self._entries:
                del taken[self._entries[event]]
            for job in [turn.job for turn in event if not turn.job.out[0]] if isinstance(event, list) else ():
                taken[job] = next(number for number in count() if number not in taken.values())
                job.out = self.at(Bytes("w->entries", room, room * taken[job])), job.out[1]

    def _read(self, stream: Stream, into: str, squeezed: str, seed: Bytes, nonce: object) -> str:
        self.call(f"read_{stream.name}", into, squeezed, "w->sponge", self.at(seed), nonce)
        return into

    def _read_entry(self, matrix: Uniform, job: Job, number: int, is_kept: bool) -> None:
        """Entries that are used once stay in the standard order, and the vector is put into that instead."""
        self.matrix_row(matrix, "")
        entry = str(Bytes("w->matrix", 0, self.arithmetic.entry_stride * number))
        self._read(self.streams.uniform, entry, job.out[0], matrix.rho, int.from_bytes(job.suffix, "little"))
        if is_kept and self.arithmetic.is_reordered:
            self.apply("import", [Place(entry, self.arithmetic.reduced)], entry)

    def keep(self, use: Keep, row: str) -> Place:
        x = super().keep(use, row)
        return self.apply("export", [x], x.text)[0] if use.held in self._in_standard_order else x

    def product(self, x: Product, row: str, into: str) -> Place:
        total = super().product(x, row, into)
        return self.apply("import", [total], total.text)[0] if x.operands[1] in self._in_standard_order else total

    def bounded(self, x: Bounded, row: str) -> str:
        stream = self.streams.bounded
        candidates = self.member("int16_t", "candidates", round_up(max(stream.candidates, self.n + stream.group), 32))
        return self._read(stream, candidates, self.at(self._squeezed(x), x.count, row), x.seed, row or 0)

    def mask(self, x: Mask, row: str, into: str) -> Place:
        return self.unpacked(self.at(self._squeezed(x), x.count, row), x.fields, into)
