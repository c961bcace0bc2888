"""The back end that hashes side by side, to a timetable, and keeps all that it has squeezed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from kernwright.lang.polynomials import Decoded, Encoded, Matrix, Noise, Poly, Product, Sum, Transformed
from kernwright.lang.procedures import Action
from kernwright.library.kems.back_end import BackEnd, job_of, plus
from kernwright.library.kems.timetable import Job, keccak_calls, statements

_WIDE_PRICE = 1.5  # of a multi-way permutation, in single ones


class Batched(BackEnd):
    def carry_out(self, actions: Sequence[Action]) -> None:
        """A hash waits until something needs it. If that needs several, all that can run do so together."""
        jobs = {action: job_of(action) for action in actions if action.hash}
        needs: dict[Action, list[Action]] = {}
        for action in actions:
            streams = {Action("hash", [], [seed]): job for seed, job in self.streams_of(action)}
            for each in (*streams, action):
                needs[each] = [earlier for earlier in needs if _conflict(earlier, each)]
            needs[action] += streams
            jobs |= streams
        while needs:
            waits = {action: [x for x in earlier if x in needs] for action, earlier in needs.items()}
            others = [action for action in waits if action not in jobs]
            # A check that has to wait does not hold up what follows it.
            first = next((x for x in others if not (waits[x] and x.kind == "require_equal")), None)
            wanted = waits[first] if first else [action for action in waits if action in jobs]
            if first and not wanted:
                self.act(first)
                del needs[first]
                continue
            ready: list[Action] = []
            for action in wanted if len(wanted) == 1 and not waits[wanted[0]] else waits:
                ready += [action] if action in jobs and set(waits[action]) <= set(ready) else []
            self._hash_all({action: waits[action] for action in ready}, jobs)
            needs = {action: earlier for action, earlier in needs.items() if action not in ready}

    def _hash_all(self, waits: Mapping[Action, Sequence[Action]], jobs: Mapping[Action, Job]) -> None:
        """Makes one stage of them, or one for each link of their longest chain, whichever is cheaper."""
        depths, chained = dict[Action, int](), dict[Action, Job]()
        for action, earlier in waits.items():
            depths[action] = max((depths[x] + 1 for x in earlier), default=0)
            chained[action] = replace(jobs[action], after=tuple(chained[x] for x in earlier))

        def price(stages: list[list[Action]]) -> float:
            calls = keccak_calls([[chained[action] for action in stage] for stage in stages], self.sizes.ways)
            return _WIDE_PRICE * calls["multi_way"] + calls["single"]

        levels = [list(level) for _, level in groupby(sorted(depths, key=depths.__getitem__), depths.__getitem__)]
        for stage in min(levels, [list(waits)], key=price):
            if len(stage) == 1:
                self.act(stage[0])
                continue
            self.stages.append([chained[action] for action in stage])
            for line in statements(self.stages[-1], self.sizes.ways, self.own):
                self.line(line)

    def run(self, action: Action) -> None:
        if action.kind == "run":
            self.call_step(action, {})
            return
        root, size = action.results[0].destination.root, sum(result.destination.size for result in action.results)
        self.call_step(action, {root: "w->again"})
        self.line(f"w->difference = {self._prefix}_difference(w->again, {root}, {size});")

    def hold(self, vector: Poly) -> None:
        self._vector(vector, "w->secret")

    def _vector(self, x: Poly, array: str) -> None:
        """A transform that loads what was only just stored would stall, so all are made before any is transformed."""
        inner = x.operands[0] if isinstance(x, Transformed) else x
        with self.loop("j", x.count) as j:
            self._compute(inner, f"{array}[{j or 0}]", j)
        if isinstance(x, Transformed):
            with self.loop("j", x.count) as j:
                self.call(x.kernel, f"{array}[{j or 0}]")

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
                if isinstance(left := x.operands[0], Matrix):
                    self.call("read_row", "w", left.rho, index or 0, int(left.row_byte_first))
                else:
                    self._vector(left, "w->row")
                self.call("dot", into, "w->row[0]", "w->secret[0]", self.sizes.rank)
            case Sum():
                places = [into, "w->term", "w->encoded"][: len(x.operands)]
                for term, place in reversed(list(zip(x.operands, places, strict=True))):
                    self._compute(term, place, index)
                self.call(x.kernel, into, *places)

    def encode(self, result: Encoded, held: Poly) -> None:
        with self.loop("i", result.poly.count) as i:
            if result.poly is not held:
                self._compute(result.poly, "w->sum", i)
            if not result.width:
                self.call("export", "w->sum", f"w->secret[{i or 0}]" if result.poly is held else "w->sum")
            kernel = f"compress_{result.width}" if result.width else "pack"
            self.call(kernel, self.at(result.destination, result.width, i), "w->sum")


def _conflict(a: Action, b: Action) -> bool:
    return any(
        x.overlaps(y) for one, other in ((a, b), (b, a)) for x in one.writes for y in (*other.reads, *other.writes)
    )
