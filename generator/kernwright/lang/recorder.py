"""Records a program's statements, and keeps track of its pointers and loops."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from kernwright.contracts import Contract
from kernwright.lang.program import At, Carried, Constants, Pointer, Repeat, Statement, Value
from kernwright.lang.shape import Shape
from kernwright.lang.types import WORD, Vec

if TYPE_CHECKING:
    from kernwright.lang.kernel import Kernel

_ELEMENT_BYTES = {"bytes": 1, "rows": 8, "reals": 8}
_NO_CONTRACT = Contract(name="sketch", summary="", parameters=())


class Recorder:
    def __init__(self, shape: Shape, contract: Contract = _NO_CONTRACT, reorders: bool = False) -> None:
        """If it `reorders`, equal operations merge, and each section runs in an order that needs few registers.

        Otherwise operations reach the scheduler as they were written.
        """
        self.shape, self.contract, self.reorders = shape, contract, reorders
        self.body: list[Statement] = []
        self.stage, self.unit = "", cast(object, None)  # for the values that are made next
        self.fills_stalls = False  # it has no register to spare, so it is scheduled again once it has its registers
        self.lookahead: int | None = None  # of the scheduler, if it should be less than the core allows
        self.has_long_chains = False  # of dependent products; then nothing is scheduled across sections
        self.has_two_streams = False  # its loops hold work for vectors and work for words, to be run side by side
        self._block = self.body
        aliased = {name for pair in contract.may_alias for name in pair}
        self.pointers = {
            each.name: Pointer(
                each.name,
                "shared" if each.name in aliased else each.name,
                _ELEMENT_BYTES.get(each.kind, each.item_bytes),
                each.secret,
            )
            for each in contract.parameters
            if each.is_buffer
        }
        self._moving = list(self.pointers.values())

    def op(self, name: str, type: Vec, *args: Any, has_effect: bool = False) -> Value:
        value = Value(cast("Kernel", self), name, type, args, False, has_effect, self.stage, self.unit)
        for arg in args:
            if (isinstance(arg, Value) and arg.is_secret) or (isinstance(arg, At) and arg.pointer.is_secret):
                value.is_secret = True
        self._block.append(value)
        return value

    def effect(self, name: str, *args: Any, type: Vec = WORD) -> None:
        self.op(name, type, *args, has_effect=True)

    @contextmanager
    def collecting(self, block: list[Statement]) -> Iterator[None]:
        outer, self._block = self._block, block
        yield
        self._block = outer

    def section(self, title: str = "") -> None:
        """Begins a part of the code that is ordered on its own, below a comment if it has a title."""
        self.effect("section", title)

    @contextmanager
    def together(self) -> Iterator[None]:
        """What is built within runs in one piece, in its own order."""
        outer, self.unit = self.unit, self.unit or object()
        yield
        self.unit = outer

    def midway(self, values: list[Value]) -> None:
        """Hints that these values cut the section in two, and that finishing them first may save registers."""
        self.effect("midway", *values)

    def forget_constants(self) -> None:
        """Later code makes its own, so that none holds a register through code that has no use for it."""
        self.effect("forget_constants")

    def at(self, pointer: Pointer, offset: int, size: int, copy: int = 0) -> At:
        return At(pointer, offset, size, pointer.position + offset, copy)

    def _new_pointer(self, op: str, pointer: Pointer, *args: Any) -> Pointer:
        self.effect(op, pointer, *args)
        self._moving.append(pointer)
        return pointer

    def table(self, constants: Constants, word_bytes: int) -> Pointer:
        return self._new_pointer("table", Pointer(constants.purpose, "", word_bytes, False), constants)

    def scratch(self, size: int) -> Pointer:
        """Returns an aligned area of the frame, which the epilogue wipes. There is one, and only its copies move."""
        return self._new_pointer("scratch", Pointer("scratch", "scratch", 1, True), size)

    def copy_pointer(self, pointer: Pointer) -> Pointer:
        return self._new_pointer("copy_pointer", replace(pointer), pointer)

    def indexed(self, pointer: Pointer, index: Value) -> Pointer:
        """Returns a pointer so many elements further on, which is not constant-time."""
        self.reveal(index)
        return self._new_pointer("indexed", replace(pointer, is_indexed=True), pointer, index)

    def reveal(self, value: Value) -> None:
        """Refuses a secret in an address, unless the contract declares it."""
        assert self.contract.timing_exceptions or not value.is_secret, f"a secret is an index in {self.contract.name}"

    def advance(self, pointer: Pointer, distance: int) -> None:
        if distance:
            self.effect("advance", pointer, distance)
            pointer.position += distance

    def move_to(self, pointer: Pointer, position: int) -> None:
        self.advance(pointer, position - pointer.position)

    @contextmanager
    def repeat(
        self,
        count: int | str,
        strides: Mapping[Pointer, int] | None = None,
        carrying: list[Value] | None = None,
        rewinds: bool = False,
    ) -> Iterator[dict[Pointer, int]]:
        """Repeats what is built within: a fixed number of times, or as often as the named parameter says.

        After each iteration, pointers move by their `strides`, to which the body may add. If it `rewinds`, they end
        where they began. The body reads the list `carrying` and puts the next iteration's values in it; afterwards
        the list holds the last ones.
        """
        moves, values = dict(strides or {}), [] if carrying is None else carrying
        if count == 1:
            self.section()
            yield moves
            self.section()
            for pointer, distance in {} if rewinds else moves.items():
                self.advance(pointer, distance)
            return
        initial, starts = values.copy(), {pointer: pointer.position for pointer in self._moving}
        values[:] = current = [self._carried(value) for value in initial]
        with self.collecting(body := list[Statement]()):
            yield moves
            for pointer, distance in moves.items():
                self.advance(pointer, distance)
        final = [self._carried(value) for value in values]
        self._block.append(Repeat(count, body, list(map(Carried, initial, current, values, final))))
        values[:] = final
        if isinstance(count, int):
            for pointer, start in starts.items():
                pointer.position += (count - 1) * (pointer.position - start)
            for pointer, distance in moves.items() if rewinds else ():
                self.advance(pointer, -count * distance)

    def _carried(self, like: Value) -> Value:
        """It may become secret in a later iteration."""
        return Value(cast("Kernel", self), "carried", like.type, (), self.contract.has_secrets, name=like.name)
