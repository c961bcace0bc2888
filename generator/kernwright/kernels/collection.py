"""One target's kernels as a family adds them, and the stack that the glue around them needs."""

from collections.abc import Callable, Iterable
from textwrap import wrap
from typing import Any, NamedTuple

from kernwright.arithmetic.modular import Modular
from kernwright.asm.copies import drop_copies
from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract, buffer, count, internal
from kernwright.kernels.design import TargetCode
from kernwright.targets.c.target import CALL_BYTES, GLUE_BYTES, wiped_bytes
from kernwright.targets.lanes import Lanes
from kernwright.targets.numbers import Numbers
from kernwright.targets.rows import Rows
from kernwright.targets.target import Kernel, Target

WIPE_UNIT = 64
_MOST_WIPED_UNITS = 256
_M4_GLUE_BYTES = 384  # twice an optimising compiler's frames and saved registers: a wipe is halved on a Cortex-M
_NOTE_COLUMNS = 116
SHORT_VECTOR_BITS = 256  # for the kernels that move data across a vector

Builder = Callable[[Lanes], str | None]
LaneKernel = tuple[Contract, Builder]


class GlueStack(NamedTuple):
    stated_bytes: int  # of an entry point, less a work area in its own frame
    facts: dict[str, Any]  # for `bundle/stack_wipe.c.j2`


class Collection:
    """A function that emits a kernel may return its method in words, for the comment above it."""

    def __init__(self, prefix: str, target: Target) -> None:
        self.prefix, self.target = prefix, target
        self.tables = TablePool(f"{prefix}_{target.name}")
        self.kernels: dict[str, Kernel] = {}
        self.notes: dict[str, list[str]] = {}
        self._methods: dict[str, str] = {}

    def probe(self, most_bits: int = 512) -> Numbers:
        """For asking about the target."""
        contract = Contract(name="probe", summary="", parameters=())
        return self.target.for_vectors(most_bits).numbers(contract, TablePool("probe"))

    def add_on_numbers(self, contract: Contract, emit: Callable[[Numbers], str | None], most_bits: int = 512) -> None:
        """A kernel that this target cannot have is left out."""
        if contract.exists_on(self.target.name):
            target = self.target.for_vectors(most_bits)
            self._note(contract.name, emit(numbers := target.numbers(contract, self.tables)))
            drop_copies(numbers.code.function)
            self.kernels[contract.name] = target.finish(self.prefix, contract, numbers.code.function)

    def add_on_rows(
        self, contract: Contract, emit: Callable[[Rows], str | None], most_bits: int = 512, in_words: bool = False
    ) -> None:
        target = self.target.for_vectors(most_bits)
        rows = (target.words if in_words else target.rows)(contract, self.tables)
        self._note(contract.name, emit(rows))
        self.kernels[contract.name] = target.finish(self.prefix, contract, rows.code.function)

    def add_on_lanes(self, modular: Modular, most_lanes: int, kernels: Iterable[LaneKernel]) -> None:
        target = self.target.for_vectors(most_lanes * modular.lane_bits)
        for contract, emit in kernels:
            lanes = target.lanes(contract, modular, self.tables, most_lanes)
            self._note(contract.name, emit(lanes))
            self.kernels[contract.name] = target.finish(self.prefix, contract, lanes.code.function)

    def rounding(self) -> dict[str, str]:
        """The formulas that were chosen to compress and decompress."""
        return {name: method for name, method in self._methods.items() if "compress" in name}

    def add_wipe(self, condition: str = "") -> None:
        """For `bundle/wipe_area.c.j2`."""

        def emit(numbers: Numbers) -> None:
            area = numbers.rows.pointer("area")
            with numbers.rows.repeat_up_to(numbers.rows.scalar("units"), _MOST_WIPED_UNITS) as loop:
                for offset in range(0, WIPE_UNIT, numbers.vector_bytes):
                    numbers.wipe(area, offset)
                loop.advance(area, WIPE_UNIT)

        parameters = buffer("area", WIPE_UNIT, "out", repeated=True), count("units", _MOST_WIPED_UNITS)
        contract = internal("wipe", f"Zeroes units of {WIPE_UNIT} bytes.", *parameters, condition=condition)
        self.add_on_numbers(contract, emit)

    def _note(self, name: str, method: str | None) -> None:
        if method:
            self._methods[name] = method
            self.notes[name] = wrap(f"Method: {method}", _NOTE_COLUMNS, subsequent_indent="  ")

    def glue_stack(self, in_frames: int) -> GlueStack:
        """`in_frames` are bytes of the glue's own arrays, twice over if they must be wiped on a Cortex-M."""
        largest = max(self.kernels.values(), key=lambda kernel: kernel.stack_bytes)
        is_c, is_m4 = self.target.name == "c", self.target.name == "m4"
        frames = in_frames + (_M4_GLUE_BYTES if is_m4 else GLUE_BYTES)
        wiped = round_up(frames + (wiped_bytes(largest) if is_c else 0), 64)
        deepest = wiped + GLUE_BYTES + CALL_BYTES + (0 if is_c else largest.stack_bytes)
        facts = {"wiped_bytes": wiped, "unoptimised_bytes": wiped + GLUE_BYTES}
        return GlueStack(CALL_BYTES + (deepest // 2 if is_m4 else deepest), facts)

    def code(
        self,
        choices: dict[str, Any],
        stacks: dict[str, int] | None = None,
        glue: dict[str, Any] | None = None,
        **more: Any,
    ) -> TargetCode:
        more |= {"glue_stack_bytes": stacks or {}, "glue": glue or {}}
        return TargetCode(self.target, self.kernels, self.tables.tables(), choices, self.notes, **more)


def round_up(size: int, unit: int) -> int:
    return size + -size % unit
