"""Traces an emulated run from C. A whole KEM makes millions of accesses, which are too many to hand to Python."""

import ctypes
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import unicorn
from unicorn.unicorn_py3.unicorn import uclib

from kernwright.harness import host
from kernwright.harness.toolchain import build_host_library, harness_source


@cache
def _hooks() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(prefix="kernwright-") as scratch:
        source = harness_source("tracer.c")
        return ctypes.CDLL(str(build_host_library([source], f"{host.host_cpu()}-linux-gnu", Path(scratch))))


class Tracer(ctypes.Structure):
    """It must outlive the engine's runs."""

    blocks: int
    accesses: int
    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("blocks", "accesses")),
        *((name, ctypes.c_void_p) for name in ("read", "write")),
        ("status_register", ctypes.c_int32),
        ("stale_bits", ctypes.c_uint32),
    )

    def attach(self, engine: Any) -> None:
        self.read, self.write = (ctypes.cast(f, ctypes.c_void_p) for f in (uclib.uc_reg_read, uclib.uc_reg_write))
        accesses = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
        for events, hook in ((unicorn.UC_HOOK_BLOCK, "kernwright_on_block"), (accesses, "kernwright_on_access")):
            handle, callback = ctypes.c_size_t(), ctypes.cast(_hooks()[hook], ctypes.c_void_p)
            if status := uclib.uc_hook_add(
                engine._uch, ctypes.byref(handle), events, callback, ctypes.byref(self), 1, 0
            ):
                raise unicorn.UcError(status)

    def taken(self) -> tuple[int, int]:
        """The two digests since they were last taken."""
        digests = self.blocks, self.accesses
        self.blocks = self.accesses = 0
        return digests
