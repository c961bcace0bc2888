"""The record of a target, and the passes from a program to a finished function."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

from kernwright.contracts import Contract
from kernwright.lang.kernel import Kernel
from kernwright.lang.printer import program_lines
from kernwright.lang.shape import ANY_VECTORS, ONE_WORD, WORD_COLUMN_BITS, Shape
from kernwright.machine.allocate import Allocation, RegisterFile, allocate
from kernwright.machine.cores import Core
from kernwright.machine.estimates import Flow, cycles_of, flow_of
from kernwright.machine.fold import fold_loads
from kernwright.machine.ir import Function, Instr, Line, Mem, Op, Phys, flatten, instructions
from kernwright.machine.liveness import remove_dead_code
from kernwright.machine.pair import Pairing, pair_stores
from kernwright.machine.schedule import Policy, schedule
from kernwright.machine.stalls import with_fewer_stalls
from kernwright.machine.syntax import InstructionSet
from kernwright.machine.tables import Table, TablePool
from kernwright.targets.generic.lowering import Lowering
from kernwright.targets.generic.sketch import Sketch

CALL_BYTES = 128  # the allowance for one compiled call level's own frame
GLUE_BYTES = 1024  # and for the frames of templated glue, less its work area, and the registers that kernels save
WIPE_SHIFT = 6  # glue wipes an area in units of 2 to this power, since it may not divide


class Options(NamedTuple):
    """What a spec may say about a CPU, and which pass `--dump` wants to see."""

    sha3: bool = False
    fast_sha3: bool = False
    fpu: bool = False
    reserve_r9: bool = False
    dump: str = ""


@dataclass(frozen=True)
class Frame:
    prologue: list[Line]
    epilogue: list[Line]
    stack_bytes: int  # under the convention that needs most
    executed: int  # under the first convention
    unwiped_bytes: int = 0


@dataclass(frozen=True)
class Compiled:
    """A finished function."""

    contract: Contract
    symbol: str
    text: list[str]  # of its body
    features: frozenset[str]  # that its instructions need
    stack_bytes: int
    unwiped_bytes: int  # of those, how many it leaves to its caller to wipe
    executed: int  # instructions per call, at the largest count
    flow: Flow  # of that call, if its target has cores to model
    spills: int
    profile: Mapping[str, tuple[int, int]]  # by stage, the executed instructions that compute and that touch memory
    dump: list[str]


def count_executed(lines: Sequence[Line]) -> int:
    return sum(line.op.count for line in lines if isinstance(line, Instr))


def _profile(allocation: Allocation) -> dict[str, tuple[int, int]]:
    """An instruction with a memory operand counts twice, unless it only loads or stores."""
    totals: dict[str, tuple[int, int]] = {}
    for instr, weight in instructions(allocation.body):
        computes, touches = totals.get(instr.stage, (0, 0))
        computes += 0 if "l" in instr.op.roles or "s" in instr.op.roles else weight * instr.op.count
        totals[instr.stage] = computes, touches + weight if Mem in map(type, instr.operands) else touches
    return totals


def block_comment(lines: Sequence[str]) -> list[str]:
    return ["/*", *(f" * {line}".rstrip() for line in lines), " */"]


class Target(ABC):
    name: str
    title: str
    suffix: str  # of its source file
    instruction_set: InstructionSet
    policy: Policy | None
    cores: Sequence[Core] = ()  # whose cycles are estimated, since few hosts can time them. The first ranks variants
    registers: RegisterFile
    pairings: ClassVar[Mapping[Op, Pairing]] = {}  # the stores that can be joined two by two
    cpu: str = ""  # the name of the `Cpu` that runs it; any runs C
    host_flags: frozenset[str] = frozenset()  # that Linux lists for a CPU that can run it
    has_doubles = True

    def __init__(self, options: Options) -> None:
        self.options = options

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.options,)

    @classmethod
    def has(cls, contract: Contract) -> bool:
        return cls.has_doubles or not contract.condition

    @abstractmethod
    def shape(self, most_bits: int = ANY_VECTORS) -> Shape:
        """Returns the shape of its widest registers that have at most so many bits, or else of its narrowest."""

    def word_shape(self) -> Shape:
        """Returns the shape of 32-bit words in general registers."""
        return replace(self.shape(ONE_WORD), width=32, column_bits=WORD_COLUMN_BITS)

    @abstractmethod
    def lowering(self, kernel: Kernel, tables: TablePool) -> Lowering: ...

    @abstractmethod
    def render(self, prefix: str, kernels: Sequence[tuple[Compiled, Sequence[str]]], tables: Sequence[Table]) -> str:
        """Returns the source text of these kernels, each below its comment lines."""

    @abstractmethod
    def _argument_places(self, function: Function) -> Sequence[Phys]: ...

    @abstractmethod
    def _frame(self, prefix: str, contract: Contract, allocation: Allocation) -> Frame: ...

    @abstractmethod
    def _text(self, lines: Sequence[Line]) -> Iterator[str]: ...

    def cycles(self, kernel: Compiled) -> dict[str, int]:
        """Returns the modelled cycles of one call at the largest count, by core."""
        return {core.name: cycles_of(kernel.flow, core) for core in self.cores}

    def sketch(self, kernel: Kernel) -> Sketch:
        return Sketch(self.lowering(kernel, TablePool("sketch")))

    def compile(self, prefix: str, kernel: Kernel, tables: TablePool) -> Compiled:
        dump = program_lines(kernel) if self.options.dump == "program" else []

        def after(name: str, lines: Iterator[Line] | list[Line]) -> None:
            if self.options.dump == name:
                dump.extend(self._text([line for line in lines if not isinstance(line, Instr) or line.op.count]))

        function = self.lowering(kernel, tables).lower()
        function.body = remove_dead_code(function.body)
        fold_loads(function)
        if self.pairings and not kernel.reorders:  # such a kernel has a register to spare for the value that waits
            function.body = pair_stores(function.body, self.pairings)
        after("lowered", flatten(function.body))
        if self.policy:
            schedule(function, self.policy)
        after("scheduled", flatten(function.body))
        allocation = allocate(function, self.registers, self._argument_places(function))
        for core in (core for core in self.cores if kernel.fills_stalls and not core.window):
            allocation = replace(allocation, body=with_fewer_stalls(allocation.body, core))
        if self.pairings:
            allocation = replace(allocation, body=pair_stores(allocation.body, self.pairings))
        frame = self._frame(prefix, kernel.contract, allocation)
        body = [line for line in flatten(allocation.body) if not isinstance(line, Instr) or line.op.count]
        after("allocated", lines := [*frame.prologue, *body, *frame.epilogue])
        return Compiled(
            contract=kernel.contract,
            symbol=f"{prefix}_{kernel.contract.name}_{self.name}",
            text=list(self._text(lines)),
            features=frozenset(line.op.feature for line in lines if isinstance(line, Instr)),
            stack_bytes=frame.stack_bytes,
            unwiped_bytes=frame.unwiped_bytes,
            executed=frame.executed + sum(instr.op.count * weight for instr, weight in instructions(allocation.body)),
            flow=[*flow_of([*frame.prologue, *allocation.body, *frame.epilogue])] if self.cores else [],
            spills=allocation.spills,
            profile=_profile(allocation),
            dump=dump,
        )
