"""Small programs that the rules build around a bundle. Those without fields follow `Project.calls`."""

CMAKE = """
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES C)
add_subdirectory({folder})
add_executable(consumer main.c {folder}/selftest/{prefix}_selftest.c)
string(TOUPPER {prefix}_SELFTEST_NO_MAIN no_main)
target_compile_definitions(consumer PRIVATE ${{no_main}})
target_link_libraries(consumer PRIVATE {prefix}::{prefix})
"""

SELFTEST_CALLER = """
int {prefix}_selftest(void);
int main(void) {{ return {prefix}_selftest(); }}
"""

BIG_ENDIAN_START = """
int {prefix}_selftest(void);
void _start(void) {{
    register long status __asm__("x0") = {prefix}_selftest() != 0;
    __asm__ volatile("mov x8, #93\\n svc #0" : : "r"(status));
}}
"""

# An ATmega2560 with all the external RAM that it can address. It leaves its verdict in a register, and halts.
AVR_MEMORY = "-Wl,--gc-sections,--defsym=__DATA_REGION_LENGTH__=0xfe00,--defsym=__stack=0xfff0"
AVR_MAIN = """
#include <avr/interrupt.h>
#include <avr/sleep.h>
int {prefix}_selftest(void);
int main(void) {{ GPIOR0 = {prefix}_selftest() == 0; cli(); sleep_mode(); }}
"""
AVR_SIMULATOR = """
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
enum { GPIOR0 = 0x3e };
int main(int count, char **arguments) {
    static elf_firmware_t firmware;
    avr_t *avr = avr_make_mcu_by_name("atmega2560");
    int state = cpu_Running;
    avr->ramend = 0xfff0;
    if (elf_read_firmware(arguments[1], &firmware) || avr_init(avr)) return 2;
    avr_load_firmware(avr, &firmware);
    while (state != cpu_Done && state != cpu_Crashed && avr->cycle < 4000000000) state = avr_run(avr);
    return state != cpu_Done || avr->data[GPIOR0] != 1;
}
"""

TWO_SELFTESTS = """
int {prefix}_selftest(void), twin_selftest(void);
int main(void) {{ return {prefix}_selftest() || twin_selftest(); }}
"""

WINDOWS_CALLER = """
__attribute__((ms_abi)) int {prefix}_selftest(void);
int main(void) {{ return {prefix}_selftest() != 0; }}
"""

SMALL_THREAD = """
#include <pthread.h>
#include <stdint.h>
int {prefix}_selftest(void);
static void *work(void *unused) {{ return (void *)(intptr_t){prefix}_selftest(); }}
int main(void) {{
    pthread_attr_t attributes;
    pthread_t thread;
    void *failed = &thread;
    pthread_attr_init(&attributes);
    return pthread_attr_setstacksize(&attributes, 65536) || pthread_create(&thread, &attributes, work, 0)
        || pthread_join(thread, &failed) || failed;
}}
"""

# The C library is not built for BTI, so this program does without it.
FORCE_BTI = ("-nostdlib", "-Wl,-z,force-bti,--fatal-warnings")
INDIRECT = "#define INDIRECT(f) ({ __typeof__(&f) volatile pointer = f; pointer; })\n"
THROUGH_POINTERS = """
void _start(void) {
    for (int index = 0; index < FUNCTIONS; index++) call(index, buffers);
    __asm__ volatile("mov x0, #0\\n mov x8, #93\\n svc #0");
}
"""

# Each function faults on its first access to a buffer, and the unwinder must find its way out from there.
BACKTRACE = """
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unwind.h>
int main(void);
static sigjmp_buf resume;
static int faults, reached_main;
static _Unwind_Reason_Code frame(struct _Unwind_Context *context, void *unused) {
    reached_main += _Unwind_GetRegionStart(context) == (uintptr_t)main;
    return _URC_NO_REASON;
}
static void on_fault(int number) {
    faults++;
    _Unwind_Backtrace(frame, 0);
    siglongjmp(resume, 1);
}
int main(void) {
    static int index;
    void *nowhere = mmap(0, sizeof buffers, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, on_fault);
    for (index = 0; index < FUNCTIONS; index++)
        if (!sigsetjmp(resume, 1)) call(index, nowhere);
    return faults != FUNCTIONS || reached_main != FUNCTIONS;
}
"""

UNDEFINED_SECRETS = """
#include <valgrind/memcheck.h>
int main(void) {
    for (int index = 0; index < FUNCTIONS; index++) {
        VALGRIND_MAKE_MEM_UNDEFINED(buffers, sizeof buffers);
        call(index, buffers);
    }
    return 0;
}
"""

# A KEM's public key and its hash are public, though they come from secrets.
UNDEFINED_KEM_SECRETS = """
#include <valgrind/memcheck.h>
int {prefix}_keypair_from_seeds_{target}(uint8_t *pk, uint8_t *sk, const uint8_t *seeds);
int main(void) {{
    uint8_t *pk = buffers[0], *sk = buffers[1], *ct = buffers[2], *ss = buffers[3], *seeds = buffers[4];
    const size_t public = {macro}_PUBLICKEYBYTES;
    VALGRIND_MAKE_MEM_UNDEFINED(seeds + 32, 128);
    int error = {prefix}_keypair_from_seeds_{target}(pk, sk, seeds);
    VALGRIND_MAKE_MEM_DEFINED(pk, public);
    VALGRIND_MAKE_MEM_DEFINED(sk + {macro}_SECRETKEYBYTES - public - 64, public + 32);
    error |= {prefix}_encaps_{target}(ct, ss, pk, coins, seeds + 96);
    return error | {prefix}_decaps_{target}(ss, ct, sk);
}}
"""

# In place of `Project.calls`. The first buffer holds the seed and the coins.
SIGNER_CALLS = """
#include "{prefix}.h"
enum {{ FUNCTIONS = 2 }};
{macro}_ALIGNED unsigned char buffers[5][{macro}_SIGN_WORK_BYTES + {macro}_KEYPAIR_WORK_BYTES];
__attribute__((noinline)) void call(int index, unsigned char at[5][sizeof buffers[0]]) {{
    {prefix}_keypair_derand{suffix}(at[1], at[2], at[0], at[4]);
    if (index) {prefix}_sign_derand{suffix}(at[3], at[1], 99, 0, 0, at[0] + 32, at[2], at[4]);
    __asm__ volatile("" ::: "memory");
}}
"""

# Signing says which values it reveals. Of a secret key, only the matrix's seed and the public key's hash are public.
DECLASSIFYING = """
#ifndef __ASSEMBLER__
#include <valgrind/memcheck.h>
#define {macro}_DECLASSIFY(address, bytes) (void)VALGRIND_MAKE_MEM_DEFINED(address, bytes)
#endif
"""
UNDEFINED_SIGNER_SECRETS = """
int main(void) {{
    uint8_t *rnd = buffers[0], *pk = buffers[1], *sk = buffers[2], *sig = buffers[3], mu[64] = {{0}};
    int error = {prefix}_keypair_derand_{target}(pk, sk, rnd, buffers[4]);
    VALGRIND_MAKE_MEM_UNDEFINED(sk + 32, 32);
    VALGRIND_MAKE_MEM_UNDEFINED(sk + 128, {macro}_SECRETKEYBYTES - 128);
    VALGRIND_MAKE_MEM_UNDEFINED(rnd, 32);
    error |= {prefix}_public_key_{target}(pk, sk, buffers[4]);
    for (; mu[0] < 8; mu[0]++) error |= {prefix}_sign_mu_{target}(sig, mu, rnd, sk, buffers[4]);
    return error;
}}
"""

# Whatever differs below the stack pointer, after two calls that differ only in their secrets, is a secret.
DEAD_STACK = """
#include <stdio.h>
#include <string.h>
enum { DEPTH = 32768, RETURNED_COPY = 16 };
static unsigned char seen[2][DEPTH];
static volatile int index_, turn;
__attribute__((noipa)) static void fill(unsigned state) {
    for (size_t i = 0; i < sizeof buffers; i++) ((unsigned char *)buffers)[i] = (state = state * 69069 + 1) >> 29;
}
__attribute__((noipa)) static void observe(void) {
    volatile unsigned char *top;
    __asm__ volatile("mov %%rsp, %0" : "=r"(top));
    for (int i = 0; i < DEPTH; i++) top[-1 - i] = 0;
    call(index_, buffers);
    for (int i = 0; i < DEPTH; i++) seen[turn][i] = top[-1 - i];
}
int main(void) {
    call(0, buffers);
    for (index_ = 0; index_ < FUNCTIONS; index_++) {
        int differing = 0;
        for (turn = 0; turn < 2; turn++) fill(turn + 1), observe();
        for (int i = 0; i < DEPTH; i++) differing += seen[0][i] != seen[1][i];
        if (differing > RETURNED_COPY) return printf("function %d leaves %d bytes\\n", index_, differing), 1;
    }
    return 0;
}
"""

# Likewise for the vector and mask registers, in a program that has the C library's own routines to reach for.
VECTOR_REGISTERS = """
#include <stdio.h>
#include <string.h>
enum { FIRST_VECTOR = 160, IN_USE = 512 };
static _Alignas(64) unsigned char clean[4096], seen[2][4096];
#define XSTATE(instruction, area) __asm__ volatile(instruction " %0" : "+m"(area) : "a"(0xe6), "d"(0) : "memory")
int main(void) {
    call(0, buffers);
    XSTATE("xsave", clean);
    for (int index = 0; index < FUNCTIONS; index++) {
        for (unsigned turn = 0, state = 1; turn < 2; turn++) {
            for (size_t i = 0; i < sizeof buffers; i++)
                ((unsigned char *)buffers)[i] = (state = state * 69069 + 1) >> 29;
            XSTATE("xrstor", clean);
            call(index, buffers);
            XSTATE("xsave", seen[turn]);
            seen[turn][IN_USE] = 0; /* a context switch may change which parts count as being in use */
        }
        if (memcmp(seen[0] + FIRST_VECTOR, seen[1] + FIRST_VECTOR, sizeof clean - FIRST_VECTOR))
            return printf("function %d leaves a secret in a register\\n", index), 1;
    }
    return 0;
}
"""
