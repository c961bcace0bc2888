"""ML-DSA's operations against the reference model and any vectors, with their errors."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.families.kem.check.operations import arguments_of
from kernwright.families.mldsa.check.cases import Cases
from kernwright.families.mldsa.check.vectors import (
    Keys,
    Message,
    MlDsaReader,
    Signing,
    Vector,
    Verifying,
    plain_message,
)
from kernwright.families.mldsa.model.answers import reference_mldsa
from kernwright.families.mldsa.model.mldsa import h
from kernwright.families.mldsa.spec import MlDsaSpec
from kernwright.harness.calling import Arguments, Caller, Outcome
from kernwright.harness.suite import OTHER_VARIANT, Depth, Fault, Pattern, Suite, Trial, differences
from kernwright.harness.vectors.choosing import read_vectors

_ROUNDS = {"one": 1, "few": 1, "quick": 4, "full": 15}
_RANDOM, _KEY, _SIGNATURE, _CONTEXT = 1, 2, 3, 4
_STEPS_PER_COEFFICIENT = 64  # of a matrix entry: its hashing, sampling and product
_UNWRITTEN = b"\x5a"


class MlDsaSuite(Suite):
    def __init__(self, manifest: Manifest, spec: MlDsaSpec) -> None:
        super().__init__(manifest)
        self._spec, self._model = spec, reference_mldsa(spec)
        self._cases, self._vectors = Cases(self._model), list[Vector]()
        self._round = cache(self._cases.drawn)
        self._edges = cache(lambda: list(self._cases.edges(self._keys(), self._signing(), self._verifying())))
        self._typical_rnd = cache(self._cases.typical_rnd)
        self._alike_signers = cache(self._cases.alike_signers)
        self._alike_challenges = cache(self._cases.alike_challenges)

    def _keys(self, number: int = 0) -> Keys:
        return next(x for x in self._round(number) if isinstance(x, Keys))

    def _signing(self) -> Signing:
        return [x for x in self._round(0) if isinstance(x, Signing)][-1]

    def _verifying(self) -> Verifying:
        return [x for x in self._round(0) if isinstance(x, Verifying)][-1]

    @property
    def buffer_bytes(self) -> int:
        messages = (len(x.message.m or b"") for x in self._vectors if not isinstance(x, Keys))
        largest = max(each.size for contract in self.contracts.values() for each in contract.parameters)
        return max(largest, 2 * self._model.sizes["sig"] + max([2048, *messages]))

    def effort(self, contract: Contract) -> int:
        return _STEPS_PER_COEFFICIENT * self._spec.n * self._spec.k * (self._spec.l + 2)

    def add_vectors(self, paths: Sequence[Path]) -> None:
        self._vectors, self.vector_files = read_vectors(MlDsaReader(self._spec, self._model), paths)

    def trials(self, caller: Caller, target: str, contract: Contract, depth: Depth) -> Iterator[Trial]:
        """The ways to sign or verify share their code, so an emulator gives the later rounds only to one of each."""
        is_thorough = depth in ("quick", "full")
        is_spared = depth == "quick" and caller.machine.how != "native" and not contract.name.endswith("_mu")
        vectors = [x for number in range(1 if is_spared else _ROUNDS[depth]) for x in self._round(number)]
        vectors += self._edges() if is_thorough else []
        for group, hint in ((vectors, ""), (self._vectors if is_thorough else [], OTHER_VARIANT)):
            made = (
                trial for x in group for trial in self._trials(caller, target, contract, x, "the file" * bool(hint))
            )
            yield from (trial._replace(hint=hint) for trial in islice(made, None if is_thorough else 1))
        if is_thorough and any(parameter.kind == "rng" for parameter in contract.parameters):
            arguments = {**self.workload(target, contract), **arguments_of({"coins": bytes(31)})}
            yield Trial("a random source that fails", arguments, partial(_judge, _RANDOM, {}, ""))

    def _trials(self, caller: Caller, target: str, contract: Contract, x: Vector, source: str) -> Iterator[Trial]:
        name = contract.name
        if name.startswith("message"):
            if isinstance(x, Signing) and x.message.m is not None and x.sig and not source:
                yield from self._in_pieces(caller, target, contract, x)
        elif isinstance(x, Keys):
            yield from self._key_trials(name, x, source)
        elif name == "challenge" and isinstance(x, Signing) and x.sig:
            seed = x.sig[: self._spec.strength // 4]
            wanted = {"c": np.packbits(self._model.sample_in_ball(seed) == [[1], [-1]], bitorder="little").tobytes()}
            yield Trial(x.label, {"seed": seed}, partial(_judge, 0, wanted, ""))
        elif isinstance(x, Signing) and name == "public_key" and not x.sig:
            yield Trial(x.label, {"sk": x.sk}, partial(_judge, _KEY, {}, ""))
        elif isinstance(x, Signing) and name.startswith("sign") and _suits(name, x.message):
            yield from self._signing_trials(name, x, source)
        elif isinstance(x, Verifying) and name.startswith(("open", "verify")) and _suits(name, x.message):
            yield from self._verifying_trials(name, x, source)

    def _key_trials(self, name: str, x: Keys, source: str) -> Iterator[Trial]:
        judge = partial(_judge, 0, {"pk": x.pk, "sk": x.sk}, source)
        if name.startswith("keypair"):
            yield Trial(x.label, arguments_of({"coins": x.seed, "seed": x.seed}), judge)
        elif name == "public_key":
            yield Trial(x.label, {"sk": x.sk}, judge)
            changed = x.sk[:127] + bytes([x.sk[127] ^ 1]) + x.sk[128:]
            yield from [] if source else [Trial("another hash", {"sk": changed}, partial(_judge, _KEY, {}, ""))]

    def _signing_arguments(self, sk: bytes, message: Message, rnd: bytes, repeats: bool = False) -> Arguments:
        room = {"sm": _UNWRITTEN * (self._model.sizes["sig"] + len(message.m or b"")), "smlen": _UNWRITTEN * 8}
        return {**arguments_of({"sk": sk, "rnd": rnd, "coins": rnd, **room}, repeats), **_message_arguments(message)}

    def _signing_trials(self, name: str, x: Signing, source: str) -> Iterator[Trial]:
        arguments, m = self._signing_arguments(x.sk, x.message, x.rnd), x.message.m or b""
        error = _CONTEXT if len(x.message.ctx) > 255 else 0 if x.sig else _KEY
        signed = (x.sig or b"") + m
        wanted: dict[str, bytes | int] = {} if error else {"sig": x.sig or b"", "sm": signed, "smlen": len(signed)}
        yield Trial(x.label, arguments, partial(_judge, error, wanted, source))
        if name == "sign":
            with_room = m + bytes(self._model.sizes["sig"])
            judge = partial(_judge, error, wanted or {"sm": with_room}, source)
            yield Trial(f"{x.label}, in place", {**arguments, "m": with_room}, judge, {"m": "sm"})

    def _verifying_arguments(self, x: Verifying, name: str) -> Arguments:
        arguments = {**_message_arguments(x.message), "pk": x.pk, "sig": x.sig, "siglen": len(x.sig)}
        signed = x.sig + (x.message.m or b"")
        opened: dict[str, bytes | int] = {
            "sm": signed,
            "smlen": len(signed),
            "m": _UNWRITTEN * len(signed),
            "mlen": _UNWRITTEN * 8,
        }
        return arguments | opened if name == "open" else arguments

    def _verifying_trials(self, name: str, x: Verifying, source: str) -> Iterator[Trial]:
        arguments, m = self._verifying_arguments(x, name), x.message.m or b""
        error = _CONTEXT if len(x.message.ctx) > 255 else 0 if x.is_valid else _SIGNATURE
        if name != "open":
            yield Trial(x.label, arguments, partial(_judge, error, {}, source))
            return
        for aliases, before in (({}, arguments["m"]), ({"sm": "m"}, arguments["sm"])):
            assert isinstance(before, bytes)
            wanted: dict[str, bytes | int] = {"m": before} if error else {"m": m + before[len(m) :], "mlen": len(m)}
            yield Trial(
                x.label + ", in place" * bool(aliases), arguments, partial(_judge, error, wanted, source), aliases
            )

    def _in_pieces(self, caller: Caller, target: str, contract: Contract, x: Signing) -> Iterator[Trial]:
        """A state is opaque, so it is judged by the digest that comes of it."""
        rng, m = np.random.default_rng(len(x.message.m or b"")), x.message.m or b""
        pk = self._model.public_key(x.sk) or b""
        cuts = [0, *sorted(rng.integers(len(m) + 1, size=3).tolist()), len(m)]
        start = contract.name if contract.name.startswith("message_begin") else "message_begin"
        calls: list[tuple[str, Arguments]] = [(start, {**_message_arguments(x.message), "pk": pk, "sk": x.sk})]
        calls += [("message_add", {"m": m[a:b], "mlen": b - a}) for a, b in pairwise(cuts)]
        calls.append(("message_digest", {}))

        def through(some: Sequence[tuple[str, Arguments]], outputs: Mapping[str, bytes]) -> Mapping[str, bytes]:
            for name, arguments in some:
                symbol = f"{self.manifest.prefix}_{name}_{target}"
                outputs = caller.call(symbol, self.contracts[name], {**arguments, **outputs}).outputs
            return outputs

        def judge(outcome: Outcome) -> Iterator[Fault]:
            yield from differences("mu", through(calls[at + 1 :], outcome.outputs)["mu"], x.message.mu)

        at = next(at for at, (name, _) in enumerate(calls) if name == contract.name)
        if len(x.message.ctx) <= 255:
            yield Trial(x.label, {**calls[at][1], **through(calls[:at], {})}, judge)
        elif at == 0:
            yield Trial(x.label, calls[0][1], partial(_judge, _CONTEXT, {}, ""))

    def look_alikes(self, target: str, contract: Contract, patterns: Sequence[Pattern]) -> Iterator[Arguments]:
        """The matrix stays, and so does what is rejected."""
        model, keys = self._model, self._keys()
        if contract.name == "challenge":
            yield from ({"seed": seed} for seed in self._alike_challenges(len(patterns)))
        elif contract.name == "public_key":
            secrets = (self._cases.secrets(pattern, seed) for seed, pattern in enumerate(patterns))
            yield from ({"sk": model.keys_from(keys.pk[:32], h(s1.tobytes(), 32), s1, s2)[1]} for s1, s2 in secrets)
        elif contract.name.startswith("keypair"):
            yield from (
                arguments_of(dict.fromkeys(("coins", "seed"), self._keys(x).seed)) for x in range(len(patterns))
            )
        else:
            message = plain_message(bytes(64), b"alike", b"")
            signers, rnd = self._alike_signers(tuple(patterns), message.mu)
            yield from (self._signing_arguments(sk, message, rnd) for sk in signers)

    def workload(self, target: str, contract: Contract) -> Arguments:
        """Signing is given a message that takes as many attempts as the mean, as nearly as can be found."""
        keys, x = self._keys(), self._verifying()
        if contract.name.startswith(("open", "verify")):
            return self._verifying_arguments(x, contract.name)
        if contract.name.startswith("sign"):
            return self._signing_arguments(keys.sk, x.message, self._typical_rnd(keys.sk, x.message.mu), True)
        seed = keys.seed if contract.name.startswith("keypair") else x.sig[: self._spec.strength // 4]
        given = {"coins": seed, "seed": seed, "state": bytes(208)}
        given |= {name: getattr(keys, name) for name in ("pk", "sk") if not contract.name.startswith("keypair")}
        return {**arguments_of(given, repeats=True), **_message_arguments(x.message._replace(m=bytes(32)))}


def _suits(function: str, message: Message) -> bool:
    if function.endswith("_mu"):
        return len(message.ctx) <= 255
    return message.m is not None and not (function in ("sign", "open") and message.ctx)


def _message_arguments(message: Message) -> dict[str, bytes | int]:
    m = message.m or b""
    return {"mu": message.mu, "m": m, "mlen": len(m), "ctx": message.ctx, "ctxlen": len(message.ctx)}


def _judge(error: int, wanted: Mapping[str, bytes | int], source: str, outcome: Outcome) -> Iterator[Fault]:
    """An output that is not `wanted` must be zeros."""
    if outcome.returned != error:
        yield "result", f"it returned {outcome.returned}, where {error} is right"
    for name, got in outcome.outputs.items():
        right = wanted.get(name, 0 if name.endswith("len") else bytes(len(got)))
        if isinstance(right, int):
            if (length := int.from_bytes(got[:4], "little")) != right:
                yield "result", f"{name} is {length}, where {right} is right"
        elif name not in ("work", "context"):
            yield from differences(name, got, right, source or "the reference")
