"""A KEM's public functions, and its code for every target."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from kernwright.contracts import Contract, Parameter, buffer, templated
from kernwright.kernels.design import Design
from kernwright.kernels.kem.building import KemCode
from kernwright.kernels.kem.definition import SEED_BYTES, Kem, define_kem
from kernwright.kernels.kem.failure import LOG2_SMALLEST, log2_failure_probability
from kernwright.kernels.kem.interface import NIST_FILES, RANDOM_SOURCE, ZEROED, kem_macros, size_line, sizes_by_name
from kernwright.kernels.ring.description import describe_tree, domain_lines
from kernwright.spec.models import KemSpec
from kernwright.targets.target import Target

WORST_LOG2_FAILURE = -64  # that passes without a warning


def design_kem(spec: KemSpec, targets: Sequence[Target]) -> Design:
    kem = define_kem(spec)
    spec, contracts, failure = kem.spec, list(_contracts(kem)), log2_failure_probability(kem)
    fails_too_often = failure is not None and failure > WORST_LOG2_FAILURE
    if fails_too_often:
        remedy = "widen d_u or d_v, narrow the noise, or raise q"
        warnings.warn(f"{spec.file}: decryption fails with probability 2^{failure}; {remedy}", stacklevel=2)
    code = {target.name: KemCode(kem, target).build(contracts) for target in targets}
    choices = describe_tree(kem.tree) | {"sizes": sizes_by_name(kem.sizes), "log2_failure_probability": failure}
    choices["fails_too_often"] = fails_too_often
    title = f"{'Aigis-enc' if kem.is_aigis else 'ML-KEM'} with q = {spec.q}, n = {spec.n} and rank {spec.rank}"
    glue = {"kem": kem, "internal_coeff_bits": kem.ring.lane_bits, "failure": _chance(failure)}
    return Design(spec, title, contracts, kem_macros(kem.sizes), code, choices, glue=glue, more_files=NIST_FILES)


def _contracts(kem: Kem) -> Iterator[Contract]:
    operation = partial(templated, returns="int", timing_exceptions=("public-data",))

    def data(name: str, access: str = "in") -> Parameter:
        return buffer(name, kem.sizes[name], access, secret=name in ("sk", "ss"))

    keys = data("pk", "out"), data("sk", "out")
    checks = " It checks the key as FIPS 203 requires." * (not kem.is_aigis)
    yield operation("keypair", f"Makes a key pair from one draw of 64 bytes. {ZEROED}", *keys, *RANDOM_SOURCE)
    summary = f"Makes a ciphertext and its shared secret from one draw of 32 bytes.{checks} {ZEROED}"
    yield operation("encaps", summary, data("ct", "out"), data("ss", "out"), data("pk"), *RANDOM_SOURCE)
    summary = f"The shared secret, or for a false ciphertext an unrelated one, with no error.{checks}"
    yield operation("decaps", summary + f" {ZEROED}" * (not kem.is_aigis), data("ss", "out"), data("ct"), data("sk"))
    if not kem.is_aigis:
        yield operation("check_public_key", "The modulus check of FIPS 203 alone.", data("pk"))
        yield operation("check_secret_key", "The hash check of FIPS 203 alone.", data("sk"))
    summary = "keypair from rho, sigma and z, so that a test can vary the secrets and keep the matrix."
    yield operation("keypair_from_seeds", summary, *keys, buffer("seeds", 3 * SEED_BYTES), public=False)


def _chance(log2: float | None) -> str:
    return f"below 2^{LOG2_SMALLEST}" if log2 is None else f"2^{log2}"


def summary(facts: Mapping[str, Any]) -> list[str]:
    failure, sizes = facts["log2_failure_probability"], facts["sizes"]
    warning = f" WARNING: that is more often than 2^{WORST_LOG2_FAILURE}." * facts["fails_too_often"]
    return [
        size_line(sizes),
        f"Decryption failure probability: {_chance(failure)}, by convolution of independent terms.{warning}",
        "Kernwright does not estimate security. A new parameter set needs its own analysis.",
        f"{facts['layers']} layers with the root {facts['root']} leave residues of degree {facts['base_degree']}.",
    ]


def explanation(target: Mapping[str, Any]) -> list[str]:
    how = (
        f"one at a time, and are used {target['part']} coefficients at a time" if target["streams"] else "side by side"
    )
    lines = [f"Hashes run {how}. The work area takes about {target['work_bytes']} bytes of the stack."]
    for name, calls in target.get("keccak_calls", {}).items():
        lanes = f" and {calls['multi_way']} {calls['ways']}-way, which hold {calls['states_in_lanes']} states"
        lines.append(
            f"Keccak calls in {name}, with no refill: {calls['single']} single{lanes * bool(calls['multi_way'])}"
        )
    return [*lines, *domain_lines(target), *(f"{name}: {text}" for name, text in target["rounding"].items())]
