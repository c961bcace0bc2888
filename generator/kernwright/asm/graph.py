"""Straight-line code as a graph of values, and an order for it that keeps few values alive."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False, slots=True)
class Node:
    op: str
    args: tuple[Any, ...]  # nodes, and whatever else the operation takes
    stage: str = ""
    unit: "list[Node]" = field(default_factory=list)  # nodes that run together and in this order, this one among them
    after: "Node | None" = None  # an operation that must come first, though its value is not used here

    @property
    def sources(self) -> "list[Node]":
        return [arg for arg in self.args if isinstance(arg, Node)]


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


def frugal_order(roots: Sequence[Node], is_free: frozenset[str]) -> list[Node]:
    """Finishes the root that is nearest to done, and meanwhile does whatever ends a value's life.

    Nodes whose operation `is_free` hold no register that matters. A node without sources runs when it is needed.
    """
    nodes = list(reachable(roots))
    users, alive = users_of(nodes), set(nodes)
    waiting = {node: len(each) + (node in roots) for node, each in users.items()}
    blocked = defaultdict(list)
    bits, ancestors = {node: 1 << index for index, node in enumerate(nodes)}, {}  # type: (dict[Node, int], dict[Node, int])
    for node in nodes:
        node.unit[:] = [member for member in node.unit if member in alive]
        ancestors[node] = bits[node]
        for source in node.sources:
            ancestors[node] |= ancestors[source]
        if node.after in alive:
            blocked[node.after].append(node)
    order: list[Node] = []
    done: set[Node] = set()
    finished = 0

    def is_ready(node: Node) -> bool:
        return node.after not in alive or node.after in done

    def frees_a_register(node: Node) -> bool:
        sources = node.sources
        return (
            node not in done
            and not node.unit
            and is_ready(node)
            and all(source in done or not source.sources for source in sources)
            and any(source in done and waiting[source] == 1 and source.op not in is_free for source in sources)
        )

    def run(goal: Node) -> None:
        nonlocal finished
        nearby: list[Node] = []
        for node in reachable([goal], done, whole_units=True):
            order.append(node)
            finished |= bits[node]
            nearby += [*users[node], *blocked[node]] if node.op not in is_free else []
            for source in dict.fromkeys(node.sources):
                waiting[source] -= 1
                nearby += users[source] if waiting[source] == 1 else []
        eager.extend(nearby)

    eager: list[Node] = []
    pending = list(roots)
    while pending := [root for root in pending if root not in done]:
        root = min(pending, key=lambda root: (not is_ready(root), (ancestors[root] & ~finished).bit_count()))
        for goal in list(reachable([root] if is_ready(root) else [root.after or root], set(done), whole_units=True)):
            run(goal)
            while eager and (goal.sources or not is_ready(root)):
                if frees_a_register(node := eager.pop(0)):
                    run(node)
    return order


def critical_path(roots: Iterable[Node]) -> int:
    depths: dict[Node, int] = {}
    for node in reachable(roots):
        depths[node] = max((depths[source] + 1 for source in node.sources), default=0)
    return max(depths.values())
