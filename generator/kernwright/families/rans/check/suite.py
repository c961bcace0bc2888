"""rANS against the reference model, with exact capacities and with input that is not canonical."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.families.rans.model import rans
from kernwright.families.rans.spec import RansSpec
from kernwright.harness.calling import Arguments, Caller, Outcome
from kernwright.harness.suite import Depth, Fault, Pattern, Suite, Trial, differences

_QUICK = (1584, 0, 1, 31, 32, 257, 2500)
_COUNTS = {"one": _QUICK[:1], "few": _QUICK[:4], "quick": _QUICK, "full": (*_QUICK, *range(2, 70, 3), 1024, 9000)}
_WORKLOAD = 1 << 16  # too many symbols for a peer's branches to be learnt


class RansSuite(Suite):
    def __init__(self, manifest: Manifest, spec: RansSpec) -> None:
        super().__init__(manifest)
        self._spec, self._cases = spec, cache(lambda function, count: list(self._made(function, count)))

    @property
    def buffer_bytes(self) -> int:
        return 3 * _WORKLOAD

    def _symbols(self, rng: np.random.Generator, count: int, kind: str) -> bytes:
        sizes = np.array(self._spec.frequencies, np.float64)
        weights = {"typical": sizes, "uniform": sizes > 0, "rarest": sizes == sizes[sizes > 0].min()}[kind]
        return rng.choice(len(sizes), count, p=weights / weights.sum()).astype(np.uint8).tobytes()

    def _encoded(self, symbols: bytes) -> bytes:
        return rans.encode(self._spec.frequencies, symbols, self._spec.streams)

    def _made(self, function: str, count: int) -> Iterator[Trial]:
        rng = np.random.default_rng(count)
        for kind in ("typical", "uniform", "rarest"):
            symbols, label = self._symbols(rng, count, kind), f"{count} {kind} symbols"
            yield from (self._encodings if function == "encode" else self._decodings)(rng, label, symbols)

    def _encodings(self, rng: np.random.Generator, label: str, symbols: bytes) -> Iterator[Trial]:
        def trial(why: str, symbols: bytes, capacity: int, wanted: bytes) -> Trial:
            arguments = {"out": bytes(capacity), "capacity": capacity, "symbols": symbols, "count": len(symbols)}
            return Trial(f"{label}, {why}", arguments, partial(_judge_encoding, wanted))  # type: ignore[arg-type]

        wanted, ample = self._encoded(symbols), 4 * self._spec.streams + 2 * len(symbols)
        yield trial("ample room", symbols, ample, wanted)
        yield trial("exact room", symbols, len(wanted), wanted)
        yield trial("a byte too little room", symbols, len(wanted) - 1, b"")
        sizes = self._spec.frequencies
        if symbols and (unknown := [byte for byte in range(256) if byte >= len(sizes) or not sizes[byte]]):
            spoilt = bytearray(symbols)
            spoilt[rng.integers(len(symbols))] = rng.choice(unknown)
            yield trial("one without a slot", bytes(spoilt), ample, b"")

    def _decodings(self, rng: np.random.Generator, label: str, symbols: bytes) -> Iterator[Trial]:
        data, count = self._encoded(symbols), len(symbols)
        flipped = (int.from_bytes(data, "little") ^ 1 << int(rng.integers(8 * len(data)))).to_bytes(len(data), "little")
        inputs = {"canonical": data, "truncated": data[:-1], "halved": data[: len(data) // 2], "flipped": flipped}
        inputs |= {"extended": data + bytes(2), "random": rng.bytes(len(data)), "zero": bytes(len(data))}
        for why, given in inputs.items():
            wanted = rans.decode(self._spec.frequencies, given, count, self._spec.streams)
            arguments: Arguments = {"symbols": bytes(count), "count": count, "in": given, "len": len(given)}
            yield Trial(f"{label}, {why}", arguments, partial(_judge_decoding, wanted))

    def trials(self, caller: Caller, target: str, contract: Contract, depth: Depth) -> Iterator[Trial]:
        return (trial for count in _COUNTS[depth] for trial in self._cases(contract.name, count))

    def look_alikes(self, target: str, contract: Contract, patterns: Sequence[Pattern]) -> Iterator[Arguments]:
        raise AssertionError("rANS has no secrets")

    def workload(self, target: str, contract: Contract) -> Arguments:
        symbols = self._symbols(np.random.default_rng(0), _WORKLOAD, "typical")
        data, capacity = self._encoded(symbols), 4 * self._spec.streams + 2 * _WORKLOAD
        buffers: Arguments = {"out": bytes(capacity), "symbols": symbols, "in": data}
        return {**buffers, "capacity": capacity, "count": _WORKLOAD, "len": len(data)}

    def bytes_processed(self, contract: Contract) -> int:
        return _WORKLOAD


def _judge_encoding(wanted: bytes, outcome: Outcome) -> Iterator[Fault]:
    if outcome.returned != len(wanted):
        yield "result", f"it returned {outcome.returned}, where {len(wanted)} is right"
    yield from differences("out", outcome.outputs["out"][: len(wanted)], wanted)


def _judge_decoding(wanted: bytes | None, outcome: Outcome) -> Iterator[Fault]:
    if bool(outcome.returned) != (wanted is None):
        yield "result", f"it returned {outcome.returned} for input that is {'not ' if wanted is None else ''}canonical"
    if wanted is not None:
        yield from differences("symbols", outcome.outputs["symbols"], wanted)
