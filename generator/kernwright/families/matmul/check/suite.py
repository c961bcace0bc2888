"""Matrix products against the reference model."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.families.matmul.model.matrices import Matrix, product
from kernwright.families.matmul.spec import MatmulSpec
from kernwright.harness.calling import Arguments, Caller, Outcome
from kernwright.harness.suite import HEAVY, VAST, Depth, Fault, Pattern, Suite, Trial

_PATTERNS: list[Pattern] = ["random", "random extremes", "highest", "zero", "random"]
_TRIALS = {"one": 1, "few": 2, "quick": 5, "full": 20}


class MatmulSuite(Suite):
    def __init__(self, manifest: Manifest, spec: MatmulSpec) -> None:
        super().__init__(manifest)
        self._spec, self._type = spec, "<u2" if spec.bits <= 16 else "<u4"
        self._case = cache(self._drawn)

    @property
    def buffer_bytes(self) -> int:
        return max(parameter.size for parameter in self.contracts["matmul"].parameters)

    def effort(self, contract: Contract) -> int:
        return self._spec.m * self._spec.k * (self._spec.n if contract.name == "matmul" else 1)

    def _matrix(self, rng: np.random.Generator, pattern: Pattern, *shape: int) -> Matrix:
        top = (1 << self._spec.bits) - 1
        if pattern == "random":
            return rng.integers(0, top, shape, np.uint64, endpoint=True)
        # Halves are multiplied as signed numbers, so 2^15 is an extreme too.
        extremes = [0, 1, top, top >> 1, 0x7FFF, 0x8000, 0xFFFF, 0x10000, 0x18000]
        choices = {"random extremes": extremes, "highest": [top]}.get(pattern, [0])
        return rng.choice(np.array(choices, np.uint64) & top, shape)

    def _drawn(self, function: str, pattern: Pattern, seed: int) -> tuple[Arguments, Matrix]:
        spec, rng = self._spec, np.random.default_rng(seed)
        name, columns = ("b", spec.n) if function == "matmul" else ("x", 1)
        factors = {"a": self._matrix(rng, pattern, spec.m, spec.k), name: self._matrix(rng, pattern, spec.k, columns)}
        arguments = {name: matrix.astype(self._type).tobytes() for name, matrix in factors.items()}
        return arguments, product(factors["a"], factors[name], spec.bits)

    def trials(self, caller: Caller, target: str, contract: Contract, depth: Depth) -> Iterator[Trial]:
        effort = self.effort(contract)
        most = _TRIALS[depth] if effort <= HEAVY else 3 if caller.machine.how == "native" and effort < VAST else 1
        for seed in range(min(_TRIALS[depth], most)):
            arguments, wanted = self._case(contract.name, pattern := _PATTERNS[seed % len(_PATTERNS)], seed)
            yield Trial(pattern, arguments, partial(self._judge, contract.parameters[0].name, wanted))

    def _judge(self, name: str, wanted: Matrix, outcome: Outcome) -> Iterator[Fault]:
        got = np.frombuffer(outcome.outputs[name], self._type).reshape(wanted.shape)
        for row, column in np.argwhere(got != wanted)[:1]:
            yield (
                "result",
                f"{name}[{row}][{column}] is {got[row, column]}, and the reference has {wanted[row, column]}",
            )

    def look_alikes(self, target: str, contract: Contract, patterns: Sequence[Pattern]) -> Iterator[Arguments]:
        return (self._case(contract.name, pattern, seed)[0] for seed, pattern in enumerate(patterns))

    def workload(self, target: str, contract: Contract) -> Arguments:
        return self._case(contract.name, "random", 0)[0]
