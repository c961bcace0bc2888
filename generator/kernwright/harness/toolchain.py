"""Builds with the C compiler of the `ziglang` wheel, so that no system compiler is needed."""

import importlib.util
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from elftools.elf.elffile import ELFFile

from kernwright.errors import InputError, KernwrightError
from kernwright.harness.cpus import Cpu
from kernwright.paths import data_folder
from kernwright.spec.models import Spec

_FLAGS = [
    "-gline-tables-only",  # with no debug information at all, -Os would strip the symbols too
    "-nostdlib",
    "-ffreestanding",
    "-fomit-frame-pointer",
    "-fno-sanitize=undefined",
    "-fno-stack-protector",
]
_RUNNER = Path(__file__).with_name("runner_x86_64.S")
_MOST_MESSAGE_LINES = 8
_FULL_DISK = re.compile(r"no ?space ?left|disk ?quota", re.IGNORECASE)
_LEAST_ROOM_BYTES = 1 << 20


class BuildError(KernwrightError):
    exit_status = 1


@dataclass(frozen=True)
class Image:
    """A linked, freestanding program."""

    path: Path
    cpu: Cpu
    symbols: dict[str, tuple[int, int]]  # address and size; a Thumb function's address is odd
    segments: list[tuple[int, bytes]]
    functions: list[str]
    mapping: list[tuple[int, bool]]  # where Arm's mapping symbols say that data begins (True) or code does

    def code_within(self, address: int, size: int) -> Iterator[tuple[int, int]]:
        """The start and end of each stretch of a function that is not a pool of constants."""
        edges = [(address, False), *(mark for mark in self.mapping if address < mark[0] < address + size)]
        for (start, is_data), (end, _) in pairwise([*edges, (address + size, False)]):
            if not is_data and start < end:
                yield start, end

    def read(self, address: int, size: int) -> bytes:
        start, data = next((start, data) for start, data in self.segments if start <= address < start + len(data))
        return data[address - start : address - start + size]


def zig_cc(arguments: Sequence[str | Path], scratch: Path) -> None:
    """Its caches live in `scratch`, so runs share no state and leave none."""
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise KernwrightError("the package ziglang is not installed\n  Reinstall Kernwright with its dependencies.")
    caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(scratch / "zig-cache"))
    command = [Path(package.origin).with_name("zig"), "cc", *arguments]
    done = subprocess.run(
        command, env=os.environ | caches, capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode and (_FULL_DISK.search(done.stderr) or not _has_room(scratch)):
        raise InputError(f"there is no room to build in {tempfile.gettempdir()}\n  Free some, or set TMPDIR elsewhere.")
    if done.returncode:
        raise BuildError("\n".join(done.stderr.strip().splitlines()[:_MOST_MESSAGE_LINES]))


def _has_room(folder: Path) -> bool:
    """A compiler that runs out of room may die without saying so."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(_LEAST_ROOM_BYTES))
    except OSError:
        return False
    return True


def library_sources(bundle: Path) -> list[Path]:
    return sorted(path.absolute() for path in bundle.iterdir() if path.suffix in (".c", ".S") and path.name[0] != ".")


def harness_sources(spec: Spec, cpu: Cpu) -> list[Path]:
    """What is linked beside a bundle: the runner of a native process, and a scheme's random source."""
    sources = [_RUNNER] if cpu.architecture == "x86_64" else []
    if spec.kind in ("kem", "signature"):
        sources.append(data_folder("templates") / "bench" / "coins.c")
    return sources


def build_image(sources: Sequence[Path], spec: Spec, cpu: Cpu, options: Sequence[str], scratch: Path) -> Image:
    """Nothing but the bundle is linked, so a call to a library, for a division say, is an error."""
    output = scratch / "-".join([cpu.name, *(option.strip("-") for option in options)])
    entry = [] if cpu.architecture == "x86_64" else [f"-Wl,-e,{spec.prefix}_target"]
    flags = [*cpu.flags, *_FLAGS, *options, "-Wl,--no-gc-sections", *entry]
    zig_cc([*flags, *harness_sources(spec, cpu), *sources, "-o", output], scratch)
    return read_image(output, cpu)


def read_image(path: Path, cpu: Cpu) -> Image:
    with path.open("rb") as file:
        elf = ELFFile(file)
        table = list(elf.get_section_by_name(".symtab").iter_symbols())
        symbols = {symbol.name: (symbol["st_value"], symbol["st_size"]) for symbol in table}
        loaded = [(s["p_vaddr"], s.data().ljust(s["p_memsz"], b"\0")) for s in elf.iter_segments("PT_LOAD")]
    functions = [symbol.name for symbol in table if symbol["st_info"]["type"] == "STT_FUNC"]
    mapping = sorted((s["st_value"], s.name[1] == "d") for s in table if s.name.startswith(("$d", "$t", "$x")))
    return Image(path, cpu, symbols, loaded, functions, mapping)


def build_host_library(sources: Sequence[Path], triple: str, scratch: Path) -> Path:
    output = scratch / "library.so"
    zig_cc(["-target", triple, "-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", *_FLAGS, *sources, "-o", output], scratch)
    return output
