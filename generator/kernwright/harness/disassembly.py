"""What compiled code is made of, and an estimate of the cycles that an emulated call would take."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import capstone

from kernwright.harness.toolchain import Image

_ENGINES = {
    "x86_64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
    "aarch64": (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
    "thumb": (capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS),
    "riscv32": (capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC),
}
_M4_REFILL = 2
CYCLE_MODELS = {
    "cortex_m4": "Cortex-M4 at zero wait states",
    "aarch64": "the busiest pipeline of a Neoverse N1, with no stalls",
}


class Decoded(NamedTuple):
    mnemonic: str
    operands: str


def disassemble(image: Image, address: int, size: int) -> list[Decoded]:
    engine = capstone.Cs(*_ENGINES[image.cpu.architecture])
    engine.skipdata = True
    if image.cpu.architecture == "thumb":
        address &= ~1
    return [Decoded(mnemonic, rest) for _, _, mnemonic, rest in engine.disasm_lite(image.read(address, size), address)]


def variable_time_instructions(image: Image, symbol: str) -> Iterator[str]:
    """Divisions, and long multiplies on a CPU that is not known to do them in a fixed time."""
    address, size = image.symbols[symbol]
    for start, end in image.code_within(address & ~1 if image.cpu.architecture == "thumb" else address, size):
        for instruction in disassemble(image, start, end - start):
            if image.cpu.varies_in_time(instruction.mnemonic):
                yield " ".join(instruction)


def measure(image: Image, blocks: Sequence[tuple[int, int]]) -> tuple[int, int]:
    """The instructions that a call executed, exactly, and its cycles by `CYCLE_MODELS`."""
    runs = [(disassemble(image, *block), times) for block, times in Counter(blocks).items()]
    executed = sum(len(code) * times for code, times in runs)
    if image.cpu.name == "cortex_m4":
        jumps = 1 + sum(start + size != following for (start, size), (following, _) in pairwise(blocks))
        return executed, sum(_m4_cycles(code) * times for code, times in runs) + _M4_REFILL * jumps
    load: Counter[str] = Counter()
    for code, times in runs:
        for instruction in code:
            load.update({pipeline: cycles * times for pipeline, cycles in _n1_load(instruction).items()})
    return executed, max(load["multiply"], load["vector"] // 2, load["memory"] // 2, executed // 4)


def _m4_cycles(code: Sequence[Decoded]) -> int:
    cycles, loaded = 0, None
    for mnemonic, operands in code:
        name = mnemonic.partition(".")[0]
        single_load = name.startswith("ldr") and name != "ldrd"
        if name.startswith(("ldm", "stm", "push", "pop")):
            cycles += 2 + operands.partition("{")[2].count(",")
        elif name in ("ldrd", "strd"):
            cycles += 3
        elif single_load:
            cycles += 1 if loaded and not re.search(rf"\[.*\b{loaded}\b", operands) else 2
        else:
            cycles += 1
        loaded = operands.partition(",")[0] if single_load else None
    return cycles


def _n1_load(instruction: Decoded) -> dict[str, int]:
    mnemonic, operands = instruction
    if mnemonic.startswith(("ld", "st")):
        return {
            "memory": 2 if mnemonic in ("ldp", "stp") else 1,
            "vector": mnemonic.startswith("st") and operands[0] in "qd",
        }
    if not operands.startswith("v"):
        return {}
    if re.search("mul|ml[as]", mnemonic):
        cycles = 1 if re.search("l2?$", mnemonic.removesuffix("mul")) else 2
        return {"multiply": cycles, "vector": cycles}
    return {"vector": 1}
