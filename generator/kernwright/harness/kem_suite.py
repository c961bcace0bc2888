"""Whole KEM operations against the reference model and any vectors, with their errors."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import count, islice, product
from pathlib import Path

import numpy as np

from kernwright.bundle.kem_answers import reference_kem
from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.errors import InputError
from kernwright.harness.calling import Arguments, Caller, Outcome
from kernwright.harness.kem_vectors import Vector, vectors_of
from kernwright.harness.suite import Depth, Fault, Pattern, Suite, Trial, differences, pattern_bytes
from kernwright.harness.vectors import VectorFile, files_for
from kernwright.kernels.kem.definition import define_kem
from kernwright.kernels.kem.design import ERRORS
from kernwright.kernels.kem.hashing import entry_bytes, shortfall_chance
from kernwright.reference.kem_hashes import HASHES
from kernwright.spec.models import KemSpec

_ROUNDS = {"one": 1, "few": 1, "quick": 3, "full": 25}
_RAREST_REFILL = 0.002  # of an entry, for a seed with one to be searched


class KemSuite(Suite):
    def __init__(self, manifest: Manifest, spec: KemSpec) -> None:
        super().__init__(manifest)
        self._spec, self._kem, self._model = spec, define_kem(spec), reference_kem(spec)
        self._vectors: list[Vector] = []
        self._round = cache(self._drawn_round)
        self._edges = cache(lambda: list(self._edge_cases()))

    @property
    def buffer_bytes(self) -> int:
        return max(self._model.secret_key_bytes, self._model.ciphertext_bytes)

    def add_vectors(self, paths: Sequence[Path]) -> None:
        for file in files_for(self._spec.name, paths, self._reproduces):
            self._vectors += (
                each for number in range(len(file.cases)) for each in vectors_of(file, number, self._model)
            )
            self.vector_cases += len(file.cases)

    def _reproduces(self, file: VectorFile) -> bool:
        try:
            return all(self._modelled(*each[:3]) == each for each in vectors_of(file, 0, self._model))
        except InputError:
            return False

    def _modelled(self, function: str, label: str, inputs: dict[str, bytes]) -> Vector:
        model, outputs = self._model, {}
        is_valid = ("pk" not in inputs or model.accepts_public_key(inputs["pk"])) and (
            "sk" not in inputs or model.accepts_secret_key(inputs["sk"])
        )
        if is_valid and function == "keypair":
            outputs["pk"], outputs["sk"] = model.keypair(inputs["coins"])
        elif is_valid and function == "encaps":
            outputs["ct"], outputs["ss"] = model.encaps(inputs["pk"], inputs["coins"])
        elif is_valid and function == "decaps":
            outputs["ss"] = model.decaps(inputs["sk"], inputs["ct"])
        return Vector(function, label, inputs, outputs, is_valid)

    def _seeds(self, d: bytes) -> bytes:
        return HASHES[self._spec.hash].g(d if self._kem.is_aigis else d + bytes([self._spec.rank]))

    def _all_from(self, label: str, coins: bytes, rng: np.random.Generator) -> list[Vector]:
        keys = self._modelled("keypair", label, {"coins": coins})
        pk, sk = keys.outputs["pk"], keys.outputs["sk"]
        sealed = self._modelled("encaps", label, {"pk": pk, "coins": rng.bytes(32)})
        ct = sealed.outputs["ct"]
        return [
            keys,
            Vector("keypair_from_seeds", label, {"seeds": self._seeds(coins[:32]) + coins[32:]}, keys.outputs),
            sealed,
            self._modelled("decaps", label, {"sk": sk, "ct": ct}),
            self._modelled(
                "decaps", f"{label}, one bit flipped", {"sk": sk, "ct": _flipped(ct, int(rng.integers(8 * len(ct))))}
            ),
            Vector("check_public_key", label, {"pk": pk}, {}),
            Vector("check_secret_key", label, {"sk": sk}, {}),
        ]

    def _drawn_round(self, number: int) -> list[Vector]:
        rng = np.random.default_rng(number)
        return self._all_from("random", rng.bytes(64), rng)

    def _first(self, function: str) -> Vector:
        return next(each for each in self._round(0) if each.function == function)

    def _edge_cases(self) -> Iterator[Vector]:
        """Refills, malformed keys, extreme fields, and a flip at each end of each polynomial of the ciphertext."""
        kem, rng, bits = self._kem, np.random.default_rng(1), self._kem.ring.field_bits
        if shortfall_chance(kem, entry_bytes(kem)) > _RAREST_REFILL:
            yield from self._all_from("a matrix entry that needs more", self._coins_with_a_refill(), rng)
        sealed, (sk, ct) = self._first("encaps").inputs, self._first("decaps").inputs.values()
        vector_bytes, rho = kem.key_vector_bytes, sealed["pk"][-32:]
        fields = 8 * vector_bytes // bits
        keys = {"zero": 0, "all ones": (1 << 8 * vector_bytes) - 1}
        keys |= {f"q at field {at}": self._spec.q << bits * at for at in (0, int(rng.integers(fields)), fields - 1)}
        keys["q - 1 throughout"] = sum((self._spec.q - 1) << bits * at for at in range(fields))
        for (label, value), function in product(keys.items(), ("encaps", "check_public_key")):
            yield self._modelled(function, label, sealed | {"pk": value.to_bytes(vector_bytes, "little") + rho})
        for at, function in product(
            (kem.secret_vector_bytes, len(sk) - 65, len(sk) - 33), ("decaps", "check_secret_key")
        ):
            yield self._modelled(function, f"byte {at} of the key changed", {"sk": _flipped(sk, 8 * at), "ct": ct})
        patterns: list[Pattern] = ["highest", "zero", "random"]
        for secret, text in zip(patterns, patterns[::-1], strict=True):
            own = pattern_bytes(rng, secret, kem.secret_vector_bytes) + sk[kem.secret_vector_bytes :]
            yield self._modelled(
                "decaps", f"{secret} key, {text} text", {"sk": own, "ct": pattern_bytes(rng, text, len(ct))}
            )
        starts = [8 * kem.poly_bytes(self._spec.d_u) * row for row in (0, self._spec.rank)]
        for bit in (*starts, starts[1] - self._spec.d_u, 8 * len(ct) - self._spec.d_v):
            yield self._modelled("decaps", f"bit {bit} flipped", {"sk": sk, "ct": _flipped(ct, bit)})
        for function in ("keypair", "encaps"):
            yield Vector(function, "a random source that fails", sealed | {"coins": rng.bytes(31)}, {}, False)

    def _coins_with_a_refill(self) -> bytes:
        model, size = self._model, entry_bytes(self._kem)
        every = (number.to_bytes(64, "little") for number in count())
        return next(
            coins for coins in every if model.matrix_bytes_used(self._seeds(coins[:32])[:32], model.rank - 1, 0) > size
        )

    def trials(self, caller: Caller, target: str, contract: Contract, depth: Depth) -> Iterator[Trial]:
        vectors = [each for number in range(_ROUNDS[depth]) for each in self._round(number)]
        if depth in ("quick", "full"):
            vectors += [*self._edges(), *self._vectors]
        own = (each for each in vectors if each.function == contract.name)
        for vector in islice(own, 1 if depth == "one" else None):
            yield Trial(vector.label, _arguments(vector.inputs), partial(_judge, vector))

    def look_alikes(self, target: str, contract: Contract, patterns: Sequence[Pattern]) -> Iterator[Arguments]:
        """The public key's seed stays. Of the ciphertexts, the first is genuine and the others are rejected."""
        inputs = self._first(contract.name).inputs
        for number, pattern in enumerate(patterns):
            rng, changed = np.random.default_rng(number), dict(inputs)
            if number and "sk" in inputs:
                size, sk = self._kem.secret_vector_bytes, inputs["sk"]
                changed["sk"] = pattern_bytes(rng, pattern, size) + sk[size:-32] + pattern_bytes(rng, pattern, 32)
            for name in sorted(inputs.keys() & {"coins", "seeds", "ct"}) if number else ():
                kept = 32 * contract.name.startswith("keypair")
                changed[name] = inputs[name][:kept] + pattern_bytes(rng, pattern, len(inputs[name]) - kept)
            yield _arguments(changed)

    def two_secrets(self, target: str, contract: Contract) -> Iterator[Arguments]:
        if contract.name != "keypair":
            return super().two_secrets(target, contract)
        return (_arguments(self._round(number)[0].inputs) for number in range(2))

    def workload(self, target: str, contract: Contract) -> Arguments:
        return _arguments(self._first(contract.name).inputs)


def _flipped(data: bytes, bit: int) -> bytes:
    return (int.from_bytes(data, "little") ^ 1 << bit).to_bytes(len(data), "little")


def _arguments(inputs: dict[str, bytes]) -> Arguments:
    coins = inputs.get("coins", b"")
    return inputs | {"context": bytes([len(coins)]) + coins}


def _judge(vector: Vector, outcome: Outcome) -> Iterator[Fault]:
    error = 0 if vector.is_valid else ERRORS["RANDOM" if len(vector.inputs.get("coins", b"")) % 32 else "KEY"]
    if outcome.returned != error:
        yield "result", f"it returned {outcome.returned}, where {error} is right"
    for name, got in outcome.outputs.items():
        yield from differences(name, got, vector.outputs[name] if vector.is_valid else bytes(len(got)))
