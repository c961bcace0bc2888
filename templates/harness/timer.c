/* Calls one function in a loop. Every function takes at most nine integers or pointers, so two signatures serve all. */
#include <stddef.h>
#include <stdint.h>

typedef void (*kernel)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
typedef void (*scheme)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static uint64_t ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

uint64_t kernwright_repeat(kernel function, const uintptr_t arguments[9], size_t calls, int clear_upper)
{
    const uintptr_t a = arguments[0], b = arguments[1], c = arguments[2], d = arguments[3], e = arguments[4];
#if defined(__x86_64__)
    /* A peer in legacy SSE must not pay for upper halves that other code left dirty. */
    if (clear_upper) {
        __asm__ volatile("vzeroupper");
    }
#endif
    (void)clear_upper;
    const uint64_t start = ticks();
    for (; calls > 0 && (arguments[5] | arguments[6]) != 0; calls--) {
        ((scheme)function)(a, b, c, d, e, arguments[5], arguments[6], arguments[7], arguments[8]);
    }
    for (; calls > 0; calls--) {
        function(a, b, c, d, e);
    }
    return ticks() - start;
}
