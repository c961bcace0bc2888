"""A KEM's public functions, and its code for every target."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from kernwright.bundle.module import Module, TargetCode
from kernwright.contracts import Contract, Parameter, buffer, entry_point
from kernwright.families.keccak.spec import KeccakSpec
from kernwright.families.kem.build.building import KemCode
from kernwright.families.kem.build.definition import Kem, define_kem
from kernwright.families.kem.build.failure import log2_failure_probability, safer_settings
from kernwright.families.kem.spec import KemSpec
from kernwright.family import Tradeoff
from kernwright.lang.procedures import VALUE_BYTES
from kernwright.library.keccak.timetable import calls_line
from kernwright.library.kems.failure_limit import accepted_failure, chance, is_accepted
from kernwright.library.kems.interface import (
    ADAPTERS,
    FRESH_COINS,
    RANDOM_SOURCE,
    ZEROED,
    KemGlue,
    algorithm_name,
    coin_macros,
    kem_macros,
    size_line,
    sizes_by_name,
)
from kernwright.library.published import nearest_published
from kernwright.library.transforms.description import describe_tree, domain_lines
from kernwright.targets.target import Target

_LOG2_NEGLIGIBLE = -64  # a spec may accept more failures, and its bundle then says that they are too many
_RESEARCH = "Aigis-enc is a research scheme. It is not FIPS 203, and does not interoperate with ML-KEM."


def plan_kem(spec: KemSpec) -> tuple[Kem, float | None]:
    kem = define_kem(spec)
    return kem, accepted_failure(kem.spec, log2_failure_probability, safer_settings(kem))


def tradeoff(spec: KemSpec) -> Tradeoff:
    scheme = define_kem(spec)
    failure = log2_failure_probability(scheme.spec)
    lattice = spec.model_dump(include={"q", "n", "rank", "eta_s", "eta_e"})
    return Tradeoff(sizes_by_name(scheme.sizes), failure, not is_accepted(scheme.spec, failure), lattice)


def build_kem(plan: tuple[Kem, float | None], target: Target) -> TargetCode:
    return KemCode(plan[0], target).build(list(_contracts(plan[0])))


def link_kem(plan: tuple[Kem, float | None], code: dict[str, TargetCode]) -> Module:
    kem, failure = plan
    spec, contracts = kem.spec, list(_contracts(kem))
    choices = describe_tree(kem.tree) | {"sizes": sizes_by_name(kem.sizes), "log2_failure_probability": failure}
    choices["fails_too_often"] = failure is not None and failure > _LOG2_NEGLIGIBLE
    published = nearest_published(spec, _defining_keys)
    notices, scheme, caveat = published.notices(spec), "ML-KEM", "not as published"
    if kem.is_aigis:
        notices, scheme = [_RESEARCH, *notices], "Aigis-enc"
    elif published.differences:
        notices, scheme, caveat = [f"This KEM is not FIPS 203. {notices[0]}"], "A variant of ML-KEM", "not FIPS 203"
    too_often = ", which is too often for real use" if choices["fails_too_often"] else ""
    notices.append(f"Decryption fails with probability {chance(failure)}{too_often}.")
    title = f"{scheme} with q = {spec.q}, n = {spec.n} and rank {spec.rank}"
    glue = KemGlue(kem, algorithm_name(spec, published, caveat))
    macros = [*kem_macros(kem.sizes), *coin_macros(contracts)]
    return Module(
        spec,
        title,
        contracts,
        macros,
        code,
        choices,
        glue=glue,
        internal_coeff_bits=kem.ring.lane_bits,
        notices=notices,
        helpers=("zero", "copy", "difference", "choose"),
        more_files=ADAPTERS,
    )


def _defining_keys(spec: KemSpec) -> dict[str, Any]:
    """A root is told apart only from the one that the same q, n and layers have by default."""
    keys = define_kem(spec).spec.model_dump(exclude={*KeccakSpec.model_fields, "max_failure"})
    usual = define_kem(spec.model_copy(update={"root": None})).spec.root
    return keys | {"root": "the default" if keys["root"] == usual else keys["root"]}


def _contracts(kem: Kem) -> Iterator[Contract]:
    operation = partial(entry_point, returns="int", timing_exceptions=("public-data",))

    def data(name: str, access: str = "in") -> Parameter:
        return buffer(name, kem.sizes[name], access, secret=name in ("sk", "ss"))

    keys = data("pk", "out"), data("sk", "out")
    checks = " It checks the key as FIPS 203 requires." if not kem.is_aigis else ""
    yield operation("keypair", f"Makes a key pair from one draw of 64 bytes. {ZEROED}", *keys, *RANDOM_SOURCE)
    summary = f"Makes a ciphertext and its shared secret from one draw of 32 bytes.{checks} {ZEROED}"
    yield operation("encaps", summary, data("ct", "out"), data("ss", "out"), data("pk"), *RANDOM_SOURCE)
    summary = f"The shared secret, or for a false ciphertext an unrelated one, with no error.{checks}"
    yield operation(
        "decaps", summary + (f" {ZEROED}" if not kem.is_aigis else ""), data("ss", "out"), data("ct"), data("sk")
    )
    if not kem.is_aigis:
        yield operation("check_public_key", "The modulus check of FIPS 203 alone.", data("pk"))
        yield operation("check_secret_key", "The hash check of FIPS 203 alone.", data("sk"))
    summary = f"keypair, with the coins given: d, and then z. {FRESH_COINS}"
    yield operation("keypair_derand", summary, *keys, buffer("coins", 2 * VALUE_BYTES), form_of="keypair")
    sealed, summary = (data("ct", "out"), data("ss", "out")), f"encaps, with the coins given. {FRESH_COINS}"
    yield operation("encaps_derand", summary, *sealed, data("pk"), buffer("coins", VALUE_BYTES), form_of="encaps")

    def key(name: str, access: str = "in") -> Parameter:
        size = kem.scheme.kept_polynomials[name] * kem.ring.poly_bytes + 2 * VALUE_BYTES
        return buffer("key", size, access, "key", type_name=name, secret=name == "secret_key")

    refusal = f"{checks} A key that fails is zeroed, and is then refused wherever it is used." if checks else ""
    for name, source, plain in (("public_key", "pk", "encaps"), ("secret_key", "sk", "decaps")):
        summary = f"Does all of {plain} that depends only on the key.{refusal}"
        yield operation(f"expand_{name}", summary, key(name, "out"), data(source), form_of=plain)
    summary = "encaps with an expanded key. Its results are the same."
    yield operation("encaps_expanded", summary, *sealed, key("public_key"), *RANDOM_SOURCE, form_of="encaps")
    summary = "decaps with an expanded key. Its results are the same, also for a false ciphertext."
    yield operation("decaps_expanded", summary, data("ss", "out"), data("ct"), key("secret_key"), form_of="decaps")
    summary = "keypair from rho, sigma and z, so that a test can vary the secrets and keep the matrix."
    yield operation("keypair_from_seeds", summary, *keys, buffer("seeds", 3 * VALUE_BYTES), public=False)


def summary(facts: Mapping[str, Any]) -> list[str]:
    return [
        size_line(facts["sizes"]),
        "The failure probability comes from a convolution of terms that are taken to be independent.",
        "Kernwright does not estimate security. A new parameter set needs its own analysis.",
        f"{facts['layers']} layers with the root {facts['root']} leave residues of degree {facts['base_degree']}.",
    ]


def explanation(target: Mapping[str, Any]) -> list[str]:
    how = (
        f"one at a time, and are used {target['part']} coefficients at a time" if target["streams"] else "side by side"
    )
    lines = [f"Hashes run {how}. The work area takes about {target['work_bytes']} bytes of the stack."]
    lines += [calls_line(*each) for each in target.get("keccak_calls", {}).items()]
    return [*lines, *domain_lines(target), *(f"{name}: {text}" for name, text in target["rounding"].items())]
