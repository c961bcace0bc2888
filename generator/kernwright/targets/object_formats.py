"""The macros and notes that let one `.S` file serve ELF, Mach-O and COFF."""

from textwrap import dedent

_ELF_MACROS = r"""
    .macro begin_function name, visibility
        .section .text.\name,"ax",%progbits
        .p2align {alignment}
        .globl \name
        .ifc \visibility,hidden
            .hidden \name
        .endif
        .type \name,%function
    \name:
        .cfi_startproc
    .endm
    .macro end_function name
        .cfi_endproc
        .size \name,.-\name
    .endm
    .macro begin_table name
        .section .rodata.\name,"a",%progbits
        .p2align {alignment}
    \name:
    .endm
"""

_MACHO_MACROS = r"""
    .macro begin_function name, visibility
        .text
        .p2align {alignment}
        .globl _\name
        .ifc \visibility,hidden
            .private_extern _\name
        .endif
    _\name:
        .cfi_startproc
    .endm
    .macro end_function name
        .cfi_endproc
    .endm
    .macro begin_table name
        .const
        .p2align {alignment}
    \name:
    .endm
"""

_COFF_MACROS = r"""
    .macro begin_function name, visibility
        .text
        .p2align {alignment}
        .globl \name
        .def \name
        .scl 2
        .type 32
        .endef
    \name:
        .seh_proc \name
    .endm
    .macro end_function name
        .seh_endproc
    .endm
    .macro begin_table name
        .section .rdata,"dr"
        .p2align {alignment}
    \name:
    .endm
"""

# One object without these marks takes the protection from the whole program, even an object with no code.
HARDENING_NOTES = """\
#if defined(__ELF__)
#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__)
    /* Fit for IBT and shadow stacks on x86, and for BTI and PAC on AArch64. */
    .section .note.gnu.property,"a",%note
    .balign __SIZEOF_POINTER__
    .long 4, 8 + __SIZEOF_POINTER__, 5
    .asciz "GNU"
#if defined(__aarch64__)
    .long 0xc0000000, 4, 3
#else
    .long 0xc0000002, 4, 3
#endif
    .balign __SIZEOF_POINTER__
#endif
    .section .note.GNU-stack,"",%progbits
#endif
"""

# `cfi` and `seh` pass on an unwind directive in the object formats that know it, and drop it in the others.
_UNWIND_MACROS = r"""
    .macro {known} directive:vararg
        \directive
    .endm
    .macro {unknown} directive:vararg
    .endm
"""


def format_macros(alignment: int, elf_only: bool) -> str:
    elf, macho, coff = (
        dedent(text).strip("\n").format(alignment=alignment) for text in (_ELF_MACROS, _MACHO_MACROS, _COFF_MACROS)
    )
    if elf_only:
        return elf
    unwind = dedent(_UNWIND_MACROS).strip("\n")
    dwarf, windows = unwind.format(known="cfi", unknown="seh"), unwind.format(known="seh", unknown="cfi")
    others = ["#elif defined(__APPLE__)", macho, dwarf, "#else", coff, windows]
    return "\n".join(["#if defined(__ELF__)", elf, dwarf, *others, "#endif"])
