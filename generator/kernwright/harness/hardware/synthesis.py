"""What `bench` measures of hardware: area and depth from Yosys, and clocks from simulation."""

import json
import re
from dataclasses import asdict, dataclass
from typing import Any

from kernwright.harness.hardware.design import RESULT, Design

METHOD = (
    "These are figures of open tools: Yosys's synth_xilinx for the 7 series, and a simulation of the gates. A vendor's "
    "tool will differ. Nothing was placed or routed, and no clock rate or energy was measured on any device."
)

# The path through the logic must not run through a register or a memory.
_SYNTHESIS = (
    "synth_xilinx -family xc7 -noiopad -noclkbuf; setattr -mod -unset keep_hierarchy; flatten -noscopeinfo; "
    f"tee -o {RESULT} stat -json; tee -a {RESULT} ltp t:FD* t:SRL* t:RAM* %u %u %n"
)
_LUTS_IN = {
    r"LUT\d|INV|SRL.*|RAM(32|64)X1S": 1,
    r"RAM(32|64)X1D|RAM128X1S": 2,
    r"RAM(32|64)M|RAM128X1D|RAM256X1S": 4,
}


@dataclass(frozen=True)
class ModeTiming:
    """In clocks; a mean where candidates are rejected."""

    mode: int
    name: str
    n: int
    latency: float
    interval: float


@dataclass(frozen=True)
class Area:
    luts: int  # with inverters, and those that serve as memory
    flip_flops: int
    logic_depth: int  # the cells on the longest path between registers or ports; a carry cell for four bits is one
    dsps: int
    block_rams: int
    cells: dict[str, int]


@dataclass
class HardwareReport:
    name: str
    area: Area
    modes: list[ModeTiming]
    method: str = METHOD

    def as_data(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self.area), "modes": list(map(asdict, self.modes)), "method": self.method}


def synthesize(design: Design) -> Area:
    text = design.run_yosys("synthesizing", _SYNTHESIS)
    statistics, end = json.JSONDecoder().raw_decode(text, text.index("{"))
    cells: dict[str, int] = statistics["design"]["num_cells_by_type"]

    def count(pattern: str) -> int:
        return sum(number for kind, number in cells.items() if re.fullmatch(pattern, kind))

    luts = sum(size * count(pattern) for pattern, size in _LUTS_IN.items())
    depth = max(map(int, re.findall(r"length=(\d+)", text[end:])))
    return Area(luts, count("FD.*"), depth, count("DSP.*"), count("RAMB.*"), cells)
