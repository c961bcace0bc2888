/*
 * Runs a bundle's functions for the harness, in a process of its own, so that a crash or a hang is a finding.
 * Each message on standard input is a machine state: 16 general registers, 16 xmm registers and an address.
 * The runner calls the address from that state, or makes a system call if it is 0, and replies with the new state.
 */
    .intel_syntax noprefix
    .set FUNCTION, 384
    .set MESSAGE_BYTES, 392

    .macro each_register action
        .set position, 0
        .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
            \action mov, \name
            .set position, position + 8
        .endr
        .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
            \action movdqu, xmm\number
            .set position, position + 16
        .endr
    .endm
    .macro restore move, name
        \move \name, [rip + state + position]
    .endm
    .macro save move, name
        \move [rip + state + position], \name
    .endm

    /* A message is shorter than a pipe's atomic write, so it never comes in pieces. */
    .macro transfer call, descriptor
        mov eax, \call
        mov edi, \descriptor
        lea rsi, [rip + state]
        mov edx, offset MESSAGE_BYTES
        syscall
        cmp rax, rdx
        jne finish
    .endm

    .text
    .globl _start
_start:
    transfer 0, 0
    each_register restore
    cmp qword ptr [rip + state + FUNCTION], 0
    je system_call
    call qword ptr [rip + state + FUNCTION]
    jmp reply
system_call:
    syscall
reply:
    each_register save
    transfer 1, 1
    jmp _start
finish:
    mov eax, 60
    xor edi, edi
    syscall

    .bss
state:
    .zero MESSAGE_BYTES
    .section .note.GNU-stack,"",@progbits
