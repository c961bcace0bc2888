"""The known answers of a sampler bundle's self-test, from the reference model."""

from typing import Any

from kernwright.bundle.known_answers import digest, drawn_bytes
from kernwright.families.sampler.model.reading import reference_sampler
from kernwright.families.sampler.spec import SamplerSpec

_STREAM_BYTES = 1001


def sampler_answers(spec: SamplerSpec) -> dict[str, Any]:
    sampler = reference_sampler(spec)
    data = drawn_bytes(sampler.input_bytes or _STREAM_BYTES, 1)
    outputs = sampler.sample(data) if sampler.input_bytes else sampler.sample_some(spec.n, data)
    return {"input_bytes": len(data), "made": len(outputs), "digest": digest(outputs)}
