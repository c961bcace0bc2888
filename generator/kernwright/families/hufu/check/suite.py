"""HuFu's operations against the reference model and any vectors, with their errors."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import ClassVar

import numpy as np

from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.families.hufu.check import forgeries
from kernwright.families.hufu.check.vectors import HufuReader, KeyVector, SignedVector
from kernwright.families.hufu.model import hufu
from kernwright.families.hufu.model.reading import reference_hufu
from kernwright.families.hufu.spec import HufuSpec
from kernwright.families.kem.check.operations import arguments_of
from kernwright.harness.calling import Arguments, Caller, Outcome
from kernwright.harness.suite import HEAVY, HUGE, OTHER_VARIANT, Depth, Fault, Pattern, Suite, Trial, differences
from kernwright.harness.vectors.choosing import read_vectors

ERRORS = {"RANDOM": 1, "KEY": 2, "SIGNATURE": 3, "PERTURBATION": 4}
_UNUSED_MARK = b"uFuH"
_HINT = f"{OTHER_VARIANT}. At level 1 the submission's AES counter wraps at 2^16, and ours does not"
_ROUNDS = {"one": 1, "few": 1, "quick": 3, "full": 8}
_MESSAGE_BYTES = [33, 0, 5000, 127, 128, 129, 1, 336]  # with the salt, around the ends of SHAKE128's blocks
_FACTOR_TOLERANCE = 1e-9  # of sigma
_TOKEN_SEED_BYTES = 5 * 32
_UNWRITTEN = b"\x5a"


def _seed(*numbers: int) -> bytes:
    return np.random.default_rng(numbers).bytes(32)


class HufuSuite(Suite):
    untimed: ClassVar[dict[str, str]] = {"sign_online": "it uses up its input; it takes sign less sign_offline"}

    def __init__(self, manifest: Manifest, spec: HufuSpec) -> None:
        super().__init__(manifest)
        self._spec, self._scheme = spec, (scheme := reference_hufu(spec))
        self._vectors: list[KeyVector | SignedVector] = []
        self._keys = cache(partial(hufu.keypair, scheme))
        self._signed, self._opened = cache(self._modelled_signature), cache(partial(hufu.open_signed, scheme))
        self._token, self._expanded = cache(self._modelled_token), cache(self._modelled_expansion)
        entries, image = ("<i2", scheme.n + 2 * scheme.m), ("<u4", scheme.m)
        marks = (self._token_bytes - 2 * entries[1] - 4 * scheme.m - _TOKEN_SEED_BYTES) // 4
        members = {"entries": entries, "image": image, "seeds": ("u1", _TOKEN_SEED_BYTES), "mark": ("<u4", marks)}
        self.layouts = {"perturbation": np.dtype([(name, *member) for name, member in members.items()])}
        self._edges = cache(lambda: list(forgeries.on_the_bound(scheme, self._pk)))

    @property
    def _pk(self) -> bytes:
        return self._keys(_seed(0))[0]

    @property
    def _sk(self) -> bytes:
        return self._keys(_seed(0))[1]

    @property
    def buffer_bytes(self) -> int:
        messages = [*_MESSAGE_BYTES, *(len(each.signed) for each in self._vectors if isinstance(each, SignedVector))]
        sizes = [parameter.size for contract in self.contracts.values() for parameter in contract.parameters]
        return max(*sizes, max(messages) + self._scheme.signature_bytes + 1)

    def effort(self, contract: Contract) -> int:
        m, n, bits = self._scheme.shape
        expansion, product = 8 * m * n * bits, 2 * m * (m + n)
        if contract.name == "keypair":
            return expansion + (m + n) ** 2 * (m + n // 4)
        return product + expansion * (contract.name != "open_expanded") + 6 * (m + n) ** 2 * ("sign" in contract.name)

    def add_vectors(self, paths: Sequence[Path]) -> None:
        self._vectors, self.vector_files = read_vectors(HufuReader(self._spec, self._scheme), paths)

    def _modelled_signature(self, number: int) -> tuple[bytes, bytes]:
        message = np.random.default_rng(number).bytes(_MESSAGE_BYTES[number % len(_MESSAGE_BYTES)])
        return message, hufu.sign(self._scheme, self._sk, message, _seed(1, number))

    def _modelled_token(self, number: int) -> bytes:
        """Up to its mark."""
        entries, image = hufu.perturbation(self._scheme, self._sk, seed := _seed(1, number))
        parts = entries.astype("<i2").tobytes(), image.astype("<u4").tobytes(), hufu.Stream(seed).read(128)
        return b"".join([*parts, self._pk[:32], _UNUSED_MARK])

    def _whole_token(self, number: int) -> bytes:
        words = (self._scheme.m + self._scheme.n) * self._scheme.m // 16
        trapdoor_sum = np.frombuffer(self._sk, "<u4", words, len(self._pk)).sum(dtype="<u4")
        return (self._token(number) + bytes(trapdoor_sum.tobytes())).ljust(self._token_bytes, b"\0")

    @property
    def _token_bytes(self) -> int:
        return self.contracts["sign_offline"].parameter("t").size

    def _modelled_expansion(self, pk: bytes) -> bytes:
        return hufu.pack_matrix(hufu.expand_matrix(self._scheme, pk[:32]), self._scheme.bits) + pk[32:]

    def trials(self, caller: Caller, target: str, contract: Contract, depth: Depth) -> Iterator[Trial]:
        """Where a call takes long, it gets one round, and at the quick level none of the edge cases."""
        is_slow = self.effort(contract) > (HUGE if caller.machine.how == "native" else HEAVY)
        rounds = range(1 if is_slow else _ROUNDS[depth])
        is_thorough = depth == "full" or (depth == "quick" and not is_slow)
        vectors = self._vectors if depth in ("quick", "full") else []
        trials: Iterator[Trial]
        if contract.name == "keypair":
            trials = self._keypairs(rounds, [each for each in vectors if isinstance(each, KeyVector)])
        elif contract.name == "expand_key":
            judge = partial(_judge, 0, {"ek": self._expanded(self._pk)}, returns=False)
            trials = iter([Trial("random", {"pk": self._pk}, judge)])
        elif contract.name.startswith("open"):
            signed = [each for each in vectors if isinstance(each, SignedVector)]
            trials = self._openings(contract, rounds, signed, is_thorough * (4 if is_slow else 20 * len(rounds)))
        else:
            trials = self._signings(contract, rounds, depth, is_thorough)
        return islice(trials, 1 if depth == "one" else None)

    def _keypairs(self, rounds: range, vectors: Sequence[KeyVector]) -> Iterator[Trial]:
        for seed in map(_seed, rounds[bool(vectors) :]):
            yield Trial("random", arguments_of({"coins": seed}), partial(self._judge_keys, seed, {}))
        for each in {(each.seed, *each.expected.items()): each for each in reversed(vectors)}.values():
            judge = partial(self._judge_keys, each.seed, each.expected)
            yield Trial(each.label, arguments_of({"coins": each.seed}), judge, hint=_HINT)
        zeros = {"pk": bytes(self._scheme.public_key_bytes), "sk": bytes(self._scheme.secret_key_bytes)}
        yield Trial("a failing source", arguments_of({"coins": b"\1" * 31}), partial(_judge, ERRORS["RANDOM"], zeros))

    def _judge_keys(self, seed: bytes, expected: dict[str, bytes], outcome: Outcome) -> Iterator[Fault]:
        (pk, sk), got, scheme = self._keys(seed), outcome.outputs["sk"], self._scheme
        exact = len(pk) + (scheme.m + scheme.n) * scheme.m // 4
        yield from _judge(0, {"pk": pk, "sk": sk[:exact]}, outcome)
        digests = (hashlib.sha256(part).digest() for part in (outcome.outputs["pk"], got[len(pk) : exact]))
        found = dict(zip(("pk_sha256", "r_packed_sha256"), digests, strict=True)) | {"seed_a": got[:32]}
        for name, value in expected.items():
            yield from differences(name, found[name], value, "the file")
        ours, wanted = (np.frombuffer(key, "<f8", offset=exact) for key in (got, sk))
        for at in np.flatnonzero(~(abs(ours - wanted) < _FACTOR_TOLERANCE * scheme.sigma))[:1]:
            yield "result", f"entry {at} of the factor is {ours[at]}, and the reference has {wanted[at]}"

    def _signing(self, contract: Contract, number: int) -> dict[str, bytes | int]:
        message, _ = self._signed(number)
        arguments = dict(arguments_of({"coins": _seed(1, number)}, repeats=True))
        arguments |= {"sk": self._sk, "m": message, "mlen": len(message)}
        arguments["sm"] = message + _UNWRITTEN * self._scheme.signature_bytes
        return arguments | ({"t": self._whole_token(number)} if contract.name == "sign_online" else {})

    def _signings(self, contract: Contract, rounds: range, depth: Depth, is_thorough: bool) -> Iterator[Trial]:
        is_offline, is_online = contract.name == "sign_offline", contract.name == "sign_online"
        wiped = {"t": bytes(self._token_bytes)} if is_offline or is_online else {}
        for number in rounds:
            arguments, signed = self._signing(contract, number), self._signed(number)[1]
            wanted = {"t": self._token(number)} if is_offline else wiped | _with_length("sm", signed)
            yield Trial("random", arguments, partial(_judge, 0, wanted))
            if is_thorough and not is_offline and number % 2 == 0:
                yield Trial("in place", arguments | {"m": arguments["sm"]}, partial(_judge, 0, wanted), {"m": "sm"})
        if not is_thorough:
            return
        sk, room = self._sk, len(self._signed(0)[0]) + self._scheme.signature_bytes
        zeroed = wiped if is_offline else wiped | {"sm": bytes(room), "smlen": bytes(4)}
        refusals: list[tuple[str, Arguments, str]] = [
            ("a failing source", arguments_of({"coins": b"\1" * 31}), "RANDOM"),
            ("a zeroed key", {"sk": bytes(len(sk))}, "KEY"),
            ("a key with a NaN", {"sk": sk[:-16] + b"\xff" * 8 + sk[-8:]}, "KEY"),
        ]
        damaged = forgeries.damaged_keys(self._scheme, sk) if depth == "full" else iter(())
        if is_online:
            other = {"sk": bytes([sk[0] ^ 1]) + sk[1:]}
            refusals = [("a used perturbation", wiped, "PERTURBATION"), ("another key", other, "PERTURBATION")]
            damaged = (each for each in damaged if each[0].endswith(" R"))  # the only part that it reads
        refusals += [(label, {"sk": key}, "KEY") for label, key in damaged]
        for label, changes, error in refusals:
            yield Trial(label, {**self._signing(contract, 0), **changes}, partial(_judge, ERRORS[error], zeroed))

    def _opening(self, contract: Contract, pk: bytes, signed: bytes) -> Arguments:
        key = {"pk": pk} if contract.name == "open" else {"ek": self._expanded(pk)}
        return {"m": _UNWRITTEN * len(signed), "sm": signed, "smlen": len(signed), **key}

    def _openings(
        self, contract: Contract, rounds: range, vectors: Sequence[SignedVector], flips: int
    ) -> Iterator[Trial]:
        def trial(label: str, pk: bytes, signed: bytes, message: bytes | None) -> Trial:
            refused = {"m": _UNWRITTEN * len(signed), "mlen": bytes(4)}
            verdict = (ERRORS["SIGNATURE"], refused) if message is None else (0, _with_length("m", message))
            return Trial(label, self._opening(contract, pk, signed), partial(_judge, *verdict))

        for message, signed in map(self._signed, rounds):
            yield (honest := trial("random", self._pk, signed, message))
            if flips:
                yield Trial("in place", {**honest.arguments, "m": signed}, honest.judge, {"sm": "m"})
        for each in vectors:
            yield trial(each.label, self._keys(each.seed)[0], each.signed, each.message)._replace(hint=_HINT)
        if flips:
            for label, pk, signed in [
                *forgeries.damaged(self._scheme, self._pk, self._signed(0)[1], flips),
                *self._edges(),
            ]:
                yield trial(label, pk, signed, self._opened(pk, signed))

    def look_alikes(self, target: str, contract: Contract, patterns: Sequence[Pattern]) -> Iterator[Arguments]:
        """Their rejection loops differ, so they serve only to look for what stays on the stack."""
        for number in range(len(patterns)):
            if contract.name == "keypair":
                yield arguments_of({"coins": _seed(number)}, repeats=True)
            elif contract.name.startswith("sign"):
                message, _ = self._signed(0)
                room = bytes(len(message) + self._scheme.signature_bytes)
                yield self._signing(contract, number) | {"m": message, "mlen": len(message), "sm": room}
            else:
                yield {"pk": self._pk, **self._opening(contract, self._pk, self._signed(0)[1])}

    def workload(self, target: str, contract: Contract) -> Arguments:
        arguments = next(self.look_alikes(target, contract, ["random"]))
        return {name: value for name, value in arguments.items() if any(p.name == name for p in contract.parameters)}


def _with_length(name: str, data: bytes) -> dict[str, bytes]:
    return {name: data, f"{name}len": len(data).to_bytes(4, "little")}


def _judge(error: int, beginnings: dict[str, bytes], outcome: Outcome, returns: bool = True) -> Iterator[Fault]:
    if returns and outcome.returned != error:
        yield "result", f"it returned {outcome.returned}, where {error} is right"
    for name, wanted in beginnings.items():
        yield from differences(name, outcome.outputs[name][: len(wanted)], wanted)
