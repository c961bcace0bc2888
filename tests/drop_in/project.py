"""A stranger's project, into which a bundle has been copied."""

import hashlib
import os
import platform
import shutil
from pathlib import Path

import pytest
import ziglang

import kernwright
from drop_in import probes
from support import ROOT, files_in, manifest_of, need, run

GCC, CLANG = ("gcc",), ("clang",)
AARCH64 = ("aarch64-linux-gnu-gcc",)
M4 = ("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb")
AVR = ("avr-gcc", "-mmcu=atmega2560", "-std=c99")
_ZIG = Path(ziglang.__file__).parent
NEW_CLANG = (str(_ZIG / "zig"), "clang", "-ffreestanding", "-isystem", str(_ZIG / "lib" / "include"))
COINS = """static int coins(void *context, uint8_t *out, size_t len) {
    while (len-- > 0) out[len] = ((volatile uint8_t *)context)[len];
    return 0;
}"""


def tool(compiler, name):
    """The binary utility that goes with a compiler."""
    return compiler[0].removesuffix("gcc") + name if compiler[0].endswith("gcc") else name


def _buffer(parameter, address):
    if parameter["pointers"]:
        return f"(void *)(void *[]){{{', '.join([address] * parameter['pointers'])}}}"
    return f"(*(volatile uint64_t *){address} = 0, {address})" if parameter["kind"] == "state" else address


class Project:
    def __init__(self, bundle, object_cache):
        if platform.machine() != "x86_64" or platform.system() != "Linux":
            pytest.skip("these tests need an x86-64 Linux host")
        self.bundle, self.folder, self._cache = bundle, bundle.parent, object_cache
        self.manifest = manifest_of(bundle)
        self.prefix = self.manifest["prefix"]
        self.contracts = [contract for contract in self.manifest["contracts"] if contract["public"]]
        self.selftest = bundle / "selftest" / f"{self.prefix}_selftest.c"

    def file(self, ending):
        return self.bundle / f"{self.prefix}{ending}"

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def sources(self, pattern="*.[cS]"):
        return sorted(self.bundle.glob(pattern))

    def objects(self, compiler, *flags, pattern="*.[cS]"):
        need(compiler[0])
        return [self._compile(source, [*compiler, *flags]) for source in self.sources(pattern)]

    def _compile(self, source, command):
        key = repr((command, source.name, source.read_bytes(), [path.read_bytes() for path in self.sources("*.h")]))
        kept = self._cache / hashlib.sha256(key.encode()).hexdigest()[:24] / f"{source.name}.o"
        if not kept.exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            fresh = kept.with_suffix(f".{os.getpid()}")
            run(*command, "-c", source, "-o", fresh, cwd=self.folder)
            fresh.rename(kept)
        return kept

    def link(self, compiler, *flags, main=(), link=()):
        """A program of the library and `main`, or the self-test."""
        objects, program = self.objects(compiler, *flags), self.folder / "program"
        static = ["-static"] * (compiler == AARCH64)
        run(*compiler, *flags, "-I", self.bundle, *(main or [self.selftest]), *objects, *static, *link, "-o", program)
        return program

    def run_firmware(self, *flags):
        """The self-test on QEMU's Cortex-M4 board. Returns what it printed."""
        need("qemu-system-arm", M4[0])
        return run("make", "-s", "-C", self.example("firmware"), "run", f"CFLAGS={' '.join(flags)}", *self.variables())

    def run_firmware_of(self, compiler, *flags):
        """Likewise, with the bundle built by another compiler."""
        objects = self.objects(compiler, *flags) + self.objects(compiler, *flags, pattern="selftest/*.c")
        sources = " ".join(["startup.c", "main.c", *map(str, objects)])
        options = (f"SOURCES={sources}", "CFLAGS=-z noexecstack", *self.variables())
        return run("make", "-s", "-C", self.example("firmware"), "run", *options)

    def cmake(self, name, *options):
        """Builds a consumer of the bundle, and returns its folder."""
        self.write("main.c", probes.SELFTEST_CALLER.format(prefix=self.prefix))
        self.write("CMakeLists.txt", probes.CMAKE.format(folder=self.bundle.name, prefix=self.prefix))
        run("cmake", "-S", self.folder, "-B", self.folder / name, *options)
        run("cmake", "--build", self.folder / name)
        return self.folder / name

    def twin(self, **overrides):
        """A second bundle, beside this one."""
        spec = kernwright.load_spec(self.bundle / "spec.toml", {"name": "twin"} | overrides)
        return kernwright.generate(spec, self.folder, targets="avx2").path

    @property
    def no_main(self):
        return f"-D{self.prefix.upper()}_SELFTEST_NO_MAIN"

    def variables(self):
        return [f"BUNDLE={self.bundle.name}"]

    def example(self, name):
        """A fresh copy of an example, with the bundle in it."""
        copy = self.folder / name
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(ROOT / "examples" / name, copy, ignore=shutil.ignore_patterns("build", "target"))
        shutil.copytree(self.bundle, copy / self.bundle.name)
        return copy

    def disassembly(self, compiler, ending):
        (built,) = self.objects(compiler, "-O2", pattern=f"*{ending}")
        return run(tool(compiler, "objdump"), "-dr", "--no-show-raw-insn", built)

    def texts(self):
        return {name: content.decode() for name, content in files_in(self.bundle).items()}

    def calls(self, target="", contracts=()):
        """C that defines `buffers`, `FUNCTIONS` and `call(index, buffers)`, which calls each function in turn."""
        if self.manifest["spec"].get("scheme") == "ml-dsa":  # it would refuse arbitrary bytes as a key
            names = {"prefix": self.prefix, "macro": self.prefix.upper(), "suffix": f"_{target}" * bool(target)}
            return probes.SIGNER_CALLS.format(**names)
        lines, largest = [], 1
        for index, contract in enumerate(contracts or self.contracts):
            count = max([p["size"] or 300 for p in contract["parameters"] if p["kind"] == "count"], default=1)
            special = {"count": str(count), "int32": "100", "rng": "coins"}
            if any(p["kind"] == "streams" for p in contract["parameters"]):
                special = {"count": "1", "streams": f"&({self.prefix}_stream){{at[1], at[2], 64, at[3]}}"}
            arguments = [
                special.get(parameter["kind"]) or _buffer(parameter, f"(void *)at[{place}]")
                for place, parameter in enumerate(contract["parameters"])
            ]
            largest = max(largest, 64, *(p["size"] * (count if p["repeated"] else 1) for p in contract["parameters"]))
            symbol = f"{self.prefix}_{contract['name']}{f'_{target}' * bool(target)}"
            lines.append(f"    case {index}: (void){symbol}({', '.join(arguments)}); break;")
        return "\n".join([
            f'#include "{self.prefix}.h"',
            *[COINS] * (self.manifest["spec"]["kind"] == "kem"),
            f"enum {{ FUNCTIONS = {len(lines)} }};",
            f"{self.prefix.upper()}_ALIGNED unsigned char buffers[5][{-(-largest // 64) * 64}];",
            "__attribute__((noinline)) void call(int index, unsigned char at[5][sizeof buffers[0]]) {",
            "    switch (index) {", *lines, "    }", '    __asm__ volatile("" ::: "memory");', "}", "",
        ])  # fmt: skip
