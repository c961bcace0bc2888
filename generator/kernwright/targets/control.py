"""Pointers and loops, in terms of the few scalar instructions that every target has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from kernwright.asm.emitter import Emitter
from kernwright.asm.ir import Carry, Function, Instr, Item, Loop, Mem, Phys, Reg
from kernwright.asm.syntax import InstructionSet
from kernwright.contracts import Contract, Parameter

_FIRST_LOOP_LABEL, _FIRST_EXIT_LABEL = 2, 6  # Intel syntax reads `0b` and `1b` as numbers


@dataclass(eq=False)
class Pointer:
    """Pointers of one `space` start at the same place, or apart."""

    reg: Reg | Phys  # the frame's own register cannot move; a copy can
    space: str
    name: str
    element_bytes: int
    moved: int = 0  # bytes from the start of its space, so that the scheduler sees which accesses overlap


@dataclass
class Strides:
    """How far each pointer moves in one iteration of a loop, and the values that the loop carries.

    The body reads `values` and replaces them with the next iteration's. After the loop they are the last.
    """

    values: list[Reg] = field(default_factory=list)
    moves: list[tuple[Pointer, int]] = field(default_factory=list)

    def advance(self, pointer: Pointer, distance: int) -> None:
        self.moves.append((pointer, distance))


class Control(ABC):
    scalar_bank = "gpr"
    frame_register: Phys

    def __init__(self, instruction_set: InstructionSet, contract: Contract) -> None:
        self.code = Emitter(instruction_set, Function(contract.name, []))
        self._scalars: dict[str, Reg] = {}
        self._pointers: dict[str, Pointer] = {}
        self._owed: dict[Pointer, int] = {}  # moves not yet emitted, so that consecutive ones merge
        self._constants: dict[Hashable, Reg] = {}
        aliased = {name for pair in contract.may_alias for name in pair}
        for parameter in contract.parameters:
            reg = self._argument(parameter)
            if not parameter.is_buffer:
                self._scalars[parameter.name] = reg
            else:
                width = {"bytes": 1, "rows": 8, "reals": 8}.get(parameter.kind, parameter.item_bytes)
                space = "shared" if parameter.name in aliased else parameter.name
                self._pointers[parameter.name] = Pointer(reg, space, parameter.name, width)

    def _argument(self, parameter: Parameter) -> Reg:
        self.code.function.arguments.append(Reg(self.scalar_bank))
        return self.code.function.arguments[-1]

    def pointer(self, name: str) -> Pointer:
        return self._pointers[name]

    def scalar(self, name: str) -> Reg:
        return self._scalars[name]

    def _once(self, key: Hashable, make: Callable[[], Reg]) -> Reg:
        """A constant, made ahead of any loop the first time that it is wanted."""
        if key not in self._constants:
            with self.code.outside_loops():
                self._constants[key] = make()
        return self._constants[key]

    def forget_constants(self) -> None:
        """Later code makes its own, so that none holds a register through code that has no use for it."""
        self._constants.clear()

    def scratch(self, size: int) -> Pointer:
        """An area of the function's frame, aligned for vectors, which the epilogue wipes. There is one at most."""
        self.code.function.scratch_bytes = size
        return Pointer(self.frame_register, "scratch", "scratch", 1)

    def advance(self, pointer: Pointer, distance: int) -> None:
        self._owed[pointer] = self._owed.get(pointer, 0) + distance

    def move_to(self, pointer: Pointer, offset: int) -> None:
        """From the start of its space."""
        self._owed[pointer] = offset - pointer.moved

    def copy_pointer(self, pointer: Pointer) -> Pointer:
        self._settle(pointer)
        return replace(pointer, reg=self.code.value("copy", pointer.reg))

    def displaced(self, pointer: Pointer, offsets: Pointer) -> Pointer:
        """A byte pointer, moved by the 64-bit number at `offsets`. That is not constant-time."""
        self._settle(pointer)
        return replace(pointer, reg=self._displaced(pointer.reg, self.address(offsets, 0)))

    @abstractmethod
    def _displaced(self, base: Reg | Phys, offset_at: Mem) -> Reg: ...

    def address(self, pointer: Pointer, offset: int) -> Mem:
        self._settle(pointer)
        base, near = self._reach(pointer, offset)
        return Mem(base, near, space=pointer.space, position=pointer.moved + offset)

    def _reach(self, pointer: Pointer, offset: int) -> tuple[Reg | Phys, int]:
        """A base and an offset that loads and stores can encode."""
        return pointer.reg, offset

    @abstractmethod
    def _move(self, pointer: Pointer, distance: int) -> None: ...

    def _settle(self, *pointers: Pointer) -> None:
        for pointer in pointers:
            if distance := self._owed.pop(pointer, 0):
                self._move(pointer, distance)
                pointer.moved += distance

    def _owe(self, strides: Strides, times: int) -> None:
        for pointer, distance in strides.moves:
            self.advance(pointer, distance * times)

    @contextmanager
    def repeat(self, count: int, rewind: bool = True, carrying: Sequence[Reg] = ()) -> Iterator[Strides]:
        """A counted loop, or plain code if `count` is 1. Afterwards pointers are back at the start if `rewind`."""
        if count == 1:
            strides = Strides(list(carrying))
            yield strides
            self._owe(strides, 0 if rewind else 1)
            return
        with self._loop(self.code.value("constant", count), count, False, carrying) as strides:
            yield strides
        for pointer, distance in strides.moves:
            pointer.moved += (count - 1) * distance
        self._owe(strides, -count if rewind else 0)

    @contextmanager
    def repeat_up_to(self, count: Reg, most: int, carrying: Sequence[Reg] = ()) -> Iterator[Strides]:
        """A loop whose count, possibly 0, is known only at run time."""
        with self._loop(self.code.value("copy", count), most, True, carrying) as strides:
            yield strides

    @contextmanager
    def _loop(self, counter: Reg, trips: int, may_skip: bool, carrying: Sequence[Reg]) -> Iterator[Strides]:
        self._settle(*self._owed)
        label, exit_label = str(_FIRST_LOOP_LABEL + self.code.depth), str(_FIRST_EXIT_LABEL + self.code.depth)
        body: list[Item] = []
        currents, finals = ([Reg(reg.bank) for reg in carrying] for _ in range(2))
        strides = Strides(currents.copy())
        with self.code.collecting(body):
            yield strides
            self._owe(strides, 1)
            self._settle(*self._owed)
        skip = self._skip_if_zero(counter, exit_label) if may_skip else None
        carries = tuple(map(Carry, carrying, currents, strides.values, finals))
        self.code.append(Loop(body, self._latch(counter, label), trips, label, skip, exit_label * may_skip, carries))
        strides.values = finals

    def _skip_if_zero(self, counter: Reg, label: str) -> Instr:
        self.code.emit("compare_constant", counter, 0)
        return self.code.instr("branch_zero", f"{label}f")

    def _latch(self, counter: Reg, label: str) -> list[Instr]:
        return [self.code.instr("count_down", counter, 1), self.code.instr("branch_nonzero", f"{label}b")]
