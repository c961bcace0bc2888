"""The rules of docs/reference/drop-in.md. Each fails an assertion if a bundle breaks the rule."""

import re
import sys

from drop_in import probes
from drop_in.project import AARCH64, AVR, CLANG, GCC, M4, NEW_CLANG, tool
from kernwright.harness.host import runs_natively
from kernwright.version import VERSION
from support import attempt, files_in, findings, need, run
from traces import leaks

COMPILERS = (GCC, AARCH64, M4)
LEVELS = ("-O0", "-O2", "-Os")
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
CONVERSIONS = ("-Wconversion", "-Wsign-conversion")
THUMB = ("--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4")
BARE_METAL = ("-DCMAKE_SYSTEM_NAME=Generic", f"-DCMAKE_C_COMPILER={M4[0]}", "-DCMAKE_C_FLAGS=--specs=nosys.specs")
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


NAMED_BY_OTHERS = ("nist", "adapters", "pqclean")  # folders


def rule_01_self_contained(project):
    assert "passed" in run(project.link(GCC))
    assert "(neon): passed" in run("qemu-aarch64", project.link(AARCH64))
    assert "m4: passed" in project.run_firmware()


def rule_02_no_warnings(project):
    include = f'#include "{project.prefix}.h"\n'
    caller = project.write("caller.cpp", f"{include * 2}int main() {{ return !{project.prefix}_target(); }}\n")
    run("g++", *STRICT, "-I", project.bundle, caller, *project.objects(GCC), "-o", project.folder / "caller")
    for compiler in (CLANG, *COMPILERS):
        project.objects(compiler, "-std=c99", "-O2", *STRICT, *CONVERSIONS, "-Wvla", "-Wshadow", "-Wmissing-prototypes")
        run(*compiler, "-std=c99", *STRICT, *CONVERSIONS, "-fsyntax-only", project.selftest)
    as_cpp = project.objects(("g++", "-x", "c++"), *STRICT, pattern="*.c")
    run(*GCC, project.selftest, *as_cpp, *project.objects(GCC, pattern="*.S"), "-o", project.folder / "program")
    run(project.folder / "program")


def rule_03_build_systems(project):
    run(project.cmake("build") / "consumer")
    need(AARCH64[0], M4[0], "clang")
    project.cmake(
        "cross", "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_C_COMPILER=clang", "-DCMAKE_C_COMPILER_TARGET=aarch64-linux-gnu"
    )
    debug = ("-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_FLAGS_DEBUG=-mcpu=cortex-m4 -mthumb -mpure-code")
    firmware = project.cmake("firmware", *BARE_METAL, *debug) / "consumer"
    assert any(name.endswith("_m4") for _, name in symbols(M4, [firmware]))
    run("make", "-C", project.bundle, "test", "CFLAGS=")


def rule_04_every_assembler(project):
    for compiler in (*COMPILERS, ("x86_64-w64-mingw32-gcc",)):
        project.objects(compiler, pattern="*.S")
    for compiler in (CLANG, NEW_CLANG):
        assert symbols(M4, project.objects((*compiler, *THUMB), pattern="*_m4.S")), "the assembly was left out"
    assert not symbols(M4, project.objects(M4, "-mno-unaligned-access", pattern="*_m4.S"))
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
    for path in (path for path in project.bundle.rglob("*.[chS]") if path.parent.name not in NAMED_BY_OTHERS):
        assert path.name.startswith(prefix)
        assert all(name.startswith(f"{prefix.upper()}_") for name in re.findall(r"#define (\w+)", path.read_text()))
    twin = project.twin()
    main = project.write("main.c", probes.TWO_SELFTESTS.format(prefix=prefix))
    others = [main, project.selftest, *twin.glob("*.[cS]"), *twin.glob("selftest/*.c")]
    run(project.link(GCC, main=others, link=["-DTWIN_SELFTEST_NO_MAIN", project.no_main]))
    includes = [f'#include "{path}"\n' for path in (*project.sources("*.c"), *twin.glob("*.c"))]
    run(*GCC, *STRICT, "-fsyntax-only", project.write("one_unit.c", "".join(includes)))


def rule_06_stack_not_executable(project):
    for compiler in (GCC, AARCH64):
        program = project.link(compiler, link=["-Wl,--fatal-warnings"])
        assert re.search(r"GNU_STACK.* RW ", run("readelf", "-lW", program))
    for compiler in (GCC, AARCH64, (*CLANG, *THUMB)):
        assert all(".note.GNU-stack" in run("readelf", "-SW", o) for o in project.objects(compiler, pattern="*.S"))
    main = project.write("main.c", "int main(void) { return 0; }\n")
    project.link(M4, main=[main], link=["-nostdlib", "-Wl,--fatal-warnings,-e,main"])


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
    objects = project.objects((*NEW_CLANG, "--target=aarch64-linux-gnu"), *flags)
    assert all(re.search(r"BTI, PAC, (GCS|<unknown: 4>)", run("readelf", "-n", built)) for built in objects)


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
    for feature in ("popcnt", "bmi1", "bmi2", "movbe"):
        assert "passed" in run("qemu-x86_64", "-cpu", f"Haswell,-{feature}", project.link(GCC, link=["-static"]))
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
    link = ["-pthread", project.no_main]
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
                probe, prefix, flags = probes.UNDEFINED_SECRETS, project.prefix, [level]
                if "key-generation-refill" in project.contracts[0]["timing_exceptions"]:
                    probe = probe.replace("index = 0", "index = 1")
                elif project.manifest["spec"]["kind"] == "kem":
                    probe = probes.UNDEFINED_KEM_SECRETS.format(prefix=prefix, macro=prefix.upper(), target=target)
                elif project.manifest["spec"]["kind"] == "signature":
                    probe = probes.UNDEFINED_SIGNER_SECRETS.format(prefix=prefix, macro=prefix.upper(), target=target)
                    flags += ["-include", project.write("marks.h", probes.DECLASSIFYING.format(macro=prefix.upper()))]
                main = project.write("main.c", project.calls(target) + probe)
                run("valgrind", "--quiet", "--error-exitcode=1", project.link(compiler, *flags, main=[main]))


def rule_23_secrets_wiped(project):
    for target in ("c", ""):
        main = project.write("main.c", project.calls(target) + probes.DEAD_STACK)
        run(project.link(GCC, "-O2", "-flto", main=[main], link=["-Wl,-z,now"]))
    main = project.write("main.c", project.calls("c") + probes.DEAD_STACK)
    driver = project.folder / "main.o"
    run(*GCC, "-O2", "-I", project.bundle, "-c", main, "-o", driver)
    for compiler in (GCC, CLANG):
        run(
            project.link(
                compiler, "-O3", *["-march=x86-64-v3"] * runs_natively("avx2"), main=[driver], link=["-Wl,-z,now"]
            )
        )


def rule_24_reproducible(project):
    out, spec = project.folder / "elsewhere", project.bundle / "spec.toml"
    run(sys.executable, "-m", "kernwright", "generate", spec, "--out", out, env={"PYTHONHASHSEED": "1234"})
    assert files_in(out / project.bundle.name) == files_in(project.bundle)
    assert all(f"Kernwright {VERSION}" in text for text in project.texts().values())


def rule_25_licence(project):
    assert all("SPDX-License-Identifier: MIT-0" in text[:300] for text in project.texts().values())
    assert "Use it under `MIT-0`" in project.texts()["README.md"]


def rule_26_cortex_m_control_flow_protection(project):
    compiler = (*NEW_CLANG, "--target=thumbv8.1m.main-none-eabi", "-mcpu=cortex-m85", "-mbranch-protection=standard")
    disassemble = ("llvm-objdump", "-d", "--no-show-raw-insn", "--mattr=+pacbti,+mve")
    (assembly,) = project.objects(compiler, pattern="*_m4.S")
    assert set(re.findall(rf"<{project.prefix}_\w+>:\n\s+0:\s+(\w+)", run(*disassemble, assembly))) == {"bti"}
    assert all("BTI_use" in run("readelf", "-A", built) for built in project.objects(compiler, "-Os"))
    for function in run(*disassemble, *project.objects(compiler, "-O0", pattern="*.c")).split("\n\n"):
        if re.search(r"\tblx\t", function):
            name = re.search(r"<(\w+)>:", function)[1]
            body = re.search(rf"(?s)\b{name}\([^;{{]*\)\n{{\n.*?\n}}", project.file(".c").read_text())
            assert body and "rng(" in body[0], f"{name} calls through a pointer that is not the user's"


def rule_27_sanitizers(project):
    for sanitizer in ("memory", "address,undefined"):
        program = project.link(CLANG, "-O1", f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all")
        run("setarch", "--addr-no-randomize", program)  # older runtimes need the address space as they expect it
    compiler = (*NEW_CLANG, "--target=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-fshort-enums")
    assert "m4: passed" in project.run_firmware_of(compiler, "-O2", "-fsanitize=kcfi")


def rule_28_symbols_can_be_hidden(project):
    def exports(*objects):
        run(*GCC, "-shared", "-nostdlib", "-Wl,--whole-archive", *objects, "-o", project.folder / "library.so")
        return {name for _, name in symbols(GCC, [project.folder / "library.so"], "-D", "--defined-only")}

    assert f"{project.prefix}_{project.contracts[0]['name']}" in exports(*project.objects(GCC, "-fPIC"))
    assert not exports(*project.objects(GCC, "-fPIC", f"-D{project.prefix.upper()}_HIDDEN"))
    run("make", "-C", project.bundle, "CFLAGS=-fPIC -fvisibility=hidden")
    assert not exports(*project.bundle.glob("build/*.a"))
    assert not exports(*project.cmake("hidden", "-DCMAKE_C_VISIBILITY_PRESET=hidden").glob("*/*.a"))


def rule_29_any_byte_order(project):
    start = project.write("start.c", probes.BIG_ENDIAN_START.format(prefix=project.prefix))
    for compiler in ((*AARCH64, "-mbig-endian", "-ffreestanding"), (*NEW_CLANG, "--target=aarch64_be-none-elf")):
        objects = project.objects(compiler, "-O2") + project.objects(compiler, "-O2", pattern="selftest/*.c")
        program = project.folder / "program"
        run(*AARCH64, "-mbig-endian", "-O2", "-nostdlib", "-static", start, *objects, "-o", program)
        run("qemu-aarch64_be", program)


def rule_30_any_width_of_int(project):
    need(AVR[0], "simavr")
    header = attempt(*AVR, "-fsyntax-only", "-x", "c", project.file(".h"))
    if header.returncode:
        assert int(re.search(r"#error .* needs (\d+) bytes in one piece of memory", header.stderr)[1]) >= 1 << 15
        return
    simulator = project.folder / "simulator"
    run(*GCC, project.write("simulator.c", probes.AVR_SIMULATOR), "-lsimavr", "-o", simulator)
    main = project.write("main.c", probes.AVR_MAIN.format(prefix=project.prefix))
    flags = ("-Os", "-mrelax", "-ffunction-sections", "-fdata-sections", *STRICT)
    run(simulator, project.link(AVR, *flags, main=[main, project.selftest], link=[project.no_main, probes.AVR_MEMORY]))


def rule_31_constant_time_on_small_cpus(project):
    for cpu, compiler, level in (
        ("cortex_m0plus", "clang", "-O2"),
        ("cortex_m3", "gcc", "-Os"),
        ("riscv32", "clang", "-O1"),
    ):
        assert leaks(project.bundle, cpu, compiler, level) == []


def rule_32_registers_cleared(project):
    if any(contract["clears_registers"] for contract in project.contracts):
        # On a CPU with AVX-512, the C library copies through registers that the compiler does not know of.
        for compiler in (GCC, CLANG):
            called = {name for _, name in symbols(GCC, project.objects(compiler, "-O3", pattern="*.c"), "-u")}
            assert not called & {"memcpy", "memmove"}
    if project.manifest["spec"]["kind"] in ("kem", "cipher"):
        with_secrets = [each for each in project.contracts if any(p["secret"] for p in each["parameters"])]
        for target in ("c", ""):
            calls = project.calls(target, with_secrets)
            main, driver = project.write("main.c", calls + probes.VECTOR_REGISTERS), "main.o"
            run(*GCC, "-O2", "-mgeneral-regs-only", "-I", project.bundle, "-c", main, cwd=project.folder)
            for compiler in (GCC, CLANG):
                run(project.link(compiler, "-O3", main=[project.folder / driver], link=["-Wl,-z,now"]))
    for target in ("c", "m4"):
        harness_finds_nothing(project, target)


def rule_33_small_in_flash(project):
    switch = f"-D{project.prefix.upper()}_ASSEMBLY_ONLY"
    for compiler in (AARCH64, M4):
        objects = project.objects(compiler, *STRICT, switch, pattern="*.c")
        assert not [name for _, name in symbols(compiler, objects) if name.endswith("_c")]
    assert "(neon): passed" in run("qemu-aarch64", project.link(AARCH64, switch))
    assert "(c): passed" in run("qemu-x86_64", "-cpu", "Nehalem", project.link(GCC, switch))
    run("make", "-C", project.bundle, "CFLAGS=-O0")
    for library in (*project.bundle.glob("build/*.a"), *project.cmake("sections").glob("*/*.a")):
        assert f".text.{project.prefix}_target" in run("objdump", "-h", library)


RULES = {name: rule for name, rule in globals().items() if name.startswith("rule_")}
