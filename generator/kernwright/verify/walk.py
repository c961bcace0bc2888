"""Follows a function along its one path, with known pointers and counters and tainted data.

A kernel's control flow and addresses depend on nothing but its public count, so one walk per count covers every
input: buffer bounds, stack depth, preserved registers, and that no secret reaches a branch or an address.
No instruction table has a division, so a division is refused as an unknown instruction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kernwright.asm.ir import Instr, Mem, Operand, Phys
from kernwright.contracts import Contract
from kernwright.targets.assembly import AssemblyTarget
from kernwright.targets.target import Abi
from kernwright.verify.listing import Listing, Statement, destination, read_listing
from kernwright.verify.state import STACK, Address, Entry, Memory, Region, Taint, Value, Violation, join

_MOST_STEPS = 200_000_000
_BUFFER_ALIGNMENT = 4  # the most that an instruction may rely on
_RETURN_ADDRESS_BYTES = 8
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


@dataclass(frozen=True, slots=True)
class _Step:
    statement: Statement
    instr: Instr
    sources: tuple[Operand, ...]  # registers and immediates, in order
    results: tuple[Phys, ...]
    memory: Mem | None
    stores: bool
    is_wide: bool
    is_plain: bool  # only moves taint between registers


def listing_for(source: str, prefix: str, target: AssemblyTarget, abi: Abi) -> Listing:
    return read_listing(source, f"{prefix.upper()}_{target.abis[-1].switch}", bool(abi.switch))


def walk(listing: Listing, symbol: str, contract: Contract, target: AssemblyTarget, abi: Abi, count: int) -> Walked:
    if symbol not in listing.functions:
        return Walked(finding=Finding("instructions", "the source has no such function"))
    walker = _Walker(listing, contract, target, abi, count)
    try:
        return walker.run(listing.functions[symbol])
    except Violation as violation:
        return Walked(finding=Finding(violation.check, violation.message, walker.at))


class _Walker:
    def __init__(self, listing: Listing, contract: Contract, target: AssemblyTarget, abi: Abi, count: int) -> None:
        self._contract, self._target, self._abi, self._tables = contract, target, abi, listing.tables
        self.at: Statement | None = None
        self._may_index = not _MAY_INDEX.isdisjoint(contract.timing_exceptions)
        banks = dict(reversed(list(target.instruction_set.styles.values())))
        places = [Phys(bank, number) for bank, names in banks.items() for number in range(len(names))]
        self._registers: dict[Operand, Value] = {place: Entry(place) for place in places}
        self._registers[abi.stack_pointer] = Address(STACK, 0)
        regions = {
            name: Region(len(data), _BUFFER_ALIGNMENT, False, Taint.PUBLIC) for name, data in self._tables.items()
        }
        for parameter, place in zip(contract.parameters, abi.arguments, strict=False):
            content = Taint.SECRET if parameter.secret else Taint.PUBLIC
            if parameter.is_buffer:
                alignment = _BUFFER_ALIGNMENT if parameter.is_aligned else 1
                regions[parameter.name] = Region(
                    parameter.bytes_for(count), alignment, parameter.access != "in", content
                )
                self._registers[place] = Address(parameter.name, 0)
            else:
                self._registers[place] = count if parameter.kind == "count" else content
        self._memory = Memory(regions)
        self._flags: Value = Taint.UNDEFINED
        self._deepest = 0
        self._skew = _RETURN_ADDRESS_BYTES + 16 * count  # of the stack on entry, so that each count tries another

    def run(self, statements: Sequence[Statement]) -> Walked:
        steps, labels = self._decode(statements)
        if self._target.has_landing_pads and (not steps or steps[0].instr.op.meaning != "landing_pad"):
            self.at = None
            raise Violation("hardening", "the function does not begin with a landing pad")
        registers, index, executed, upper_dirty = self._registers, 0, 0, False
        while index < len(steps) and executed < _MOST_STEPS:
            step = steps[index]
            self.at, op = step.statement, step.instr.op
            index, executed, upper_dirty = index + 1, executed + op.count, upper_dirty or step.is_wide
            if step.is_plain:
                registers[step.results[0]] = self._mixed([registers.get(source, 0) for source in step.sources])
            elif op.meaning in ("branch_zero", "branch_nonzero"):
                if self._is_zero() == (op.meaning == "branch_zero"):
                    index = destination(labels, str(step.sources[0]), index)
            elif op.meaning == "clear_upper":
                upper_dirty = False
            else:
                self._execute(step)
                if op.meaning == "return" or self._abi.program_counter in step.results:
                    self._check_return(
                        self._abi.link if op.meaning == "return" else self._abi.program_counter, upper_dirty
                    )
                    return Walked(-self._deepest + _RETURN_ADDRESS_BYTES * (self._abi.link is None), executed)
        raise Violation("instructions", "the function does not return")

    def _decode(self, statements: Sequence[Statement]) -> tuple[list[_Step], Mapping[str, list[int]]]:
        steps: list[_Step] = []
        labels: dict[str, list[int]] = {}
        for statement in statements:
            self.at = statement
            if statement.label:
                labels.setdefault(statement.label, []).append(len(steps))
                continue
            instr = self._target.instruction_set.parse(statement.text)
            if instr is None or instr.op.feature not in self._target.features:
                raise Violation("instructions", f"this is not among the instructions allowed on {self._target.title}")
            named = [x.base if isinstance(x, Mem) else x for x in instr.operands]
            if any(place in named for place in self._abi.forbidden):
                raise Violation("registers", "this register is reserved for the platform")
            steps.append(_decoded(statement, instr, self._abi))
            if self._abi.program_counter in named and instr.op.stack <= 0 and self._abi.program_counter:
                raise Violation("instructions", "only a pop may name the program counter")
        return steps, labels

    def _is_zero(self) -> bool:
        if self._flags is Taint.SECRET:
            raise Violation("constant time", "a secret reaches a branch")
        if not isinstance(self._flags, int):
            raise Violation("instructions", "the branch depends on something other than a loop counter")
        return self._flags == 0

    def _execute(self, step: _Step) -> None:
        op, registers = step.instr.op, self._registers
        values = [registers.get(x, x if isinstance(x, int) else 0) for x in step.sources]
        if op.meaning == "look_up" and not self._may_index:
            raise Violation("constant time", "its contract does not let it compute an index")
        if op.stack < 0:
            self._move_stack(op.stack)
        if op.stack or step.memory:
            values = self._transfer(step, values)
            if op.meaning != "copy":
                values = [join(values)] * len(step.results)
        else:
            values = [self._compute(step, values)] * max(len(step.results), 1)
            if op.flags == "w":
                self._flags = values[0] if isinstance(values[0], int) else join(values)
        registers.update(zip(step.results, values, strict=False))
        self._move_stack(max(op.stack, 0))

    def _compute(self, step: _Step, values: list[Value]) -> Value:
        meaning = step.instr.op.meaning
        if meaning == "copy":
            return values[0]
        if meaning == "address":
            return self._table(str(step.sources[0]))
        if meaning == "index" and self._may_index:
            return values[0]  # as if the index were 0; the other extreme is left to the guard pages of a real run
        if meaning == "align" and isinstance(values[0], Address) and values[0].region == STACK:
            assert isinstance(values[1], int)
            return Address(STACK, (values[0].offset + self._skew & values[1]) - self._skew)
        if meaning in ("add", "sub", "set_top") and isinstance(amount := values[1], int):
            amount = -amount if meaning == "sub" else amount << 16 if meaning == "set_top" else amount
            if isinstance(values[0], int):
                return values[0] + amount
            if isinstance(values[0], Address):
                return Address(values[0].region, values[0].offset + amount)
        return self._mixed([*values, self._flags] if step.instr.op.flags == "r" else values)

    def _mixed(self, values: list[Value]) -> Taint:
        """Only a kernel that computes indices has a use for an address's bits: it takes one from another."""
        return join(x for x in values if type(x) is not Address) if self._may_index else join(values)

    def _table(self, symbol: str) -> Address:
        if symbol not in self._tables:
            raise Violation("bounds", f"there is no table `{symbol}`")
        return Address(symbol, 0)

    def _transfer(self, step: _Step, values: list[Value]) -> list[Value]:
        """Stores `values`, or returns what is loaded, followed by `values`."""
        op, stack_pointer = step.instr.op, self._registers[self._abi.stack_pointer]
        memory, size = step.memory or Mem(self._abi.stack_pointer), op.size or abs(op.stack)
        base = self._registers[memory.base] if memory.base else self._table(memory.symbol)
        if isinstance(base, Address):
            base = Address(base.region, base.offset + memory.offset)
        address = self._memory.locate(base, size, op.align, stack_pointer, step.stores)
        part = size // len(values if step.stores else step.results)
        parts = [Address(address.region, address.offset + at) for at in range(0, size, part)]
        if not step.stores:
            return [*(self._memory.load(at, part) for at in parts), *values]
        for at, value in zip(parts, values, strict=True):
            self._memory.store(at, part, value if op.meaning == "copy" else join([value]))
        return []

    def _move_stack(self, distance: int) -> None:
        top = self._registers[self._abi.stack_pointer]
        if not isinstance(top, Address) or top.region != STACK:
            raise Violation("stack", "the stack pointer no longer points into the stack")
        self._registers[self._abi.stack_pointer] = Address(STACK, top.offset + distance)
        self._deepest = min(self._deepest, top.offset + distance)

    def _check_return(self, return_register: Phys | None, upper_dirty: bool) -> None:
        abi, registers = self._abi, self._registers
        if registers[abi.stack_pointer] != Address(STACK, 0):
            raise Violation("stack", "the stack pointer is not restored")
        if abi.link and return_register and registers[return_register] != Entry(abi.link):
            raise Violation("registers", "it does not return to its caller")
        for place in abi.preserved:
            if registers[place] != Entry(place):
                name = self._target.instruction_set.name_of(place)
                raise Violation("registers", f"{name} is not preserved, as {abi.name} requires")
        if self._contract.returns != "void" and join([registers[abi.results[0]]]) is Taint.UNDEFINED:
            raise Violation("registers", "the result comes from a register that was never set")
        if upper_dirty:
            raise Violation("registers", "it returns without vzeroupper")
        if left := self._memory.secret_stack_bytes():
            raise Violation("wiping", f"{left} secret bytes stay on the stack")


def _decoded(statement: Statement, instr: Instr, abi: Abi) -> _Step:
    op = instr.op
    pairs = list(zip(op.roles, instr.operands, strict=True))
    sources = tuple(x for role, x in pairs if role in "rxi" and not isinstance(x, Mem))
    results = tuple(x for role, x in pairs if role in "wx" and isinstance(x, Phys))
    memory = next((x for x in instr.operands if isinstance(x, Mem)), None)
    is_plain = len(results) == 1 and not (memory or op.meaning or op.flags or abi.stack_pointer in results)
    stores = "s" in op.roles or op.stack < 0
    return _Step(
        statement, instr, sources, results, memory, stores, "ymm" in statement.text or "zmm" in statement.text, is_plain
    )
