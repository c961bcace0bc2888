"""Appends instructions to a function."""

from collections.abc import Iterator
from contextlib import contextmanager

from kernwright.machine.ir import Function, Instr, Item, Operand, Reg
from kernwright.machine.syntax import InstructionSet


class Emitter:
    def __init__(self, instruction_set: InstructionSet, function: Function) -> None:
        self.instruction_set, self.function = instruction_set, function
        self._blocks: list[list[Item]] = [function.body]
        self._heading: tuple[str, ...] = ()
        self.stage = ""

    @property
    def depth(self) -> int:
        return len(self._blocks) - 1

    def instr(self, name: str, *operands: Operand) -> Instr:
        return Instr(self.instruction_set.ops[name], operands, stage=self.stage)

    def append(self, item: Item) -> None:
        self._blocks[-1].append(item)

    def emit(self, name: str, *operands: Operand) -> Instr:
        instr = self.instr(name, *operands)
        instr.heading, self._heading = self._heading, ()
        self.append(instr)
        return instr

    def value(self, name: str, *sources: Operand) -> Reg:
        """Emits an instruction whose first operand is a new register, and returns that."""
        result = Reg(self.instruction_set.bank_of(self.instruction_set.ops[name], 0))
        self.emit(name, result, *sources)
        return result

    def heading(self, *lines: str) -> None:
        """Comment lines above the next instruction."""
        self._heading += lines

    def annotate(self, comment: str) -> None:
        """A comment beside the last instruction."""
        last = self._blocks[-1][-1]
        assert isinstance(last, Instr)
        last.comment = comment

    @contextmanager
    def collecting(self, block: list[Item]) -> Iterator[None]:
        self._blocks.append(block)
        try:
            yield
        finally:
            self._blocks.pop()

    @contextmanager
    def outside_loops(self) -> Iterator[None]:
        """What is emitted within lands ahead of the outermost open loop. A heading stays inside."""
        waiting = self._heading if self.depth else ()
        self._heading = self._heading[len(waiting) :]
        with self.collecting(self.function.body):
            yield
        self._heading += waiting
