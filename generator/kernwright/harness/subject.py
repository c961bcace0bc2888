"""A bundle on disk, as the harness sees it."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from kernwright.bundle.manifest import MANIFEST, read_manifest
from kernwright.errors import InputError
from kernwright.family import family_named
from kernwright.harness import host
from kernwright.harness.calling import Caller
from kernwright.harness.cpus import cpus_for
from kernwright.harness.emulated import EmulatedMachine, Tracing
from kernwright.harness.machine import Machine
from kernwright.harness.native import NativeMachine
from kernwright.harness.toolchain import BuildError, Image, build_host_library, build_image, library_sources
from kernwright.paths import data_folder
from kernwright.spec.load import spec_from_tables
from kernwright.spec.models import Source
from kernwright.targets import TARGETS, targets_for
from kernwright.targets.assembly import AssemblyTarget
from kernwright.targets.target import Abi


class Subject:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.scratch = folder, scratch
        self.manifest, self.manifest_intact = read_manifest(folder)
        self.spec = spec_from_tables(self.manifest.spec, Source(str(folder / MANIFEST)))
        if unknown := sorted(self.manifest.targets.keys() - TARGETS.keys()):
            raise InputError(f"{folder / MANIFEST}: this release has no target {unknown[0]}\n  Upgrade Kernwright.")
        self.suite = family_named(self.spec.family).suite(self.manifest, self.spec)
        targets = targets_for(self.spec).values()
        self.assembly = {target.name: target for target in targets if isinstance(target, AssemblyTarget)}
        self.cpus = cpus_for(self.spec)
        self._images: dict[tuple[str, ...], Image | BuildError] = {}

    def symbol(self, function: str, target: str | None) -> str:
        """With no target, the name that dispatches."""
        return f"{self.manifest.prefix}_{function}" + (f"_{target}" if target else "")

    def image(self, cpu: str, options: Sequence[str] = ("-O2",), abi: Abi | None = None) -> Image:
        """For an `abi` other than the CPU's usual it holds only the assembly, since compiled C keeps the usual."""
        if abi:
            options = [*options, f"-D{self.manifest.prefix.upper()}_{abi.switch}"]
        key = (cpu, *options)
        if key not in self._images:
            sources = self._sources_for(abi) if abi else library_sources(self.folder)
            try:
                self._images[key] = build_image(sources, self.spec, self.cpus[cpu], options, self.scratch)
            except BuildError as error:
                self._images[key] = error
        if isinstance(built := self._images[key], BuildError):
            raise built
        return built

    def _sources_for(self, abi: Abi) -> list[Path]:
        targets = [name for name, target in self.assembly.items() if abi in target.abis]
        names = {record.source for name, record in self.manifest.targets.items() if name in targets}
        return [path for path in library_sources(self.folder) if path.name in names]

    def host_library(self) -> Path:
        """For timing in this process."""
        sources = [
            *library_sources(self.folder),
            *(data_folder("templates") / "bench" / name for name in ("timer.c", "coins.c")),
        ]
        return build_host_library(sources, f"{host.host_cpu()}-linux-gnu", self.scratch)

    @contextmanager
    def caller(self, image: Image, abi: Abi | None = None, traces: Tracing = None) -> Iterator[Caller]:
        stack = max(each.stack_bytes for record in self.manifest.targets.values() for each in record.functions.values())
        machine: Machine
        if image.cpu.architecture == "x86_64" and not traces:
            machine = NativeMachine(image, self.suite.buffer_bytes, stack, host.x86_launcher() or [])
        else:
            machine = EmulatedMachine(image, self.suite.buffer_bytes, stack, traces, self.spec.uses_arm_sha3)
        machine.effort = max(map(self.suite.effort, self.manifest.contracts))
        with closing(machine):
            yield Caller(machine, abi or image.cpu.abi, self.suite.layouts)
