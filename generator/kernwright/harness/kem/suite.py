"""Whole KEM operations against a reference model and any vectors, with their errors."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np

from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.errors import InputError
from kernwright.harness.calling import Arguments, Caller, Outcome
from kernwright.harness.kem.vectors import MOST_COIN_BYTES, Vector, vectors_of
from kernwright.harness.suite import Depth, Fault, Suite, Trial, differences
from kernwright.harness.vectors import VectorFile, files_for
from kernwright.kernels.kem.interface import ERRORS

_ROUNDS = {"one": 1, "few": 1, "quick": 3, "full": 25}


class KemSuite(Suite):
    def __init__(self, manifest: Manifest, name: str, sizes: Mapping[str, int]) -> None:
        """`name` is that of its vector files, and `sizes` are of the fields that have but one."""
        super().__init__(manifest)
        self._name, self._sizes = name, sizes
        self._vectors: list[Vector] = []
        self._round = cache(lambda number: self._drawn(np.random.default_rng(number)))
        self._edges = cache(lambda: list(self._edge_cases()))

    @abstractmethod
    def _modelled(self, function: str, label: str, inputs: dict[str, bytes]) -> Vector: ...

    @abstractmethod
    def _drawn(self, rng: np.random.Generator) -> list[Vector]:
        """A case for every function."""

    @abstractmethod
    def _edge_cases(self) -> Iterator[Vector]: ...

    @abstractmethod
    def _completed(self, fields: dict[str, bytes]) -> dict[str, bytes]:
        """A vector file's case, with the coins of its DRBG `seed` and whatever else the scheme's files leave out."""

    @property
    def buffer_bytes(self) -> int:
        return max(*self._sizes.values(), MOST_COIN_BYTES + 8)

    def _in_file(self, file: VectorFile, number: int) -> list[Vector]:
        return vectors_of(file, number, self._sizes, self._completed, self.contracts)

    def add_vectors(self, paths: Sequence[Path]) -> None:
        for file in files_for(self._name, paths, self._reproduces):
            cases = [self._in_file(file, number) for number in range(len(file.cases))]
            doubt = "" if self._agrees(file) else ", which the model does not reproduce either: is it another scheme's?"
            self._vectors += (each._replace(label=each.label + doubt) for case in cases for each in case)
            self.vector_cases += sum(map(bool, cases))

    def _agrees(self, file: VectorFile) -> bool:
        """On its first case."""
        return all(self._modelled(*each[:3]) == each for each in self._in_file(file, 0))

    def _reproduces(self, file: VectorFile) -> bool:
        try:
            agrees = self._agrees(file)
        except InputError:
            return False
        if not (agrees or file.is_named or file.head.get("scheme")):
            cause = f"it has the sizes of {self._name}, but the model does not reproduce its first case"
            warnings.warn(f"{file.path}: passed over: {cause}. Name the file itself to run it.", stacklevel=2)
        return agrees

    def _first(self, function: str) -> Vector:
        return next(each for each in self._round(0) if each.function == function)

    def trials(self, caller: Caller, target: str, contract: Contract, depth: Depth) -> Iterator[Trial]:
        vectors = [each for number in range(_ROUNDS[depth]) for each in self._round(number)]
        if depth in ("quick", "full"):
            vectors += [*self._edges(), *self._vectors]
        own = (each for each in vectors if each.function == contract.name)
        for vector in islice(own, 1 if depth == "one" else None):
            yield Trial(vector.label, arguments_of(vector.inputs), partial(_judge, contract, vector))

    def two_secrets(self, target: str, contract: Contract) -> Iterator[Arguments]:
        rounds = (self._round(number) for number in range(2))
        return (arguments_of(next(x.inputs for x in vectors if x.function == contract.name)) for vectors in rounds)

    def workload(self, target: str, contract: Contract) -> Arguments:
        return arguments_of(self._first(contract.name).inputs, repeats=True)


def flipped(data: bytes, bit: int) -> bytes:
    return (int.from_bytes(data, "little") ^ 1 << bit).to_bytes(len(data), "little")


def failed(function: str, label: str, inputs: dict[str, bytes], why: Literal["RANDOM", "KEY"]) -> Vector:
    return Vector(function, label, inputs, {}, ERRORS[why])


def arguments_of(inputs: dict[str, bytes], repeats: bool = False) -> Arguments:
    """The context is in the form that `coins.c` reads."""
    coins = inputs.get("coins", b"")
    return inputs | {"context": len(coins).to_bytes(4, "little") + bytes([repeats]) + coins}


def _judge(contract: Contract, vector: Vector, outcome: Outcome) -> Iterator[Fault]:
    outputs = dict(outcome.outputs)
    context = outputs.pop("context", bytes(4))
    if contract.returns != "void" and outcome.returned != vector.error:
        yield "result", f"it returned {outcome.returned}, where {vector.error} is right"
    for name, got in outputs.items():
        yield from differences(name, got, bytes(len(got)) if vector.error else vector.outputs[name])
    if not vector.error and context[:2] != context[2:4]:
        yield "result", f"it drew {int.from_bytes(context[2:4], 'little')} of {len(vector.inputs['coins'])} coin bytes"
