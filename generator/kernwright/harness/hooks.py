"""Unicorn's hooks in C. A whole KEM makes millions of accesses, which are too many to hand to Python."""

import ctypes
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import unicorn
from unicorn.unicorn_py3.unicorn import uclib

from kernwright.harness import host
from kernwright.harness.machine import ARENA
from kernwright.harness.toolchain import build_host_library, harness_source


@cache
def _library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(prefix="kernwright-") as scratch:
        source = harness_source("hooks.c")
        return ctypes.CDLL(str(build_host_library([source], f"{host.host_cpu()}-linux-gnu", Path(scratch))))


def _function(name: str) -> ctypes.c_void_p:
    return ctypes.cast(_library()[f"kernwright_{name}"], ctypes.c_void_p)


class Hooks(ctypes.Structure):
    """Their state, which must outlive the engine's runs."""

    blocks: int
    accesses: int
    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("blocks", "accesses")),
        *((name, ctypes.c_void_p) for name in ("read", "write")),
        ("status_register", ctypes.c_int32),
        ("stale_bits", ctypes.c_uint32),
        ("arena", ctypes.c_uint64),
    )

    def __init__(self, engine: Any, status_register: int, stale_bits: int) -> None:
        read, write = (ctypes.cast(f, ctypes.c_void_p) for f in (uclib.uc_reg_read, uclib.uc_reg_write))
        super().__init__(0, 0, read, write, status_register, stale_bits, ARENA)
        self._handle = engine._uch
        engine.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
        self._add(unicorn.UC_HOOK_TLB_FILL, "on_new_page")

    def _add(self, events: int, name: str, first: int = 1, last: int = 0) -> None:
        """By default for every address."""
        hook = ctypes.byref(ctypes.c_size_t())
        if status := uclib.uc_hook_add(self._handle, hook, events, _function(name), ctypes.byref(self), first, last):
            raise unicorn.UcError(status)

    def map_and_trace(self, memory_address: int, slots: list[range]) -> None:
        """Maps the arena as a device, and leaves only the image to a memory hook.

        Before each such hook, Unicorn searches the block for the program counter, which is slow in unrolled code.
        """
        self._add(unicorn.UC_HOOK_BLOCK, "on_block")
        self._add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, "on_access", 0, ARENA - 1)
        own = ctypes.addressof(self)
        self._windows = [(ctypes.c_uint64 * 3)(own, memory_address + x.start, ARENA + x.start) for x in slots]
        for slot, window in zip(slots, self._windows, strict=True):
            device = _function("on_load"), window, _function("on_store"), window
            if status := uclib.uc_mmio_map(self._handle, ARENA + slot.start, len(slot), *device):
                raise unicorn.UcError(status)

    def taken(self) -> tuple[int, int]:
        """The two digests since they were last taken."""
        digests = self.blocks, self.accesses
        self.blocks = self.accesses = 0
        return digests
