"""Prices a piece of code by the instructions that a target would select for it. Nothing is emitted."""

from collections.abc import Sequence

from kernwright.lang.program import Value
from kernwright.machine.graph import Node, critical_path, reachable
from kernwright.targets.generic.lowering import Lowering


class Sketch:
    def __init__(self, lowering: Lowering) -> None:
        self._lowering = lowering
        for statement in lowering.kernel.body:
            assert isinstance(statement, Value), "a sketch has no loops"
            lowering.select(statement)

    def _nodes(self, values: Sequence[Value]) -> list[Node]:
        return [self._lowering.operand(value) for value in values]

    def instructions(self, results: Sequence[Value]) -> int:
        return sum(map(self._lowering.instructions_for, reachable(self._nodes(results))))

    def depth(self, results: Sequence[Value]) -> int:
        return critical_path(self._nodes(results))

    def times(self, values: Sequence[Value], results: Sequence[Value]) -> list[int]:
        """Returns the place of each value in the order in which the results would be computed."""
        places = {node: place for place, node in enumerate(self._lowering.order(self._nodes(results)))}
        return [places[node] for node in self._nodes(values)]
