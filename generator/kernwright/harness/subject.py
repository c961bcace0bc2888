"""A bundle on disk, as the harness sees it."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from kernwright.bundle.manifest import MANIFEST, Manifest, read_manifest, recorded_spec, source_text
from kernwright.errors import InputError
from kernwright.family import family_named
from kernwright.harness import host
from kernwright.harness.calling import Caller
from kernwright.harness.emulated import EmulatedMachine, Tracing
from kernwright.harness.machine import Machine
from kernwright.harness.native import NativeMachine
from kernwright.harness.toolchain import (
    BuildError,
    Image,
    build_host_library,
    build_image,
    compiled,
    harness_source,
    library_sources,
    no_room,
)
from kernwright.machine.ir import Abi
from kernwright.machine.listing import Listing
from kernwright.targets import TARGETS, targets_for
from kernwright.targets.assembly import AssemblyTarget
from kernwright.targets.cpus import Cpu, cpus_for
from kernwright.verify.walk import listing_for


class Subject:
    def __init__(self, folder: Path, scratch: Path, member: Manifest | None = None) -> None:
        """Of a library, it is one `member`, linked with all the others."""
        self.folder, self.scratch = folder, scratch
        self.manifest, self.manifest_intact = read_manifest(folder)
        self.manifest = member or self.manifest
        self.spec = recorded_spec(folder, self.manifest)
        if unknown := sorted(self.manifest.targets.keys() - TARGETS.keys()):
            raise InputError(f"{folder / MANIFEST}: this release has no target {unknown[0]}\n  Upgrade Kernwright.")
        self.suite = family_named(self.spec.family).suite(self.manifest, self.spec)
        targets = targets_for(self.spec).values()
        self.assembly = {target.name: target for target in targets if isinstance(target, AssemblyTarget)}
        self.cpus = cpus_for(self.spec)
        self._images: dict[object, Image | BuildError] = {}
        self._listings: dict[tuple[str, Abi], Listing] = {}

    def symbol(self, function: str, target: str | None) -> str:
        """With no target, the name that dispatches."""
        return f"{self.manifest.prefix}_{function}" + (f"_{target}" if target else "")

    def listing(self, target: str, abi: Abi) -> Listing:
        if (target, abi) not in self._listings:
            text = source_text(self.folder, self.manifest.targets[target].source)
            self._listings[target, abi] = listing_for(text, self.manifest.assembly_prefix, self.assembly[target], abi)
        return self._listings[target, abi]

    def image(self, cpu: str, options: Sequence[str] = ("-O2",), abi: Abi | None = None) -> Image:
        """For an `abi` other than the CPU's usual it holds only the assembly, since compiled C keeps the usual."""
        key = (cpu, abi, *options)
        if key not in self._images:
            try:
                sources = self._sources(self.cpus[cpu], options, abi)
                self._images[key] = build_image(sources, self.cpus[cpu], self.scratch, self.symbol("target", None))
            except BuildError as error:
                self._images[key] = error
            except OSError as error:
                raise no_room() if error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT) else error from None
        if isinstance(built := self._images[key], BuildError):
            raise built
        return built

    def wrapped_image(self, cpu: Cpu, wrappers: Path, symbols: Sequence[str]) -> Image:
        """The same compiled C, but `wrappers` defines those symbols. Each kernel's own name ends in `_unwrapped`."""
        renames = [f"-D{symbol}={symbol}_unwrapped" for symbol in symbols]
        sources = {
            path: [*options, *renames] if path.suffix == ".S" else options
            for path, options in self._sources(cpu, ("-O2",), None).items()
        }
        return build_image(sources | {wrappers: ["-O2"]}, cpu, self.scratch, self.symbol("target", None))

    def _sources(self, cpu: Cpu, options: Sequence[str], abi: Abi | None) -> dict[Path, Sequence[str]]:
        """Returns what to build, each with its options. Another architecture's assembly would come to nothing."""
        sources: dict[Path, Sequence[str]] = dict.fromkeys(library_sources(self.folder), options)
        if any(each.kind == "rng" for contract in self.manifest.contracts for each in contract.parameters):
            sources[harness_source("coins.c")] = options
        sources = {path: options for path in sources if not abi or path.suffix == ".S"}
        for name in (name for name in self.manifest.targets if name in self.assembly):
            path = (self.folder / self.manifest.targets[name].source).absolute()
            if path not in sources:
                continue
            sources[path] = [f"-D{self.manifest.assembly_prefix.upper()}_{abi.switch}"] if abi else []
            if self.cpus[self.assembly[name].cpu].architecture != cpu.architecture:
                del sources[path]
            elif host.interprets(name):
                sources = self._interpreting(sources, path, self.listing(name, abi or cpu.abi), cpu, abi or cpu.abi)
        return sources

    def _interpreting(
        self, sources: dict[Path, Sequence[str]], path: Path, listing: Listing, cpu: Cpu, abi: Abi
    ) -> dict[Path, Sequence[str]]:
        """The assembly is left out of the image, though it must still assemble."""
        from kernwright.harness.interpreter import WITHOUT_WIDE_REGISTERS, interpreter_source, steps_source

        compiled(path, cpu.flags, sources.pop(path), self.scratch)
        glue = (self.folder / f"{self.manifest.prefix}.c").absolute()
        if glue in sources:
            sources[glue] = list(dict.fromkeys([*sources[glue], f"-include{WITHOUT_WIDE_REGISTERS}"]))
        return sources | {steps_source(listing, abi, self.scratch): (), interpreter_source(self.scratch): ["-O2"]}

    def host_library(self) -> Path:
        """For timing in this process."""
        sources = [*library_sources(self.folder), harness_source("timer.c"), harness_source("coins.c")]
        return build_host_library(sources, f"{host.host_cpu()}-linux-gnu", self.scratch)

    @contextmanager
    def caller(self, image: Image, abi: Abi | None = None, traces: Tracing = None) -> Iterator[Caller]:
        stack = max(each.stack_bytes for record in self.manifest.targets.values() for each in record.functions.values())
        machine: Machine
        if image.cpu.architecture == "x86_64" and not traces and (launcher := host.x86_launcher()) is not None:
            machine = NativeMachine(image, self.suite.buffer_bytes, stack, launcher)
        else:
            machine = EmulatedMachine(image, self.suite.buffer_bytes, stack, traces, self.spec.uses_arm_sha3)
        machine.effort = max(map(self.suite.effort, self.manifest.contracts))
        with closing(machine):
            yield Caller(machine, abi or image.cpu.abi, self.suite.layouts)
