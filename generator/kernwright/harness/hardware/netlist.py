"""A design as AND gates and registers, and a simulator for it that knows of unknown values."""

import ctypes
import platform
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernwright.cache import cached
from kernwright.harness.hardware.design import RESULT, Design
from kernwright.harness.toolchain import harness_source, zig_cc

BENCHES = 16  # that run side by side, each with its own inputs and state

# Yosys is slow on single gates, so they come last. A latch, or a loop of gates, is an error.
_EXPORT = (
    "proc -norom; select -assert-none t:$*latch*; opt -fast -nodffe -nosdff; wreduce; opt_clean; memory_map; "
    "techmap t:$pmux t:$neg t:$*sh* t:$mul t:$div t:$mod; setundef -zero; setattr -mod -unset keep_hierarchy; "
    f"flatten -noscopeinfo; opt_clean; dffunmap; simplemap t:$dff; aigmap; write_aiger -ascii -symbols {RESULT}"
)


class Bits(NamedTuple):
    """A port's value."""

    value: int  # 0 where it is unknown
    unknown: int = 0


UNKNOWN = Bits(0, -1)


class Port(NamedTuple):
    start: int
    width: int


def _ports(names: Mapping[int, str]) -> dict[str, Port]:
    """Yosys lists the bits of a port in a row, the lowest first."""
    ports: dict[str, Port] = {}
    for at, bit in sorted(names.items()):
        start, width = ports.get(name := bit.partition("[")[0], (at, 0))
        ports[name] = Port(start, width + 1)
    return ports


class Netlist:
    def __init__(self, design: Design) -> None:
        header, *lines = design.run_yosys("reading", _EXPORT).splitlines()
        inputs, registers, outputs, gates = map(int, header.split()[2:6])
        ends = np.cumsum([inputs, registers, outputs, gates])
        self.next = np.array([line.split()[1] for line in lines[ends[0] : ends[1]]], np.uint32)
        self.shown = np.array(lines[ends[1] : ends[2]], np.uint32)
        self.operands = np.loadtxt(lines[ends[2] : ends[3]], np.uint32, usecols=(1, 2), ndmin=2)
        names: dict[str, dict[int, str]] = {"i": {}, "l": {}, "o": {}}
        for line in lines[ends[3] : lines.index("c")]:
            place, *aliases = line.split()
            names[place[0]][int(place[1:])] = aliases[0]
        self.inputs, self.outputs, self.register_names = _ports(names["i"]), _ports(names["o"]), names["l"]
        self.input_bits = inputs

    def inputs_followed_by(self, output: str) -> set[str]:
        """Those that reach it without a register between."""
        start, width = self.outputs[output]
        first_gate = 1 + self.input_bits + len(self.next)
        waiting, seen = [int(literal) // 2 for literal in self.shown[start : start + width]], set[int]()
        while waiting:
            if (variable := waiting.pop()) not in seen:
                seen.add(variable)
                if variable >= first_gate:
                    waiting += (self.operands[variable - first_gate] // 2).tolist()
        return {name for name, (at, bits) in self.inputs.items() if not seen.isdisjoint(range(at + 1, at + 1 + bits))}


@cache
def _library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(prefix="kernwright-", ignore_cleanup_errors=True) as scratch:
        path = Path(scratch, "gates.so")

        def build() -> bytes:
            flags = ["-O2", "-mcpu=baseline", "-shared", "-nostdlib", "-ffreestanding", "-fno-stack-protector"]
            zig_cc([*flags, harness_source("gates.c"), "-o", path], Path(scratch))
            return path.read_bytes()

        path.write_bytes(cached(("gates", platform.system(), platform.machine()), build))
        return ctypes.CDLL(str(path))


class Simulator:
    """Every register and memory word is unknown at first. A gate is known only if its known inputs decide it."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist
        self._state = np.full(len(netlist.next), (1 << BENCHES) - 1, np.uint32)
        self._values = np.zeros(2 * (1 + netlist.input_bits + len(netlist.next) + len(netlist.operands)), np.uint32)
        arrays = netlist.next, netlist.operands, netlist.shown, self._state, self._values
        counts = netlist.input_bits, len(netlist.next), len(netlist.operands), len(netlist.shown)
        self._graph = (ctypes.c_size_t * 9)(*counts, *(array.ctypes.data for array in arrays))

    def clock(self, inputs: Sequence[Mapping[str, Bits | int] | None]) -> list[dict[str, Bits]]:
        """Returns each bench's outputs before the edge. An input that is not given is unknown."""
        in_bytes, out_bytes = (self._netlist.input_bits + 7) // 8, (len(self._netlist.shown) + 7) // 8
        rows = [0] * (2 * BENCHES)
        for bench, given in enumerate(inputs):
            for name, (start, width) in self._netlist.inputs.items() if given else ():
                bits, mask = (given or {}).get(name, UNKNOWN), (1 << width) - 1
                value, unknown = (bits, 0) if isinstance(bits, int) else bits
                rows[bench] |= ((value | unknown) & mask) << start
                rows[BENCHES + bench] |= (value & ~unknown & mask) << start
        shown = ctypes.create_string_buffer(2 * BENCHES * out_bytes)
        _library().kernwright_clock(self._graph, b"".join(row.to_bytes(in_bytes, "little") for row in rows), shown)
        raw = shown.raw
        rows = [int.from_bytes(raw[at : at + out_bytes], "little") for at in range(0, len(raw), out_bytes)]
        return [
            self._outputs(rows[bench], rows[BENCHES + bench]) if given else {} for bench, given in enumerate(inputs)
        ]

    def _outputs(self, may: int, must: int) -> dict[str, Bits]:
        unknown = may ^ must
        return {
            name: Bits(must >> start & (1 << width) - 1, unknown >> start & (1 << width) - 1)
            for name, (start, width) in self._netlist.outputs.items()
        }

    def may_be_one(self, bench: int) -> NDArray[np.bool_]:
        """For each register."""
        return (self._state >> bench & 1).astype(bool)

    def fill(self, bench: int, is_unknown: bool) -> None:
        """Makes all of a bench's registers unknown, or 0."""
        self._state &= ~np.uint32((1 + (1 << BENCHES)) << bench)
        self._state |= np.uint32(is_unknown << bench)
