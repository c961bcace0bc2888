"""What `prove` shows of each of a cipher's kernels."""

from collections.abc import Callable
from functools import partial

from kernwright.contracts import Contract
from kernwright.families.cipher.check.runs import BATCHES, Run
from kernwright.families.cipher.model.cipher import Cipher
from kernwright.families.cipher.spec import CipherSpec
from kernwright.proofs.claims import Claims
from kernwright.proofs.code import Code
from kernwright.proofs.report import ClaimError, UndecidedError
from kernwright.proofs.streams import prove_wipe

_SLICED, _DIRECT = ("encrypt", "decrypt"), ("encrypt_direct", "decrypt_direct")
_TRANSPOSITIONS = ("slice", "unslice", "unslice_xor")
_KEY_KERNELS = {"keep_keys": _SLICED, "keep_direct_keys": _DIRECT}  # and the rounds that each serves


class CipherClaims(Claims):
    def __init__(self, code: Code, spec: CipherSpec) -> None:
        self._code, self._spec, self._cipher = code, spec, Cipher(spec)
        self._verdicts: dict[tuple[str, ...], dict[str, ClaimError | None]] = {}

    def prove(self, contract: Contract) -> str:
        """Any layout would do if all kernels agree on it, so the others stand or fall with the rounds."""
        if (name := contract.name) == "wipe":
            return prove_wipe(self._code, contract)
        if not _KEY_KERNELS.keys() & self._code.contracts.keys():
            raise UndecidedError("an earlier release made this bundle; generate it again")
        for ways in (ways for ways in (_SLICED, _DIRECT) if name in ways):
            if error := self._verdicts_on(ways)[name]:
                raise error
            if ways == _DIRECT:
                return "it is exactly the spec's rounds" + ", undone" * (name == ways[1])
            return f"between slice and unslice, up to {BATCHES} batches go through exactly the spec's rounds"
        run = Run(self._code, self._cipher, keeps_unknowns=name in ("schedule", "expand_key"))
        if name == "schedule":
            run.schedule()
            return "for every key, it gives exactly the spec's round keys"
        if name == "spread":
            run.spreading()
            return "it repeats the block"
        if name == "expand_key":
            run.expansion()
        elif name in _TRANSPOSITIONS:
            run.slicing() if name == "slice" else run.unslicing(name)
        elif name not in _KEY_KERNELS:
            raise UndecidedError("no proof covers it")
        if any(self._verdicts_on(_DIRECT if name == "expand_key" else _KEY_KERNELS.get(name, _SLICED)).values()):
            raise UndecidedError("the rounds that it serves are not proved")
        if name in _TRANSPOSITIONS:
            return (
                f"on {run.units} unit(s), slice moves bits to where the rounds expect them, and unslice moves them back"
            )
        if name == "expand_key":
            return "for every key, it gives what keep_direct_keys makes of the spec's round keys"
        return "the rounds are proved on the keys that it prepares"

    def _verdicts_on(self, ways: tuple[str, ...]) -> dict[str, ClaimError | None]:
        if ways not in self._verdicts:
            run = Run(self._code, self._cipher, keeps_unknowns=True)
            rounds = run.direct_rounds if ways == _DIRECT else run.sliced_rounds
            self._verdicts[ways] = {way: _error_of(partial(rounds, way)) for way in ways}
        return self._verdicts[ways]


def _error_of(attempt: Callable[[], None]) -> ClaimError | None:
    try:
        attempt()
    except ClaimError as error:
        return error
    return None
