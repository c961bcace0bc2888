"""Sampler vectors, each for every mode that it fits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kernwright.errors import InputError
from kernwright.families.accelerator.check.bench import Job
from kernwright.families.accelerator.check.jobs import Subject, listed_subjects, programmed_subject
from kernwright.families.accelerator.model.methods import program_for
from kernwright.families.accelerator.model.packets import packet_of
from kernwright.families.accelerator.spec import AcceleratorSpec
from kernwright.families.sampler.check.vectors import SamplerReader, SamplerVector, parameters_of
from kernwright.families.sampler.model.reading import field_bits, output_classes, reference_sampler
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.harness.report import VectorReport
from kernwright.harness.vectors.choosing import computed_by, read_file
from kernwright.harness.vectors.files import VectorFile, read_files
from kernwright.spec.load import load_spec, shipped_specs

_MOST_STREAM_BYTES = 1 << 17


def _shipped_samplers() -> Iterator[SamplerSpec]:
    """Each with the narrowest outputs that hold its values."""
    for path in shipped_specs().values():
        if path.parent.name == "sampler" and isinstance(spec := load_spec(path), SamplerSpec):
            is_narrow = all(abs(value) < 1 << 15 for value, _ in output_classes(spec, 1 << 4))
            yield spec.model_copy(update={"coeff_bits": 16 if is_narrow else 32})


class _Taker(NamedTuple):
    """A sampler that the core can run, and the modes in which."""

    sampler: SamplerSpec
    subjects: list[Subject]
    is_listed: bool


def _takers(spec: AcceleratorSpec) -> list[_Taker]:
    """A file gives too little to set mode 255 by, so that runs the listed samplers and the shipped ones."""
    takers = [_Taker(mode, [subject], True) for mode, subject in zip(spec.modes, listed_subjects(spec), strict=True)]
    if not spec.programmable:
        return takers
    listed = [program_for(mode) for mode in spec.modes]
    takers += [_Taker(sampler, [], False) for sampler in _shipped_samplers() if program_for(sampler) not in listed]
    for sampler, subjects, _ in takers:
        if program := program_for(sampler):
            subjects.append(replace(programmed_subject(program, spec.lanes), name=f"mode 255 ({sampler.name})"))
    return [taker for taker in takers if taker.subjects]


def _reader(sampler: SamplerSpec) -> SamplerReader:
    candidates = (sampler.n << (sampler.keep_bits or field_bits(sampler))) // (sampler.bound or 1)
    ample_bytes = min(candidates * field_bits(sampler) // 4 + 64, _MOST_STREAM_BYTES)
    return SamplerReader(sampler, reference_sampler(sampler).input_bytes, ample_bytes)


def _job(subject: Subject, vector: SamplerVector) -> Job:
    assert subject.method
    answer = packet_of(vector.outputs, subject.method.value_bytes, True, 2 * subject.lanes)
    return replace(subject.job(vector.label, vector.stream), answer=answer)


def _take(file: VectorFile, takers: Sequence[_Taker]) -> tuple[list[tuple[_Taker, list[SamplerVector]]], VectorReport]:
    """A file goes by its title. Failing that it goes by its sizes, to a listed mode or one with the bound it names."""
    cases = [case for group in file.groups for case in group.cases]
    names_bound = all("bound" in parameters_of(case) for case in cases)
    by_size = [taker for taker in takers if taker.is_listed or names_bound]
    attempts = [(takers, True, True), (by_size, True, False), *([(by_size, False, False)] if file.is_named else [])]
    reports = []
    for candidates, heeds_titles, needs_title in attempts:
        read = [read_file(_reader(each.sampler), file, heeds_titles, needs_title=needs_title) for each in candidates]
        reports += [report for _, report in read]
        fitting = [(taker, vectors) for taker, (vectors, _) in zip(candidates, read, strict=True) if vectors]
        if not needs_title and len({repr(computed_by(taker.sampler)) for taker, _ in fitting}) > 1:
            names = ", ".join(taker.sampler.name for taker, _ in fitting)
            remedy = f'Say which it is for, as in "sampler": "{fitting[0][0].sampler.name}".'
            raise InputError(f"{file.path}: its cases have the sizes of several modes: {names}\n  {remedy}")
        if fitting:
            return fitting, max(reports, key=lambda report: report.cases_run)
    return [], reports[-1]


def vector_jobs(
    spec: AcceleratorSpec, paths: Sequence[Path]
) -> tuple[list[tuple[Subject, list[Job]]], list[VectorReport]]:
    takers, found, reports = _takers(spec), list[tuple[Subject, list[Job]]](), []
    for file in read_files(paths):
        fitting, report = _take(file, takers)
        reports.append(report)
        for taker, vectors in fitting:
            found += [(subject, [_job(subject, vector) for vector in vectors]) for subject in taker.subjects]
    if not found:
        reasons = "; ".join(list(dict.fromkeys(reason for report in reports for reason in report.left_out))[:3])
        cause = f"no case there is for a mode of {spec.name}. Left out: {reasons}."
        raise InputError(f"--vectors {paths[0]}: {cause}\n  {SamplerReader.shape}")
    return found, reports
