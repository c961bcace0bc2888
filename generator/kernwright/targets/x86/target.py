"""AVX2 functions under the System V and Windows x64 conventions. Both share one body."""

from kernwright.arithmetic.modular import Modular, VectorModular
from kernwright.asm.allocate import Allocation, RegisterFile
from kernwright.asm.ir import Directive, Instr, Line, Mem, Operand, Phys
from kernwright.asm.schedule import Core
from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract
from kernwright.targets.assembly import AssemblyTarget
from kernwright.targets.lanes import Lanes, Shape
from kernwright.targets.target import Abi, Frame, count_executed
from kernwright.targets.x86 import instructions as x86
from kernwright.targets.x86.instructions import INSTRUCTIONS, RSP
from kernwright.targets.x86.lanes import PRICES, Avx2Lanes, shape_for

_SAVED = [x86.RBX, x86.RBP, x86.R12, x86.R13, x86.R14, x86.R15]
_SCRATCH = [x86.RAX, x86.RCX, x86.RDX, x86.R8, x86.R9, x86.R10, x86.R11, x86.RSI, x86.RDI]
_RETURN_ADDRESS_BYTES = 8
_PAGE_BYTES = 4096

SYSTEM_V = Abi("System V", [x86.RDI, x86.RSI, x86.RDX, x86.RCX], [x86.RAX], dict.fromkeys(_SAVED, 8), RSP)
WINDOWS = Abi(
    "Windows x64",
    [x86.RCX, x86.RDX, x86.R8, x86.R9],
    [x86.RAX],
    dict.fromkeys([*_SAVED, x86.RSI, x86.RDI], 8) | {Phys("vec", number): 16 for number in range(6, 16)},
    RSP,
    switch="WINDOWS_ABI",
)


def _instr(name: str, *operands: Operand) -> Instr:
    return Instr(INSTRUCTIONS.ops[name], operands)


class Avx2(AssemblyTarget):
    name = "avx2"
    title = "x86-64-v3 (AVX2)"
    cpu = "x86_64"
    condition = "defined(__x86_64__) && defined(__SSE2__) && !defined(__ILP32__) && !defined(__arm64ec__)"
    features = frozenset({"", "avx2"})
    alignment = 5
    abis = (SYSTEM_V, WINDOWS)
    instruction_set = INSTRUCTIONS
    core = Core(issue_width=6, budget={"vec": 16}, window=160)
    registers = RegisterFile(
        order={"gpr": [place.number for place in _SCRATCH + _SAVED], "vec": range(16)},
        slot_bytes={"gpr": 8, "vec": 32},
        spill=lambda place, at: _instr("store" if place.bank == "vec" else "store_scalar", Mem(RSP, at), place),
        reload=lambda place, at: _instr("load" if place.bank == "vec" else "load_scalar", place, Mem(RSP, at)),
        load_constant=lambda place, home: _instr("load", place, home),
    )

    def modular(self, q: int) -> Modular:
        return VectorModular(q, "Montgomery", PRICES)

    def shape(self, most_lanes: int) -> Shape:
        return shape_for(most_lanes)

    def lanes(self, contract: Contract, modular: Modular, tables: TablePool, most_lanes: int) -> Lanes:
        return Avx2Lanes(contract, modular, tables, most_lanes)

    def _preamble(self, prefix: str) -> str:
        return f"""
            #if defined(_WIN32) || defined(__CYGWIN__)
            #define {prefix.upper()}_{WINDOWS.switch}
            #endif
            .intel_syntax noprefix
        """.rstrip()

    def _frame(self, prefix: str, contract: Contract, allocation: Allocation) -> Frame:
        spill_bytes = -(-allocation.spill_bytes // 32) * 32
        leave: list[Line] = []
        if spill_bytes:
            zero = Phys("vec", 0)
            leave.append(Instr(INSTRUCTIONS.ops["zero"], (zero,), "wipe the spills"))
            leave += [_instr("store", Mem(RSP, at), zero) for at in range(0, spill_bytes, 32)]
        leave.append(_instr("clear_upper"))
        unix, windows = _system_v_frame(allocation, spill_bytes), _windows_frame(contract, allocation, spill_bytes)
        assert windows.stack_bytes < _PAGE_BYTES, "a larger frame would have to probe the stack"

        def either(for_windows: list[Line], for_unix: list[Line]) -> list[Line]:
            test = Directive(f"#if defined({prefix.upper()}_{WINDOWS.switch})")
            otherwise = [Directive("#else"), *for_unix] if for_unix else []
            return [test, *for_windows, *otherwise, Directive("#endif")]

        return Frame(
            [_instr("landing_pad"), *either(windows.prologue, unix.prologue)],
            [*leave, *either(windows.epilogue, unix.epilogue), _instr("return")],
            max(unix.stack_bytes, windows.stack_bytes),
            unix.executed + count_executed(leave) + 2,
        )


def _system_v_frame(allocation: Allocation, spill_bytes: int) -> Frame:
    prologue: list[Line] = []
    epilogue: list[Line] = []
    saved = [place for place in _SAVED if place in allocation.used]
    for place in saved:
        name = INSTRUCTIONS.name_of(place)
        prologue += [
            _instr("push", place),
            Directive(".cfi_adjust_cfa_offset 8"),
            Directive(f".cfi_rel_offset {name}, 0"),
        ]
        epilogue[:0] = [_instr("pop", place), Directive(".cfi_adjust_cfa_offset -8"), Directive(f".cfi_restore {name}")]
    if spill_bytes:
        prologue += [_instr("count_down", RSP, spill_bytes), Directive(f".cfi_adjust_cfa_offset {spill_bytes}")]
        epilogue[:0] = [_instr("add_constant", RSP, spill_bytes), Directive(f".cfi_adjust_cfa_offset -{spill_bytes}")]
    stack_bytes = _RETURN_ADDRESS_BYTES + 8 * len(saved) + spill_bytes
    return Frame(prologue, epilogue, stack_bytes, count_executed(prologue + epilogue))


def _windows_frame(contract: Contract, allocation: Allocation, spill_bytes: int) -> Frame:
    """Saves what only Windows preserves, then moves the arguments to where System V has them."""
    arguments = SYSTEM_V.arguments[: len(contract.parameters)]
    saved = [place for place in WINDOWS.preserved if place in allocation.used or place in arguments]
    pushed = [place for place in saved if place.bank == "gpr"]
    slots = {place: spill_bytes + 16 * index for index, place in enumerate(saved[len(pushed) :])}
    area = spill_bytes + 16 * len(slots)
    area += 8 * (area > 0 and len(pushed) % 2 == 0)
    prologue: list[Line] = []
    epilogue: list[Line] = []

    def save(instr: Instr, unwind: str, restore: Instr) -> None:
        prologue.extend([instr, Directive(f"seh {unwind}")])
        epilogue.insert(0, restore)

    for place in pushed:
        save(_instr("push", place), f".seh_pushreg {INSTRUCTIONS.name_of(place)}", _instr("pop", place))
    if area:
        save(_instr("count_down", RSP, area), f".seh_stackalloc {area}", _instr("add_constant", RSP, area))
    for place, at in slots.items():
        unwind = f".seh_savexmm xmm{place.number}, {at}"
        save(_instr("store.x", Mem(RSP, at), place), unwind, _instr("load.x", place, Mem(RSP, at)))
    prologue.append(Directive("seh .seh_endprologue"))
    prologue += [_instr("copy", to, source) for to, source in zip(arguments, WINDOWS.arguments, strict=False)]
    return Frame(prologue, epilogue, _RETURN_ADDRESS_BYTES + 8 * len(pushed) + area, 0)
