"""Runs x86 kernels that this host cannot. Their listing becomes a table of steps, which a C program interprets.

Each kernel's symbol becomes an entry to that program, so the bundle's own glue calls it like the real one.
"""

import struct
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path

from kernwright.cache import cached
from kernwright.harness.toolchain import harness_source
from kernwright.harness.translation import translated
from kernwright.machine.executor import Block, blocks_of
from kernwright.machine.ir import Abi, Mem, Op, Operand, Phys
from kernwright.machine.listing import Listing, Violation
from kernwright.machine.steps import Indexed, Step
from kernwright.targets.x86.instructions import WIDE_INSTRUCTIONS

# As in `interpreter.c`:
_CONTROL = ("trap", "return", "branch_zero", "branch_nonzero", "clear_upper", "address")
_BASES = {"gpr": 16, "vec": 17, "mask": 18, "data": 19}  # beyond the general registers
_SLOT_BYTES = {"gpr": 8, "vec": 64, "mask": 0}
_STEP_BYTES = 56

# The glue clears registers that only AVX-512 has. The interpreter's are no concern of it.
WITHOUT_WIDE_REGISTERS = harness_source("narrow.h")
_ONE_AT_A_TIME = threading.Lock()


@cache
def _numbers() -> dict[Op, int]:
    ops = (op for op in dict.fromkeys(WIDE_INSTRUCTIONS.ops.values()) if op.count and op.meaning not in _CONTROL)
    return {op: number for number, op in enumerate(ops, len(_CONTROL))}


class _Program:
    def __init__(self, listing: Listing, abi: Abi) -> None:
        self._listing, self._abi = listing, abi
        self.data, self._places = bytearray(), dict[object, int]()
        self.steps: list[list[int]] = []
        for symbol, table in listing.tables.items():
            self._place(symbol, table)

    def _place(self, key: str | int, content: bytes) -> None:
        if key not in self._places:
            self._places[key] = len(self.data)
            self.data += content

    def _operand(self, x: Operand | Indexed) -> tuple[int, ...]:
        """Returns a base's number and an offset from it, for each of its parts."""
        if isinstance(x, Indexed):
            return self._operand(x.base) + self._operand(x.indices)
        if isinstance(x, Phys):
            return _BASES[x.bank], x.number * _SLOT_BYTES[x.bank]
        if isinstance(x, Mem):
            return (x.base.number, x.offset) if isinstance(x.base, Phys) else self._in_data(x.symbol, x.offset)
        if isinstance(x, int):
            self._place(x, (x % 2**64).to_bytes(8, "little"))
        return self._in_data(x)

    def _in_data(self, key: object, offset: int = 0) -> tuple[int, int]:
        return _BASES["data"], self._places[key] + offset

    def _step(self, step: Step, distance: int) -> list[int]:
        if step.op.condition == "zero":
            return [_CONTROL.index(step.op.meaning), distance]
        number = _CONTROL.index(step.op.meaning) if step.op.meaning in _CONTROL else _numbers()[step.op]
        return [number, 0, *(word for x, _ in (*step.inputs, *step.outputs) for word in self._operand(x))]

    def _steps(self, blocks: list[Block]) -> Iterator[list[int]]:
        starts = list(accumulate((len(block.steps) for block in blocks), initial=0))
        for start, block in zip(starts, blocks, strict=False):
            for at, (_, step) in enumerate(block.steps, start):
                yield self._step(step, starts[block.destination or 0] - at)

    def add(self, symbol: str) -> int:
        """Returns its first step. A function that cannot be read traps, and the walk says what is wrong with it."""
        first = len(self.steps)
        with suppress(Violation, KeyError):
            self.steps += list(self._steps(blocks_of(self._listing, symbol, WIDE_INSTRUCTIONS, self._abi)))
        self.steps.append([_CONTROL.index("trap")])
        return first


def steps_source(listing: Listing, abi: Abi, scratch: Path) -> Path:
    """Writes what stands in for the listing's `.S` file."""
    program, lines = _Program(listing, abi), [".text"]
    for symbol in listing.functions:
        first = program.add(symbol)
        lines += [f".globl {symbol}", f"{symbol}: movq $program + {_STEP_BYTES * first}, first_step(%rip)"]
        lines += ["movq $data, data_start(%rip)", "jmp interpret"]
    steps = b"".join(struct.pack(f"<{len(step)}i", *step).ljust(_STEP_BYTES, b"\0") for step in program.steps)
    lines += [".section .rodata", ".balign 64", "program:", *_octets(steps), "data:", *_octets(program.data), ""]
    (path := Path(tempfile.mkdtemp(dir=scratch), "steps.S")).write_text("\n".join(lines))
    return path


def _octets(data: bytes | bytearray) -> list[str]:
    return [f".octa 0x{data[at : at + 16][::-1].hex()}" for at in range(0, len(data), 16)]


def interpreter_source(scratch: Path) -> Path:
    def translate() -> bytes:
        operations = translated(WIDE_INSTRUCTIONS, list(_numbers()))
        return harness_source("interpreter.c").read_text().replace("OPERATIONS", operations).encode()

    with _ONE_AT_A_TIME:
        if not (path := scratch / "interpreter.c").exists():
            path.write_bytes(cached("interpreter", translate))
    return path
