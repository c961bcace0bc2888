"""HuFu's vectors: a key's seed and digests, and messages that were signed with it."""

from typing import NamedTuple

from kernwright.families.hufu.model import hufu
from kernwright.families.hufu.spec import HufuSpec
from kernwright.harness.vectors.case import Case, LeftOutError, bare
from kernwright.harness.vectors.choosing import Reader

_SETS = {"1": hufu.NIST1, "3": hufu.NIST3, "5": hufu.NIST5}
_KEY_FIELDS = ("pk_sha256", "seed_a", "r_packed_sha256")
_INNER_VALUES = (
    "a_head", "a_stream_sha256", "r_head", "l22_first_last", "l32_first_last", "l33_first_last", "u_head", "x0_head",
    "x1_head", "x2_head", "x1x2_sha256", "norm_sq", "body_len", "attempts", "keygen_attempts",
)  # fmt: skip


class KeyVector(NamedTuple):
    label: str
    seed: bytes
    expected: dict[str, bytes]  # by the file's names


class SignedVector(NamedTuple):
    label: str
    seed: bytes
    message: bytes
    signed: bytes


class HufuReader(Reader[KeyVector | SignedVector]):
    shape = "A key has `key_seed` and `pk_sha256`, and may have `set`, `xof`, and `signatures` with `msg` and `sm`."

    def __init__(self, spec: HufuSpec, scheme: hufu.Parameters) -> None:
        super().__init__(spec)
        self._scheme = scheme

    def other_subject(self, case: Case) -> str:
        """A case that names no set or xof is taken to be for this spec."""
        if self.misfit(case):
            return ""
        named, xof = case.take("set"), case.take("xof")
        level = bare(named).removeprefix("hufu").removeprefix("nist")
        if named is not None and level not in _SETS:
            raise case.error("`set` is not NIST1, NIST3 or NIST5", "Leave it out for any other set.")
        if xof is not None and bare(xof) not in ("shake256", "aes256"):
            raise case.error("`xof` is neither SHAKE256 nor AES256", self.shape)
        if named is not None and _SETS[level] != self._scheme.shape:
            return f"for the set {named}"
        return f"for {xof}" if xof is not None and bare(xof) != self._scheme.xof else ""

    def misfit(self, case: Case) -> str:
        return "" if case.spelling("key_seed", "pk_sha256") else "it has no `key_seed`"

    def vectors(self, case: Case) -> list[KeyVector | SignedVector]:
        seed, digest = (case.need_bytes(self.shape, name) for name in ("key_seed", "pk_sha256"))
        if len(seed) != 32 or len(digest) != 32:
            raise case.error("`key_seed` and `pk_sha256` do not both have 32 bytes", self.shape)
        if case.take_number("pk_len") not in (None, self._scheme.public_key_bytes):
            raise case.error(f"`pk_len` is not {self._scheme.public_key_bytes}", "Is the file for another set?")
        expected = {name: value for name in _KEY_FIELDS if (value := case.take_bytes(name)) is not None}
        case.leave("is an inner value that no function gives", *_INNER_VALUES)
        if not case.spelling("msg", "sm", "padded_body"):
            return [KeyVector(case.label, seed, expected)]
        case.leave("gives other signatures here, as the submission's tables are repaired", "sign_seed")
        message = case.need_bytes(self.shape, "msg")
        signed = SignedVector(case.label, seed, message, self._signed(case, message))
        return [KeyVector(case.label, seed, expected), signed]

    def _signed(self, case: Case, message: bytes) -> bytes:
        ours, other = ("sm", "padded_body")[:: 1 if self._scheme.encoding == "v1.0" else -1]
        if case.spelling(other) and not case.fields.get(ours):
            raise LeftOutError("it is signed in the other encoding")
        case.leave("is in the other encoding", other)
        signed = case.need_bytes(self.shape, ours)
        if ours == "padded_body":
            return signed + case.need_bytes(self.shape, "salt") + message
        if not signed.endswith(case.take_bytes("salt") or b""):
            raise case.error("`sm` does not end in `salt`", "One of the two is damaged.")
        return signed
