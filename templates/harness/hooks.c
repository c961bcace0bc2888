/* Unicorn's hooks. They fold a run's blocks and its memory accesses into a digest each. */
#include <stdint.h>

typedef struct {
    uint64_t blocks, accesses;
    int (*read)(void *engine, int reg, void *value), (*write)(void *engine, int reg, void *value);
    int32_t status_register; /* 0, or the one whose `stale_bits` a hook on an access must clear */
    uint32_t stale_bits;
    uint64_t arena;
} state;

/* A stretch of memory that Unicorn reaches as it would a device. */
typedef struct {
    state *own;
    uint8_t *bytes;
    uint64_t address;
} window;

typedef struct {
    uint64_t address;
    int32_t rights;
} page;

enum { READ = 1, WRITE = 2, EXECUTE = 4, FETCH = 18 };

static uint64_t folded(uint64_t digest, uint64_t value)
{
    digest = (digest ^ value) * 0x9e3779b97f4a7c15u;
    return digest ^ digest >> 29;
}

static void clear_stale_bits(void *engine, const state *own)
{
    uint32_t status = 0;
    if (own->status_register && own->read(engine, own->status_register, &status) == 0 && (status & own->stale_bits)) {
        status &= ~own->stale_bits;
        own->write(engine, own->status_register, &status);
    }
}

void kernwright_on_block(void *engine, uint64_t address, uint32_t size, state *own)
{
    (void)engine;
    own->blocks = folded(folded(own->blocks, address), size);
}

void kernwright_on_access(void *engine, int kind, uint64_t address, int size, int64_t value, state *own)
{
    (void)value;
    own->accesses = folded(folded(own->accesses, address), (uint64_t)(size << 8 | kind));
    clear_stale_bits(engine, own);
}

uint64_t kernwright_on_load(void *engine, uint64_t offset, unsigned size, window *at)
{
    uint64_t value = 0;
    (void)engine;
    at->own->accesses = folded(folded(at->own->accesses, at->address + offset), size << 8 | READ);
    while (size-- > 0) value = value << 8 | at->bytes[offset + size];
    return value;
}

void kernwright_on_store(void *engine, uint64_t offset, unsigned size, uint64_t value, window *at)
{
    (void)engine;
    at->own->accesses = folded(folded(at->own->accesses, at->address + offset), size << 8 | WRITE);
    for (; size-- > 0; value >>= 8) at->bytes[offset++] = (uint8_t)value;
}

/* Each store to a page that may hold code takes Unicorn's slow path, so the arena's pages must not seem to. */
_Bool kernwright_on_new_page(void *engine, uint64_t address, int kind, page *result, const state *own)
{
    if (kind != FETCH) clear_stale_bits(engine, own);
    result->address = address;
    result->rights = address < own->arena ? READ | WRITE | EXECUTE : READ | WRITE;
    return 1;
}
