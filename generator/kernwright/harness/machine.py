"""A place to run one image's functions: memory with guard pages, and registers that the caller sets and inspects."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from kernwright.harness.toolchain import Image
from kernwright.machine.ir import Phys

PAGE = 4096
ARENA = 0x2000_0000
_SPARE_STACK_BYTES = 3 * PAGE
BUFFERS = 6
TAKE_LOG = "kernwright_take_log"  # of `templates/harness/trace.c.j2`

Registers = dict[Phys, int]
Bytes = NDArray[np.uint8]


class CrashError(Exception):
    """The function faulted or did not return."""


class Machine(ABC):
    """Slot 0 is the stack, and the others hold buffers. An inaccessible page lies on both sides of each."""

    how: str  # "native" or "emulated"
    register_bytes: Mapping[Phys, int]  # every register that a call starts with, other than stack pointer and link
    memory: Bytes  # from ARENA on
    effort = 0  # of the longest call, which tells a slow one from one that hangs

    def __init__(self, image: Image, buffer_bytes: int, stack_bytes: int) -> None:
        self.image = image
        self.slots: list[range] = []
        for size in [stack_bytes // PAGE * PAGE + _SPARE_STACK_BYTES] + [(buffer_bytes // PAGE + 2) * PAGE] * BUFFERS:
            start = (self.slots[-1].stop if self.slots else 0) + PAGE
            self.slots.append(range(start, start + size))
        self.arena_bytes = self.slots[-1].stop + PAGE

    @abstractmethod
    def run(self, address: int, registers: Registers, wanted: tuple[Phys, ...]) -> Registers:
        """`registers` includes the stack pointer. Returns the `wanted` ones."""

    def close(self) -> None:  # noqa: B027
        pass
