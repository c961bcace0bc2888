"""Builds a bundle's C with either compiler for a CPU, and looks for anything whose time depends on a secret."""

import tempfile
from pathlib import Path

from kernwright.harness.subject import Subject
from kernwright.harness.suite import HEAVY
from kernwright.harness.timing import PATTERNS, claims_constant_time, trace_differences, variable_time_code
from kernwright.harness.toolchain import X86_RUNNER, BuildError, harness_source, library_sources, read_image
from support import attempt

GCC_FOR = {
    "cortex_m0plus": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m0plus"),
    "cortex_m23": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m23"),
    "cortex_m3": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m3"),
    "riscv32": ("riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32", "-mno-relax", "-msmall-data-limit=0"),
    "x86_64": ("gcc", "-static", "-fno-pie"),
}
LEVELS = ("-O1", "-O2", "-Os")
_FREESTANDING = ("-nostdlib", "-ffreestanding", "-fomit-frame-pointer", "-fno-stack-protector")


def _image(subject, cpu, compiler, level):
    """No library is linked, so a call to one of the compiler's helpers is an error."""
    options = (level, f"-D{subject.spec.prefix.upper()}_PORTABLE")
    if compiler == "clang":
        return subject.image(cpu, options)
    program, model = subject.scratch / "program", subject.cpus[cpu]
    sources = [harness_source("coins.c"), *library_sources(subject.folder)]
    sources += [X86_RUNNER] if cpu == "x86_64" else []
    entry = f"-Wl,-e,{subject.spec.prefix}_target"
    done = attempt(*GCC_FOR[cpu], *_FREESTANDING, *options, entry, *sources, "-o", program)
    if done.returncode:
        raise BuildError(done.stderr)
    return read_image(program, model)


def leaks(bundle, cpu, compiler, level, most_effort=HEAVY):
    with tempfile.TemporaryDirectory() as scratch:
        subject = Subject(bundle, Path(scratch))
        try:
            image = _image(subject, cpu, compiler, level)
        except BuildError as error:
            return [str(error)]
        contracts = [
            contract
            for contract in filter(claims_constant_time, subject.manifest.contracts)
            if image.cpu.has(contract) and subject.suite.effort(contract) < most_effort
        ]
        return [*variable_time_code(subject, image), *trace_differences(subject, image, "c", contracts, PATTERNS)]
