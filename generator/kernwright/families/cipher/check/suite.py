"""Cipher functions against the reference model, at the lengths where a mode changes its course."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.families.cipher.check.vectors import CipherReader, CipherVector
from kernwright.families.cipher.model.reading import ReferenceCipher
from kernwright.families.cipher.spec import CipherSpec
from kernwright.harness.calling import Arguments, Caller, Linked, Outcome
from kernwright.harness.suite import OTHER_VARIANT, Depth, Fault, Pattern, Suite, Trial, differences, pattern_bytes
from kernwright.harness.vectors.choosing import read_vectors

_WORKLOAD_BYTES, _SERIAL_WORKLOAD_BYTES, _WORKLOAD_STREAMS = 16384, 256, 128
_MOST_STREAM_BLOCKS = 3
_DESCRIPTOR_BYTES = 32  # four words of up to 64 bits


class _Stream(NamedTuple):
    data: bytes
    iv: bytes
    in_place: bool


def _linked(streams: Sequence[_Stream], results: Sequence[tuple[bytes, bytes]] | None = None) -> Linked:
    """The descriptors and all that they point to, as one buffer: before the call, or with its `results`."""
    content, words = bytearray(_DESCRIPTOR_BYTES * len(streams)), []
    for index, (data, iv, in_place) in enumerate(streams):
        out, iv = results[index] if results else (data if in_place else bytes(len(data)), iv)
        places = []
        for piece in (out, b"" if in_place else data, iv):
            places.append(len(content) + 1)
            content += b"\xee" + piece
        words += [(places[0], True), (places[not in_place], True), (len(data), False), (places[2], True)]
    return Linked.of(bytes(content) + b"\xee" * (-len(content) % 64), words)


class CipherSuite(Suite):
    def __init__(self, manifest: Manifest, spec: CipherSpec) -> None:
        super().__init__(manifest)
        self._spec, self._cipher, self._size = spec, ReferenceCipher(spec), spec.block // 8
        self._vectors: list[CipherVector] = []

    def _batch_and_chunk(self, target: str) -> tuple[int, int]:
        """In blocks."""
        kernel = next(kernel for kernel in self.manifest.targets[target].kernels if kernel.name == "encrypt")
        batch = kernel.parameter("rows").size // self._size
        return batch, batch * kernel.counts[-1]

    @property
    def buffer_bytes(self) -> int:
        chunk = max(self._batch_and_chunk(target)[1] for target in self.manifest.targets)
        streams = (2 * chunk + _WORKLOAD_STREAMS) * (_DESCRIPTOR_BYTES + 3 + (2 * _MOST_STREAM_BLOCKS + 1) * self._size)
        key = self.contracts["ecb_encrypt"].parameter("k").size
        return max(streams + 2 * _WORKLOAD_BYTES, key, *(len(vector.plaintext) for vector in self._vectors))

    def add_vectors(self, paths: Sequence[Path]) -> None:
        sizes = [contract.parameters[1].size for name, contract in self.contracts.items() if name.startswith("set_")]
        self._vectors, self.vector_files = read_vectors(CipherReader(self._spec, sizes), paths)

    def _setter(self, key: bytes) -> str:
        return "set_key" if 8 * len(key) == self._spec.key else "set_round_keys"

    def _call(self, caller: Caller, target: str, function: str, arguments: Arguments) -> dict[str, bytes]:
        return caller.call(f"{self.manifest.prefix}_{function}_{target}", self.contracts[function], arguments).outputs

    def _expanded(self, caller: Caller, target: str, function: str, key: bytes) -> bytes:
        return self._call(caller, target, function, {self.contracts[function].parameters[1].name: key})["k"]

    def trials(self, caller: Caller, target: str, contract: Contract, depth: Depth) -> Iterator[Trial]:
        rng = np.random.default_rng(list(contract.name.encode()))
        if contract.name.startswith("set_"):
            yield from self._key_trials(caller, target, contract, depth, rng)
            return
        for _ in range(3 if depth == "full" else 1):
            keys = rng.bytes((self._spec.rounds + 1) * self._size)
            k = self._expanded(caller, target, "set_round_keys", keys)
            make = self._stream_trials if contract.name.endswith("streams") else self._mode_trials
            for trial in make(target, contract, depth, rng, keys):
                yield trial._replace(arguments={"k": k, **trial.arguments})
        for origin, key, *texts in self._vectors if contract.name.startswith("ecb") and depth != "one" else ():
            given, wanted = texts[:: 1 if contract.name == "ecb_encrypt" else -1]
            k = self._expanded(caller, target, self._setter(key), key)
            arguments: Arguments = {"k": k, "in": given, "blocks": len(given) // self._size}
            yield Trial(origin, arguments, partial(_judge, {"out": wanted}, "the file"), hint=OTHER_VARIANT)

    def _key_trials(
        self, caller: Caller, target: str, contract: Contract, depth: Depth, rng: np.random.Generator
    ) -> Iterator[Trial]:
        """An expanded key is opaque, so it is judged by what it encrypts."""
        given, blocks = contract.parameters[1], self._batch_and_chunk(target)[0]

        def judge(keys: bytes, outcome: Outcome) -> Iterator[Fault]:
            data = rng.bytes(blocks * self._size)
            got = self._call(caller, target, "ecb_encrypt", {"k": outcome.outputs["k"], "in": data, "blocks": blocks})
            yield from differences("with this key, ecb_encrypt's out", got["out"], self._cipher.ecb_encrypt(keys, data))

        patterns: list[Pattern] = ["random", "highest", "zero"]
        for pattern in (patterns + patterns[:1] * 20)[: {"one": 1, "few": 1, "quick": 3, "full": 23}[depth]]:
            key = pattern_bytes(rng, pattern, given.size)
            keys = self._cipher.expand(key) if contract.name == "set_key" else key
            yield Trial(pattern, {given.name: key}, partial(judge, keys))

    def _lengths(self, target: str, contract: Contract, depth: Depth, rng: np.random.Generator) -> list[int]:
        """In blocks."""
        batch, chunk = self._batch_and_chunk(target)
        if contract.name == "cbc_encrypt":
            return [2] if depth == "one" else [2, 0, 1, *([5] if depth == "full" else [])]
        lengths = [batch + 1, 0, 2 * chunk + batch + 1, 1, batch, batch - 1, chunk, chunk + 1]
        drawn = [int(length) for length in rng.integers(3 * chunk, size=12)]
        return [*lengths, *drawn][: {"one": 1, "few": 3, "quick": 9, "full": 20}[depth]]

    def _mode_trials(
        self, target: str, contract: Contract, depth: Depth, rng: np.random.Generator, keys: bytes
    ) -> Iterator[Trial]:
        count, chained = contract.parameters[3].name, [p.name for p in contract.parameters[4:]]
        for blocks in self._lengths(target, contract, depth, rng):
            for in_place in (False, True)[depth in ("one", "few") and blocks % 2 :][: 1 + (depth in ("quick", "full"))]:
                short = int(rng.integers(self._size)) * (count == "bytes" and blocks > 0 and in_place)
                data, iv = rng.bytes(blocks * self._size - short), self._iv(rng, blocks)
                result = getattr(self._cipher, contract.name)(keys, data, *[iv] * len(chained))
                wanted = dict(zip(["out", *chained], result if chained else [result], strict=True))
                length = len(data) if count == "bytes" else blocks
                arguments: Arguments = {"in": data, count: length, **dict.fromkeys(chained, iv)}
                label = f"{count} = {length}" + (f", {chained[0]} = {iv.hex()}" if chained else "")
                judge = partial(_judge, wanted, "the reference")
                yield Trial(label + ", in place" * in_place, arguments, judge, {"in": "out"} if in_place else None)

    def _iv(self, rng: np.random.Generator, blocks: int) -> bytes:
        """As a counter, it carries through some of its bytes, or all, within so many blocks."""
        ones = int(rng.choice([1, 2, 4, 8, int(rng.integers(self._size)) + 1, self._size]))
        top = int.from_bytes(rng.bytes(self._size - ones) + b"\xff" * ones, "big")
        return max(top - int(rng.integers(blocks + 1)), 0).to_bytes(self._size, "big")

    def _stream_trials(
        self, target: str, contract: Contract, depth: Depth, rng: np.random.Generator, keys: bytes
    ) -> Iterator[Trial]:
        batch, is_cbc = self._batch_and_chunk(target)[0], contract.name.startswith("cbc")
        step, model = (self._size, self._cipher.cbc_encrypt) if is_cbc else (1, self._cipher.ofb_xor)
        for count in [3, 0, batch + batch // 2 + 2, 1][: {"one": 1, "few": 2}.get(depth, 4)]:
            lengths = rng.integers(_MOST_STREAM_BLOCKS * self._size // step + 1, size=count) * step
            streams = [_Stream(rng.bytes(int(n)), rng.bytes(self._size), bool(rng.integers(2))) for n in lengths]
            wanted = _linked(streams, [model(keys, stream.data, stream.iv) for stream in streams])
            judge = partial(_judge_streams, wanted, count, 0 if is_cbc else None)
            yield Trial(f"{count} streams", {"streams": _linked(streams), "count": count}, judge)
        if is_cbc and depth != "one":
            ragged = _linked([_Stream(bytes(length), bytes(self._size), False) for length in (self._size, 3)])
            yield Trial("a partial block", {"streams": ragged, "count": 2}, partial(_judge_streams, ragged, 2, 1))

    def _arguments(self, contract: Contract, pattern: Pattern, seed: int, size: int, streams: int) -> Arguments:
        """Any bytes will do for an expanded key, where results do not matter."""
        draw = partial(pattern_bytes, np.random.default_rng(seed), pattern)
        count = {"blocks": size // self._size, "bytes": size, "count": streams}
        arguments: dict[str, bytes | int] = {}
        for p in (parameter for parameter in contract.parameters if parameter.access != "out"):
            if p.kind == "streams":
                arguments[p.name] = _linked(
                    [_Stream(draw(size // streams), draw(self._size), False) for _ in range(streams)]
                )
            else:
                arguments[p.name] = count[p.name] if p.kind == "count" else draw(size if p.repeated else p.size)
        return arguments

    def look_alikes(self, target: str, contract: Contract, patterns: Sequence[Pattern]) -> Iterator[Arguments]:
        is_serial = contract.name in ("cbc_encrypt", "cbc_encrypt_streams", "ofb_xor_streams")
        blocks = 2 if is_serial else self._batch_and_chunk(target)[0] + 1
        size = blocks * self._size - 3 * (contract.name == "ctr_xor")
        return (self._arguments(contract, pattern, seed, size, 2) for seed, pattern in enumerate(patterns))

    def workload(self, target: str, contract: Contract) -> Arguments:
        return self._arguments(contract, "random", 0, self.bytes_processed(contract) or 0, _WORKLOAD_STREAMS)

    def bytes_processed(self, contract: Contract) -> int | None:
        if contract.name.startswith("set_"):
            return None
        return _SERIAL_WORKLOAD_BYTES if contract.name == "cbc_encrypt" else _WORKLOAD_BYTES


def _judge(wanted: dict[str, bytes], source: str, outcome: Outcome) -> Iterator[Fault]:
    for name, content in wanted.items():
        yield from differences(name, outcome.outputs[name], content, source)


def _judge_streams(wanted: bytes, count: int, returned: int | None, outcome: Outcome) -> Iterator[Fault]:
    if returned not in (None, outcome.returned):
        yield "result", f"it returned {outcome.returned}, not {returned}"
    start = _DESCRIPTOR_BYTES * count
    yield from differences("the streams' data", outcome.outputs["streams"][start:], wanted[start:])
