"""The vectors of a bundle's testbench."""

from kernwright.families.accelerator.model.methods import METHODS, PROGRAMMED_MODE, Method
from kernwright.families.accelerator.model.packets import Beat, answer_to, beats_of
from kernwright.families.accelerator.model.streams import Dice, drawn_program, shortest_input
from kernwright.families.accelerator.spec import AcceleratorSpec

_MOST_PROGRAMMED_N = 100
_JOB, _WRITE = 0, 1


def testbench_vectors(spec: AcceleratorSpec) -> dict[str, list[str]]:
    """Returns the lines of each file. Every mode gets enough input, too little and too much."""
    dice, bus_bytes = Dice("testbench"), 2 * spec.lanes
    lines: dict[str, list[str]] = {"commands": [], "input": [], "output": []}

    def line(beat: Beat) -> str:
        return f"{2 * beat.user + beat.last:x}_{beat.keep:0{bus_bytes // 4}x}_{beat.data:0{2 * bus_bytes}x}"

    def add_jobs(mode: int, method: Method | None) -> None:
        data = shortest_input(method, dice) if method else dice.bytes(1)
        surplus = shortest_input(method, dice, has_edges=True) + dice.bytes(2 * bus_bytes) if method else b""
        for each in (data, data[: len(data) * 2 // 3], surplus):
            lines["commands"].append(f"{_JOB}_000_{mode:08x}")
            lines["input"] += map(line, beats_of(each, bus_bytes))
            lines["output"] += map(line, answer_to(method, each, bus_bytes))

    for number, mode in enumerate(spec.modes):
        add_jobs(number, Method.of(mode))
    add_jobs(PROGRAMMED_MODE, None)  # a programmable core has no parameters yet
    for method in range(len(METHODS)) if spec.programmable else ():
        program = drawn_program(method, _MOST_PROGRAMMED_N, dice)
        lines["commands"] += [f"{_WRITE}_{address:03x}_{word:08x}" for address, word in program.writes()]
        add_jobs(PROGRAMMED_MODE, program.as_method())
    return lines
