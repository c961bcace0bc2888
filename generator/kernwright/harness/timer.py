"""Times functions in this process. Contenders take turns, so noise falls on each alike."""

import ctypes
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from kernwright.contracts import Contract
from kernwright.harness import host
from kernwright.harness.calling import COINS, Arguments, Linked, buffer_size
from kernwright.harness.machine import PAGE

MOST_ARGUMENTS = 9
_ROUNDS = 51
_TURN_NANOSECONDS = 150_000
_SETTLING_NANOSECONDS = 1e6
_LONG_TURN_NANOSECONDS = 10e6
_PEER_POLYNOMIALS, _LARGEST_POLYNOMIAL = 8, 1 << 23
_MOST_NANOSECONDS = 10e9  # for all rounds; slow functions get fewer
_FEWEST_ROUNDS = 5

_Name = TypeVar("_Name")


class Turn(NamedTuple):
    """Per call."""

    nanoseconds: float
    ticks: float  # of x86's time-stamp counter; 0 elsewhere


class Timer:
    """A library built with `timer.c`."""

    def __init__(self, library: Path) -> None:
        self._library = ctypes.CDLL(str(library))
        self._repeat = self._library.kernwright_repeat
        self._repeat.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
        self._repeat.restype = ctypes.c_uint64
        self._clear_upper = host.has_flags(frozenset({"avx"}))

    def address(self, symbol: str) -> int:
        return ctypes.cast(self._library[symbol], ctypes.c_void_p).value or 0

    def run(self, address: int, arguments: Sequence[int], calls: int) -> Turn:
        packed = (ctypes.c_size_t * MOST_ARGUMENTS)(*arguments)
        start = time.perf_counter_ns()
        ticks = self._repeat(address, packed, calls, self._clear_upper)
        return Turn((time.perf_counter_ns() - start) / calls, ticks / calls)


class Workspace:
    """One function's buffers, with room and data for a peer that handles several polynomials in a call."""

    def __init__(self, contract: Contract, inputs: Arguments, timer: Timer) -> None:
        largest = max(buffer_size(contract, p.name, inputs) for p in contract.parameters if p.is_buffer)
        # Slots are an odd number of kilobytes, so that no two buffers collide in the CPU's 4 KiB alias check.
        copies = _PEER_POLYNOMIALS if largest <= _LARGEST_POLYNOMIAL else 1
        slot = -(-largest * copies // PAGE) * PAGE + 1024
        self._arena = arena = np.zeros(slot * len(contract.parameters) + PAGE, dtype=np.uint8)
        self._values: dict[str, int] = {}
        self._places: dict[str, slice] = {}
        self._inputs: list[tuple[int, bytes]] = []
        inputs = {"rng": timer.address(COINS), **inputs}
        for index, parameter in enumerate(contract.parameters):
            data, start = inputs.get(parameter.name, b""), -arena.ctypes.data % PAGE + index * slot
            self._values[parameter.name] = data if isinstance(data, int) else arena.ctypes.data + start
            if isinstance(data, bytes):
                head = data.head(arena.ctypes.data + start, 8) if isinstance(data, Linked) else b""
                self._inputs.append((start, (head + data[len(head) :]) * copies))
                self._places[parameter.name] = slice(start, start + buffer_size(contract, parameter.name, inputs))
        self.reset()

    def reset(self) -> None:
        for place in self._places.values():
            self._arena[place] = 0
        for start, data in self._inputs:
            self._arena[start : start + len(data)] = np.frombuffer(data, np.uint8)

    def contents(self) -> dict[str, bytes]:
        return {name: self._arena[place].tobytes() for name, place in self._places.items()}

    def arguments(self, names: Sequence[str] | None = None) -> list[int]:
        return [self._values[name] for name in names or self._values]


class Contender(NamedTuple):
    timer: Timer
    address: int
    arguments: Sequence[int]
    polynomials: int = 1

    def run(self, calls: int) -> Turn:
        return Turn(*(figure / self.polynomials for figure in self.timer.run(self.address, self.arguments, calls)))

    def take_turn(self, calls: int) -> Turn:
        """A short turn is timed only once the CPU has settled: some change their clock with the vectors' width."""
        first = self.run(calls)
        if first.nanoseconds * calls >= _LONG_TURN_NANOSECONDS:
            return first
        settled = time.perf_counter_ns() + _SETTLING_NANOSECONDS - first.nanoseconds * calls
        while time.perf_counter_ns() < settled:
            self.run(calls)
        return self.run(calls)

    def calls_per_turn(self) -> int:
        calls = 1
        for _ in range(4):
            calls = max(int(_TURN_NANOSECONDS / self.timer.run(self.address, self.arguments, calls).nanoseconds), 1)
        return calls


def take_turns(contenders: Mapping[_Name, Contender]) -> dict[_Name, list[Turn]]:
    calls = {name: contender.calls_per_turn() for name, contender in contenders.items()}
    rounds: list[dict[_Name, Turn]] = []
    end = time.perf_counter_ns() + _MOST_NANOSECONDS
    while len(rounds) < (_ROUNDS if time.perf_counter_ns() < end else _FEWEST_ROUNDS):
        rounds.append({name: contender.take_turn(calls[name]) for name, contender in contenders.items()})
    return {name: [turns[name] for turns in rounds] for name in contenders}
