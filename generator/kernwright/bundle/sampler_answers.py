"""The known answers of a sampler bundle's self-test, from the reference model."""

from typing import Any

from kernwright.bundle.known_answers import digest, drawn_bytes
from kernwright.kernels.sampler.definition import method_keys, table_of
from kernwright.reference.samplers import Sampler
from kernwright.spec.models import SamplerSpec

_STREAM_BYTES = 1001


def reference_sampler(spec: SamplerSpec) -> Sampler:
    keys = {key: value for key, value in method_keys(spec).items() if key not in ("sigma", "depth")}
    return Sampler(spec.method, spec.n, **keys | ({"table": table_of(spec)} if spec.method == "cdt" else {}))


def sampler_answers(spec: SamplerSpec) -> dict[str, Any]:
    sampler = reference_sampler(spec)
    data = drawn_bytes(sampler.input_bytes or _STREAM_BYTES, 1)
    outputs = sampler.sample(data) if sampler.input_bytes else sampler.sample_some(spec.n, data)
    return {"input_bytes": len(data), "made": len(outputs), "digest": digest(outputs)}
