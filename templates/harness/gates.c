/* Runs a graph of AND gates for one clock, with unknown values, for 16 benches at once.
 *
 * Bit b of a value says that in bench b it may be 1, and bit 16 + b that it must be. As in AIGER, literal 2v is
 * variable v and 2v + 1 its inverse; variable 0 is false, and then come the inputs, the registers and the gates. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t inputs, registers, gates, outputs;
    const uint32_t *next, *operands, *shown; /* literals: one for each register, two for each gate, one for each output */
    uint32_t *state, *values;
} graph;

static uint32_t *set(uint32_t *at, uint32_t value)
{
    at[0] = value;
    at[1] = ~(value << 16 | value >> 16);
    return at + 2;
}

/* The ports come as 32 rows of bits, one row for each bit of a value. The outputs are those before the edge. */
void kernwright_clock(const graph *g, const uint8_t *in, uint8_t *out)
{
    const size_t in_bytes = (g->inputs + 7) / 8, out_bytes = (g->outputs + 7) / 8;
    uint32_t *const values = g->values, *at = set(values, 0);
    size_t i, row;
    for (i = 0; i < g->inputs; i++) {
        uint32_t value = 0;
        for (row = 0; row < 32; row++) value |= (uint32_t)(in[row * in_bytes + i / 8] >> i % 8 & 1) << row;
        at = set(at, value);
    }
    for (i = 0; i < g->registers; i++) at = set(at, g->state[i]);
    for (i = 0; i < g->gates; i++) at = set(at, values[g->operands[2 * i]] & values[g->operands[2 * i + 1]]);
    for (i = 0; i < g->outputs; i++) {
        for (row = 0; row < 32; row++) out[row * out_bytes + i / 8] |= (values[g->shown[i]] >> row & 1) << i % 8;
    }
    for (i = 0; i < g->registers; i++) g->state[i] = values[g->next[i]];
}
