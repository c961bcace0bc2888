"""Runs code in Unicorn, and can record what it executes and touches."""

import ctypes
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import unicorn
from unicorn import arm64_const as a64
from unicorn import arm_const as a32
from unicorn import riscv_const as riscv
from unicorn import x86_const as x86
from unicorn.unicorn_py3.unicorn import uclib

from kernwright.harness import host
from kernwright.harness.hooks import Hooks
from kernwright.harness.machine import ARENA, PAGE, TAKE_LOG, CrashError, Machine, Registers
from kernwright.harness.toolchain import Image
from kernwright.machine.ir import Phys

_STOP = 0x1000_0000
_PATIENCE_SECONDS = 10  # of CPU time
_LEAST_SPEED = 1_000_000  # operations in a second
_IT_STATE = 0x0600FC00
_SSE_ENABLED = 1 << 9
_WIDEST_REGISTER = 16  # bytes

Tracing = Literal["blocks", "accesses"] | None  # accesses come with blocks, and take much longer


@dataclass(frozen=True)
class _Architecture:
    number: int
    mode: int
    registers: dict[Phys, tuple[int, int]]  # Unicorn's number and the size in bytes
    stack_pointer: int
    link: int | None  # None: a call pushes its return address
    program_counter: int


def _bank(module: Any, stem: str, bank: str, numbers: range, size: int) -> dict[Phys, tuple[int, int]]:
    return {Phys(bank, number): (getattr(module, f"{stem}{number}"), size) for number in numbers}


_X86_LEGACY = {0: "AX", 1: "CX", 2: "DX", 3: "BX", 5: "BP", 6: "SI", 7: "DI"}
_ARCHITECTURES = {
    "aarch64": _Architecture(
        unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM,
        _bank(a64, "UC_ARM64_REG_X", "gpr", range(30), 8) | _bank(a64, "UC_ARM64_REG_Q", "vec", range(32), 16),
        a64.UC_ARM64_REG_SP, a64.UC_ARM64_REG_LR, a64.UC_ARM64_REG_PC,
    ),
    "thumb": _Architecture(
        unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB,
        _bank(a32, "UC_ARM_REG_R", "gpr", range(13), 4) | _bank(a32, "UC_ARM_REG_S", "fpr", range(32), 4),
        a32.UC_ARM_REG_SP, a32.UC_ARM_REG_LR, a32.UC_ARM_REG_PC,
    ),
    "riscv32": _Architecture(
        unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32, _bank(riscv, "UC_RISCV_REG_X", "gpr", range(3, 32), 4),
        riscv.UC_RISCV_REG_SP, riscv.UC_RISCV_REG_RA, riscv.UC_RISCV_REG_PC,
    ),
    # Unicorn has no AVX, so it runs compiled C, and the interpreter.
    "x86_64": _Architecture(
        unicorn.UC_ARCH_X86, unicorn.UC_MODE_64,
        {Phys("gpr", number): (getattr(x86, f"UC_X86_REG_R{name}"), 8) for number, name in _X86_LEGACY.items()}
        | _bank(x86, "UC_X86_REG_R", "gpr", range(8, 16), 8) | _bank(x86, "UC_X86_REG_XMM", "vec", range(16), 16),
        x86.UC_X86_REG_RSP, None, x86.UC_X86_REG_RIP,
    ),
}  # fmt: skip

# The oldest that is claimed, so that a newer instruction faults. The Cortex-M33 is the nearest to the M23.
_MODELS = {
    **dict.fromkeys(("aarch64", "aarch64_be"), a64.UC_CPU_ARM64_A57),
    "cortex_m4": a32.UC_CPU_ARM_CORTEX_M4,
    "cortex_m3": a32.UC_CPU_ARM_CORTEX_M3,
    "cortex_m23": a32.UC_CPU_ARM_CORTEX_M33,
    "cortex_m0plus": a32.UC_CPU_ARM_CORTEX_M0,
    "riscv32": riscv.UC_CPU_RISCV32_SIFIVE_E31,
    "x86_64": x86.UC_CPU_X86_QEMU64,
}


@dataclass
class Trace:
    """Of the last call."""

    blocks: list[tuple[int, int]] = field(default_factory=list)  # address, size
    accesses: list[tuple[int, int, int]] = field(default_factory=list)  # kind, address, size
    digests: tuple[int, int] = (0, 0)  # in place of those two lists, where the host can trace from C

    def branches_like(self, other: "Trace") -> bool:
        return (self.blocks, self.digests[0]) == (other.blocks, other.digests[0])


class _BatchReader:
    """Unicorn's binding takes longer to read the registers one by one than a short function takes to run."""

    def __init__(self, numbers: Sequence[int]) -> None:
        self._values = [ctypes.create_string_buffer(_WIDEST_REGISTER) for _ in numbers]
        self._numbers = (ctypes.c_int * len(numbers))(*numbers)
        self._pointers = (ctypes.c_void_p * len(numbers))(*map(ctypes.addressof, self._values))

    def read(self, engine: Any) -> list[int]:
        if status := uclib.uc_reg_read_batch(engine._uch, self._numbers, self._pointers, len(self._values)):
            raise unicorn.UcError(status)
        return [int.from_bytes(value.raw, "little") for value in self._values]


class EmulatedMachine(Machine):
    how = "emulated"

    def __init__(
        self, image: Image, buffer_bytes: int, stack_bytes: int, traces: Tracing = None, sha3: bool = False
    ) -> None:
        super().__init__(image, buffer_bytes, stack_bytes)
        self._architecture = cpu = _ARCHITECTURES[image.cpu.architecture]
        self._thumb = image.cpu.architecture == "thumb"
        self.register_bytes = {place: size for place, (_, size) in cpu.registers.items()}
        self.memory = np.zeros(self.arena_bytes, dtype=np.uint8)
        self.trace = Trace()
        self._numbers = {place: number for place, (number, _) in cpu.registers.items()}
        self._numbers[image.cpu.abi.stack_pointer] = cpu.stack_pointer
        self._readers: dict[tuple[Phys, ...], _BatchReader] = {}
        self._snapshot: Any = None
        self._first_registers: Registers = {}
        order = unicorn.UC_MODE_BIG_ENDIAN if image.cpu.byte_order == "big" else unicorn.UC_MODE_LITTLE_ENDIAN
        self._engine = engine = unicorn.Uc(cpu.number, cpu.mode | order)
        has_sha3 = sha3 and image.cpu.architecture == "aarch64"
        engine.ctl_set_cpu_model(a64.UC_CPU_ARM64_MAX if has_sha3 else _MODELS[image.cpu.name])
        engine.ctl_set_tcg_buffer_size(32 << 20)
        if image.cpu.architecture == "x86_64":
            engine.reg_write(x86.UC_X86_REG_CR4, engine.reg_read(x86.UC_X86_REG_CR4) | _SSE_ENABLED)
        # The x86 dispatcher remembers the CPU, and a trace of calls keeps a log.
        writable = unicorn.UC_PROT_WRITE if image.cpu.architecture == "x86_64" or TAKE_LOG in image.symbols else 0
        end = max(start + len(data) for start, data in image.segments)
        first = min(start for start, _ in image.segments) // PAGE * PAGE
        for start, size in ((first, -(-(end - first) // PAGE) * PAGE), (_STOP, PAGE)):
            engine.mem_map(start, size, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC | writable)
        for start, data in image.segments:
            engine.mem_write(start, data)
        self._hooks = Hooks(engine, a32.UC_ARM_REG_EPSR if self._thumb else 0, _IT_STATE) if host.host_cpu() else None
        self._map_arena(traces)
        self._deadline, self._is_closed = float("inf"), threading.Event()
        self._watchdog = threading.Thread(target=self._stop_endless_calls, daemon=True)
        self._watchdog.start()

    def _map_arena(self, traces: Tracing) -> None:
        engine, start = self._engine, self.memory.ctypes.data
        if traces == "accesses" and self._hooks:
            self._hooks.map_and_trace(start, self.slots)
            return
        for slot in self.slots:
            access = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
            engine.mem_map_ptr(ARENA + slot.start, len(slot), access, start + slot.start)
        if traces:
            engine.hook_add(unicorn.UC_HOOK_BLOCK, self._on_block)
        if traces == "accesses":
            engine.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, self._on_access)

    def _stop_endless_calls(self) -> None:
        """Unicorn's own limit, on the count of instructions, would make every call several times slower."""
        while not self._is_closed.wait(1):
            if time.process_time() > self._deadline:
                self._engine.emu_stop()

    def close(self) -> None:
        self._is_closed.set()
        self._watchdog.join()

    def _on_block(self, engine: Any, address: int, size: int, _: object) -> None:
        self.trace.blocks.append((address, size))

    def _on_access(self, engine: Any, kind: int, address: int, size: int, *_: object) -> None:
        self.trace.accesses.append((kind, address, size))
        # Under a hook on an access, Unicorn leaks the state of a Thumb IT block into a later one unless it is cleared.
        if self._thumb and (status := engine.reg_read(a32.UC_ARM_REG_EPSR)) & _IT_STATE:
            engine.reg_write(a32.UC_ARM_REG_EPSR, status & ~_IT_STATE)

    def run(self, address: int, registers: Registers, wanted: tuple[Phys, ...]) -> Registers:
        cpu, engine = self._architecture, self._engine
        numbers = self._numbers
        self.trace = Trace()
        # Writing registers one by one is slow, so each call starts from a snapshot of the first.
        if self._snapshot:
            engine.context_restore(self._snapshot)
        for place, value in registers.items():
            if self._first_registers.get(place) != value:
                engine.reg_write(numbers[place], value)
        if not self._snapshot:
            self._snapshot, self._first_registers = engine.context_save(), registers
        if cpu.link is None:
            top = registers[self.image.cpu.abi.stack_pointer] - 8
            engine.mem_write(top, _STOP.to_bytes(8, "little"))
            engine.reg_write(cpu.stack_pointer, top)
        else:
            engine.reg_write(cpu.link, _STOP | self._thumb)
        self._deadline = time.process_time() + _PATIENCE_SECONDS + self.effort / _LEAST_SPEED
        try:
            engine.emu_start(address, _STOP)
        except unicorn.UcError as error:
            raise CrashError(f"crashed: {error}") from None
        finally:
            self._deadline = float("inf")
        if engine.reg_read(cpu.program_counter) != _STOP:
            raise CrashError("did not return")
        if self._hooks:
            self.trace.digests = self._hooks.taken()
        if wanted not in self._readers:
            self._readers[wanted] = _BatchReader([numbers[place] for place in wanted])
        return dict(zip(wanted, self._readers[wanted].read(engine), strict=True))
