"""The back end that hashes side by side, to a timetable, and keeps all that it has squeezed."""

from collections.abc import Callable, Sequence

from kernwright.lang.polynomials import Bytes, Decoded, Encoded, Kept, Matrix, Noise, Poly, Product, Sum, Transformed
from kernwright.lang.procedures import Action
from kernwright.library.glue import plus
from kernwright.library.keccak.building import PERMUTE
from kernwright.library.keccak.jobs import Chore, Task, blocks_with, conflict, job_of
from kernwright.library.keccak.timetable import statements, timetable
from kernwright.library.kems.back_end import BackEnd
from kernwright.library.kems.parts import Part, held_by, parts_of


class Batched(BackEnd):
    def carry_out(self, actions: Sequence[Action]) -> None:
        """Hashes run as soon as they can. All else keeps its order, but a check does not hold up what follows it."""
        tasks, chores, in_line = dict[Task, Action](), dict[Chore, tuple[Action, Part | None]](), list[Task]()

        def add(task: Task, access: Action) -> None:
            task.after += [earlier for earlier, other in tasks.items() if conflict(other, access)]
            tasks[task] = access

        for number, action in enumerate(actions):
            if action.hash:
                add(job := job_of(action), action)
                rows = {
                    chore: tasks[chore].writes for chore, (_, part) in chores.items() if part and chore in job.after
                }
                job.after = [task for task in job.after if task not in rows]
                job.gates = {
                    block: chore for chore, written in rows.items() for block in blocks_with(action, job, written)
                }
                continue
            long_hashes = (later for later in actions[number:] if later.hash and job_of(later).blocks_in > 1)
            is_hashed = action.kind == "run" and any(
                x.overlaps(y) for h in long_hashes for x in h.reads for y in action.writes
            )
            for part in parts_of(action.results) if is_hashed else [None]:
                streams = list(self.streams_of(action, part))
                for seed, job in streams:
                    add(job, Action("hash", [], [seed]))
                access = Action("run", part.writes(action.results), action.reads) if part else action
                add(chore := Chore([*in_line[-1:], *(job for _, job in streams)]), access)
                chores[chore] = action, part
                in_line += [chore] if action.kind != "require_equal" else []
        self.events = timetable(list(tasks), self.sizes.lanes)
        for event in self.events:
            if isinstance(event, Chore):
                self._do(*chores[event])
            else:
                for line in statements(event, self.own, PERMUTE.name):
                    self.line(line)

    def _do(self, action: Action, part: Part | None) -> None:
        if not part:
            self.act(action)
            return
        with self.step_function(action, {}, part) as results:
            if part.result is None:
                self.hold(held_by(results))
            else:
                self._encode_row(results[part.result], held_by(results), "i")

    def run(self, action: Action) -> None:
        if action.kind == "run":
            self.call_step(action, {})
            return
        root, size = action.results[0].destination.root, sum(result.destination.size for result in action.results)
        self.call_step(action, {root: "w->again"})
        self.line(f"w->difference = {self._prefix}_difference(w->again, {root}, {size});")

    def hold(self, vector: Poly) -> None:
        self._vector(vector, lambda j: f"w->secret[{j or 0}]")

    def keep(self, out: Bytes, value: Poly) -> None:
        if isinstance(value, Matrix):
            with self.loop("i", value.count) as i:
                self._read_row(value, self.poly_at(out, (value.count, i)), i)
        else:
            self._vector(value, lambda j: self.poly_at(out, (1, j)))

    def _read_row(self, matrix: Matrix, into: str, index: str) -> None:
        self.call("read_row", "w", into, matrix.rho, index or 0, int(matrix.row_byte_first))

    def _vector(self, x: Poly, place: Callable[[str], str]) -> None:
        """A transform that loads what was only just stored would stall, so all are made before any is transformed."""
        inner = x.operands[0] if isinstance(x, Transformed) else x
        with self.loop("j", x.count) as j:
            self._compute(inner, place(j), j)
        if isinstance(x, Transformed):
            with self.loop("j", x.count) as j:
                self.call(x.kernel, place(j))

    def _compute(self, x: Poly, into: str, index: str) -> None:
        match x:
            case Noise(eta, nonces):
                self.call(f"noise_{eta}", into, f"w->noise[{plus(nonces.start, (1, index))}]")
            case Decoded(source, _, None):
                self.call("unpack", into, self.at(source, None, index))
                self.call("import", into, into)
            case Decoded(source, _, width):
                self.call(f"decompress_{width}", into, self.at(source, width, index))
            case Transformed():
                self._compute(x.operands[0], into, index)
                self.call(x.kernel, into)
            case Product():
                left, row = x.operands[0], "w->row"
                if isinstance(left, Kept):
                    row = self.row_of(left, index)
                elif isinstance(left, Matrix):
                    self._read_row(left, row, index)
                else:
                    self._vector(left, lambda j: plus(row, (self.sizes.n, j)))
                self.call("dot", into, row, "w->secret[0]", self.sizes.rank)
            case Sum():
                places = [into, "w->term", "w->encoded"][: len(x.operands)]
                for term, place in reversed(list(zip(x.operands, places, strict=True))):
                    self._compute(term, place, index)
                self.call(x.kernel, into, *places)

    def encode(self, result: Encoded, held: Poly) -> None:
        with self.loop("i", result.poly.count) as i:
            self._encode_row(result, held, i)

    def _encode_row(self, result: Encoded, held: Poly, i: str) -> None:
        if result.poly is not held:
            self._compute(result.poly, "w->sum", i)
        if not result.width:
            self.call("export", "w->sum", f"w->secret[{i or 0}]" if result.poly is held else "w->sum")
        kernel = f"compress_{result.width}" if result.width else "pack"
        self.call(kernel, self.at(result.destination, result.width, i), "w->sum")
