"""Calls a function as its contract describes it, and notices whatever else the call changes."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from kernwright.contracts import Contract, Parameter
from kernwright.harness.machine import ARENA, Bytes, CrashError, Machine
from kernwright.machine.ir import Abi, Phys

COINS = "kernwright_coins"  # the random source that is linked with a bundle that takes one
_PAINT = 0xA5
_MARGIN = 128
_CALLER_FRAME = 64  # above the stack pointer: arguments that find no register, or Windows' home area
_HOME_AREA = 32

Placement = Literal["end", "start", "skewed"]  # flush against a guard page, or at the weakest alignment allowed
PLACEMENTS: tuple[Placement, ...] = ("end", "start", "skewed")
Arguments = Mapping[str, bytes | int]  # numbers within a buffer have their lowest byte first, whatever the CPU
Layouts = Mapping[str, np.dtype[Any]]  # by type name, the members of a state that a suite looks into
ByteOrder = Literal["little", "big"]


class Linked(bytes):
    """A buffer that begins with machine words, some of which point into it."""

    words: Sequence[tuple[int, bool]]  # a value, and whether it is an offset to be made an address

    @classmethod
    def of(cls, content: bytes, words: Sequence[tuple[int, bool]]) -> "Linked":
        linked = cls(content)
        linked.words = words
        return linked

    def head(self, address: int, word_bytes: int, order: ByteOrder = "little") -> bytes:
        return b"".join((value + address * moves).to_bytes(word_bytes, order) for value, moves in self.words)


def buffer_size(contract: Contract, name: str, arguments: Arguments) -> int:
    if isinstance(data := arguments.get(name), bytes):
        return len(data)
    counts = (arguments[parameter.name] for parameter in contract.parameters if parameter.kind == "count")
    return contract.parameter(name).bytes_for(next((count for count in counts if isinstance(count, int)), 1))


@dataclass
class Outcome:
    outputs: dict[str, bytes]
    returned: int
    stack_bytes: int
    dead_stack: Bytes
    registers: dict[Phys, int]  # those that were read, and hold something new
    faults: list[tuple[str, str]] = field(default_factory=list)  # check, message


class Caller:
    def __init__(self, machine: Machine, abi: Abi, layouts: Layouts | None = None) -> None:
        self.machine, self._abi, self._layouts, self.cpu = machine, abi, layouts or {}, machine.image.cpu
        noise = random.Random(0)
        self._entry_state = {place: noise.getrandbits(8 * size) for place, size in machine.register_bytes.items()}
        self._word = machine.register_bytes[abi.arguments[0]]
        self._kept = dict(abi.preserved) | dict.fromkeys([abi.stack_pointer, *abi.forbidden], self._word)
        self._inspected = (*self._kept, *abi.results)
        self._every_register = (*self._inspected, *machine.register_bytes)

    def call(
        self,
        symbol: str,
        contract: Contract,
        arguments: Arguments,
        placement: Placement = "end",
        aliases: Mapping[str, str] | None = None,
        reads_every_register: bool = False,
    ) -> Outcome:
        """`arguments` holds the inputs; `aliases` maps a buffer's name to that of an earlier one at the same place."""
        memory, abi = self.machine.memory, self._abi
        places = self._place_buffers(contract, arguments, placement, aliases or {})
        before = {name: memory[around.start : around.stop].tobytes() for name, (_, around) in places.items()}
        stack = memory[self.machine.slots[0].start : self.machine.slots[0].stop]
        stack[:] = _PAINT
        registers = self._entry_state | {abi.stack_pointer: ARENA + self.machine.slots[0].stop - _CALLER_FRAME}
        scalars = {"rng": self.machine.image.symbols.get(COINS, (0,))[0], **arguments}
        for index, parameter in enumerate(contract.parameters):
            value = ARENA + places[parameter.name][0].start if parameter.is_buffer else scalars[parameter.name]
            assert isinstance(value, int)
            if index >= len(abi.arguments):
                at = len(stack) - _CALLER_FRAME + (index - len(abi.arguments)) * self._word
                stack[at : at + self._word] = list(value.to_bytes(self._word, self.cpu.byte_order))
            elif parameter.kind == "int32":  # no ABI here promises anything of the upper half
                registers[abi.arguments[index]] = registers[abi.arguments[index]] >> 32 << 32 | value % (1 << 32)
            else:
                registers[abi.arguments[index]] = value

        if symbol not in self.machine.image.symbols:
            raise CrashError(f"the library has no symbol {symbol}")
        wanted = self._every_register if reads_every_register else self._inspected
        after = self.machine.run(self.machine.image.symbols[symbol][0], registers, wanted)

        dead = stack[:-_CALLER_FRAME].copy()
        lowest = int((dead != _PAINT).argmax())
        depth = 0 if dead[lowest] == _PAINT else len(dead) - lowest
        returned = sum(after[place] << 8 * self._word * index for index, place in enumerate(abi.results))
        returned %= 1 << {"int": 32, "size_t": 8 * self._word}.get(contract.returns, 64)
        outcome = Outcome(
            {},
            returned,
            depth,
            dead,
            {place: value for place, value in after.items() if not self._is_restored(place, value)},
        )
        if stack[-_CALLER_FRAME + _HOME_AREA :].tobytes().strip(bytes([_PAINT])):
            outcome.faults.append(("stack", "it wrote into its caller's frame"))
        for place, size in self._kept.items():
            if after[place] != registers[place] and (after[place] ^ registers[place]) % (1 << 8 * size):
                outcome.faults.append(
                    ("registers", f"{self.cpu.name_of(place)} is not preserved, as {abi.name} requires")
                )
        self._collect(contract, places, before, outcome)
        return outcome

    def _is_restored(self, place: Phys, value: int) -> bool:
        """Restoring the preserved part of a vector register zeroes the rest."""
        entry = self._entry_state.get(place, 0)
        return place in self._kept and value in (entry, entry % (1 << 8 * self._kept[place]))

    def _place_buffers(
        self, contract: Contract, arguments: Arguments, placement: Placement, aliases: Mapping[str, str]
    ) -> dict[str, tuple[range, range]]:
        """Where each buffer is, and the painted stretch around it."""
        memory, places = self.machine.memory, {}  # type: (Bytes, dict[str, tuple[range, range]])
        for parameter, slot in zip(
            (p for p in contract.parameters if p.is_buffer), self.machine.slots[1:], strict=False
        ):
            data = arguments.get(parameter.name)
            size = buffer_size(contract, parameter.name, arguments)
            if parameter.name in aliases:
                places[parameter.name] = places[aliases[parameter.name]]
            else:
                skewed = slot.start + _MARGIN + self._weakest_alignment(parameter)
                start = {"end": slot.stop - size, "start": slot.start, "skewed": skewed}[placement]
                around = range(max(start - _MARGIN, slot.start), min(start + size + _MARGIN, slot.stop))
                memory[around.start : around.stop] = _PAINT
                places[parameter.name] = range(start, start + size), around
            if isinstance(data, bytes):
                buffer = places[parameter.name][0]
                head = (
                    data.head(ARENA + buffer.start, self._word, self.cpu.byte_order)
                    if isinstance(data, Linked)
                    else b""
                )
                content = head + self._reordered(parameter, data)[len(head) :]
                memory[buffer.start : buffer.stop] = np.frombuffer(content, dtype=np.uint8)
        return places

    def _reordered(self, parameter: Parameter, data: bytes) -> bytes:
        """From the harness's byte order to the CPU's, or back."""
        if self.cpu.byte_order == "little":
            return data
        sizes = {"rows": 8, "reals": 8, "length": self._word}
        sizes |= dict.fromkeys(("coeffs", "samples", "transformed", "residues", "unsigned"), parameter.item_bytes)
        layout = self._layouts.get(parameter.type_name, np.dtype(f"u{sizes.get(parameter.kind, 1)}"))
        return np.frombuffer(data, layout).byteswap().tobytes()

    def _weakest_alignment(self, parameter: Parameter) -> int:
        if parameter.is_aligned:
            return self.cpu.alignment
        return parameter.item_bytes if parameter.kind == "samples" else 1

    def _collect(
        self,
        contract: Contract,
        places: Mapping[str, tuple[range, range]],
        before: Mapping[str, bytes],
        outcome: Outcome,
    ) -> None:
        memory = self.machine.memory
        writable = {p.name: places[p.name][0] for p in contract.parameters if p.access != "in" or p.kind == "streams"}
        outcome.outputs = {
            name: self._reordered(contract.parameter(name), memory[buffer.start : buffer.stop].tobytes())
            for name, buffer in writable.items()
        }
        for name in (p.name for p in contract.parameters if p.kind == "work" and p.secret):
            if left := len(outcome.outputs[name].translate(None, bytes([0, _PAINT]))):
                outcome.faults.append(("wiping", f"{left} bytes of `{name}` are neither wiped nor untouched"))
        for name, (buffer, around) in places.items():
            is_writable = buffer in writable.values()
            margins = [range(around.start, buffer.start), range(buffer.stop, around.stop)]
            for kept in margins if is_writable else [around]:
                now = memory[kept.start : kept.stop]
                then = before[name][kept.start - around.start : kept.stop - around.start]
                if now.tobytes() != then:
                    offset = int((now != np.frombuffer(then, np.uint8)).argmax()) + kept.start - buffer.start
                    message = f"it changed byte {offset} of `{name}`, which is not its to write"
                    outcome.faults.append(("bounds", message))
