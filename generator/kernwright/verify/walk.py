"""Follows a function along its one path, with known pointers and counters and tainted data.

A kernel's control flow and addresses depend on nothing but its public count, so one walk per count covers every
input: buffer bounds, stack depth, preserved registers, and that no secret reaches a branch or an address.
No instruction table has a division, so a division is refused as an unknown instruction.

A rejection sampler may reveal which candidates it accepts, and nothing else. So an index may depend on sign bits that
were taken from secrets, but on only one for each candidate: code that gives right results has none to spare.
AVX2 takes the signs of 32 bytes for 16 candidates. That the other 16 bytes hold no secret is left to the tests.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from kernwright.contracts import Contract
from kernwright.machine.executor import Block, Executor, Steps, blocks_of
from kernwright.machine.ir import Abi, Mem, Phys
from kernwright.machine.listing import Listing, Statement, Violation, read_listing
from kernwright.machine.steps import MASK, Step
from kernwright.targets.assembly import AssemblyTarget
from kernwright.targets.x86.instructions import RETURN_ADDRESS_BYTES
from kernwright.verify.loops import WORTH_SKIPPING, Lap, advance, steady_stride
from kernwright.verify.state import (
    PUBLIC,
    SECRET,
    STACK,
    UNDEFINED,
    Address,
    Entry,
    Memory,
    Region,
    Registers,
    Signs,
    Value,
    is_secret,
    join,
    join_ignoring_addresses,
)

_BUFFER_ALIGNMENT = 4  # the most that an instruction may rely on
_MAY_INDEX = frozenset({"rejection-pattern", "not-constant-time", "rans"})


@dataclass(frozen=True)
class Finding:
    check: str
    reason: str
    at: Statement | None = None

    @property
    def message(self) -> str:
        return (f"line {self.at.line}, `{self.at.text}`: " if self.at else "") + self.reason


@dataclass(frozen=True)
class Walked:
    stack_bytes: int = 0
    executed: int = 0
    finding: Finding | None = None


def listing_for(source: str, prefix: str, target: AssemblyTarget, abi: Abi) -> Listing:
    listing = read_listing(source, f"{prefix.upper()}_{target.abis[-1].switch}", bool(abi.switch))
    for body in listing.functions.values() if abi.switch else ():
        body[:] = [Statement(line, each) for line, text in body for each in target.expanded(text)]
    return listing


def walk(listing: Listing, symbol: str, contract: Contract, target: AssemblyTarget, abi: Abi, count: int) -> Walked:
    walker = _Walker(listing, contract, target, abi, count)
    try:
        return walker.walk(blocks_of(listing, symbol, target.instruction_set, abi))
    except Violation as violation:
        return Walked(finding=Finding(violation.check, violation.message, violation.at or walker.at))


class _Walker(Executor):
    most_instructions = 200_000_000

    def __init__(self, listing: Listing, contract: Contract, target: AssemblyTarget, abi: Abi, count: int) -> None:
        self._contract, self._target, self._abi, self._tables = contract, target, abi, listing.tables
        self.at: Statement | None = None
        self._may_index = not _MAY_INDEX.isdisjoint(contract.timing_exceptions)
        # Only a kernel that computes indices has a use for an address's bits: it takes one from another.
        self._mixed: Callable[[Sequence[Value]], Value] = join_ignoring_addresses if self._may_index else join
        self._may_leak = "not-constant-time" in contract.timing_exceptions
        self._revealed: set[tuple[int, int]] = set()
        self._signs_taken = self._candidates_left = 0
        self._rejects = "rejection-pattern" in contract.timing_exceptions
        if self._rejects:
            self._candidates_left = contract.parameters[0].bytes_for(count) // contract.parameters[0].item_bytes
        banks = {style.bank: style.names for style in reversed(list(target.instruction_set.styles.values()))}
        places = [Phys(bank, number) for bank, names in banks.items() for number in range(len(names))]
        self._registers = Registers({place: Entry(place) for place in (*places, MASK)})
        self._registers[abi.stack_pointer] = Address(STACK, 0)
        regions = {name: Region(len(data), _BUFFER_ALIGNMENT, False, PUBLIC) for name, data in self._tables.items()}
        for parameter, place in zip(contract.parameters, abi.arguments, strict=False):
            content = SECRET if parameter.secret else PUBLIC
            if parameter.is_buffer:
                alignment = _BUFFER_ALIGNMENT if parameter.is_aligned else 1
                regions[parameter.name] = Region(
                    parameter.bytes_for(count), alignment, parameter.access != "in", content
                )
                self._registers[place] = Address(parameter.name, 0)
            else:
                self._registers[place] = count if parameter.kind == "count" else content
        self._memory = Memory(regions)
        self._flags: Value = UNDEFINED
        self._branches: list[int] = []  # what each has compared with 0
        self._laps: dict[int, list[tuple[int, Lap]]] = {}  # by a loop's last block, each with its place in that list
        self._stack_top = self._deepest = 0
        self._is_upper_dirty = False
        self._skew = RETURN_ADDRESS_BYTES + 16 * count  # of the stack on entry, so that each count tries another

    def walk(self, blocks: Sequence[Block]) -> Walked:
        steps, abi = [each for block in blocks for each in block.steps], self._abi
        for self.at, step in steps:
            self._check_form(step)
        self.at = None
        if not self._target.optional_landing_pad and (not steps or steps[0][1].op.meaning != "landing_pad"):
            raise Violation("hardening", "the function does not begin with a landing pad")
        self._check_return(abi.link if self.run(blocks).op.meaning == "return" else abi.program_counter)
        return Walked(-self._deepest + (0 if abi.link else RETURN_ADDRESS_BYTES), self.executed)

    def _check_form(self, step: Step) -> None:
        abi = self._abi
        if step.op.feature not in self._target.features:
            raise Violation("instructions", "this is not among the instructions allowed on this target")
        if not step.named.isdisjoint(abi.forbidden):
            raise Violation("registers", "this register is reserved for the platform")
        if abi.program_counter and abi.program_counter in step.named and step.op.stack <= 0:
            raise Violation("instructions", "only a pop may name the program counter")

    def execute(self, steps: Steps) -> None:
        registers, mixed, is_dirty = self._registers, self._mixed, self._is_upper_dirty
        for statement, step in steps:
            is_dirty = is_dirty or step.is_wide
            if step.is_plain:
                registers[step.results[0]] = mixed(step.read(registers))
            else:
                self.at, is_dirty = statement, is_dirty and step.op.meaning != "clear_upper"
                self._execute(step)
        self._is_upper_dirty = is_dirty

    def is_zero(self, branch: Statement) -> bool:
        self.at = branch
        if is_secret(self._flags):
            raise Violation("constant time", "a secret reaches a branch")
        if not isinstance(self._flags, int):
            raise Violation("instructions", "the branch depends on something other than a loop counter")
        return self._flags == 0

    def branched(self, block: int, closes_a_loop: bool) -> None:
        assert isinstance(self._flags, int)
        self._branches.append(self._flags)
        if not closes_a_loop or abs(self._flags) < WORTH_SKIPPING or self._rejects:
            self._laps.pop(block, None)
            return
        laps = self._laps.setdefault(block, [])
        stores: list[dict[Any, Value]] = [self._registers, self._memory.stack, self._memory.contents]
        inner = self._branches[laps[-1][0] : -1] if laps else []
        laps[:] = [*laps[-2:], (len(self._branches), Lap(tuple(map(dict, stores)), self._flags, self.executed, inner))]
        if len(laps) < 3 or not (steady := steady_stride(*(lap for _, lap in laps))):
            return
        stride, times = steady
        for store, steps in zip(stores, stride.steps, strict=True):
            advance(store, steps, times)
        self._flags += stride.counter * times
        del self._laps[block]
        self.executed += stride.executed * times

    def _execute(self, step: Step) -> None:
        op, registers = step.op, self._registers
        values = step.read(registers)
        if op.scale and not self._may_index:
            raise Violation("constant time", "its contract does not let it compute an index")
        for operand in step.addressing:
            self._reveal(registers[operand])
        if op.stack < 0:
            self._move_stack(op.stack)
        if step.memory and step.stores:
            self._store(step, step.memory, values)
        elif step.memory and op.meaning == "copy":
            region, offsets = self._locate(step, step.memory, len(step.results))
            for index, result in enumerate(step.results):
                registers[result] = self._memory.load(region, offsets[index], offsets.step)
        else:
            value = self._with_memory(step, step.memory, values) if step.memory else self._compute(step, values)
            if op.sets_flags:
                self._set_flags(value)
            for result in step.results:
                registers[result] = value
        if op.stack > 0 or self._abi.stack_pointer in step.results:
            self._move_stack(max(op.stack, 0))

    def _set_flags(self, value: Value) -> None:
        """Some instructions leave flags as they were, as a shift by 0 does. Only a counter's step sets them all."""
        self._flags = value if isinstance(value, int) else join([value, self._flags if is_secret(self._flags) else 0])

    def _reveal(self, value: Value) -> None:
        """For a value that goes into an address."""
        if isinstance(value, Signs):
            self._candidates_left -= sum(lanes for _, lanes in value - self._revealed)
            self._revealed |= value
            if self._candidates_left < 0:
                raise Violation("constant time", "more than the pattern of rejections reaches an address")
        elif value is SECRET and not self._may_leak:
            raise Violation("constant time", "a secret reaches an address")
        elif value is UNDEFINED or isinstance(value, Entry):
            raise Violation("bounds", "the address is not within any buffer")

    def _compute(self, step: Step, values: Sequence[Value]) -> Value:
        meaning = step.op.meaning
        if meaning == "copy":
            return values[0]
        if meaning in ("add", "sub", "set_top") and isinstance(amount := values[1], int):
            amount = -amount if meaning == "sub" else amount << 16 if meaning == "set_top" else amount
            if isinstance(values[0], int):
                return values[0] + amount
            if isinstance(values[0], Address):
                return Address(values[0].region, values[0].offset + amount)
        if meaning == "address":
            return self._table(str(step.sources[0]))
        if meaning in ("index", "index_shifted") and isinstance(values[0], Address):
            if is_secret(values[1]) and not (self._may_leak or isinstance(values[1], Signs)):
                return SECRET
            if self._may_index:
                self._reveal(values[1])
                return values[0]  # as if the index were 0; the other extreme is left to the guard pages of a real run
        if meaning == "align" and isinstance(values[0], Address) and values[0].region == STACK:
            assert isinstance(values[1], int)
            return Address(STACK, (values[0].offset + self._skew & values[1]) - self._skew)
        if step.op.scale:
            values = [self._looked_up(value) if isinstance(value, Address) else value for value in values]
        mixed = self._mixed([*values, self._flags] if step.op.condition else values)
        if step.signs and self._rejects and mixed is SECRET:
            self._signs_taken += 1
            return Signs({(self._signs_taken, step.signs)})
        return mixed

    def _looked_up(self, table: Address) -> Value:
        if table.region == STACK:
            raise Violation("bounds", "only a buffer or a table may be indexed")
        return self._memory.contents[table.region]

    def _table(self, symbol: str) -> Address:
        if symbol not in self._tables:
            raise Violation("bounds", f"there is no table `{symbol}`")
        return Address(symbol, 0)

    def _locate(self, step: Step, memory: Mem, parts: int) -> tuple[str, range]:
        """The region, and the offsets of the access's equal parts."""
        base = self._registers[memory.base] if memory.base else self._table(memory.symbol)
        if is_secret(base):
            raise Violation("constant time", "a secret reaches an address")
        if not isinstance(base, Address):
            raise Violation("bounds", "the address is not within any buffer")
        region, offset, size = base.region, base.offset + memory.offset, step.op.size or abs(step.op.stack)
        self._memory.check_access(region, offset, size, step.op.align, self._stack_top, step.stores)
        return region, range(offset, offset + size, size // parts)

    def _with_memory(self, step: Step, memory: Mem, operands: Sequence[Value]) -> Value:
        region, offsets = self._locate(step, memory, len(step.results) or 1)
        values = [*operands, self._flags] if step.op.condition else list(operands)
        for offset in offsets:
            values.append(self._memory.load(region, offset, offsets.step))
        return join(values)

    def _store(self, step: Step, memory: Mem, values: Sequence[Value]) -> None:
        region, offsets = self._locate(step, memory, len(values))
        for offset, value in zip(offsets, values, strict=True):
            self._memory.store(region, offset, offsets.step, value if step.op.meaning == "copy" else join([value]))

    def _move_stack(self, distance: int) -> None:
        """It follows every write to the stack pointer."""
        top = self._registers[self._abi.stack_pointer]
        if not isinstance(top, Address) or top.region != STACK:
            raise Violation("stack", "the stack pointer no longer points into the stack")
        self._stack_top = top.offset + distance
        self._registers[self._abi.stack_pointer] = Address(STACK, self._stack_top)
        self._deepest = min(self._deepest, self._stack_top)

    def _check_return(self, return_register: Phys | None) -> None:
        abi, registers = self._abi, self._registers
        if registers[abi.stack_pointer] != Address(STACK, 0):
            raise Violation("stack", "the stack pointer is not restored")
        if abi.link and return_register and registers[return_register] != Entry(abi.link):
            raise Violation("registers", "it does not return to its caller")
        for place in abi.preserved:
            if registers[place] != Entry(place):
                name = self._target.instruction_set.name_of(place)
                raise Violation("registers", f"{name} is not preserved, as {abi.name} requires")
        if self._contract.returns != "void" and join([registers[abi.results[0]]]) is UNDEFINED:
            raise Violation("registers", "the result comes from a register that was never set")
        if self._is_upper_dirty:
            raise Violation("registers", "it returns without vzeroupper")
        if left := self._memory.secret_stack_bytes():
            raise Violation("wiping", f"{left} secret bytes stay on the stack")
