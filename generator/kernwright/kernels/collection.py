"""The kernels that one target's templated glue calls, and the stack that this glue needs."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from kernwright.asm.copies import drop_copies
from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract, buffer, count, internal
from kernwright.targets.c.target import CALL_BYTES, GLUE_BYTES, wiped_bytes
from kernwright.targets.numbers import Numbers
from kernwright.targets.target import Kernel, Target

WIPE_UNIT = 64
_MOST_WIPED_UNITS = 256
_M4_GLUE_BYTES = 384  # twice an optimising compiler's frames and saved registers: a wipe is halved on a Cortex-M


class GlueStack(NamedTuple):
    deepest: int  # below an entry point's own frame
    facts: dict[str, Any]  # for `bundle/stack_wipe.c.j2`


def glue_stack(target: Target, kernels: Iterable[Kernel], in_frames: int) -> GlueStack:
    """`in_frames` are bytes of the glue's own arrays, twice over if they must be wiped on a Cortex-M."""
    largest = max(kernels, key=lambda kernel: kernel.stack_bytes)
    wiped = in_frames + (_M4_GLUE_BYTES if target.name == "m4" else GLUE_BYTES)
    wiped += wiped_bytes(largest) * (target.name == "c")
    wiped += -wiped % 64
    deepest = wiped + GLUE_BYTES + CALL_BYTES + largest.stack_bytes * (target.name != "c")
    facts = {"wiped_bytes": wiped, "unoptimised_bytes": wiped + GLUE_BYTES}
    return GlueStack(deepest // (2 if target.name == "m4" else 1), facts)


class Collection:
    def __init__(self, prefix: str, target: Target) -> None:
        self.prefix, self.target = prefix, target
        self.tables = TablePool(f"{prefix}_{target.name}")
        self.kernels: dict[str, Kernel] = {}

    def probe(self, most_bits: int = 512) -> Numbers:
        """For asking about the target."""
        contract = Contract(name="probe", summary="", parameters=())
        return self.target.for_vectors(most_bits).numbers(contract, TablePool("probe"))

    def add(self, contract: Contract, emit: Callable[[Numbers], None], most_bits: int = 512) -> None:
        """A kernel that this target cannot have is left out."""
        if contract.exists_on(self.target.name):
            target = self.target.for_vectors(most_bits)
            emit(numbers := target.numbers(contract, self.tables))
            drop_copies(numbers.code.function)
            self.kernels[contract.name] = target.finish(self.prefix, contract, numbers.code.function)

    def add_wipe(self, condition: str = "") -> None:
        """For `bundle/wipe_area.c.j2`."""

        def emit(numbers: Numbers) -> None:
            area = numbers.rows.pointer("area")
            with numbers.rows.repeat_up_to(numbers.rows.scalar("units"), _MOST_WIPED_UNITS) as loop:
                for offset in range(0, WIPE_UNIT, numbers.vector_bytes):
                    numbers.wipe(area, offset)
                loop.advance(area, WIPE_UNIT)

        parameters = buffer("area", WIPE_UNIT, "out", repeated=True), count("units", _MOST_WIPED_UNITS)
        self.add(internal("wipe", f"Zeroes units of {WIPE_UNIT} bytes.", *parameters, condition=condition), emit)


def round_up(size: int, unit: int) -> int:
    return size + -size % unit
