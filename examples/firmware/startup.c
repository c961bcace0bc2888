/* The least that a Cortex-M needs. Text and the exit status reach the host through semihosting. */
#include <stdint.h>

#include "board.h"

enum { WRITE_TEXT = 0x04, EXIT = 0x18, EXIT_NORMALLY = 0x20026, EXIT_WITH_ERROR = 0x20023 };

extern volatile char bss_start[], bss_end[];
extern char stack_top[];
int main(void);

static void semihost(uint32_t operation, uintptr_t argument)
{
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text)
{
    semihost(WRITE_TEXT, (uintptr_t)text);
}

void reset(void)
{
    for (volatile char *byte = bss_start; byte < bss_end; byte++) {
        *byte = 0;
    }
    semihost(EXIT, main() == 0 ? EXIT_NORMALLY : EXIT_WITH_ERROR);
}

static void fault(void)
{
    board_print("fault\n");
    semihost(EXIT, EXIT_WITH_ERROR);
}

/* Faults that are not enabled become hard faults, so the table can end with that one. */
__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
