/* A random source that hands out prepared coins. */
#include <stddef.h>
#include <stdint.h>

/* The context is the coins' count and how many are used, in 16 bits each; whether they start again; and the coins. */
enum { HEADER = 5 };

/* A request for more than is left fails, after it has written something, as a real source might. */
int kernwright_coins(void *context, uint8_t *out, size_t len)
{
    uint8_t *const prepared = context;
    const size_t count = prepared[0] | (size_t)prepared[1] << 8;
    const size_t used = prepared[2] | (size_t)prepared[3] << 8;
    const size_t given = len < count - used ? len : count - used;
    const size_t next = used + given == count && prepared[4] ? 0 : used + given;
    size_t i;
    for (i = 0; i < given; i++) {
        out[i] = prepared[HEADER + used + i];
    }
    prepared[2] = (uint8_t)next;
    prepared[3] = (uint8_t)(next >> 8);
    return given == len ? 0 : -7;
}
