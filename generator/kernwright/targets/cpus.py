"""The CPUs for which the harness builds and runs a bundle."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from kernwright.contracts import Contract
from kernwright.machine.ir import Abi, Phys
from kernwright.spec.models import Spec
from kernwright.targets.m4.target import CortexM4
from kernwright.targets.neon.target import Neon
from kernwright.targets.target import Options
from kernwright.targets.x86.target import Avx2

_RISCV_NAMES = [
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{number}" for number in range(8)),
    *(f"s{number}" for number in range(2, 12)),
    *(f"t{number}" for number in range(3, 7)),
]
_RISCV = {name: Phys("gpr", number) for number, name in enumerate(_RISCV_NAMES)}
_ILP32 = Abi(
    "RISC-V ILP32",
    [_RISCV[f"a{number}"] for number in range(8)],
    [_RISCV["a0"], _RISCV["a1"]],
    {_RISCV[f"s{number}"]: 4 for number in range(12)},
    _RISCV["sp"],
    link=_RISCV["ra"],
    forbidden=[_RISCV["gp"], _RISCV["tp"]],
)
_DIVISION = r"v?[isuf]?div|rem"
WITHOUT_ASSEMBLY = ("aarch64_be", "cortex_m0plus", "riscv32")  # where C most often goes wrong or branches


@dataclass(frozen=True)
class Cpu:
    name: str
    architecture: Literal["x86_64", "aarch64", "thumb", "riscv32"]
    flags: tuple[str, ...]  # for zig
    abi: Abi
    name_of: Callable[[Phys], str]
    alignment: int  # the weakest that an aligned buffer gets
    byte_order: Literal["little", "big"] = "little"
    has_doubles: bool = True
    is_traced: bool = True  # `check` compares its branches and addresses across secrets
    variable_time: str = _DIVISION  # a pattern for the mnemonics whose time depends on their operands

    def has(self, contract: Contract) -> bool:
        return self.has_doubles or not contract.condition

    def varies_in_time(self, mnemonic: str) -> bool:
        return re.match(self.variable_time, mnemonic) is not None


def cpus_for(spec: Spec) -> dict[str, Cpu]:
    """By name. The spec's `m4` keys choose that CPU's float ABI and reserved registers."""
    x86, neon, m4 = Avx2(Options()), Neon(Options()), CortexM4(Options(fpu=spec.m4.fpu, reserve_r9=spec.m4.reserve_r9))
    aarch64 = Cpu(
        "aarch64",
        "aarch64",
        ("-target", "aarch64-freestanding-none", "-mcpu=generic+reserve_x18"),
        neon.abis[0],
        neon.instruction_set.name_of,
        alignment=16,
    )

    def cortex_m(name: str, features: str = "", float_abi: str = "") -> Cpu:
        features += "+reserve_r9" if spec.m4.reserve_r9 else ""
        flags = ("-target", f"thumb-freestanding-eabi{float_abi}", f"-mcpu={name}{features}")
        return Cpu(name, "thumb", flags, m4.abis[0], m4.instruction_set.name_of, alignment=8, has_doubles=False)

    cpus = [
        Cpu(
            "x86_64",
            "x86_64",
            ("-target", "x86_64-linux-none", "-mcpu=x86_64", "-static"),
            x86.abis[0],
            x86.instruction_set.name_of,
            alignment=64,
            is_traced=False,
        ),
        aarch64,
        replace(
            aarch64,
            name="aarch64_be",
            flags=("-target", "aarch64_be-freestanding-none", "-mcpu=generic+reserve_x18"),
            byte_order="big",
        ),
        replace(cortex_m("cortex_m4", *(("+vfp4d16sp", "hf") if spec.m4.fpu else ())), alignment=4),
        replace(cortex_m("cortex_m3"), variable_time=f"{_DIVISION}|[su]m(ull|lal)"),
        cortex_m("cortex_m23"),
        cortex_m("cortex_m0plus"),
        Cpu(
            "riscv32",
            "riscv32",
            ("-target", "riscv32-freestanding-none", "-mcpu=generic_rv32+m+c"),
            _ILP32,
            lambda place: _RISCV_NAMES[place.number],
            alignment=8,
            has_doubles=False,
            variable_time=f"{_DIVISION}|mulh",
        ),
    ]
    return {cpu.name: cpu for cpu in cpus}
