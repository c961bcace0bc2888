"""What this machine can run."""

import platform
import shutil
import sys
from pathlib import Path

_AVX2 = {"avx2", "bmi1", "bmi2", "fma", "movbe", "popcnt", "aes"}
_AVX512 = {"avx512f", "avx512dq", "avx512bw", "avx512vl", "avx512vbmi", "avx512_vbmi2"}
_X86_FLAGS = {"avx2": _AVX2, "avx512": _AVX2 | _AVX512}


def host_cpu() -> str | None:
    """As the harness names it. None where it cannot run code natively."""
    return {"x86_64": "x86_64", "aarch64": "aarch64"}.get(platform.machine()) if sys.platform == "linux" else None


def runs_natively(target: str) -> bool:
    if target not in _X86_FLAGS:
        return host_cpu() is not None and target in ("c", {"aarch64": "neon"}.get(host_cpu() or ""))
    cpuinfo = Path("/proc/cpuinfo")
    return host_cpu() == "x86_64" and cpuinfo.exists() and set(cpuinfo.read_text().split()) >= _X86_FLAGS[target]


def has_avx2() -> bool:
    return runs_natively("avx2")


def why_not_run(target: str) -> str:
    """Empty if `check` can run it, natively or emulated."""
    if target == "avx2" and x86_launcher() is None:
        return "it needs an x86-64 Linux host with AVX2, or qemu-x86_64"
    if target == "avx512" and not runs_natively(target):
        return "it needs an x86-64 Linux host with AVX-512, VBMI and VBMI2"
    return ""


def x86_launcher() -> list[str] | None:
    """What to put before an AVX2 Linux program to run it here, or None if nothing can."""
    if has_avx2():
        return []
    qemu = shutil.which("qemu-x86_64") if sys.platform == "linux" else None
    return [qemu, "-cpu", "max"] if qemu else None
