"""The prover reads C as a compiler does, and refuses what C leaves undefined."""

import ctypes
import random

import pytest

from kernwright.harness import host
from kernwright.harness.toolchain import build_host_library
from kernwright.machine.terms import Terms
from kernwright.proofs.c.interpreter import Interpreter, World
from kernwright.proofs.c.memory import Memory
from kernwright.proofs.c.source import Source
from kernwright.proofs.report import ClaimError
from kernwright.spec.load import load_spec
from kernwright.targets.cpus import cpus_for

SHARED = """
#include <stddef.h>
#include <stdint.h>
typedef struct { uint8_t tag; uint32_t words[2]; __attribute__((aligned(16))) uint16_t half; } record;
static const int16_t table[4] = {5, 32767, 7, 11};
static uint32_t twice(uint32_t x) { return 2 * x; }
static uint32_t low(uint8_t x) { return x; }
static uint32_t flipped(uint32_t x) { return ~x; }
static int is_given(const uint8_t *p) { return p ? 1 + !p : 3 + !p; }
"""
# Each is the body of a function of two words, a and b.
DEFINED = {
    "promotion": "uint8_t x = a, y = b; return (x - y < 0) + (uint64_t)(x - y) + (uint32_t)~x;",
    "mixed_signs": "return ((int32_t)a < b) + 2 * ((int32_t)a < (int64_t)b) + 4 * ((int16_t)a >= (int8_t)b);",
    "shifts": "return (uint64_t)((int32_t)a >> (b & 31)) ^ a << (b & 31) ^ (uint64_t)a << (b & 63);",
    "division": "return (int16_t)a / ((int8_t)b | 1) + (uint64_t)(a / (b | 1));",
    "literals": "return (a + 0xffffffff) ^ (b + 4294967295) ^ (-1 < 1u) ^ (1ull << 40) ^ -a;",
    "assignments": "uint8_t x = a; int16_t y = b & 0xfff; x += y; y -= x++; x <<= 3; return --y + 65536 * x;",
    "choice": "return a & 1 ? (int8_t)b : a & 2 ? b : -1;",
    "short_circuits": "int n = 0; if ((a & 1 && ++n) || (n += 2, b & 1)) n += 8; return n + 16 * (a && b);",
    "loops": """size_t i, n = 0;
        for (i = 0; i < 9; i++) { if (a >> i & 1) continue; if (i == (b & 7)) break; n += i; }
        do { n += 100; } while (0);
        while (i > 2) { i -= 3; n++; }
        return n;""",
    "records": """record r; uint8_t *p = (uint8_t *)r.words; r.words[0] = a; r.words[1] = b; p[3] ^= p[4];
        (&r)->half = *(p + 2); return r.words[0] + r.half + ((uint64_t)sizeof r << 40) + table[a & 3];""",
    "scopes": "uint32_t x = a; { uint32_t x = b, *p = &x; *p += 1; a = x; } return x ^ (uint64_t)a << 32;",
    "calls": "return (a & 1 ? twice : flipped)(b) + low(a);",
    "null_pointers": "uint8_t x[1]; return is_given(x) + 8 * is_given(NULL) + 64 * is_given(a & 1 ? x : NULL);",
}
UNDEFINED = {
    "past_a_member": ("record r; r.words[2] = a; return 0;", "not all within the 8 of `words`"),
    "never_set": ("uint32_t x; return x + a;", "never set"),
    "into_a_table": ("((int16_t *)table)[0] = 1; return 0;", "read-only"),
}


class Alone(World):
    memory = Memory(Terms())

    def function(self, name):
        return None


def source_file(folder, bodies):
    functions = (f"uint64_t {name}(uint32_t a, uint32_t b)\n{{ {body} }}\n" for name, body in bodies.items())
    (path := folder / "functions.c").write_text(SHARED + "".join(functions))
    return path


def interpreter_of(path):
    interpreter = Interpreter(Source(path, cpus_for(load_spec("keccak"))["x86_64"]))
    interpreter.world = Alone()
    return interpreter


def test_it_gives_what_the_compiled_code_does(tmp_path):
    path, rng = source_file(tmp_path, DEFINED), random.Random(0)
    compiled = ctypes.CDLL(str(build_host_library([path], f"{host.host_cpu()}-linux-gnu", tmp_path)))
    interpreter, edges = interpreter_of(path), [0, 1, 0x7F, 0x80, 0x8000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF]
    pairs = [(a, b) for a in edges for b in edges] + [(rng.getrandbits(32), rng.getrandbits(32)) for _ in range(100)]
    for name in DEFINED:
        function = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint32, ctypes.c_uint32)((name, compiled))
        assert [interpreter.call(name, *pair) for pair in pairs] == [function(*pair) for pair in pairs], name


@pytest.mark.parametrize("name", UNDEFINED)
def test_it_refuses_what_is_undefined(name, tmp_path):
    body, message = UNDEFINED[name]
    with pytest.raises(ClaimError, match=message):
        interpreter_of(source_file(tmp_path, {name: body})).call(name, 1, 2)
