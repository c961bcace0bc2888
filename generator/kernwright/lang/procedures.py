"""Records a scheme's operation as a list of actions on bytes. Its arithmetic is in steps, which return formulas."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kernwright.lang.polynomials import Bytes, Encoded, Poly, Polys

VALUE_BYTES = 32  # of a seed, a digest or a shared secret


class Hash(NamedTuple):
    name: str  # in the standard
    function: str
    suffix: bytes = b""  # that follows the input


class Step(NamedTuple):
    name: str
    title: str
    formulas: Callable[..., list[Encoded]]  # of its arguments, which come by name


@dataclass(eq=False)
class Action:
    kind: Literal[
        "hash", "draw", "copy", "zero", "require_reduced", "require_equal", "require_digest", "keep", "run", "compare",
        "choose", "message", "rows", "helper", "attempts",
    ]  # fmt: skip
    writes: Sequence[Bytes]
    reads: Sequence[Bytes]
    hash: Hash | None = None
    step: Step | None = None
    arguments: dict[str, Bytes] | None = None
    seed: Bytes | None = None  # of the step's noise
    kept: Poly | None = None

    @property
    def results(self) -> list[Encoded]:
        return self.step.formulas(**self.arguments) if self.step and self.arguments else []


class Procedure:
    def __init__(self, title: str, message_bytes: int = 0, is_given_coins: bool = False) -> None:
        self.title, self.actions, self._is_given_coins = title, list[Action](), is_given_coins
        self.message = Bytes("w->message", message_bytes)
        self.values: list[list[Bytes]] = []  # for a back end to place; those of one hash lie side by side

    def hash(self, function: Hash, *pieces: Bytes, gives: str | Bytes) -> list[Bytes]:
        """`gives` is where the output goes, or names for its values."""
        out = [gives] if isinstance(gives, Bytes) else [Bytes(name, VALUE_BYTES) for name in gives.split()]
        self.values += [] if isinstance(gives, Bytes) else [out]
        self.actions.append(Action("hash", out, pieces, hash=function))
        return out

    def draw(self, out: Bytes | int) -> Bytes:
        """Calls the random source. Bytes that are only counted last until the first step."""
        if self._is_given_coins:
            if isinstance(out, int):
                return Bytes("coins", out)
            self.copy(out, Bytes("coins", out.size))
            return out
        out = out if isinstance(out, Bytes) else Bytes("(uint8_t *)w->sum", out)
        self.actions.append(Action("draw", [out], []))
        return out

    def copy(self, out: Bytes, source: Bytes) -> None:
        self.actions.append(Action("copy", [out], [source]))

    def zero(self, out: Bytes) -> None:
        self.actions += [Action("zero", [out], [])] if out.size else []

    def require_reduced(self, packed: Bytes) -> None:
        """Refuses the key unless every field is below q."""
        self.actions.append(Action("require_reduced", [], [packed]))

    def require_equal(self, a: Bytes, b: Bytes) -> None:
        """Refuses the key unless two public values are equal."""
        self.actions.append(Action("require_equal", [], [a, b]))

    def require_digest(self, digest: Bytes) -> None:
        """Refuses an expanded key that an error has zeroed. The halves of a true digest differ."""
        self.actions.append(Action("require_digest", [], digest.cut(digest.size // 2)))

    def keep(self, out: Polys, value: Poly, source: Bytes) -> None:
        """Computes a factor of later products, from the bytes of `source`."""
        self.actions.append(Action("keep", [out], [source], kept=value))

    def run(self, step: Step, seed: Bytes | None = None, compares: bool = False, **arguments: Bytes) -> None:
        """If it `compares`, its result is not written: it is held against what stands there, for `choose`."""
        results = [each.destination for each in step.formulas(**arguments)]
        reads = [x for x in (*arguments.values(), seed) if x and (compares or not any(map(x.overlaps, results)))]
        kind: Literal["run", "compare"] = "compare" if compares else "run"
        self.actions.append(Action(kind, [] if compares else results, reads, None, step, arguments, seed))

    def choose(self, out: Bytes, if_equal: Bytes, otherwise: Bytes) -> None:
        """Goes by the last comparison, without a branch."""
        self.actions.append(Action("choose", [out], [if_equal, otherwise]))

    def polynomials(self) -> Iterator[Poly]:
        return (part for action in self.actions for result in action.results for part in result.poly.parts())
