"""Straight-line code as a graph of values, and an order for it that keeps few values alive."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any


@dataclass(eq=False, slots=True)
class Node:
    op: Any  # the name of an instruction, or a function that emits some
    args: tuple[Any, ...]  # nodes, and whatever else the operation takes
    stage: str = ""
    unit: "list[Node]" = field(default_factory=list)  # nodes that run together and in this order, this one among them
    after: "Node | None" = None  # an operation that must come first, though its value is not used here
    reuses: "Node | None" = None  # a source whose register the result should take, if that is its last use
    note: str = ""
    name: str = ""
    sources: "list[Node]" = field(init=False)

    def __post_init__(self) -> None:
        self.rewrite(self.op, *self.args)

    def rewrite(self, op: Any, *args: Any) -> None:
        self.op, self.args, self.sources = op, args, [arg for arg in args if type(arg) is Node]


def reachable(roots: Iterable[Node], done: set[Node] | None = None, whole_units: bool = False) -> Iterator[Node]:
    """Depth first, each after its sources. Passes over the nodes in `done`, and adds the others to it."""
    done = set() if done is None else done
    stack = list(roots)[::-1]
    while stack:
        node = stack[-1]
        if node in done:
            stack.pop()
            continue
        earlier = node.unit[: node.unit.index(node)] if whole_units and node.unit else []
        if waiting := [other for other in (*earlier, *node.sources) if other not in done]:
            stack += waiting[::-1]
            continue
        done.add(stack.pop())
        yield node
        if whole_units and node.unit:
            stack += node.unit[-1:]


def users_of(nodes: Iterable[Node]) -> dict[Node, list[Node]]:
    users: dict[Node, list[Node]] = defaultdict(list)
    for node in nodes:
        for source in dict.fromkeys(node.sources):
            users[source].append(node)
    return users


class _Orderer:
    """Finishes the goal that is nearest to done, and meanwhile does whatever ends a value's life.

    A node without sources runs when it is needed.
    """

    def __init__(self, roots: Sequence[Node], is_free: frozenset[str]) -> None:
        nodes = list(reachable(roots))
        self._is_free, self._users, self._alive = is_free, users_of(nodes), set(nodes)
        self._waiting = Counter([*set(roots), *(source for node in nodes for source in set(node.sources))])
        self._bits = {node: 1 << index for index, node in enumerate(nodes)}
        self._ancestors: dict[Node, int] = {}
        for node in nodes:
            node.unit[:] = [member for member in node.unit if member in self._alive]
            self._ancestors[node] = reduce(or_, map(self._ancestors.__getitem__, node.sources), self._bits[node])
            if node.after in self._alive:
                self._users[node.after].append(node)
        self.order: list[Node] = []
        self._done: set[Node] = set()
        self._finished = 0  # the same, as bits
        self._nearby: deque[Node] = deque()

    def finish(self, goals: Sequence[Node]) -> None:
        in_reach = set(reachable(goals))
        while goals := [goal for goal in goals if goal in self._alive and goal not in self._done]:
            goal = min(goals, key=lambda x: (self._is_held_up(x), (self._ancestors[x] & ~self._finished).bit_count()))
            is_held_up = self._is_held_up(goal)
            for node in list(reachable([goal.after or goal] if is_held_up else [goal], set(self._done), True)):
                self._run(node)
                while self._nearby and (node.sources or is_held_up):
                    if (candidate := self._nearby.popleft()) in in_reach and self._frees_a_register(candidate):
                        self._run(candidate)

    def _is_held_up(self, node: Node) -> bool:
        return node.after in self._alive and node.after not in self._done

    def _frees_a_register(self, node: Node) -> bool:
        done, sources = self._done, node.sources
        return (
            node not in done
            and not node.unit
            and not self._is_held_up(node)
            and all(source in done or not source.sources for source in sources)
            and any(x in done and self._waiting[x] == 1 and x.op not in self._is_free for x in sources)
        )

    def _run(self, goal: Node) -> None:
        for node in reachable([goal], self._done, whole_units=True):
            self.order.append(node)
            self._finished |= self._bits[node]
            self._nearby += self._users[node] if node.op not in self._is_free else []
            for source in dict.fromkeys(node.sources):
                self._waiting[source] -= 1
                self._nearby += self._users[source] if self._waiting[source] == 1 else []


def frugal_order(roots: Sequence[Node], is_free: frozenset[str], registers: int, midway: Sequence[Node]) -> list[Node]:
    """Goes straight for the roots, or first finishes all that is `midway`, whichever spills less.

    Nodes whose operation `is_free` hold no register that matters.
    """
    orders = []
    for phases in [[roots], [midway, roots]] if midway else [[roots]]:
        orderer = _Orderer(roots, is_free)
        for goals in phases:
            orderer.finish(goals)
        orders.append(orderer.order)
    return min(orders, key=lambda order: _spill_traffic(order, roots, is_free, registers)) if midway else orders[0]


def _spill_traffic(order: Sequence[Node], roots: Sequence[Node], is_free: frozenset[str], registers: int) -> int:
    """Stores and reloads, if the value that is needed last always gives way."""
    kept = {root for root in roots if not root.after}
    uses: dict[Node, list[int]] = {node: [len(order)] if node in kept else [] for node in order}
    for time, node in reversed(list(enumerate(order))):
        for source in dict.fromkeys(node.sources):
            uses[source].append(time)
    held: dict[Node, None] = {}
    stored: set[Node] = set()
    traffic = 0
    for node in order:
        for source in (source for source in dict.fromkeys(node.sources) if source.op not in is_free):
            traffic += source not in held
            held[source] = None
            uses[source].pop()
            if not uses[source]:
                del held[source]
        if uses[node] and node.op not in is_free:
            held[node] = None
        while len(held) > registers:
            del held[victim := max(held, key=lambda value: uses[value][-1])]
            traffic += victim not in stored
            stored.add(victim)
    return traffic


def critical_path(roots: Iterable[Node]) -> int:
    depths: dict[Node, int] = {}
    for node in reachable(roots):
        depths[node] = max((depths[source] + 1 for source in node.sources), default=0)
    return max(depths.values())
