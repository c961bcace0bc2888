"""A bundle on disk, as the harness sees it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from kernwright.bundle.manifest import MANIFEST, read_manifest
from kernwright.errors import InputError
from kernwright.harness import host
from kernwright.harness.calling import Caller
from kernwright.harness.emulated import EmulatedMachine
from kernwright.harness.machine import Machine
from kernwright.harness.native import NativeMachine
from kernwright.harness.oracle import Oracle
from kernwright.harness.ring_oracle import RingOracle
from kernwright.harness.toolchain import BuildError, Image, build_image
from kernwright.spec.load import spec_from_tables
from kernwright.spec.models import Source
from kernwright.targets import TARGETS
from kernwright.targets.assembly import AssemblyTarget
from kernwright.targets.target import Abi

_ORACLES: dict[str, Callable[[Any], Oracle]] = {"ring": RingOracle}


class Subject:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.scratch = folder, scratch
        self.manifest, self.manifest_intact = read_manifest(folder)
        self.spec = spec_from_tables(self.manifest.spec, Source(str(folder / MANIFEST)))
        if unknown := sorted(self.manifest.targets.keys() - TARGETS.keys()):
            raise InputError(f"{folder / MANIFEST}: this release has no target {unknown[0]}\n  Upgrade Kernwright.")
        self.oracle = _ORACLES[self.spec.kind](self.spec)
        targets = (make(self.spec) for make in TARGETS.values())
        self.assembly = {target.name: target for target in targets if isinstance(target, AssemblyTarget)}
        self._images: dict[tuple[str, ...], Image | BuildError] = {}

    def symbol(self, function: str, target: str | None) -> str:
        """With no target, the name that dispatches."""
        return f"{self.manifest.prefix}_{function}" + (f"_{target}" if target else "")

    def image(self, cpu: str, options: Sequence[str] = ("-O2",)) -> Image:
        key = (cpu, *options)
        if key not in self._images:
            try:
                self._images[key] = build_image(self.folder, self.spec, cpu, options, self.scratch)
            except BuildError as error:
                self._images[key] = error
        if isinstance(built := self._images[key], BuildError):
            raise built
        return built

    @contextmanager
    def caller(self, image: Image, abi: Abi | None = None, traces: bool = False) -> Iterator[Caller]:
        largest = max(p.bytes_for(c.counts[-1]) for c in self.manifest.contracts for p in c.parameters if p.is_buffer)
        machine: Machine
        if image.cpu == "x86_64":
            machine = NativeMachine(image, largest, host.x86_launcher() or [])
        else:
            machine = EmulatedMachine(image, largest, traces)
        native = next(target for target in self.assembly.values() if target.cpu == image.cpu)
        with closing(machine):
            yield Caller(machine, native, abi or native.abis[0])
