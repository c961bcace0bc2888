"""Records a signature scheme's operation: steps that go through rows, tests that can fail, and attempts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from kernwright.lang.polynomials import Bytes
from kernwright.lang.procedures import Action, Procedure
from kernwright.lang.rows import Applied, Below, Held, Keep, Rows, Transform, Use

RETRY = "RETRY"  # a failure that begins the next attempt. Any other is the name of an error


@dataclass(eq=False)
class RowAction(Action):
    name: str = ""
    title: str = ""
    failure: str = ""
    uses: Sequence[Use] = ()
    more: Sequence[object] = ()  # a helper's further arguments
    body: list[Action] = field(default_factory=list)

    def parts(self) -> Iterator[Rows]:
        return (part for use in self.uses for part in use.value.parts())


class RowProcedure(Procedure):
    def __init__(self, title: str, short: Transform) -> None:
        """`short` is the transform for the products of a challenge and a secret."""
        super().__init__(title)
        self.short, self._kept = short, dict[object, Held]()

    def local(self, name: str, size: int) -> Bytes:
        return Bytes(f"w->{name}", size)

    def hash_message(self, mu: Bytes, tr: Bytes) -> None:
        """Of the operation's own message and context, whose lengths only the run knows."""
        self.actions.append(Action("message", [mu], [tr]))

    def rows(self, name: str, title: str, *uses: Use, failure: str = "") -> None:
        self.actions.append(RowAction("rows", [], [], name=name, title=title, failure=failure, uses=uses))

    def keep_rows(
        self, name: str, title: str, value: Rows, *tests: Below, spare: Bytes | None = None, failure: str = ""
    ) -> Held:
        """Computes a value here for later steps. A back end that saves memory may compute it at each use instead."""
        key = (value.operation, *value.operands) if isinstance(value, Applied) else value
        if key not in self._kept:
            self._kept[key] = Held(value.count, name, value, spare)
            self.rows(f"keep_{name}", title, *tests, Keep(self._kept[key], value), failure=failure)
        return self._kept[key]

    def helper(
        self, name: str, writes: Sequence[Bytes], reads: Sequence[Bytes], *more: object, failure: str = ""
    ) -> None:
        """Calls plain C. With a `failure`, that follows unless it returns 0."""
        self.actions.append(RowAction("helper", writes, reads, name=name, more=more, failure=failure))

    @contextmanager
    def attempts(self) -> Iterator[None]:
        """What is recorded within is repeated until no test in it fails."""
        outer, self.actions = self.actions, []
        yield
        self.actions = [*outer, RowAction("attempts", [], [], body=self.actions)]
