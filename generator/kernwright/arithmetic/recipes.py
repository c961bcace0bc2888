"""Short programs on 16-bit lanes, as expression trees that can be evaluated, priced, printed and emitted."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kernwright.arithmetic.factor_tree import Integers

_BITS = 16
_MASK = (1 << _BITS) - 1

# Arguments and results are signed lane values; `evaluate` wraps each result.
_MEANINGS: dict[str, Callable[..., Integers]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "and": lambda a, b: a & b,
    "shl": lambda a, k: a << k,
    "shr": lambda a, k: (a & _MASK) >> k,
    "sar": lambda a, k: a >> k,
    "round_sar": lambda a, k: (a + (1 << (k - 1))) >> k,
    "greater": lambda a, b: -(a > b).astype(np.int64),
    "mul": lambda a, b: a * b,
    "mul_sub": lambda c, a, b: c - a * b,
    "mul_high": lambda a, b: (a * b) >> _BITS,
    "mul_high_unsigned": lambda a, b: ((a & _MASK) * (b & _MASK)) >> _BITS,
    "mul_doubled_high": lambda a, b: (a * b) >> (_BITS - 1),
    "mul_round": lambda a, b: (a * b + (1 << (_BITS - 2))) >> (_BITS - 1),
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

    def evaluate(self, x: Integers) -> Integers:
        values = {X: x}
        for step in self.steps():
            arguments = [values[a] if isinstance(a, Step) else a for a in step.arguments]
            values[step] = _MEANINGS[step.operation](*arguments).astype(np.int16).astype(np.int64)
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
