/* Unicorn's hooks, which fold a run's blocks and its memory accesses into a digest each. */
#include <stdint.h>

typedef struct {
    uint64_t blocks, accesses;
    int (*read)(void *engine, int reg, void *value), (*write)(void *engine, int reg, void *value);
    int32_t status_register; /* 0, or the one whose `stale_bits` must be cleared at each access */
    uint32_t stale_bits;
} tracer;

static uint64_t folded(uint64_t digest, uint64_t value)
{
    digest = (digest ^ value) * 0x9e3779b97f4a7c15u;
    return digest ^ digest >> 29;
}

void kernwright_on_block(void *engine, uint64_t address, uint32_t size, tracer *own)
{
    (void)engine;
    own->blocks = folded(folded(own->blocks, address), size);
}

void kernwright_on_access(void *engine, int kind, uint64_t address, int size, int64_t value, tracer *own)
{
    uint32_t status = 0;
    (void)value;
    own->accesses = folded(folded(own->accesses, address), (uint64_t)(size << 8 | kind));
    if (own->status_register && own->read(engine, own->status_register, &status) == 0 && (status & own->stale_bits)) {
        status &= ~own->stale_bits;
        own->write(engine, own->status_register, &status);
    }
}
