"""Aigis-enc and ML-KEM."""

from collections.abc import Iterator, Sequence
from itertools import count, product

import numpy as np

from kernwright.bundle.kem_answers import reference_kem
from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.harness.calling import Arguments
from kernwright.harness.kem.suite import KemSuite, arguments_of, failed, flipped
from kernwright.harness.kem.vectors import Vector
from kernwright.harness.suite import Pattern, pattern_bytes
from kernwright.kernels.kem.definition import define_kem
from kernwright.kernels.kem.hashing import entry_bytes, shortfall_chance
from kernwright.reference.kem_hashes import HASHES
from kernwright.reference.nist_drbg import Drbg
from kernwright.spec.models import KemSpec

_RAREST_REFILL = 0.002  # of an entry, for a seed with one to be searched


class ModuleKemSuite(KemSuite):
    def __init__(self, manifest: Manifest, spec: KemSpec) -> None:
        self._spec, self._kem, self._model = spec, define_kem(spec), reference_kem(spec)
        super().__init__(manifest, spec.name, self._kem.sizes | {"keygen_coins": 64, "encaps_coins": 32})

    def _completed(self, fields: dict[str, bytes]) -> dict[str, bytes]:
        """Key generation draws 64 bytes at once, or in some submissions twice 32. The key ends in z, which tells."""
        if "d" in fields and "z" in fields:
            return fields | {"keygen_coins": fields["d"] + fields["z"]}
        if "seed" not in fields:
            return fields
        for sizes in ((32, 32), (64,)):
            source = Drbg(fields["seed"])
            coins = b"".join(map(source.draw, sizes))
            if fields.get("sk", b"").endswith(coins[32:]):
                break
        return fields | {"keygen_coins": coins, "encaps_coins": source.draw(32)}

    def _modelled(self, function: str, label: str, inputs: dict[str, bytes]) -> Vector:
        model, outputs = self._model, {}
        checks = {"pk": model.accepts_public_key, "sk": model.accepts_secret_key}
        if not all(accepts(inputs[name]) for name, accepts in checks.items() if name in inputs):
            return failed(function, label, inputs, "KEY")
        if function == "keypair":
            outputs["pk"], outputs["sk"] = model.keypair(inputs["coins"])
        elif function == "encaps":
            outputs["ct"], outputs["ss"] = model.encaps(inputs["pk"], inputs["coins"])
        elif function == "decaps":
            outputs["ss"] = model.decaps(inputs["sk"], inputs["ct"])
        return Vector(function, label, inputs, outputs)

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
                "decaps", f"{label}, one bit flipped", {"sk": sk, "ct": flipped(ct, int(rng.integers(8 * len(ct))))}
            ),
            Vector("check_public_key", label, {"pk": pk}, {}),
            Vector("check_secret_key", label, {"sk": sk}, {}),
        ]

    def _drawn(self, rng: np.random.Generator) -> list[Vector]:
        return self._all_from("random", rng.bytes(64), rng)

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
            yield self._modelled(function, f"byte {at} of the key changed", {"sk": flipped(sk, 8 * at), "ct": ct})
        patterns: list[Pattern] = ["highest", "zero", "random"]
        for secret, text in zip(patterns, patterns[::-1], strict=True):
            own = pattern_bytes(rng, secret, kem.secret_vector_bytes) + sk[kem.secret_vector_bytes :]
            yield self._modelled(
                "decaps", f"{secret} key, {text} text", {"sk": own, "ct": pattern_bytes(rng, text, len(ct))}
            )
        starts = [8 * kem.poly_bytes(self._spec.d_u) * row for row in (0, self._spec.rank)]
        for bit in (*starts, starts[1] - self._spec.d_u, 8 * len(ct) - self._spec.d_v):
            yield self._modelled("decaps", f"bit {bit} flipped", {"sk": sk, "ct": flipped(ct, bit)})
        for function in ("keypair", "encaps"):
            yield failed(function, "a random source that fails", sealed | {"coins": rng.bytes(31)}, "RANDOM")

    def _coins_with_a_refill(self) -> bytes:
        model, size = self._model, entry_bytes(self._kem)
        every = (number.to_bytes(64, "little") for number in count())
        return next(
            coins for coins in every if model.matrix_bytes_used(self._seeds(coins[:32])[:32], model.rank - 1, 0) > size
        )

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
            yield arguments_of(changed)
