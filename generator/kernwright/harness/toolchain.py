"""Builds with the C compiler of the `ziglang` wheel, so that no system compiler is needed."""

import importlib.util
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

from kernwright.errors import KernwrightError
from kernwright.paths import data_folder
from kernwright.spec.models import M4Options, Spec

_FLAGS = [
    "-gline-tables-only",  # with no debug information at all, -Os would strip the symbols too
    "-nostdlib",
    "-ffreestanding",
    "-fomit-frame-pointer",
    "-fno-sanitize=undefined",
    "-fno-stack-protector",
]
_CPUS = {
    "x86_64": ["-target", "x86_64-linux-none", "-mcpu=x86_64", "-static"],
    "aarch64": ["-target", "aarch64-freestanding-none", "-mcpu=generic+reserve_x18"],
}
_RUNNER = Path(__file__).with_name("runner_x86_64.S")
_MOST_MESSAGE_LINES = 8


class BuildError(KernwrightError):
    exit_status = 1


@dataclass(frozen=True)
class Image:
    """A linked, freestanding program."""

    path: Path
    cpu: str
    symbols: dict[str, tuple[int, int]]  # address and size; a Thumb function's address is odd
    segments: list[tuple[int, bytes]]
    functions: list[str]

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
    if done.returncode:
        raise BuildError("\n".join(done.stderr.strip().splitlines()[:_MOST_MESSAGE_LINES]))


def library_sources(bundle: Path) -> list[Path]:
    return sorted(path.absolute() for path in bundle.iterdir() if path.suffix in (".c", ".S") and path.name[0] != ".")


def _cortex_m4_flags(m4: M4Options) -> list[str]:
    features = "+vfp4d16sp" * m4.fpu + "+reserve_r9" * m4.reserve_r9
    return ["-target", "thumb-freestanding-eabi" + "hf" * m4.fpu, f"-mcpu=cortex_m4{features}"]


def build_image(sources: Sequence[Path], spec: Spec, cpu: str, options: Sequence[str], scratch: Path) -> Image:
    """Nothing but the bundle is linked, so a call to a library, for a division say, is an error."""
    output = scratch / "-".join([cpu, *(option.strip("-") for option in options)])
    entry: list[str | Path] = [_RUNNER] if cpu == "x86_64" else [f"-Wl,-e,{spec.prefix}_target"]
    flags = [*(_CPUS.get(cpu) or _cortex_m4_flags(spec.m4)), *_FLAGS, *options, "-Wl,--no-gc-sections"]
    entry += [data_folder("templates") / "bench" / "coins.c"] * (spec.kind in ("kem", "signature"))
    zig_cc([*flags, *entry, *sources, "-o", output], scratch)
    with output.open("rb") as file:
        elf = ELFFile(file)
        table = list(elf.get_section_by_name(".symtab").iter_symbols())
        symbols = {symbol.name: (symbol["st_value"], symbol["st_size"]) for symbol in table}
        loaded = [(s["p_vaddr"], s.data().ljust(s["p_memsz"], b"\0")) for s in elf.iter_segments("PT_LOAD")]
    return Image(output, cpu, symbols, loaded, [s.name for s in table if s["st_info"]["type"] == "STT_FUNC"])


def build_host_library(sources: Sequence[Path], triple: str, scratch: Path) -> Path:
    output = scratch / "library.so"
    zig_cc(["-target", triple, "-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", *_FLAGS, *sources, "-o", output], scratch)
    return output
