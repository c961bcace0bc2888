"""A sampler's vectors: a random stream, or the seed of one, and the outputs."""

import hashlib
import re
from typing import Any, NamedTuple

from kernwright.families.sampler.model.reading import field_bits
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.harness.vectors.case import Case, bare
from kernwright.harness.vectors.choosing import Reader
from kernwright.spec.values import show

_MOST_STREAMS = 256
_INTEGER = re.compile(r"\s*[+-]?\d{1,10}(\.0*)?\s*", re.ASCII)
_FAMILIES = {"binomial": "cbd", "inball": "ball", "ternaryplus": "ternarycorrelated"}
_METHODS = {*_FAMILIES.values(), "uniform", "rejection", "ternary", "fixedweight", "cdt"}


class SamplerVector(NamedTuple):
    label: str
    stream: bytes
    outputs: list[int]


def parameters_of(case: Case) -> dict[str, Any]:
    parameters = case.fields.get("params")
    return parameters if isinstance(parameters, dict) else {}


class SamplerReader(Reader[SamplerVector]):
    shape = 'A case is {"input": "hex", "output": [integers]}; with params.xof, the input is that XOF\'s.'

    def __init__(self, spec: SamplerSpec, input_bytes: int | None, ample_bytes: int) -> None:
        """`input_bytes` is None for a sampler whose needs depend on its stream."""
        super().__init__(spec)
        self._spec, self._input_bytes, self._stream_bytes = spec, input_bytes, input_bytes or ample_bytes

    def other_subject(self, case: Case) -> str:
        spec, said = self._spec, parameters_of(case)
        family = _FAMILIES.get(word := bare(said.get("family")), word)
        if family in _METHODS and family != bare(spec.method):
            return f"its params give the family {said['family']}"
        ours = {"eta": spec.eta, "bound": spec.bound, "field_bits": field_bits(spec), "tau": spec.weight}
        for key, value in ours.items():
            if value is not None and type(said.get(key)) is int and said[key] != value:
                return f"its params give {key} = {said[key]}"
        return ""

    def misfit(self, case: Case) -> str:
        size, outputs, n = case.size("input"), case.fields.get("output"), self._spec.n
        if not (case.spelling("input") and isinstance(outputs, list)):
            return "it lacks `input`, or a list as `output`"
        if parameters_of(case).get("xof"):
            fits = len(outputs) in range(n, _MOST_STREAMS * n + 1, n)
        else:
            fits = len(outputs) == n and (size is None or self._input_bytes in (None, size))
        return "" if fits else f"{size} bytes in and {len(outputs)} values out are not the sizes of {self.spec.name}"

    def vectors(self, case: Case) -> list[SamplerVector]:
        """A seeded case of several times n outputs has a stream for each, with its number after the seed."""
        data, outputs, n = case.need_bytes(self.shape, "input"), case.take("output"), self._spec.n
        xof = bare(parameters_of(case).get("xof") or "")
        if xof not in ("", "shake128", "shake256"):
            raise case.error("params.xof is neither SHAKE128 nor SHAKE256", self.shape)
        for at in (at for at, value in enumerate(outputs) if not _INTEGER.fullmatch(str(value))):
            raise case.error(f"output[{at}] is {show(outputs[at])}, which is no integer", self.shape)
        outputs = [int(float(value)) for value in outputs]
        if not xof:
            return [SamplerVector(case.label, data, outputs)]
        shake, streams = hashlib.shake_128 if xof == "shake128" else hashlib.shake_256, len(outputs) // n
        seeds = [data + bytes([number]) for number in range(streams)] if streams > 1 else [data]
        return [
            SamplerVector(case.label, shake(seed).digest(self._stream_bytes), outputs[number * n : (number + 1) * n])
            for number, seed in enumerate(seeds)
        ]
