"""Runs a function of a listing. A subclass says what the values are: taint, or terms, which may all be constants."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from kernwright.machine.ir import Abi, Phys
from kernwright.machine.listing import Listing, Statement, Violation
from kernwright.machine.steps import Step, step_of
from kernwright.machine.syntax import InstructionSet

Steps = Sequence[tuple[Statement, Step]]


@dataclass
class Block:
    """Only its last step may branch or return."""

    steps: list[tuple[Statement, Step]] = field(default_factory=list)
    instructions: int = 0
    destination: int | None = None  # a block's number
    returns: bool = False


@lru_cache(maxsize=1 << 16)
def _step(text: str, instruction_set: InstructionSet, stack_pointer: Phys) -> Step | None:
    instr = instruction_set.parse(text)
    return step_of(instr, instruction_set.bits_of(instr.op), stack_pointer) if instr else None


@lru_cache(maxsize=64)
def blocks_of(listing: Listing, symbol: str, instruction_set: InstructionSet, abi: Abi) -> list[Block]:
    if symbol not in listing.functions:
        raise Violation("instructions", "the source has no such function")
    blocks, labels = [Block()], dict[str, list[int]]()
    for statement in listing.functions[symbol]:
        if statement.label:
            labels.setdefault(statement.label, []).append(len(blocks))
            blocks.append(Block())
            continue
        if (step := _step(statement.text, instruction_set, abi.stack_pointer)) is None:
            raise Violation("instructions", "this is not among the instructions allowed on this target", statement)
        (block := blocks[-1]).steps.append((statement, step))
        block.instructions += step.op.count
        block.returns = step.op.meaning == "return" or abi.program_counter in step.results
        if block.returns or step.op.condition == "zero":
            blocks.append(Block())
    for number, block in enumerate(blocks):
        if block.steps and block.steps[-1][1].op.condition == "zero":
            block.destination = _destination(labels, *block.steps[-1], number)
    return blocks


def _destination(labels: Mapping[str, list[int]], statement: Statement, step: Step, number: int) -> int:
    """Numeric labels repeat: `2b` is the nearest 2 backwards, and `2f` the nearest forwards."""
    reference = str(step.sources[0])
    places = labels.get(reference[:-1], [])
    found = [at for at in places if at <= number][-1:] if reference[-1] == "b" else [at for at in places if at > number]
    if not found:
        raise Violation("instructions", "the branch has no label to go to", statement)
    return found[0]


class Executor(ABC):
    most_instructions: int
    executed = 0

    def run(self, blocks: Sequence[Block]) -> Step:
        """Returns the step that left the function."""
        number, left = 0, self.most_instructions
        while number < len(blocks) and left > 0:
            block = blocks[number]
            self.execute(block.steps if block.destination is None else block.steps[:-1])
            self.executed, left = self.executed + block.instructions, left - block.instructions
            if block.returns:
                return block.steps[-1][1]
            following = number + 1
            if block.destination is not None:
                statement, step = block.steps[-1]
                if self.is_zero(statement) == (step.op.meaning == "branch_zero"):
                    following = block.destination
                self.branched(number, closes_a_loop=following <= number)
            number = following
        raise Violation("instructions", "the function does not return")

    @abstractmethod
    def execute(self, steps: Steps) -> None: ...

    @abstractmethod
    def is_zero(self, branch: Statement) -> bool: ...

    def branched(self, block: int, closes_a_loop: bool) -> None:  # noqa: B027
        """May skip iterations."""
