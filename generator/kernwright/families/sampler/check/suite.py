"""Samplers against the reference model, and their outputs against the exact distribution."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from kernwright.bundle.manifest import Manifest
from kernwright.contracts import Contract
from kernwright.families.sampler.check.vectors import SamplerReader, SamplerVector
from kernwright.families.sampler.model.reading import (
    cdt_rows,
    drawn_positions,
    field_bits,
    output_classes,
    reference_sampler,
)
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.harness.calling import Arguments, Caller, Outcome
from kernwright.harness.suite import HEAVY, OTHER_VARIANT, Depth, Fault, Pattern, Suite, Trial, pattern_bytes
from kernwright.harness.vectors.choosing import read_vectors

_SAMPLES_FOR_CHI_SQUARE = {"quick": 4096, "full": 32768}
_MOST_CALLS, _MOST_STREAM_BYTES, _MOST_BINS = 200, 1 << 16, 32


class SamplerSuite(Suite):
    def __init__(self, manifest: Manifest, spec: SamplerSpec) -> None:
        super().__init__(manifest)
        self._spec, self._model, self._bits = spec, reference_sampler(spec), field_bits(spec)
        self._item = np.dtype(f"<i{(spec.coeff_bits or 0) // 8}")
        self._vectors: list[SamplerVector] = []
        self._rows, self._kept_bits = cdt_rows(spec), spec.keep_bits or self._bits
        self._sign_bytes = max(8, -(-(spec.weight or 0) // 8)) if spec.method == "ball" else 0
        self._input_bytes = self._model.input_bytes or min(int(4 / 3 * self._mean_bytes()) + 32, _MOST_STREAM_BYTES)

    def _mean_bytes(self) -> float:
        """That n outputs take, where candidates are rejected."""
        spec, n = self._spec, self._spec.n
        if spec.method == "ball":
            positions = max(256, 1 << (n - 1).bit_length())
            candidates = sum(positions / (last + 1) for last in range(n - (spec.weight or 0), n))
        else:
            candidates = n * (1 << self._kept_bits) / (spec.bound or 1)
        return self._sign_bytes + candidates * self._bits / 8

    @property
    def buffer_bytes(self) -> int:
        return max(8 * self._spec.n + 1024, 2 * self._input_bytes, *(len(data) for _, data, _ in self._vectors))

    def effort(self, contract: Contract) -> int:
        """Where each output meets every row of a table, or every step of the ball."""
        steps = (self._spec.weight or 0) if self._spec.method == "ball" else len(self._rows) * -(-self._bits // 24)
        return self._spec.n * steps

    def add_vectors(self, paths: Sequence[Path]) -> None:
        reader = SamplerReader(self._spec, self._model.input_bytes, 2 * self._input_bytes)
        self._vectors, self.vector_files = read_vectors(reader, paths)

    def _expected(self, data: bytes, count: int) -> list[int]:
        if self._model.input_bytes:
            return self._model.sample(data)
        return [] if self._spec.method == "ball" and count != self._spec.n else self._model.sample_some(count, data)

    def _packed(self, fields: Sequence[int], size: int) -> bytes:
        bits = "".join(format(field % (1 << self._bits), f"0{self._bits}b") for field in reversed(fields))
        return (int(bits, 2) % (1 << 8 * size)).to_bytes(size, "little")

    def _near_edges(self, rng: np.random.Generator) -> bytes:
        """Fields at and beside the values that they are compared with, and sort keys that tie."""
        spec = self._spec
        edges = [0, 1 << self._bits - 1, spec.bound or 0, (spec.bound or 0) + (1 << self._kept_bits), spec.n - 1]
        if spec.method == "cdt":
            edges += [row << (spec.convention == "frodo") for row in self._rows]
        count = 8 * self._input_bytes // self._bits + 1
        picks = zip(
            rng.integers(len(edges), size=count).tolist(), rng.integers(-2, 4, size=count).tolist(), strict=True
        )
        return self._packed([edges[pick] + offset for pick, offset in picks], self._input_bytes)

    def _trial(self, label: str, data: bytes, count: int, wanted: list[int], seen: list[int] | None = None) -> Trial:
        arguments = {"in": data, "out": b"\x5a" * (count * self._item.itemsize), "count": count, "len": len(data)}
        return Trial(label, arguments, partial(self._judge, wanted, seen))  # type: ignore[arg-type]

    def _judge(self, wanted: list[int], seen: list[int] | None, outcome: Outcome) -> Iterator[Fault]:
        if not self._model.input_bytes and outcome.returned != len(wanted):
            yield "result", f"it returned {outcome.returned}, where {len(wanted)} is right"
        got = np.frombuffer(outcome.outputs["out"], self._item)[: len(wanted)].tolist()
        for at in [at for at, (ours, theirs) in enumerate(zip(got, wanted, strict=True)) if ours != theirs][:1]:
            yield "result", f"out[{at}] is {got[at]}, where {wanted[at]} is right"
        if seen is not None:
            seen += got[: drawn_positions(self._spec)]

    def trials(self, caller: Caller, target: str, contract: Contract, depth: Depth) -> Iterator[Trial]:
        rng, n, size = np.random.default_rng(1), self._spec.n, self._input_bytes
        inputs = {"random": rng.bytes(size)}
        if depth == "quick" and self.effort(contract) >= HEAVY and caller.machine.how != "native":
            depth = "few"
        if depth != "one":
            inputs |= {"edges": self._near_edges(rng), "zero": bytes(size), "all ones": b"\xff" * size}
            inputs |= {
                f"edges {number}": self._near_edges(rng) for number in range({"few": 0, "quick": 3}.get(depth, 30))
            }
        for label, data in inputs.items():
            yield self._trial(label, data, n, self._expected(data, n))
            for _ in range(0 if self._model.input_bytes or depth == "one" else 4):
                length = int(rng.integers(rng.choice([40, size])))
                count = [n, int(rng.integers(n + 1)), int(rng.integers(40))][rng.integers(3)]
                yield self._trial(
                    f"{label}, count = {count}, len = {length}",
                    data[:length],
                    count,
                    self._expected(data[:length], count),
                )
        for label, data, wanted in self._vectors if depth != "one" else ():
            yield self._trial(label, data, n, wanted)._replace(hint=OTHER_VARIANT)
        if depth in _SAMPLES_FOR_CHI_SQUARE:
            seen: list[int] = []
            for data in (rng.bytes(size) for _ in range(min(-(-_SAMPLES_FOR_CHI_SQUARE[depth] // n), _MOST_CALLS))):
                trial = self._trial("random", data, n, self._expected(data, n), seen)
                yield trial
            yield trial._replace(label="chi-square", judge=lambda _: chi_square(self._spec, seen))

    def look_alikes(self, target: str, contract: Contract, patterns: Sequence[Pattern]) -> Iterator[Arguments]:
        """Where candidates can be rejected, the same ones are: none."""
        spec, size = self._spec, self._input_bytes
        for seed, pattern in enumerate(patterns):
            rng = np.random.default_rng(seed)
            data = pattern_bytes(rng, pattern, size)
            if not self._model.input_bytes:
                bound = spec.bound or spec.n - (spec.weight or 0) + 1
                accepted = self._packed(rng.integers(bound, size=8 * size // self._bits + 1).tolist(), size)
                data = data[: self._sign_bytes] + accepted
            yield self._trial("", data, spec.n - 3 * (spec.method == "rejection" and spec.n > 3), []).arguments

    def workload(self, target: str, contract: Contract) -> Arguments:
        return self._trial("", np.random.default_rng(0).bytes(self._input_bytes), self._spec.n, []).arguments


def chi_square(spec: SamplerSpec, samples: Sequence[int]) -> Iterator[Fault]:
    """Over bins of neighbouring values. It fails beyond six standard deviations, by Wilson and Hilferty's cube root."""
    tops, expected = [], [0.0]
    for highest, chance in output_classes(spec, _MOST_BINS):
        expected[-1] += chance * len(samples)
        if expected[-1] >= 20:
            tops.append(highest)
            expected.append(0.0)
    if (freedom := len(tops) - 1) > 0:
        expected[-2:] = [sum(expected[-2:])]
        observed = np.bincount(np.searchsorted(tops[:-1], samples), minlength=len(expected))
        statistic = float(((observed - expected) ** 2 / expected).sum())
        if ((statistic / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) / (2 / (9 * freedom)) ** 0.5 > 6:
            yield "distribution", f"chi-square is {statistic:.1f} with {freedom} degrees of freedom"
