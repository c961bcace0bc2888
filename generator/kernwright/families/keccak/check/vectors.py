"""NIST's vectors for SHA-3 and SHAKE, from CAVP and ACVP."""

import hashlib
import re
from typing import NamedTuple

from kernwright.harness.vectors.case import Case, LeftOutError, bare
from kernwright.harness.vectors.choosing import Reader

_DIGEST_BYTES = {"sha3_256": 32, "sha3_512": 64}
_FUNCTIONS = {bare(name): name for name in (*_DIGEST_BYTES, "shake128", "shake256")}
_HASH_NAME = re.compile(r"(?:c?shake|kmac|keccak|sha[23]?)(?:128|224|256|384|512)|sha1")
_MESSAGE, _OUTPUT = ("msg", "seed"), ("md", "output", "squeezed")
_SHORTEST = ("minimum output length (bits)", "minoutlen")
_LONGEST = ("maximum output length (bits)", "maxoutlen")
_CHAIN_STEPS, _CHAINED_BYTES = 1000, 16


class HashVector(NamedTuple):
    function: str
    label: str
    message: bytes
    output: bytes


def _named_hash(case: Case) -> str:
    """Comments may mention others, so one that the bundle has comes first."""
    texts = (case.fields.get("algorithm", ""), case.fields.get("scheme", ""), case.heading, case.path.stem)
    names = [name for text in texts for name in _HASH_NAME.findall(bare(text))]
    return next((name for name in names if name in _FUNCTIONS), names[0] if names else "")


def _is_chained(case: Case) -> bool:
    """A checkpoint of a Monte Carlo test. In ACVP it inherits the first message."""
    return case.before is not None and (not case.spelling(*_MESSAGE) or bare(case.fields.get("testtype")) == "mct")


class KeccakReader(Reader[HashVector]):
    shape = "A case has `Msg` and `MD`, or `Msg` and `Output`, and may give their lengths in bits."

    def other_subject(self, case: Case) -> str:
        name = _named_hash(case)
        printed = re.sub(r"(?=\d{3}$)", "-", name.upper())
        return f"for {printed}, which the bundle does not have" if name and name not in _FUNCTIONS else ""

    def misfit(self, case: Case) -> str:
        is_start = case.spelling(*_MESSAGE) and (case.fields.keys() & {"l", *_LONGEST} or _named_hash(case))
        if not (case.spelling(*_OUTPUT) or (is_start and (case.before is None or case.has_parts))):
            return "it has no `MD` or `Output`"
        if not _named_hash(case) and case.size("md") not in (None, *_DIGEST_BYTES.values()):
            return f"its digest has {case.size('md')} bytes"
        return ""

    def vectors(self, case: Case) -> list[HashVector]:
        if case.spelling("largemsg"):
            raise LeftOutError("its message has gigabytes")
        if bare(case.fields.get("mctversion")) == "alternate":
            raise LeftOutError("it is a Monte Carlo test of the alternate kind")
        if not case.spelling(*_OUTPUT):  # it only begins a Monte Carlo test
            case.take_bytes(*_MESSAGE)
            return []
        function = self._function(case)
        output = self._whole_bytes(case, _OUTPUT, case.take_number("outputlen", "outlen"))
        if len(output) != _DIGEST_BYTES.get(function, len(output)):
            raise case.error(f"its digest has {len(output)} bytes, which {function} does not give", self.shape)
        if not _is_chained(case):
            message = self._whole_bytes(case, _MESSAGE, case.take_number("len", "input length"))
            return [HashVector(function, case.label, message, output)]
        case.take(*_MESSAGE)
        return [HashVector(function, f"{case.label}, its last step", self._last_link(case, function), output)]

    def _function(self, case: Case) -> str:
        by_size = {size: name for name, size in _DIGEST_BYTES.items()}
        if function := _FUNCTIONS.get(_named_hash(case)) or by_size.get(case.size("md") or 0):
            return function
        raise case.error("nothing says which hash it is for", "Put SHAKE128 or SHAKE256 in the file's name.")

    def _whole_bytes(self, case: Case, names: tuple[str, ...], bits: int | None) -> bytes:
        """NIST writes an empty message as 00."""
        data = case.need_bytes(self.shape, *names)
        if bits is not None and bits % 8:
            raise LeftOutError("a length is not whole bytes")
        if bits is not None and 8 * len(data) != bits and (bits, data) != (0, b"\0"):
            raise case.error(f"`{case.spelling(*names)}` has {8 * len(data)} bits, and not {bits}", "Is it whole?")
        return data if bits != 0 else b""

    def _last_link(self, case: Case, function: str) -> bytes:
        """hashlib takes the chain from the checkpoint before to the input of its last step, which the bundle runs."""
        assert case.before
        data = case.before.need_bytes(self.shape, *_OUTPUT, *_MESSAGE)
        if function in _DIGEST_BYTES:
            for _ in range(_CHAIN_STEPS - 1):
                data = hashlib.new(function, data).digest()
            return data
        shortest, longest = case.take_number(*_SHORTEST), case.take_number(*_LONGEST)
        if shortest is None or longest is None or not 16 <= shortest <= longest <= 1 << 20:
            raise case.error("a Monte Carlo test of SHAKE needs its least and greatest output lengths", self.shape)
        sizes = range(-(-shortest // 8), longest // 8 + 1) or range(2, 3)
        shake, is_first = getattr(hashlib, function.replace("e", "e_")), not case.before.spelling(*_OUTPUT)
        for step in range(_CHAIN_STEPS - 1):
            size = sizes[-1 if is_first and step == 0 else int.from_bytes(data[-2:], "big") % len(sizes)]
            data = shake(data[:_CHAINED_BYTES].ljust(_CHAINED_BYTES, b"\0")).digest(size)
        return data[:_CHAINED_BYTES].ljust(_CHAINED_BYTES, b"\0")
