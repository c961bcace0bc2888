"""Where `cpuid` reports each feature that an instruction may need."""

from collections.abc import Iterable
from typing import NamedTuple


class Flag(NamedTuple):
    name: str
    leaf: int
    register: str
    bit: int


class CpuidTest(NamedTuple):
    flags: list[Flag]
    level: int  # 1 stands for C
    saved_state: int  # the bits of XCR0 that say that the operating system saves the registers


_FLAGS = {
    "fma": [Flag("FMA", 1, "ecx", 12)],
    "movbe": [Flag("MOVBE", 1, "ecx", 22)],
    "popcnt": [Flag("POPCNT", 1, "ecx", 23)],
    "aes": [Flag("AES", 1, "ecx", 25)],
    "bmi1": [Flag("BMI1", 7, "ebx", 3)],
    "bmi2": [Flag("BMI2", 7, "ebx", 8)],
    "avx2": [Flag("AVX", 1, "ecx", 28), Flag("AVX2", 7, "ebx", 5)],
    # Always with VBMI2, which also leaves out the CPUs whose clock drops under 512-bit code.
    "avx512": [
        *(Flag(f"AVX512{name}", 7, "ebx", bit) for name, bit in {"F": 16, "DQ": 17, "BW": 30, "VL": 31}.items()),
        Flag("AVX512VBMI", 7, "ecx", 1),
        Flag("AVX512VBMI2", 7, "ecx", 6),
    ],
}
_YMM_STATE, _ZMM_STATE = 0x06, 0xE6

AVX2_FEATURES = frozenset({"", *_FLAGS} - {"avx512"})


def cpuid_test(target: str, features: Iterable[str]) -> CpuidTest:
    """What a CPU must have to run instructions that need these features, as the code of this target."""
    needed = {"avx2", target, *features}
    flags = [flag for feature, flags in _FLAGS.items() if feature in needed for flag in flags]
    return CpuidTest(flags, 3, _ZMM_STATE) if "avx512" in needed else CpuidTest(flags, 2, _YMM_STATE)
