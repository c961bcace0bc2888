"""What this machine can run."""

import platform
import shutil
import sys
from pathlib import Path

_X86_64_V3 = {"avx2", "bmi1", "bmi2", "fma", "movbe", "f16c", "abm"}


def host_cpu() -> str | None:
    """As the harness names it. None where it cannot run code natively."""
    return {"x86_64": "x86_64", "aarch64": "aarch64"}.get(platform.machine()) if sys.platform == "linux" else None


def has_avx2() -> bool:
    cpuinfo = Path("/proc/cpuinfo")
    return host_cpu() == "x86_64" and cpuinfo.exists() and set(cpuinfo.read_text().split()) >= _X86_64_V3


def x86_launcher() -> list[str] | None:
    """What to put before an AVX2 Linux program to run it here, or None if nothing can."""
    if has_avx2():
        return []
    qemu = shutil.which("qemu-x86_64") if sys.platform == "linux" else None
    return [qemu, "-cpu", "max"] if qemu else None
