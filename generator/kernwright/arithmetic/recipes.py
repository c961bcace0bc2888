"""Short programs on lanes, as expression trees that can be evaluated, priced, printed and emitted."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kernwright.arithmetic.factor_tree import Integers

# Arguments and results are signed lane values, after the lane's width w; `evaluate` wraps each result.
MEANINGS: dict[str, Callable[..., Integers]] = {
    "add": lambda w, a, b: a + b,
    "sub": lambda w, a, b: a - b,
    "and": lambda w, a, b: a & b,
    "shl": lambda w, a, k: a << k,
    "shr": lambda w, a, k: a % (1 << w) >> k,
    "sar": lambda w, a, k: a >> k,
    "round_sar": lambda w, a, k: (a + (1 << (k - 1))) >> k,
    "greater": lambda w, a, b: -(a > b).astype(np.int64),
    "mul": lambda w, a, b: a * b,
    "mul_sub": lambda w, c, a, b: c - a * b,
    "mul_high": lambda w, a, b: (a * b) >> w,
    "mul_high_round": lambda w, a, b: (a * b + (1 << (w - 1))) >> w,
    "mul_high_unsigned": lambda w, a, b: (a % (1 << w) * (b % (1 << w))) >> w,
    "mul_doubled_high": lambda w, a, b: (a * b) >> (w - 1),
    "mul_round": lambda w, a, b: (a * b + (1 << (w - 2))) >> (w - 1),
}

Prices = Mapping[str, float]  # the operations that a target has, and what each costs it


@dataclass(frozen=True)
class Step:
    operation: str
    arguments: "tuple[Step | int, ...]" = ()

    def steps(self) -> "Iterator[Step]":
        """Every distinct operation, operands first."""
        found: dict[Step, None] = {}
        for argument in self.arguments:
            if isinstance(argument, Step):
                found.update(dict.fromkeys(argument.steps()))
        yield from found
        if self.arguments:
            yield self

    def price(self, prices: Prices) -> float:
        return sum(prices.get(step.operation, float("inf")) for step in self.steps())

    def evaluate(self, x: Integers, lane_bits: int = 16) -> Integers:
        values = {X: x}
        for step in self.steps():
            arguments = [values[a] if isinstance(a, Step) else a for a in step.arguments]
            result = MEANINGS[step.operation](lane_bits, *arguments)
            values[step] = result.astype(f"int{lane_bits}").astype(np.int64)
        return values[self]

    def __str__(self) -> str:
        names = {X: "x"}
        steps = list(self.steps())
        shared = [step for step in steps if sum(other.arguments.count(step) for other in steps) > 1]
        definitions = []
        for step in steps:
            text = ", ".join(names[a] if isinstance(a, Step) else str(a) for a in step.arguments)
            names[step] = f"{step.operation}({text})"
            if step in shared:
                definitions.append(f"t{shared.index(step)} = {names[step]}")
                names[step] = f"t{shared.index(step)}"
        return "; ".join([*definitions, names[self]])


X = Step("x")


def step(operation: str, *arguments: Step | int) -> Step:
    return Step(operation, arguments)
