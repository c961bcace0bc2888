"""llvm-mca's estimate of one call on CPUs that are not at hand: `cores.py [SPEC [FUNCTION...]]`.

LLVM_MCA names the program, whose version 19 or later knows all these cores.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence

import kernwright
from kernwright.targets import targets_for
from kernwright.targets.assembly import AssemblyTarget
from kernwright.verify.walk import listing_for

CORES = {
    "avx2": ("haswell", "skylake", "icelake-server", "alderlake", "znver1", "znver3", "znver4"),
    "neon": ("cortex-a55", "neoverse-n1"),
}
BY_ELEMENT = r"^((?:mul|ml[as]|sqr?dmulh) v\d+\.(\w+),.*)\.[hs]\[\d\]$"
OPTIONS = {"avx2": ("-mtriple=x86_64", "-x86-asm-syntax=intel"), "neon": ("-mtriple=aarch64",)}


def executed(lines: Sequence[str]) -> Iterator[str]:
    """Unrolls counted loops, since llvm-mca follows no branch. Drops `endbr64`, which it takes for microcode."""
    counters: dict[str, int] = {}
    index, is_zero = 0, False
    while index < len(lines):
        line, index = lines[index], index + 1
        if line.endswith(":") or line.startswith(("table_address", "ret", "endbr64")):
            continue
        yield line
        if counted := re.fullmatch(r"(mov|subs?) (\w+), (?:\2, )?#?(\d+)", line):
            register = re.sub(r"^[erwx]|(?<=\d)d$", "", counted[2])
            counters[register] = int(counted[3]) if counted[1] == "mov" else counters.get(register, 0) - int(counted[3])
            is_zero = counters[register] == 0
        elif (branch := re.fullmatch(r"(?:jnz|b\.ne|cbnz \w+,) (\w+)b", line)) and not is_zero:
            index = max(at for at in range(index) if lines[at] == f"{branch[1]}:")


def cycles(lines: Sequence[str], target: str, core: str) -> int:
    labels = [line for line in dict.fromkeys(lines) if line.endswith(":")]
    command = [os.environ.get("LLVM_MCA", "llvm-mca"), *OPTIONS[target], f"-mcpu={core}", "-iterations=1"]
    # LLVM's N1 charges a product with one element as an addition, so each is given as a product of whole vectors.
    text = "\n".join([*labels, *(re.sub(BY_ELEMENT, r"\1.\2", line) for line in executed(lines))])
    report = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0])


def main(name: str = "ring-mlkem", *functions: str) -> None:
    spec = kernwright.load_spec(name)
    with tempfile.TemporaryDirectory() as scratch:
        folder = kernwright.generate(spec, scratch, targets=list(CORES)).path
        sources = {target: (folder / f"{spec.prefix}_{target}.S").read_text() for target in CORES}
    for target, cores in CORES.items():
        assembly = targets_for(spec)[target]
        assert isinstance(assembly, AssemblyTarget)
        listing = listing_for(sources[target], spec.prefix, assembly, assembly.abis[0])
        for function in functions or ("ntt", "invntt_product"):
            lines = [statement.text for statement in listing.functions[f"{spec.prefix}_{function}_{target}"]]
            print(f"{target} {function}:", ", ".join(f"{core} {cycles(lines, target, core)}" for core in cores))


if __name__ == "__main__":
    main(*sys.argv[1:])
