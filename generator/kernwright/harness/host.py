"""What this machine can run."""

import platform
import shutil
import sys
from functools import cache
from pathlib import Path

from kernwright.targets import TARGETS


def host_cpu() -> str | None:
    """Returns its name in `targets.cpus`, or None where the harness can run nothing natively."""
    return platform.machine() if sys.platform == "linux" and platform.machine() in ("x86_64", "aarch64") else None


@cache
def has_flags(flags: frozenset[str]) -> bool:
    cpuinfo = Path("/proc/cpuinfo")
    return not flags or (cpuinfo.exists() and flags <= set(cpuinfo.read_text().split()))


def runs_natively(name: str) -> bool:
    target = TARGETS[name]
    return host_cpu() is not None and target.cpu in ("", host_cpu()) and has_flags(target.host_flags)


def x86_launcher() -> list[str] | None:
    """Returns what goes before an x86-64 Linux program to run it here, or None if nothing can."""
    if host_cpu() == "x86_64":
        return []
    qemu = shutil.which("qemu-x86_64") if sys.platform == "linux" else None
    return [qemu, "-cpu", "max"] if qemu else None


def interprets(name: str) -> bool:
    """Says whether a target needs more than the CPU has, and more than Unicorn has."""
    return bool(TARGETS[name].host_flags) and not runs_natively(name)
