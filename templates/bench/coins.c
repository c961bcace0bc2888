/* A random source that hands out prepared coins. Its context is their count, and then the coins. */
#include <stddef.h>
#include <stdint.h>

/* A request of any other length fails, after it has written something, as a real source might. */
int kernwright_coins(void *context, uint8_t *out, size_t len)
{
    const uint8_t *const prepared = context;
    size_t i;
    for (i = 0; i < len && i < prepared[0]; i++) {
        out[i] = prepared[1 + i];
    }
    return len == prepared[0] ? 0 : -7;
}
