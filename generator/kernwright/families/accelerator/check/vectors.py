"""Sampler vectors, each for every mode that it fits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kernwright.errors import InputError
from kernwright.families.accelerator.check.bench import Job
from kernwright.families.accelerator.check.jobs import Subject, listed_subjects, programmed_subject
from kernwright.families.accelerator.model.methods import program_for
from kernwright.families.accelerator.model.packets import packet_of
from kernwright.families.accelerator.spec import AcceleratorSpec
from kernwright.families.sampler.check.vectors import SamplerReader, SamplerVector
from kernwright.families.sampler.model.reading import field_bits, output_classes, reference_sampler
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.harness.report import VectorReport
from kernwright.harness.vectors.choosing import read_file
from kernwright.harness.vectors.files import read_files
from kernwright.spec.load import load_spec, shipped_specs

_MOST_STREAM_BYTES = 1 << 17


def _shipped_samplers() -> Iterator[SamplerSpec]:
    """Each with the narrowest outputs that hold its values."""
    for path in shipped_specs().values():
        if path.parent.name == "sampler" and isinstance(spec := load_spec(path), SamplerSpec):
            is_narrow = all(abs(value) < 1 << 15 for value, _ in output_classes(spec, 1 << 4))
            yield spec.model_copy(update={"coeff_bits": 16 if is_narrow else 32})


def _takers(spec: AcceleratorSpec) -> list[tuple[SamplerSpec, Subject, bool]]:
    """Each sampler that the core can run, how, and whether it is listed.

    A file gives too little to set mode 255 by, so that runs the listed samplers and the shipped ones.
    """
    takers = [(mode, subject, True) for mode, subject in zip(spec.modes, listed_subjects(spec), strict=True)]
    seen = []
    for sampler in (*spec.modes, *_shipped_samplers()) if spec.programmable else ():
        if (program := program_for(sampler)) and program not in seen:
            seen.append(program)
            subject = replace(programmed_subject(program, spec.lanes), name=f"mode 255 ({sampler.name})")
            takers.append((sampler, subject, sampler in spec.modes))
    return takers


def _reader(sampler: SamplerSpec) -> SamplerReader:
    candidates = (sampler.n << (sampler.keep_bits or field_bits(sampler))) // (sampler.bound or 1)
    ample_bytes = min(candidates * field_bits(sampler) // 4 + 64, _MOST_STREAM_BYTES)
    return SamplerReader(sampler, reference_sampler(sampler).input_bytes, ample_bytes)


def _job(subject: Subject, vector: SamplerVector) -> Job:
    assert subject.method
    answer = packet_of(vector.outputs, subject.method.value_bytes, True, 2 * subject.lanes)
    return replace(subject.job(vector.label, vector.stream), answer=answer)


def vector_jobs(
    spec: AcceleratorSpec, paths: Sequence[Path]
) -> tuple[list[tuple[Subject, list[Job]]], list[VectorReport]]:
    """A file that was named, and whose title is that of no mode, goes to the listed modes that its sizes fit."""
    takers, found, reports = _takers(spec), [], []
    for file in read_files(paths):
        own: list[VectorReport] = []
        for heeds_titles in (True, False) if file.is_named else (True,):
            for sampler, subject, is_listed in takers:
                if is_listed or heeds_titles:
                    vectors, report = read_file(_reader(sampler), file, heeds_titles, needs_title=not is_listed)
                    found += [(subject, [_job(subject, vector) for vector in vectors])] if vectors else []
                    own.append(report)
            if any(report.cases_run for report in own):
                break
        reports.append(max(own, key=lambda report: report.cases_run))
    if not found:
        reasons = "; ".join(list(dict.fromkeys(reason for report in reports for reason in report.left_out))[:3])
        cause = f"no case there is for a mode of {spec.name}. Left out: {reasons}."
        raise InputError(f"--vectors {paths[0]}: {cause}\n  {SamplerReader.shape}")
    return found, reports
