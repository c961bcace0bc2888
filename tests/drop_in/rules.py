"""The rules of docs/drop-in.md. Each takes a project, and fails an assertion if its bundle breaks the rule."""

import re
import sys

import kernwright
from drop_in import probes
from drop_in.project import AARCH64, CLANG, GCC, M4, tool
from kernwright.harness.host import has_avx2
from kernwright.version import VERSION
from support import files_in, findings, need, run

COMPILERS = (GCC, AARCH64, M4)
LEVELS = ("-O0", "-O2", "-Os")
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
SHARED = ("-shared", "-nostdlib", "-o", "/dev/null")
TRIPLES = (
    "x86_64-linux-gnu", "aarch64-linux-gnu", "thumbv7em-none-eabi", "x86_64-apple-macos11", "arm64-apple-macos11",
    "x86_64-w64-windows-gnu", "x86_64-pc-windows-msvc", "aarch64-pc-windows-msvc", "riscv64-linux-gnu",
    "i686-linux-gnu",
)  # fmt: skip


def symbols(compiler, objects, *options):
    listing = run(tool(compiler, "nm"), *options, *objects)
    return re.findall(r"^[0-9a-f ]* ([A-Za-z]) (\S+)$", listing, re.MULTILINE)


def harness_finds_nothing(project, target):
    assert findings(project.bundle, target) == []


def rule_01_self_contained(project):
    assert "passed" in run(project.link(GCC))
    assert "(neon): passed" in run("qemu-aarch64", project.link(AARCH64))
    assert "m4: passed" in project.run_firmware()


def rule_02_no_warnings(project):
    include = f'#include "{project.prefix}.h"\n'
    caller = project.write("caller.cpp", f"{include * 2}int main() {{ return !{project.prefix}_target(); }}\n")
    run("g++", *STRICT, "-I", project.bundle, caller, *project.objects(GCC), "-o", project.folder / "caller")
    for compiler in (CLANG, *COMPILERS):
        project.objects(compiler, "-std=c99", "-O2", *STRICT, "-Wvla", "-Wshadow", "-Wmissing-prototypes")
        run(*compiler, "-std=c99", *STRICT, "-fsyntax-only", project.selftest)


def rule_03_build_systems(project):
    project.write(
        "main.c", f"int {project.prefix}_selftest(void);\nint main(void) {{ return {project.prefix}_selftest(); }}"
    )
    project.write("CMakeLists.txt", probes.CMAKE.format(folder=project.bundle.name, prefix=project.prefix))
    run("cmake", "-S", project.folder, "-B", project.folder / "build")
    run("cmake", "--build", project.folder / "build")
    run(project.folder / "build" / "consumer")
    need(AARCH64[0], "clang")
    cross = ("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_C_COMPILER=clang", "-DCMAKE_C_COMPILER_TARGET=aarch64-linux-gnu")
    run("cmake", "-S", project.folder, "-B", project.folder / "cross", *cross)
    run("cmake", "--build", project.folder / "cross")
    run("make", "-C", project.bundle, "test", "CFLAGS=")


def rule_04_every_assembler(project):
    for compiler in (*COMPILERS, ("x86_64-w64-mingw32-gcc",)):
        project.objects(compiler, pattern="*.S")
    for triple in TRIPLES:
        objects = project.objects(("clang", f"--target={triple}"), "-ffreestanding", "-Werror")
        defined = {name for _, name in symbols(("llvm-gcc",), objects, "--defined-only")}
        assert {name for _, name in symbols(("llvm-gcc",), objects, "-u")} <= defined | {
            *("_memcpy", "_memset", "_bzero", "___chkstk_ms", "__chkstk", "___chkstk_darwin", "__aeabi_unwind_cpp_pr0"),
            *("__aeabi_unwind_cpp_pr1", "___stack_chk_fail", "___stack_chk_guard", "_GLOBAL_OFFSET_TABLE_"),
            "_fltused",  # MSVC's mark on code with doubles
        }, triple
        exported = [name for _, name in symbols(("llvm-gcc",), objects, "-g", "--defined-only")]
        assert "apple" not in triple or all(name.startswith(f"_{project.prefix}_") for name in exported)


def rule_05_prefixes(project):
    prefix = project.prefix
    for compiler in COMPILERS:
        assert all(name.startswith(f"{prefix}_") for _, name in symbols(compiler, project.objects(compiler), "-g"))
    for path in (path for path in project.bundle.rglob("*.[chS]") if path.parent.name != "nist"):  # NIST names those
        assert path.name.startswith(prefix)
        assert all(name.startswith(f"{prefix.upper()}_") for name in re.findall(r"#define (\w+)", path.read_text()))
    spec = kernwright.load_spec(project.bundle / "spec.toml", {"name": "twin"})
    twin = kernwright.generate(spec, project.folder, targets="avx2").path
    main = project.write("main.c", probes.TWO_SELFTESTS.format(prefix=prefix))
    others = [main, project.selftest, *twin.glob("*.[cS]"), *twin.glob("selftest/*.c")]
    run(project.link(GCC, main=others, link=["-DTWIN_SELFTEST_NO_MAIN", f"-D{prefix.upper()}_SELFTEST_NO_MAIN"]))


def rule_06_stack_not_executable(project):
    for compiler in (GCC, AARCH64):
        program = project.link(compiler, link=["-Wl,--fatal-warnings"])
        assert re.search(r"GNU_STACK.* RW ", run("readelf", "-lW", program))
    for compiler in COMPILERS:
        assert all(".note.GNU-stack" in run("readelf", "-SW", o) for o in project.objects(compiler, pattern="*.S"))


def rule_07_position_independent(project):
    for compiler in COMPILERS:
        objects = project.objects(compiler, "-fPIC")
        sizes = re.findall(r"^\.(?:data|bss)\S*\s+(\d+)", run(tool(compiler, "size"), "-A", *objects), re.MULTILINE)
        assert sum(map(int, sizes)) <= 4 * (compiler == GCC)
        run(*compiler, *SHARED, "-Wl,-z,text", *objects)
        assembly = project.objects(compiler, "-fPIC", pattern="*.S")
        for line in run(tool(compiler, "objdump"), "-t", *assembly).splitlines():
            assert not re.search(rf"\.text\S*\s+0+ {project.prefix}_", line), "a table among the code"


def rule_08_x86_control_flow_protection(project):
    run(*GCC, *SHARED, "-Wl,-z,cet-report=error", *project.objects(GCC, "-fPIC", "-fcf-protection=full"))
    for ending in (f"_{name}.S" for name in project.manifest["targets"] if name.startswith("avx")):
        assert set(re.findall(r">:\n\s+0:\s+(\w+)", project.disassembly(GCC, ending))) == {"endbr64"}


def rule_09_aarch64_control_flow_protection(project):
    flags = ("-mbranch-protection=standard", "-ffreestanding")
    main = project.write("start.c", project.calls("neon") + probes.THROUGH_POINTERS)
    text = re.sub(r"\(void\)(\w+_neon)\(", r"(void)INDIRECT(\1)(", main.read_text())
    main.write_text(probes.INDIRECT + text)
    run("qemu-aarch64", "-cpu", "max", project.link(AARCH64, *flags, main=[main], link=probes.FORCE_BTI))


def rule_10_unwinding(project):
    for compiler, target in ((GCC, "avx2"), (AARCH64, "neon"), (M4, "m4")):
        (built,) = project.objects(compiler, pattern=f"*_{target}.S")
        exported = re.findall(r"^\s*\d+: \w+\s+(\w+) (\w+)\s+GLOBAL", run("readelf", "-sW", built), re.MULTILINE)
        assert exported and all(kind == "FUNC" and size != "0" for size, kind in exported)
        assert run("readelf", "-wf", built).count(" FDE ") == len(exported)
        if compiler != M4:
            main = project.write("main.c", project.calls(target) + probes.BACKTRACE)
            program = project.link(compiler, "-fasynchronous-unwind-tables", main=[main])
            run(*["qemu-aarch64"] * (compiler == AARCH64), program)


def rule_11_preserved_registers(project):
    harness_finds_nothing(project, "neon")


def rule_12_windows_convention(project):
    flags = ("-mabi=ms", "-ffreestanding", f"-D{project.prefix.upper()}_WINDOWS_ABI")
    selftest = project.folder / "selftest.o"
    run(*GCC, *flags, "-c", project.selftest, "-o", selftest)
    main = project.write("main.c", probes.WINDOWS_CALLER.format(prefix=project.prefix))
    run(*GCC, main, selftest, *project.objects(GCC, *flags), "-o", project.folder / "program")
    run(project.folder / "program")
    harness_finds_nothing(project, "avx2")


def rule_13_platform_registers(project):
    assert not re.search(r"\b[xw]18\b", project.disassembly(AARCH64, "_neon.S"))
    assert project.manifest["spec"]["m4"]["reserve_r9"]
    assert not re.search(r"\b(r9|sb)\b", project.disassembly(M4, "_m4.S"))


def rule_14_no_fpu(project):
    assert "m4: passed" in project.run_firmware("-mfloat-abi=soft")
    for abi in ("softfp", "hard"):
        assert "m4: passed" in project.run_firmware(f"-mfloat-abi={abi}", "-mfpu=fpv4-sp-d16")


def rule_15_upper_halves_cleared(project):
    for function in project.disassembly(GCC, "_avx2.S").split(">:\n")[1:]:
        if "ymm" in function:
            assert "vzeroupper" in function[function.rindex("ymm") : function.rindex("ret")]


def rule_16_cpu_baseline(project):
    program = project.link(GCC)
    for cpu, target in (("Nehalem", "c"), ("Haswell,-xsave", "c"), ("SandyBridge", "c"), ("Haswell", "avx2")):
        assert f"({target}): passed" in run("qemu-x86_64", "-cpu", cpu, program)
    assert "(neon): passed" in run("qemu-aarch64", "-cpu", "cortex-a53", project.link(AARCH64))
    switch = f"-D{project.prefix.upper()}_PORTABLE"
    assert "(c): passed" in run(project.link(GCC, switch))
    assert not symbols(GCC, project.objects(GCC, switch, pattern="*.S"))


def rule_17_memory_accesses(project):
    harness_finds_nothing(project, "avx2")


def rule_18_small_stack(project):
    for compiler in COMPILERS:
        objects = project.objects(compiler, "-ffreestanding")
        assert all(name.startswith(project.prefix) for _, name in symbols(compiler, objects, "-u"))
    main = project.write("main.c", probes.SMALL_THREAD.format(prefix=project.prefix))
    link = ["-pthread", f"-D{project.prefix.upper()}_SELFTEST_NO_MAIN"]
    run(project.link(GCC, main=[main, project.selftest], link=link))
    harness_finds_nothing(project, "m4")


def rule_19_right_at_every_level(project):
    need("ld.lld")
    for compiler, lto in ((GCC, ["-flto"]), (CLANG, ["-flto", "-fuse-ld=lld", "-Qunused-arguments"])):
        for flags in ([], ["-O2"], ["-Os"], ["-O3", *lto]):
            run(project.link(compiler, *flags))
    harness_finds_nothing(project, "c")


def rule_20_ranges(project):
    harness_finds_nothing(project, "m4")


def rule_21_no_division(project):
    for level in ("-Os", "-O0", "-O2"):
        for compiler in COMPILERS:
            code = run(tool(compiler, "objdump"), "-dr", "--no-show-raw-insn", *project.objects(compiler, level))
            assert not re.search(r":\t[isu]?div|__aeabi_u?[il]div|__u?(div|mod)[sdt]i3", code)


def rule_22_no_secret_branch(project):
    need("valgrind")
    for compiler in (GCC, CLANG):
        for level in LEVELS:
            for target in ("c", "avx2") if (compiler, level) == (GCC, "-O2") else ("c",):
                probe, prefix = probes.UNDEFINED_SECRETS, project.prefix
                if "key-generation-refill" in project.contracts[0]["timing_exceptions"]:
                    probe = probe.replace("index = 0", "index = 1")
                elif project.manifest["spec"]["kind"] == "kem":
                    probe = probes.UNDEFINED_KEM_SECRETS.format(prefix=prefix, macro=prefix.upper(), target=target)
                main = project.write("main.c", project.calls(target) + probe)
                run("valgrind", "--quiet", "--error-exitcode=1", project.link(compiler, level, main=[main]))


def rule_23_secrets_wiped(project):
    for target in ("c", ""):
        main = project.write("main.c", project.calls(target) + probes.DEAD_STACK)
        run(project.link(GCC, "-O2", "-flto", main=[main], link=["-Wl,-z,now"]))
    main = project.write("main.c", project.calls("c") + probes.DEAD_STACK)
    driver = project.folder / "main.o"
    run(*GCC, "-O2", "-I", project.bundle, "-c", main, "-o", driver)
    for compiler in (GCC, CLANG):
        run(project.link(compiler, "-O3", *["-march=x86-64-v3"] * has_avx2(), main=[driver], link=["-Wl,-z,now"]))


def rule_24_reproducible(project):
    out, spec = project.folder / "elsewhere", project.bundle / "spec.toml"
    run(sys.executable, "-m", "kernwright", "generate", spec, "--out", out, env={"PYTHONHASHSEED": "1234"})
    assert files_in(out / project.bundle.name) == files_in(project.bundle)
    assert all(f"Kernwright {VERSION}" in text for text in project.texts().values())


def rule_25_licence(project):
    assert all("SPDX-License-Identifier: MIT-0" in text[:300] for text in project.texts().values())
    assert "Use it under `MIT-0`" in project.texts()["README.md"]


RULES = {name: rule for name, rule in globals().items() if name.startswith("rule_")}
