"""ML-DSA's bundle, from its code for every target."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from kernwright.bundle.module import Macro, Module, TargetCode
from kernwright.families.mldsa.build.contracts import AREAS, mldsa_contracts
from kernwright.families.mldsa.build.definition import Definition
from kernwright.families.mldsa.scheme import DIGEST_BYTES, SEED_BYTES, MlDsa
from kernwright.families.mldsa.spec import MlDsaSpec
from kernwright.library.keccak.timetable import calls_line
from kernwright.library.kems.interface import algorithm_name, size_line
from kernwright.library.published import nearest_published
from kernwright.library.transforms.description import describe_tree, domain_lines

_DEFINING_KEYS = {"q", "n", "k", "l", "eta", "tau", "gamma1", "gamma2", "omega", "d", "lambda"}
_NIST_FILES = {"nist/api.h": "kem/nist/api.h.j2", "nist/sign.c": "mldsa/nist/sign.c.j2"}


class SharedGlue(NamedTuple):
    scheme: MlDsa
    algorithm: str  # its name in NIST's interface
    cortex_m_work: dict[str, int]


def link_mldsa(plan: Definition, code: dict[str, TargetCode]) -> Module:
    spec, scheme = plan.spec, plan.scheme
    published = nearest_published(spec, _defining_keys)
    notices, name = published.notices(spec), "ML-DSA"
    if published.differences:
        notices, name = [f"This signature scheme is not FIPS 204. {notices[0]}"], "A variant of ML-DSA"
    work = {area: max(each.glue.form.work_bytes(area) for each in code.values()) for area in AREAS}
    beside_m4 = [each for each in code.values() if not each.target.shape().has_vectors] or [*code.values()]
    small = {area: max(each.glue.on_cortex_m.work_bytes(area) for each in beside_m4) for area in AREAS}
    work = {area: max(size, small[area]) for area, size in work.items()}
    sizes = {"public_key": scheme.pk.size, "secret_key": scheme.sk.size, "signature": scheme.sig.size}
    macros = [
        Macro("PUBLICKEYBYTES", scheme.pk.size, "of pk"),
        Macro("SECRETKEYBYTES", scheme.sk.size, "of sk"),
        Macro("BYTES", scheme.sig.size, "of a signature"),
        Macro("SEED_BYTES", SEED_BYTES, "of a key's seed, and of rnd"),
        Macro("MU_BYTES", DIGEST_BYTES, "of a message's digest"),
        *(Macro(f"{area.upper()}_WORK_BYTES", size, "of that work area; see below") for area, size in work.items()),
        Macro("ERROR_RANDOM", 1, "the random source failed"),
        Macro("ERROR_KEY", 2, "the secret key is damaged"),
        Macro("ERROR_SIGNATURE", 3, "the signature is not valid"),
        Macro("ERROR_CONTEXT", 4, "the context has more than 255 bytes"),
    ]
    choices = describe_tree(plan.tree) | {"sizes": sizes, "work_bytes": work, "is_standard": not published.differences}
    choices["expected_attempts"] = round(plan.expected_attempts, 2)
    return Module(
        spec,
        f"{name} with q = {spec.q}, n = {spec.n} and a matrix of {spec.k} by {spec.l}",
        list(mldsa_contracts(scheme, work)),
        macros,
        code,
        choices,
        cortex_m_work_bytes={each.name: each.work_bytes for each in mldsa_contracts(scheme, small)},
        glue=SharedGlue(scheme, algorithm_name(spec, published, "not FIPS 204"), small),
        internal_coeff_bits=32,
        notices=notices,
        helpers=("zero", "copy", "difference"),
        more_files=_NIST_FILES,
    )


def _defining_keys(spec: MlDsaSpec) -> dict[str, Any]:
    return spec.model_dump(include=_DEFINING_KEYS)


def summary(facts: Mapping[str, Any]) -> list[str]:
    return [
        size_line(facts["sizes"]),
        f"Signing takes {facts['expected_attempts']} attempts on average, if coefficients are taken to be independent.",
        "Kernwright does not estimate security. A new parameter set needs its own analysis.",
    ]


def explanation(target: Mapping[str, Any]) -> list[str]:
    work = "; ".join(f"{name} {size}" for name, size in target["work_bytes"].items())
    lines = [f'With memory = "{target["memory"]}", the bytes of work area are: {work}.']
    if prime := target.get("small_prime"):
        lines.append(f"Products of the challenge and a secret are taken modulo {prime}, in 16 bits.")
    return [*lines, *(calls_line(*each) for each in target["keccak_calls"].items()), *domain_lines(target)]
