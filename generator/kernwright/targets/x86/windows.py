"""What only Windows asks of a function, as two assembler macros, and the instructions that checkers read for them."""

import re

from kernwright.machine.allocate import Allocation
from kernwright.machine.ir import Abi, Directive, Phys
from kernwright.targets.target import Frame
from kernwright.targets.x86.instructions import INSTRUCTIONS, RETURN_ADDRESS_BYTES

_FIRST_SAVED_VECTOR = 6
_MOVES = ("mov rdi, rcx", "mov rsi, rdx", "mov rdx, r8", "mov rcx, r9")
_CALL = re.compile(r'windows_(prologue|epilogue) "([\w,]*)", (\d+), (\d+), (\d+)(?:, ([0-4]))?')
_EACH_MOVE = "".join(f"    .if \\arguments > {at}\n        {move}\n    .endif\n" for at, move in enumerate(_MOVES))

MACROS = f"""\
/* Pushes registers, makes an area, saves so many of xmm6 to xmm15 from a place in it, and moves the arguments to where
   System V has them. */
.macro windows_prologue registers, area, vectors, place, arguments
    .irp register, \\registers
        .ifnb \\register
            push \\register
            seh .seh_pushreg \\register
        .endif
    .endr
    .if \\area
        sub rsp, \\area
        seh .seh_stackalloc \\area
    .endif
    .irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        .if \\number - 6 < \\vectors
            vmovdqu [rsp+\\place+16*\\number-96], xmm\\number
            seh .seh_savexmm xmm\\number, \\place+16*\\number-96
        .endif
    .endr
    seh .seh_endprologue
{_EACH_MOVE}.endm
.macro windows_epilogue registers, area, vectors, place
    .irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        .if \\number - 6 < \\vectors
            vmovdqu xmm\\number, [rsp+\\place+16*\\number-96]
        .endif
    .endr
    .if \\area
        add rsp, \\area
    .endif
    .irp register, \\registers
        .ifnb \\register
            pop \\register
        .endif
    .endr
.endm"""


def windows_frame(abi: Abi, arguments: list[Phys], allocation: Allocation, spill_bytes: int) -> Frame:
    """`arguments` are in their places under System V."""
    saved = [place for place in abi.preserved if place in allocation.used or place in arguments]
    pushed = [INSTRUCTIONS.name_of(place) for place in saved if place.bank == "gpr"]
    vectors = max((place.number + 1 - _FIRST_SAVED_VECTOR for place in saved if place.bank == "vec"), default=0)
    area = spill_bytes + 16 * vectors
    area += 8 if area and len(pushed) % 2 == 0 else 0
    sizes = f"{area}, {vectors}, {spill_bytes}"
    prologue = Directive(f'windows_prologue "{",".join(pushed)}", {sizes}, {len(arguments)}')
    epilogue = Directive(f'windows_epilogue "{",".join(reversed(pushed))}", {sizes}')
    return Frame([prologue], [epilogue], RETURN_ADDRESS_BYTES + 8 * len(pushed) + area, 0)


def expanded(text: str) -> list[str]:
    if not (call := _CALL.fullmatch(text)):
        return [text]
    registers, (area, vectors, place, arguments) = re.findall(r"\w+", call[2]), map(int, call.groups("0")[2:])
    slots = {f"xmm{_FIRST_SAVED_VECTOR + at}": f"[rsp+{place + 16 * at}]".replace("+0", "") for at in range(vectors)}
    if call[1] == "prologue":
        saves = [f"vmovdqu {slot}, {vector}" for vector, slot in slots.items()]
        return [*(f"push {register}" for register in registers), f"sub rsp, {area}", *saves, *_MOVES[:arguments]]
    restores = [f"vmovdqu {vector}, {slot}" for vector, slot in slots.items()]
    return [*restores, f"add rsp, {area}", *(f"pop {register}" for register in registers)]
