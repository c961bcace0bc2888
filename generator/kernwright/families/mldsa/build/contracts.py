"""The functions of an ML-DSA bundle."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from kernwright.contracts import Contract, Parameter, buffer, count, entry_point
from kernwright.families.mldsa.scheme import DIGEST_BYTES, SEED_BYTES, MlDsa
from kernwright.library.kems.interface import RANDOM_SOURCE, ZEROED

MESSAGE_STATE_BYTES = 208
AREAS = ("keypair", "sign", "open")
_CONTEXT = "The context may have up to 255 bytes."


def _given(name: str) -> tuple[Parameter, Parameter]:
    return buffer(name, 1, repeated=True, length=f"{name}len", secret=False), count(f"{name}len")


def _made(name: str, room: str) -> tuple[Parameter, Parameter]:
    out = buffer(name, 1, "out", repeated=True, secret=False, meaning=f"room for {room}; output")
    return out, buffer(f"{name}len", 8, "out", "length", secret=False)


def mldsa_contracts(scheme: MlDsa, work: Mapping[str, int]) -> Iterator[Contract]:
    def operation(name: str, summary: str, area: str, *parameters: Parameter, **more: Any) -> Contract:
        is_secret = area != "open"
        meaning = f"{area.upper()}_WORK_BYTES of work area" + "; no secret stays in it" * is_secret
        parameters += (buffer("work", work[area], "out", "work", secret=is_secret, meaning=meaning),)
        timing = ("public-data", "rejection-pattern") if is_secret else ("public-data",)
        return entry_point(name, summary, *parameters, **{"returns": "int", "timing_exceptions": timing} | more)

    def data(name: str, access: str = "in") -> Parameter:
        return buffer(name, getattr(scheme, name).size, access, secret=name == "sk")

    keys, pk, sk, sig = (data("pk", "out"), data("sk", "out")), data("pk"), data("sk"), data("sig", "out")
    looping = {"timing_exceptions": ("rejection-loop",)}
    summary = f"Makes a key pair from one draw of 32 bytes. {ZEROED}"
    yield operation("keypair", summary, "keypair", *keys, *RANDOM_SOURCE, **looping)
    summary = "keypair, from its 32 bytes, which may be stored in place of sk. They must be secret and uniform."
    yield operation(
        "keypair_derand", summary, "keypair", *keys, buffer("seed", SEED_BYTES), form_of="keypair", **looping
    )
    summary = f"The public key of a secret key, which is refused unless it has that key's hash. {ZEROED}"
    yield operation("public_key", summary, "keypair", data("pk", "out"), sk)

    message, mu, rnd = (
        (*_given("m"), *_given("ctx")),
        buffer("mu", DIGEST_BYTES, secret=False),
        buffer("rnd", SEED_BYTES),
    )
    summary = "Writes the signature and then the message, with an empty context, from one draw of 32 bytes."
    summary += " On an error, smlen is zeroed, and so is sm unless it is m."
    signed = *_made("sm", f"mlen + {scheme.sig.size} bytes"), *_given("m"), sk, *RANDOM_SOURCE
    yield operation("sign", summary, "sign", *signed, may_alias=(("sm", "m"),))
    summary = f"ML-DSA.Sign, from one draw of 32 bytes. {_CONTEXT} {ZEROED}"
    yield operation("sign_detached", summary, "sign", sig, *message, sk, *RANDOM_SOURCE, form_of="sign")
    summary = "sign_detached, with its 32 bytes given. Zeros give the deterministic signature."
    yield operation("sign_derand", summary, "sign", sig, *message, rnd, sk, form_of="sign")
    yield operation("sign_mu", "sign_derand, from the message's digest mu.", "sign", sig, mu, rnd, sk, form_of="sign")

    summary = "Returns 0 and the message if the signature is valid. Otherwise mlen is zeroed, and m is not written."
    yield operation("open", summary, "open", *_made("m", "smlen bytes"), *_given("sm"), pk, may_alias=(("m", "sm"),))
    summary = f"ML-DSA.Verify: returns 0 if the signature is valid. It is safe on any bytes. {_CONTEXT}"
    yield operation("verify", summary, "open", *_given("sig"), *message, pk, form_of="open")
    yield operation(
        "verify_mu", "verify, from the message's digest mu.", "open", *_given("sig"), mu, pk, form_of="open"
    )

    state = partial(buffer, "state", MESSAGE_STATE_BYTES, kind="state", type_name="message", secret=False)
    piece = partial(entry_point, timing_exceptions=("public-data",), form_of="sign")
    summary = f"Begins the digest mu of a message that comes in pieces. {_CONTEXT}"
    yield piece("message_begin", summary, state("out"), *_given("ctx"), pk, returns="int")
    hashed = sk.model_copy(
        update={"secret": False, "meaning": "a secret key, of which only the public key's hash is read"}
    )
    summary = "message_begin, for the holder of the secret key."
    yield piece("message_begin_secret", summary, state("out"), *_given("ctx"), hashed, returns="int")
    yield piece("message_add", "Adds the next piece of the message.", state("inout"), *_given("m"))
    summary = "Gives mu, for sign_mu or verify_mu. The state stays as it is."
    yield piece("message_digest", summary, buffer("mu", DIGEST_BYTES, "out", secret=False), state("in"))

    summary = "Signing's SampleInBall, so that a test can vary the challenge and keep the pattern of rejections."
    challenge = buffer("c", 2 * scheme.spec.n // 8, "out"), buffer("seed", scheme.c_tilde.size)
    yield operation("challenge", summary, "sign", *challenge, public=False)
