/*
 * Interprets x86 kernels on any x86-64 CPU. `harness/interpreter.py` writes their steps, and `harness/translation.py`
 * the operations. A kernel finds its caller's registers and stack, and leaves its own marks on both.
 */
typedef unsigned char u8;
typedef unsigned short __attribute__((aligned(1), may_alias)) u16;
typedef unsigned __attribute__((aligned(1), may_alias)) u32;
typedef unsigned long long __attribute__((aligned(1), may_alias)) u64;
typedef unsigned __int128 u128;

typedef struct {
    int base, offset;
} operand;

typedef struct {
    int operation, distance;
    operand operands[6];
} step;

enum { TRAP, RETURN, BRANCH_ZERO, BRANCH_NONZERO, CLEAR_UPPER, ADDRESS, FIRST_OPERATION };
enum { STACK_POINTER = 4, GENERAL = 16, VECTORS, MASK, DATA, BASES };

const step *first_step;
u64 data_start;
u64 general[BASES]; /* the registers, and then the other bases of operands */
u8 vectors[32][64], own_stack[1 << 16] __attribute__((aligned(64)));
static u8 mask[8], zero, negative, less, borrow;

#define extended(x, bits) ((bits) > 32 ? (__int128)((u128)(x) << (128 - (bits))) >> (128 - (bits)) \
                                       : (int)((u32)(x) << (-(bits) & 31)) >> (-(bits) & 31))

static inline u8 *place(const operand *x)
{
    return (u8 *)(general[x->base] + x->offset);
}

static inline u8 *indexed(const operand *x, int scale)
{
    return (u8 *)(*(u64 *)place(x) + scale * *(u64 *)place(x + 1));
}

static inline void gather(u8 *to, const operand *x, long scale, int lanes)
{
    for (int lane = 0; lane < lanes; lane++) {
        ((u32 *)to)[lane] = *(u32 *)(*(u64 *)place(x) + scale * (int)((u32 *)place(x + 1))[lane]);
    }
}

typedef union {
    u64 bits;
    double value;
} real;

static double error_of_sum(double a, double b)
{
    const double sum = a + b, part = sum - a;
    return (a - (sum - part)) + (b - part);
}

/* Dekker's exact product, then Boldo and Melquiond's sum of three, whose small part is rounded to odd. */
static u64 fused(u64 start, u64 left, u64 right)
{
    const double c = (real){start}.value, a = (real){left}.value, b = (real){right}.value, split = 0x8000001;
    const double a_high = a * split - (a * split - a), b_high = b * split - (b * split - b), product = a * b;
    const double a_low = a - a_high, b_low = b - b_high;
    const double lost = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
    const double rest = error_of_sum(c, product), error = error_of_sum(rest, lost);
    real small = {.value = rest + lost};
    if (error != 0 && small.bits % 2 == 0) {
        small.bits += (error > 0) == (small.value > 0) ? 1 : -1;
    }
    return (real){.value = c + product + small.value}.bits;
}

OPERATIONS

static void clear_upper(void)
{
    for (int number = 0; number < 16; number++) {
        __builtin_memset(vectors[number] + 16, 0, 48);
    }
}

void run_steps(void)
{
    general[GENERAL] = (u64)general, general[VECTORS] = (u64)vectors, general[MASK] = (u64)mask, general[DATA] = data_start;
    for (const step *now = first_step; now->operation != RETURN; now++) {
        if (now->operation >= FIRST_OPERATION) {
            operations[now->operation - FIRST_OPERATION](now->operands);
        } else if (now->operation == ADDRESS) {
            *(u64 *)place(now->operands + 1) = (u64)place(now->operands);
        } else if (now->operation == CLEAR_UPPER) {
            clear_upper();
        } else if (now->operation == TRAP) {
            __builtin_trap();
        } else if (zero == (now->operation == BRANCH_ZERO)) {
            now += now->distance - 1;
        }
    }
}

__asm__(".macro each_register action\n"
        "    .set position, 0\n"
        "    .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"
        "        \\action mov, %\\name, general+position\n"
        "        .set position, position + 8\n"
        "    .endr\n"
        "    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "        \\action movdqu, %xmm\\number, vectors+64*\\number\n"
        "    .endr\n"
        ".endm\n"
        ".macro save move, name, slot\n \\move \\name, \\slot(%rip)\n.endm\n"
        ".macro restore move, name, slot\n \\move \\slot(%rip), \\name\n.endm\n"
        ".text\n.globl interpret\ninterpret:\n"
        "    each_register save\n"
        "    lea own_stack+65536(%rip), %rsp\n"
        "    call run_steps\n"
        "    each_register restore\n"
        "    ret\n");
