"""ML-DSA's vectors, under ACVP's names or those of NIST's `.rsp` files."""

import hashlib
from typing import Any, NamedTuple

from kernwright.families.mldsa.model.mldsa import MlDsa, formatted, h
from kernwright.families.mldsa.spec import MlDsaSpec
from kernwright.harness.vectors.case import Case, LeftOutError, bare
from kernwright.harness.vectors.choosing import Reader
from kernwright.reference.nist_drbg import Drbg

_SEED_BYTES, _DRBG_SEED_BYTES = 32, 48
_SPELLINGS = {
    "seed": ("xi", "key_seed", "seed"),
    "pk": ("pk",),
    "sk": ("sk",),
    "sig": ("signature", "sig"),
    "rnd": ("rnd", "rng"),
    "mu": ("mu",),
    "m": ("message", "msg", "m"),
    "ctx": ("context", "ctx"),
    "sm": ("sm",),
}
_IDENTIFIER = bytes.fromhex("06096086480165030402")  # of each hash function, less its number
_PREHASHES: dict[str, tuple[Any, ...]] = {  # by ACVP's name: that number, hashlib's name, and an XOF's bytes
    **{f"sha2{bits}": (number, f"sha{bits}") for number, bits in enumerate((256, 384, 512, 224), 1)},
    **{f"sha2512{bits}": (number, f"sha512_{bits}") for number, bits in enumerate((224, 256), 5)},
    **{f"sha3{bits}": (number, f"sha3_{bits}") for number, bits in enumerate((224, 256, 384, 512), 7)},
    "shake128": (11, "shake_128", 32),
    "shake256": (12, "shake_256", 64),
}


class Keys(NamedTuple):
    label: str
    seed: bytes
    pk: bytes
    sk: bytes


class Message(NamedTuple):
    """Without `m`, only the functions that take mu can be given it."""

    mu: bytes
    m: bytes | None = None
    ctx: bytes = b""


class Signing(NamedTuple):
    label: str
    sk: bytes
    message: Message
    rnd: bytes
    sig: bytes | None  # None if the key is damaged


class Verifying(NamedTuple):
    label: str
    pk: bytes
    message: Message
    sig: bytes
    is_valid: bool


Vector = Keys | Signing | Verifying


def plain_message(tr: bytes, m: bytes, ctx: bytes) -> Message:
    return Message(h(tr + formatted(ctx[:255], m), 64), m, ctx)


class MlDsaReader(Reader[Vector]):
    shape = "A case has seed, pk and sk; sk, message and signature; or pk, message, signature and testPassed."

    def __init__(self, spec: MlDsaSpec, model: MlDsa) -> None:
        super().__init__(spec)
        self._model = model
        self._sizes = {"pk": [model.sizes["pk"]], "sk": [model.sizes["sk"], _SEED_BYTES]}

    def other_subject(self, case: Case) -> str:
        algorithm = case.fields.get("algorithm")
        return f"for {algorithm}" if "tgid" in case.fields and algorithm and "mldsa" not in bare(algorithm) else ""

    def misfit(self, case: Case) -> str:
        if not case.spelling("pk", "sk") and not (
            case.spelling(*_SPELLINGS["seed"]) and case.spelling("sm", *_SPELLINGS["sig"])
        ):
            return "it has no key"
        for name, sizes in self._sizes.items():
            if case.size(name) not in (None, *sizes):
                return f"`{name}` has {case.size(name)} bytes, which is not its size in {self.spec.name}"
        return ""

    def vectors(self, case: Case) -> list[Vector]:
        given = {name: data for name, names in _SPELLINGS.items() if (data := case.take_bytes(*names)) is not None}
        found: list[Vector] = [*self._keys(case, given)]
        if "sm" in given:
            size = self._model.sizes["sig"]
            if given.setdefault("sig", given["sm"][:size]) + given.setdefault("m", given["sm"][size:]) != given["sm"]:
                raise case.error("`sm` is not the signature and then the message", "Is the file for another set?")
        for length, name in (("mlen", "m"), ("smlen", "sm")):
            if case.take_number(length) not in (None, len(given.get(name, b""))):
                raise case.error(f"`{length}` is not the length of its field", "One of the two is damaged.")
        if "sig" in given:
            found += self._signatures(case, given)
        elif not found or given.keys() & {"m", "mu", "rnd", "ctx"}:
            raise case.error("it has no signature to check", self.shape)
        return found

    def _keys(self, case: Case, given: dict[str, bytes]) -> list[Keys]:
        """Adds to `given` what follows from a seed."""
        seeds = {given.pop("sk")} if len(given.get("sk", b"")) == _SEED_BYTES else set()
        if case.size("seed") == _DRBG_SEED_BYTES:
            source = Drbg(case.need_bytes(self.shape, "seed"))
            drawn, given["drawn"] = source.draw(_SEED_BYTES), source.draw(_SEED_BYTES)
            given["seed"] = drawn if len(given["seed"]) == _DRBG_SEED_BYTES else given["seed"]
        seeds |= {given["seed"]} if "seed" in given else set()
        if len(seeds) > 1 or any(len(seed) != _SEED_BYTES for seed in seeds):
            raise case.error("its seeds for the key disagree, or have neither 32 nor 48 bytes", self.shape)
        for seed in seeds:
            if not given.keys() >= {"pk", "sk"}:
                given |= dict(zip(("pk", "sk"), self._model.keypair(seed), strict=True)) | given
            return [Keys(case.label, seed, given["pk"], given["sk"])]
        return []

    def _signatures(self, case: Case, given: dict[str, bytes]) -> list[Vector]:
        verdict, is_deterministic = case.take("testpassed"), bare(case.take("deterministic"))
        if verdict is not None and bare(verdict) not in ("true", "false"):
            raise case.error("`testPassed` is neither true nor false", self.shape)
        if is_deterministic == "false" and "rnd" not in given and "pk" not in given:
            raise case.error("it is not deterministic, and has no `rnd`", "Use internalProjection.json.")
        if len(given.get("rnd", bytes(32))) != 32 or len(given.get("mu", bytes(64))) != 64:
            raise case.error("`rnd` does not have 32 bytes, or `mu` 64", self.shape)
        tr = h(given["pk"], 64) if "pk" in given else given["sk"][64:128]
        sig, readings = given["sig"], self._messages(case, given, tr)
        found: list[Vector] = []
        if "sk" in given and verdict is None and (is_deterministic != "false" or "rnd" in given):
            # A `.rsp` file does not say which interface made it, nor whether signing drew bytes.
            choices = [given["rnd"]] if "rnd" in given else [given.get("drawn", bytes(32)), bytes(32)]
            ways = [(message, rnd) for message in readings for rnd in dict.fromkeys(choices)]
            fitting = (way for way in ways if ways[1:] and self._model.sign_mu(given["sk"], way[0].mu, way[1]) == sig)
            message, rnd = next(fitting, ways[0])
            found, readings = [Signing(case.label, given["sk"], message, rnd, sig)], [message]
        elif "pk" not in given:
            raise case.error("it has no `pk` to verify with", self.shape)
        elif "sk" in given:
            case.leave("takes no part in verifying", "sk", *_SPELLINGS["rnd"])
        if "pk" in given:
            fitting_messages = (x for x in readings if readings[1:] and self._model.verify_mu(given["pk"], x.mu, sig))
            message = next(fitting_messages, readings[0])
            found.append(Verifying(case.label, given["pk"], message, sig, bare(verdict) != "false"))
        return found

    def _messages(self, case: Case, given: dict[str, bytes], tr: bytes) -> list[Message]:
        """Returns what the case may mean, the likelier first."""
        interface, is_external_mu = bare(case.take("signatureinterface")), bare(case.take("externalmu")) == "true"
        if "mu" in given and (is_external_mu or "m" not in given):
            case.leave("is replaced by mu", *_SPELLINGS["m"])
            return [Message(given["mu"])]
        case.leave("follows from the message", "mu")
        m, ctx = given.get("m"), given.get("ctx", b"")
        if m is None:
            raise case.error("it has neither `message` nor `mu`", self.shape)
        if bare(case.take("prehash")) == "prehash":
            return [Message(h(tr + formatted(ctx, _prehashed(case, m), is_prehashed=True), 64))]
        internal, external = Message(h(tr + m, 64)), plain_message(tr, m, ctx)
        if interface == "internal" or ("tgid" in case.fields and interface == "none" and "ctx" not in given):
            return [internal]
        return [external] if interface == "external" or "ctx" in given else [external, internal]


def _prehashed(case: Case, message: bytes) -> bytes:
    if (name := bare(case.take("hashalg"))) not in _PREHASHES:
        raise case.error("`hashAlg` is no function of SHA-2, SHA-3 or SHAKE", "For example, SHA2-256.")
    number, function, *size = _PREHASHES[name]
    if function not in hashlib.algorithms_available:
        raise LeftOutError(f"this Python lacks {function}")
    return _IDENTIFIER + bytes([number, *hashlib.new(function, message).digest(*size)])
