"""HuFu's public functions, and its code for every target."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from kernwright.bundle.module import Macro, Module, TargetCode
from kernwright.contracts import Contract, Parameter, buffer, count, entry_point
from kernwright.families.hufu.build.building import HufuCode
from kernwright.families.hufu.build.definition import SIGNING, Constants, is_bound_lax
from kernwright.families.hufu.build.parameters import Parameters
from kernwright.families.hufu.spec import HufuSpec
from kernwright.families.matmul.build import module as matrix
from kernwright.library.kems.interface import RANDOM_SOURCE, ZEROED, size_line
from kernwright.library.published import nearest_published
from kernwright.targets.target import Target

RESEARCH = (
    "HuFu is a research scheme with published attacks: a forgery on its first encoding, which this decoder refuses, "
    "and a key recovery by side channel. It did not reach the second round of NIST's call. Do not deploy it."
)


@dataclass(frozen=True)
class SharedGlue:
    scheme: Parameters
    constants: Constants
    open_work_bytes: tuple[int, int]  # on a Cortex-M, and elsewhere


def build_hufu(scheme: Parameters, target: Target) -> TargetCode:
    return HufuCode(scheme, target).finished([contract.name for contract in _contracts(scheme, defaultdict(int))])


def link_hufu(scheme: Parameters, code: dict[str, TargetCode]) -> Module:
    spec = scheme.spec
    notices = [RESEARCH, *nearest_published(spec, _defining_keys).notices(spec)]
    if is_bound_lax(scheme):
        cause = "the norm bound is so large that signatures may be found without the key"
        notices.append(f"With these sizes, {cause}.")
        warnings.warn(f"{spec.file}: {cause}; give a larger `m`, or a smaller `n`", stacklevel=2)
    areas = {"KEYPAIR": ("base", "stream", "keygen"), "SIGN": ("base", "base", "stream", "signer"), "OPEN": ("base",)}
    work = {name: max(each.glue.area_bytes(*parts) for each in code.values()) for name, parts in areas.items()}
    work["SIGN"] += scheme.perturbation_bytes
    contracts = list(_contracts(scheme, work))
    sizes = {"public_key": scheme.public_key_bytes, "secret_key": scheme.secret_key_bytes}
    sizes |= {"expanded_key": scheme.expanded_key_bytes, "signature": scheme.signature_bytes}
    macros = [
        Macro("PUBLICKEYBYTES", sizes["public_key"], "of pk"),
        Macro("SECRETKEYBYTES", sizes["secret_key"], "of sk"),
        Macro("EXPANDEDKEYBYTES", sizes["expanded_key"], "of ek"),
        Macro("BYTES", sizes["signature"], "the most that signing adds to a message"),
        Macro("KEYPAIR_WORK_BYTES", work["KEYPAIR"], "of keypair's work area"),
        Macro("SIGN_WORK_BYTES", work["SIGN"], "of the work area of each signing function"),
        Macro("ERROR_RANDOM", 1, "the random source failed"),
        Macro("ERROR_KEY", 2, "the secret key is damaged: its parts do not fit each other"),
        Macro("ERROR_SIGNATURE", 3, "the signed message is not valid"),
        Macro("ERROR_PERTURBATION", 4, "it is used up, or was made with another key"),
    ]
    choices = {"sizes": sizes, "sigma": scheme.sigma, "norm_bound": scheme.bound, "warnings": notices}
    choices["work_bytes"] = {name.lower(): size for name, size in work.items()}
    on_cortex_m = (each for each in code.values() if not each.target.shape().has_vectors)
    small = max((each.glue.area_bytes("base") for each in on_cortex_m), default=work["OPEN"])
    glue = SharedGlue(scheme, Constants(scheme), (small, work["OPEN"]))
    title = f"HuFu with m = {spec.m} and n = {spec.n}, modulo 2^{spec.bits}"
    return Module(spec, title, contracts, macros, code, choices, glue=glue, internal_coeff_bits=16, notices=notices)


def _defining_keys(spec: HufuSpec) -> dict[str, Any]:
    """The submission has both expansions of the matrix."""
    return spec.model_dump(include={"m", "n", "bits", "encoding"})


def _contracts(scheme: Parameters, work: Mapping[str, int]) -> Iterator[Contract]:
    def glue(name: str, summary: str, area: str, *parameters: Parameter, **more: Any) -> Contract:
        meaning = f"{area}_WORK_BYTES of work area" + ("; no secret stays in it" if area != "OPEN" else "")
        parameters += (buffer("work", work[area], "out", "work", secret=area != "OPEN", meaning=meaning),)
        more = {"returns": "int", "condition": SIGNING * (area != "OPEN"), "timing_exceptions": ("public-data",)} | more
        return entry_point(name, summary, *parameters, **more)

    def given(name: str) -> tuple[Parameter, Parameter]:
        return buffer(name, 1, repeated=True, length=f"{name}len", secret=False), count(f"{name}len")

    def made(name: str, room: str) -> tuple[Parameter, Parameter]:
        out = buffer(name, 1, "out", repeated=True, secret=False, meaning=f"room for {room}; output")
        return out, buffer(f"{name}len", 8, "out", "length", secret=False)

    def key(name: str, access: str = "in") -> Parameter:
        sizes = {"pk": scheme.public_key_bytes, "sk": scheme.secret_key_bytes, "ek": scheme.expanded_key_bytes}
        return buffer(name, sizes[name], access, secret=name == "sk")

    def token(access: str) -> Parameter:
        meaning = "opaque, and as secret as sk. NEVER COPY IT: two signatures from one perturbation give away the key"
        return buffer("t", scheme.perturbation_bytes, access, "state", type_name="perturbation", meaning=meaning)

    drawing = {"timing_exceptions": ("rejection-loop", "floating-point")}
    summary = f"Makes a key pair from one draw of 32 bytes. {ZEROED}"
    yield glue("keypair", summary, "KEYPAIR", key("pk", "out"), key("sk", "out"), *RANDOM_SOURCE, **drawing)
    signed = (*made("sm", f"mlen + {scheme.signature_bytes} bytes"), *given("m"), key("sk"))
    fails = "On an error, smlen is zeroed, and so is sm unless it is m."
    signing = {"timing_exceptions": (*drawing["timing_exceptions"], "rans"), "may_alias": (("sm", "m"),)}
    yield glue("sign", f"Signs, from one draw of 32 bytes. {fails}", "SIGN", *signed, *RANDOM_SOURCE, **signing)
    summary = f"The part of signing that needs no message: it makes the draw, and a perturbation. {ZEROED}"
    yield glue("sign_offline", summary, "SIGN", token("out"), key("sk"), *RANDOM_SOURCE, **drawing)
    summary = f"The rest. It always wipes t. An attempt that fails takes the offline time again. {fails}"
    yield glue("sign_online", summary, "SIGN", *signed, token("inout"), **signing)
    opened, aliases = (*made("m", "smlen bytes"), *given("sm")), (("m", "sm"),)
    summary = "Returns 0 and the message if the signature is valid. Otherwise mlen is zeroed, and m is not written."
    yield glue("open", summary, "OPEN", *opened, key("pk"), may_alias=aliases)
    summary = "Expands the key's matrix once, for many verifications. The result is the same on every target."
    yield glue("expand_key", summary, "OPEN", key("ek", "out"), key("pk"), returns="void")
    yield glue("open_expanded", "Like open, from an expanded key.", "OPEN", *opened, key("ek"), may_alias=aliases)


def summary(facts: Mapping[str, Any]) -> list[str]:
    work = "; ".join(f"{name} {size}" for name, size in facts["work_bytes"].items())
    return [
        size_line(facts["sizes"]),
        f"Bytes of work area: {work}",
        f"Entries have a standard deviation of {facts['sigma']}, and the norm is at most {facts['norm_bound']}.",
        "Kernwright does not estimate security.",
    ]


def explanation(choices: Mapping[str, Any]) -> list[str]:
    source = "the AES instructions" if choices["aes_instructions"] else f"{choices['keccak_ways']} stream(s) at a time"
    lines = [f"The matrix is expanded row by row, with {source}."]
    if "product" not in choices:
        return [*lines, "It only verifies."]
    height, width = choices["cholesky_tile"]
    return [
        *lines,
        f"Cholesky updates keep {height} by {width} doubles in registers.",
        *matrix.explanation(choices["product"]),
    ]
