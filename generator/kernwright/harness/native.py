"""Runs x86-64 code in a child process that shares its memory with this one."""

import mmap
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from kernwright.harness.machine import ARENA, CrashError, Machine, Registers
from kernwright.harness.toolchain import Image
from kernwright.machine.ir import Phys
from kernwright.targets.x86 import instructions as x86

_STATE = {Phys("gpr", number): 8 for number in range(16)} | {Phys("vec", number): 16 for number in range(16)}
_PLACES = {
    place: slice(end - _STATE[place], end) for place, end in zip(_STATE, accumulate(_STATE.values()), strict=True)
}
_MMAP, _MAP_FIXED = 9, 0x10
_SYSTEM_CALL_REGISTERS = (x86.RAX, x86.RDI, x86.RSI, x86.RDX, x86.R10, x86.R8, x86.R9)
_PATIENCE_SECONDS = 20
_LEAST_SPEED = 20_000_000  # operations in a second


class NativeMachine(Machine):
    register_bytes = {place: size for place, size in _STATE.items() if place != x86.RSP}  # noqa: RUF012

    def __init__(self, image: Image, buffer_bytes: int, stack_bytes: int, launcher: Sequence[str]) -> None:
        super().__init__(image, buffer_bytes, stack_bytes)
        self.how = "emulated" if launcher else "native"
        self._command = [*launcher, str(image.path)]
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        os.posix_fallocate(self._file.fileno(), 0, self.arena_bytes)  # a full disk is an error now, not a signal later
        self.memory = np.frombuffer(mmap.mmap(self._file.fileno(), self.arena_bytes), dtype=np.uint8)
        self._child: subprocess.Popen[bytes] | None = None

    def _start(self) -> None:
        pipe, arena = subprocess.PIPE, self._file.fileno()
        self._child = subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, pass_fds=[arena], bufsize=0,
            cwd=self.image.path.parent,  # where a core file is thrown away
        )  # fmt: skip
        for slot in self.slots:
            access, sharing = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | _MAP_FIXED
            call = (_MMAP, ARENA + slot.start, len(slot), access, sharing, arena, slot.start)
            self._exchange(0, dict(zip(_SYSTEM_CALL_REGISTERS, call, strict=True)))

    def run(self, address: int, registers: Registers, wanted: tuple[Phys, ...]) -> Registers:
        if self._child is None:
            self._start()
        state = self._exchange(address, registers)
        return {place: int.from_bytes(state[_PLACES[place]], "little") for place in wanted}

    def _exchange(self, address: int, registers: Registers) -> bytes:
        child = self._child
        assert child and child.stdin and child.stdout
        state = b"".join([registers.get(place, 0).to_bytes(size, "little") for place, size in _STATE.items()])
        child.stdin.write(state + address.to_bytes(8, "little"))
        answered = select.select([child.stdout], [], [], _PATIENCE_SECONDS + self.effort // _LEAST_SPEED)[0]
        reply: bytes = child.stdout.read(len(state) + 8) if answered else b""
        if not reply:
            status = child.wait() if answered else 0
            self._stop()
            raise CrashError(f"crashed with {signal.Signals(-status).name}" if status < 0 else "did not return")
        return reply

    def _stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child.communicate()
        self._child = None

    def close(self) -> None:
        self._stop()
        self._file.close()
