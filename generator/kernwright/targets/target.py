"""What every target provides, and the steps from virtual registers to finished instructions."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kernwright.arithmetic.modular import Modular
from kernwright.asm.allocate import Allocation, RegisterFile, allocate
from kernwright.asm.fold import fold_loads
from kernwright.asm.ir import Function, Instr, Line, Mem, Phys, flatten, instructions
from kernwright.asm.liveness import remove_dead_code
from kernwright.asm.schedule import Core, schedule
from kernwright.asm.syntax import InstructionSet
from kernwright.asm.tables import Table, TablePool
from kernwright.contracts import Contract
from kernwright.targets.integers import Integers
from kernwright.targets.lanes import Lanes
from kernwright.targets.numbers import Numbers
from kernwright.targets.rows import Rows
from kernwright.targets.shape import Shape


@dataclass(frozen=True)
class Abi:
    name: str
    arguments: Sequence[Phys]
    results: Sequence[Phys]
    preserved: Mapping[Phys, int]  # how many of its low bytes the caller may rely on
    stack_pointer: Phys
    link: Phys | None = None  # None: the call pushes the return address
    program_counter: Phys | None = None  # where a function can return by loading it
    forbidden: Sequence[Phys] = ()
    switch: str = ""  # the macro, less the bundle's prefix, that selects it in the source


@dataclass(frozen=True)
class Frame:
    prologue: list[Line]
    epilogue: list[Line]
    stack_bytes: int  # under the convention that needs most
    executed: int  # under the first convention


@dataclass(frozen=True)
class Kernel:
    contract: Contract
    symbol: str
    lines: list[Line]
    stack_bytes: int
    executed: int  # instructions per call, at the largest count
    spills: int
    profile: Mapping[str, tuple[int, int]]  # by stage, the executed instructions that compute and that touch memory


def count_executed(lines: Sequence[Line]) -> int:
    return sum(line.op.count for line in lines if isinstance(line, Instr))


def _profile(allocation: Allocation) -> dict[str, tuple[int, int]]:
    """An instruction with a memory operand counts twice, unless it only loads or stores."""
    totals: dict[str, tuple[int, int]] = {}
    for instr, weight in instructions(allocation.body):
        computes, touches = totals.get(instr.stage, (0, 0))
        computes += weight * instr.op.count * {"l", "s"}.isdisjoint(instr.op.roles)
        totals[instr.stage] = computes, touches + weight * any(isinstance(x, Mem) for x in instr.operands)
    return totals


def block_comment(lines: Sequence[str]) -> list[str]:
    return ["/*", *(f" * {line}".rstrip() for line in lines), " */"]


class Target(ABC):
    name: str
    title: str
    instruction_set: InstructionSet
    core: Core | None
    registers: RegisterFile
    suffix: str  # of its source file

    @abstractmethod
    def modular(self, q: int, lane_bits: int) -> Modular: ...

    @abstractmethod
    def shape(self, lane_bits: int, most_lanes: int) -> Shape: ...

    def for_vectors(self, most_bits: int) -> "Target":
        """What builds and finishes this target's kernels whose vectors may not be longer."""
        return self

    @abstractmethod
    def lanes(self, contract: Contract, modular: Modular, tables: TablePool, most_lanes: int) -> Lanes:
        """A new function to build into, with vectors of at most `most_lanes` lanes."""

    @abstractmethod
    def rows(self, contract: Contract, tables: TablePool) -> Rows:
        """A new function to build into, on rows of bits."""

    @abstractmethod
    def integers(self, rows: Rows, bits: int) -> Integers:
        """Its rows as lanes of at least this many bits."""

    def words(self, contract: Contract, tables: TablePool) -> Rows:
        """Like `rows`, with rows of one word."""
        return self.rows(contract, tables)

    @abstractmethod
    def numbers(self, contract: Contract, tables: TablePool) -> Numbers:
        """A new function to build into, on 32-bit numbers."""

    @abstractmethod
    def render(self, prefix: str, kernels: Sequence[tuple[Kernel, Sequence[str]]], tables: Sequence[Table]) -> str:
        """The source text of these kernels, each below its comment lines."""

    @abstractmethod
    def _argument_places(self, function: Function) -> Sequence[Phys]: ...

    @abstractmethod
    def _frame(self, prefix: str, contract: Contract, allocation: Allocation) -> Frame: ...

    def finish(self, prefix: str, contract: Contract, function: Function) -> Kernel:
        function.body = remove_dead_code(function.body)
        fold_loads(function)
        if self.core:
            schedule(function, self.core)
        allocation = allocate(function, self.registers, self._argument_places(function))
        frame = self._frame(prefix, contract, allocation)
        body = [line for line in flatten(allocation.body) if not isinstance(line, Instr) or line.op.count]
        executed = frame.executed + sum(instr.op.count * weight for instr, weight in instructions(allocation.body))
        lines = [*frame.prologue, *body, *frame.epilogue]
        symbol = f"{prefix}_{contract.name}_{self.name}"
        return Kernel(contract, symbol, lines, frame.stack_bytes, executed, allocation.spills, _profile(allocation))
