"""The known answers of an ML-DSA bundle's self-test, from the reference model."""

from typing import Any

from kernwright.bundle.known_answers import digest, drawn_bytes
from kernwright.families.mldsa.model.mldsa import MlDsa, formatted, h
from kernwright.families.mldsa.spec import MlDsaSpec

_MESSAGE_BYTES, _CONTEXT_BYTES = 33, 5


def reference_mldsa(spec: MlDsaSpec) -> MlDsa:
    keys = spec.model_dump(include={"q", "n", "k", "l", "eta", "tau", "gamma1", "gamma2", "omega", "d"})
    return MlDsa(**keys, strength=spec.strength)


def mldsa_answers(spec: MlDsaSpec) -> dict[str, Any]:
    model, message = reference_mldsa(spec), drawn_bytes(_MESSAGE_BYTES, 0)
    pk, sk = model.keypair(drawn_bytes(32, 1))
    mu = h(h(pk, 64) + formatted(message[:_CONTEXT_BYTES], message), 64)
    digests = {"pk": pk, "sk": sk, "sig": model.sign_mu(sk, mu, drawn_bytes(32, 2)) or b""}
    sizes = {"message_bytes": _MESSAGE_BYTES, "context_bytes": _CONTEXT_BYTES}
    return {name: digest(value) for name, value in digests.items()} | sizes
