"""SHAKE and SHA-3 against hashlib, and the permutation against the reference model."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.families.keccak.check.vectors import HashVector, KeccakReader
from kernwright.families.keccak.model.keccak import permute
from kernwright.harness.calling import Arguments, Caller, Linked, Outcome
from kernwright.harness.suite import OTHER_VARIANT, Depth, Fault, Pattern, Suite, Trial, differences, pattern_bytes
from kernwright.harness.vectors.choosing import read_vectors
from kernwright.spec.models import Spec

_WORKLOAD_BYTES = 4096
_POINTERS_BYTES = 64
_STATE_BYTES = 200
_FUNCTION = re.compile(r"(shake\d+|sha3_\d+|permute)(?:_x(\d))?_?(\w*)")  # the hash, its instances, and the step


def _passed(pieces: Sequence[bytes], gap: int = 1) -> bytes:
    """One buffer, or an array of pointers to several."""
    if len(pieces) == 1:
        return pieces[0]
    content = b"\xee" * _POINTERS_BYTES + b"".join(b"\xee" * gap + piece for piece in pieces)
    starts = [_POINTERS_BYTES + gap + index * (gap + len(pieces[0])) for index in range(len(pieces))]
    return Linked.of(content + b"\xee" * (-len(content) % 64), [(start, True) for start in starts])


def _same(name: str, outcome: Outcome, wanted: Sequence[bytes], gap: int = 1) -> Iterator[Fault]:
    start = _POINTERS_BYTES * (len(wanted) > 1)
    return differences(name, outcome.outputs[name][start:], _passed(wanted, gap)[start:])


def _parts(function: str) -> tuple[str, int, str]:
    found = _FUNCTION.fullmatch(function)
    assert found
    return found[1], int(found[2] or 1), found[3]


def _sponge(name: str, message: bytes = b"") -> Any:
    return hashlib.new(name.replace("shake", "shake_"), message)


def _hashed(name: str, message: bytes, length: int) -> bytes:
    state = _sponge(name, message)
    return bytes(state.digest()[:length] if state.digest_size else state.digest(length))


def _whole_trial(label: str, messages: Sequence[bytes], wanted: Sequence[bytes]) -> Trial:
    buffers = {"in": _passed(messages), "out": _passed([bytes(len(each)) for each in wanted])}
    arguments: Arguments = {**buffers, "inlen": len(messages[0]), "outlen": len(wanted[0])}
    return Trial(label, arguments, partial(_same, "out", wanted=wanted))


class KeccakSuite(Suite):
    def __init__(self, manifest: Manifest, spec: Spec) -> None:
        super().__init__(manifest)
        self._spec, self._vectors = spec, list[HashVector]()

    @property
    def buffer_bytes(self) -> int:
        return 8 * (max(_WORKLOAD_BYTES, 0, *(len(each.message + each.output) for each in self._vectors)) + 64)

    def add_vectors(self, paths: Sequence[Path]) -> None:
        self._vectors, self.vector_files = read_vectors(KeccakReader(self._spec), paths)

    def trials(self, caller: Caller, target: str, contract: Contract, depth: Depth) -> Iterator[Trial]:
        name, ways, step = _parts(contract.name)
        rng = np.random.default_rng(list(contract.name.encode()))
        if name == "permute":
            parameter = contract.parameters[0].name
            for _ in range({"quick": 3, "full": 30}.get(depth, 1)):
                states = [rng.bytes(_STATE_BYTES) for _ in range(ways)]
                judge = partial(_same, parameter, wanted=[permute(state) for state in states], gap=8)
                yield Trial("random", {parameter: _passed(states, gap=8)}, judge)
            return
        rate, digest_bytes = _sponge(name).block_size, _sponge(name).digest_size
        edges = [2 * rate + 11, 0, rate - 1, rate, rate + 1, 7, 8]
        lengths = {
            "one": edges[:1],
            "few": edges[:2],
            "quick": edges,
            "full": range(0, 3 * rate + 1, 1 + 12 * bool(step)),
        }
        for inlen in lengths[depth]:
            outlen = digest_bytes or (2 * rate + 11 - inlen) % (3 * rate + 1)
            messages = [rng.bytes(inlen) for _ in range(ways)]
            wanted, label = [_hashed(name, message, outlen) for message in messages], f"{inlen} bytes in, {outlen} out"
            if step:
                yield self._step_trial(caller, target, contract, messages, wanted, rng)._replace(label=label)
            else:
                yield _whole_trial(label, messages, wanted)
        for each in self._vectors if depth in ("quick", "full") and not step else ():
            if each.function == name:
                yield _whole_trial(each.label, [each.message] * ways, [each.output] * ways)._replace(hint=OTHER_VARIANT)

    def _step_trial(
        self, caller: Caller, target: str, contract: Contract, messages: list[bytes], wanted: list[bytes], rng: Any
    ) -> Trial:
        """One call of a whole sequence, in which input and output each come in two pieces."""
        stem, _, step = contract.name.rpartition("_")
        cut, outlen = int(rng.integers(len(messages[0]) + 1)), int(rng.integers(len(wanted[0]) + 1))
        calls: list[tuple[str, list[bytes]]] = [
            ("init", []),
            *(("absorb", [message[part] for message in messages]) for part in (slice(cut), slice(cut, None))),
            ("finalize", []),
            *(("squeeze", [each[part] for each in wanted]) for part in (slice(outlen), slice(outlen, None))),
        ]

        def arguments(at: int, state: bytes) -> Arguments:
            function, pieces = calls[at]
            way = {"absorb": "in", "squeeze": "out"}.get(function)
            data = pieces if way == "in" else [bytes(len(piece)) for piece in pieces]
            return {"state": state, **({way: _passed(data), f"{way}len": len(pieces[0])} if way else {})}

        def run(at: int, state: bytes) -> Outcome:
            function = self.contracts[f"{stem}_{calls[at][0]}"]
            return caller.call(f"{self.manifest.prefix}_{function.name}_{target}", function, arguments(at, state))

        def judge(outcome: Outcome) -> Iterator[Fault]:
            for at in range(own, len(calls)):
                outcome = outcome if at == own else run(at, outcome.outputs["state"])
                yield from _same("out", outcome, calls[at][1]) if calls[at][0] == "squeeze" else ()

        own = max(at for at, (function, _) in enumerate(calls) if function == step)
        state = rng.bytes(contract.parameter("state").size)
        for at in range(own):
            state = run(at, state).outputs["state"]
        return Trial("", arguments(own, state), judge)

    def _arguments(self, contract: Contract, pattern: Pattern, seed: int, length: int) -> Arguments:
        """A whole XOF gets a short input, so that it is measured by its output."""
        draw = partial(pattern_bytes, np.random.default_rng(seed), pattern)
        arguments: dict[str, bytes | int] = {"outlen": length}
        arguments["inlen"] = 34 if any(p.name == "outlen" for p in contract.parameters) else length
        for p in (parameter for parameter in contract.parameters if parameter.is_buffer):
            size = int(arguments[p.length]) if p.length else p.size
            pieces = [bytes(8) + draw(size - 8) if p.kind == "state" else draw(size) for _ in range(p.pointers or 1)]
            arguments[p.name] = _passed(pieces, gap=8)
        return arguments

    def look_alikes(self, target: str, contract: Contract, patterns: Sequence[Pattern]) -> Iterator[Arguments]:
        return (self._arguments(contract, pattern, seed, 13) for seed, pattern in enumerate(patterns))

    def workload(self, target: str, contract: Contract) -> Arguments:
        return self._arguments(contract, "random", 0, _WORKLOAD_BYTES)

    def bytes_processed(self, contract: Contract) -> int | None:
        has_length = any(parameter.kind == "count" for parameter in contract.parameters)
        return _WORKLOAD_BYTES * _parts(contract.name)[1] if has_length else None
