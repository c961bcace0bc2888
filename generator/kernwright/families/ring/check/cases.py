"""Test inputs, drawn from a contract: random ones, its extremes, and every value where there are few enough."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, product

import numpy as np

from kernwright.contracts import Contract, Parameter
from kernwright.families.ring.model.rings import Poly
from kernwright.harness.calling import Arguments

Ranges = Mapping[str, tuple[int, int]]
Inputs = dict[str, Poly | int]  # a byte string is an array of its bytes
_Pattern = Callable[[np.random.Generator, int, int, int], Poly]


def _striped(rng: np.random.Generator, low: int, high: int, size: int) -> Poly:
    """Signs that follow a parity of index bits line up with whole rows of butterflies."""
    return np.where(np.bitwise_count(np.arange(size) & rng.integers(size)) & 1, low, high)


def _spike(rng: np.random.Generator, low: int, high: int, size: int) -> Poly:
    return np.where(np.arange(size) == rng.integers(size), rng.choice([low, high]), 0)


_PATTERNS: dict[str, _Pattern] = {
    "random": lambda rng, low, high, size: rng.integers(low, high + 1, size),
    "highest": lambda rng, low, high, size: np.full(size, high),
    "lowest": lambda rng, low, high, size: np.full(size, low),
    "random extremes": lambda rng, low, high, size: rng.choice([low, high], size),
    "striped extremes": _striped,
    "one extreme": _spike,
    "zero": lambda rng, low, high, size: np.zeros(size, dtype=np.int64),
}
_DRAWN = ("random", "random extremes", "striped extremes", "one extreme")
_MOST_SWEPT = 1 << 16
_INT32_EDGES = (0, 1, -1, 1 << 15, (1 << 15) + 1, 1 << 16, (1 << 31) - 1, -(1 << 31))


def unit_of(parameter: Parameter) -> str:
    return "u1" if parameter.kind == "bytes" else f"<i{parameter.item_bytes}"


@dataclass(frozen=True)
class Case:
    label: str
    inputs: Inputs
    aliases: dict[str, str] = field(default_factory=dict)

    def arguments(self, contract: Contract) -> Arguments:
        return {
            name: value if isinstance(value, int) else value.astype(unit_of(contract.parameter(name))).tobytes()
            for name, value in self.inputs.items()
        }


class Cases:
    def __init__(self, contract: Contract, ranges: Ranges, seed: int = 0) -> None:
        self._contract, self._ranges = contract, ranges
        self._rng = np.random.default_rng([seed, *contract.name.encode()])
        self._buffers = [p for p in contract.parameters if p.is_buffer and p.access != "out"]
        self._most = contract.counts[-1]

    def _range(self, parameter: Parameter) -> tuple[int, int]:
        """An opaque value has no stated range; small numbers stand in for one where the result is not judged."""
        return self._ranges[parameter.takes] if parameter.takes else (0, 255)

    def _draw(self, parameter: Parameter, pattern: str, count: int) -> Poly:
        size = parameter.bytes_for(count) // (1 if parameter.kind == "bytes" else parameter.item_bytes)
        return _PATTERNS[pattern](self._rng, *self._range(parameter), size) if size else np.zeros(0, dtype=np.int64)

    def case(self, *patterns: str, count: int | None = None, scalar: int | None = None) -> Case:
        count = self._most if count is None else count
        inputs: Inputs = {p.name: self._draw(p, name, count) for p, name in zip(self._buffers, cycle(patterns))}
        largest = max((int(np.abs(values).max(initial=0)) for values in inputs.values()), default=0)
        for parameter in (p for p in self._contract.parameters if not p.is_buffer):
            near = min(largest + int(self._rng.integers(2)), (1 << 31) - 1)
            inputs[parameter.name] = count if parameter.kind == "count" else near if scalar is None else scalar
        scalars = "".join(f", {name} = {value}" for name, value in inputs.items() if isinstance(value, int))
        return Case(" / ".join(patterns) + scalars, inputs)

    def sampled(self, rounds: int) -> Iterator[Case]:
        for patterns in product(("highest", "lowest"), repeat=len(self._buffers)):
            yield self.case(*patterns or ("zero",))
        yield self.case("zero")
        for _ in range(rounds):
            yield from (self.case(pattern) for pattern in _DRAWN)
        for count in self._contract.counts[:-1]:
            if count < rounds + 2:
                yield from (self.case(pattern, count=count) for pattern in ("random", "highest"))
        if any(parameter.kind == "int32" for parameter in self._contract.parameters):
            yield from (self.case(p, scalar=edge) for edge in _INT32_EDGES for p in ("zero", "lowest", "random"))
        yield from self._aliased()

    def _aliased(self) -> Iterator[Case]:
        pairs = list(self._contract.may_alias)
        for chosen in [[pair] for pair in pairs] + ([pairs] if len(pairs) > 1 else []):
            case, aliases = self.case("random"), {other: first for first, other in chosen}
            sharing = [p for p in self._buffers if p.name in (*aliases, *aliases.values())]
            lows, highs = zip(*map(self._range, sharing), strict=True)
            shared = self._rng.integers(max(lows), min(highs) + 1, sharing[0].size // sharing[0].item_bytes)
            label = f"random, with {' and '.join(f'{other} = {first}' for other, first in aliases.items())}"
            yield Case(label, case.inputs | {parameter.name: shared for parameter in sharing}, aliases)

    def _swept(self, low: int, high: int, edges: Sequence[int]) -> Poly:
        """Every value, or of too many, those around the ends, zero and `edges`, and a spread of the others."""
        if high - low < _MOST_SWEPT:
            return np.arange(low, high + 1)
        near = np.add.outer(np.array([low, high, 0, *edges]), np.arange(-2, 3)).ravel()
        return np.concatenate([near.clip(low, high), self._rng.integers(low, high + 1, _MOST_SWEPT // 4)])

    def exhaustive(self, n: int, width: int, edges: Sequence[int]) -> Iterator[Case]:
        """The values of each input in turn, in a random lane; a byte string counts as n fields of `width` bits."""
        for parameter in self._buffers:
            low, high = (0, (1 << width) - 1) if parameter.kind == "bytes" else self._range(parameter)
            every = self._rng.permutation(self._swept(low, high, edges))
            for number, values in enumerate(np.resize(every, (-(-len(every) // n), n))):
                if parameter.kind == "bytes":
                    values = np.packbits((values[:, None] >> np.arange(width) & 1).astype(np.uint8), bitorder="little")
                others = self.case("random").inputs if len(self._buffers) > 1 else {}
                yield Case(
                    f"sweep of {parameter.name}, part {number}", others | {parameter.name: values.astype(np.int64)}
                )
