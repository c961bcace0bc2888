"""HuFu on every target: its sets, its restarts, and what it lets a secret do."""

import ctypes
import re
from pathlib import Path

import pytest

import kernwright
from kernwright.families.hufu.check.suite import ERRORS
from kernwright.families.hufu.model import hufu
from support import (
    assert_passes,
    attempt,
    findings,
    kernwright_cli,
    manifest_of,
    replace_in,
    run,
    swept,
    vector_folders,
)

SMALL = {"name": "small", "m": 32, "n": 48}
PAGE = 4096

# Memcheck reports each branch and each address that depends on the seed or on the secret part of the key.
UNDEFINED_SECRETS = """
#include <valgrind/memcheck.h>
#include "small.h"
static uint8_t pk[SMALL_PUBLICKEYBYTES], sk[SMALL_SECRETKEYBYTES], sm[SMALL_BYTES];
static SMALL_ALIGNED uint8_t work[SMALL_KEYPAIR_WORK_BYTES + SMALL_SIGN_WORK_BYTES];
static int coins(void *context, uint8_t *out, size_t len) {
    for (size_t i = 0; i < len; i++) out[i] = i;
    VALGRIND_MAKE_MEM_UNDEFINED(out, len);
    return 0;
}
int main(void) {
    size_t length;
    small_keypair(pk, sk, coins, 0, work);
    VALGRIND_MAKE_MEM_DEFINED(sk, sizeof pk);
    small_sign(sm, &length, sm, 0, sk, coins, 0, work);
    return 0;
}
"""
# Where the contract says that timing depends on secrets: a rejection, a malformed key, and rANS with its framing.
DECIDING_LINES = (
    r"pivot > 0|while \(!is_accepted\)|difference == 0|_is_below_|_find_centres_|_probes_fail_|_factor_\w+\(w\)"
    r"|- norm\)|error|state\[|made"
)
RANS_AND_FRAMING = r"encode|put_frame|move_down|write64|read64"


def test_the_first_set_with_its_vectors():
    folders = vector_folders("hufu")
    report = kernwright.check("hufu-1", targets="avx2,m4", vectors=folders)
    assert report.failures == [] and report.vector_cases == 6 * len(folders)


@pytest.mark.parametrize(
    "keys",
    [
        swept({"m": 32, "n": 48}),
        {"m": 144, "n": 16, "bits": 17, "encoding": "padded"},
        {"m": 16, "n": 272, "bits": 17, "xof": "aes256"},
    ],
)
def test_other_parameters(keys):
    assert_passes(kernwright.load_spec("hufu-1", keys))


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_size_t)
def source(byte, out, size):
    ctypes.memset(out, byte, size)
    return 0


def loaded(bundle, folder, work_bytes):
    """The library, and a work area."""
    run("gcc", "-O1", "-shared", "-fPIC", *bundle.glob("*.[cS]"), "-o", folder / "library.so")
    area = ctypes.create_string_buffer(work_bytes + 64)
    return ctypes.CDLL(str(folder / "library.so")), ctypes.byref(area, -ctypes.addressof(area) % 64)


def test_a_key_with_a_page_of_zeros_is_refused(generated, tmp_path):
    library, work = loaded(generated("hufu-1", targets="avx2"), tmp_path, 64 << 20)
    scheme, length = hufu.Parameters(736, 848), ctypes.c_size_t()
    sizes = (scheme.public_key_bytes, scheme.secret_key_bytes, 10_000, 10_000)
    pk, sk, sm, token = map(ctypes.create_string_buffer, sizes)
    signing = (sm, ctypes.byref(length), b"", ctypes.c_size_t(0))
    assert library.hufu_1_keypair(pk, sk, source, None, work) == 0
    assert library.hufu_1_sign(*signing, sk, source, None, work) == 0
    trapdoor = range(len(pk), len(pk) + (736 + 848) * 736 // 4 - PAGE)
    for start in [0, *range(PAGE, len(sk) - PAGE, 37 * PAGE), len(sk) - PAGE]:
        damaged = sk.raw[:start] + bytes(PAGE) + sk.raw[start + PAGE :]
        assert library.hufu_1_sign(*signing, damaged, source, None, work) == ERRORS["KEY"], start
        if start in trapdoor:
            assert library.hufu_1_sign_offline(token, sk, source, None, work) == 0
            assert library.hufu_1_sign_online(*signing, damaged, token, work) == ERRORS["KEY"], start


def test_restarts(generated, tmp_path):
    """The first trapdoor of one seed is too long, and the first preimage of the other."""
    (library, work), scheme = loaded(generated("hufu-1", **SMALL), tmp_path, 1 << 20), hufu.Parameters(32, 48)
    pk, sk, sm = map(ctypes.create_string_buffer, (scheme.public_key_bytes, scheme.secret_key_bytes, 1000))
    for byte in (178, 0):
        assert library.small_keypair(pk, sk, source, ctypes.c_size_t(byte), work) == 0
        assert pk.raw == hufu.keypair(scheme, bytes([byte]) * 32)[0]
    length, message = ctypes.c_size_t(), (b"restart", ctypes.c_size_t(7))
    assert library.small_sign(sm, ctypes.byref(length), *message, sk, source, ctypes.c_size_t(4), work) == 0
    assert sm.raw[: length.value] == hufu.sign(scheme, sk.raw, b"restart", bytes([4]) * 32)
    first_salt = hufu.Stream(hufu.Stream(bytes([4]) * 32).read(32)).read(40)
    assert first_salt not in sm.raw


@pytest.mark.parametrize(
    "build", ["gcc -O2", swept("clang -O2"), swept("gcc -Os -DSMALL_PORTABLE"), "clang -O3 -DSMALL_PORTABLE"]
)
def test_secrets_decide_only_what_the_contract_says(build, generated, tmp_path):
    bundle, program = generated("hufu-1", **SMALL), tmp_path / "program"
    (tmp_path / "main.c").write_text(UNDEFINED_SECRETS)
    run(*build.split(), "-gdwarf-4", "-I", bundle, tmp_path / "main.c", *bundle.glob("*.[cS]"), "-o", program)
    report = attempt("valgrind", "--quiet", "--error-limit=no", program).stderr
    lines = (bundle / "small.c").read_text().splitlines()
    found = re.findall(r"== (\w+) [^\n]*uninitialised[^\n]*\n[^\n]* at \w+: (\S+) \(([^:)]*):?(\d*)", report)
    assert any(kind == "Use" for kind, *_ in found), "rANS does look up its symbols"
    for kind, function, file, number in (each for each in found if not re.search(RANS_AND_FRAMING, each[1])):
        line = lines[int(number) - 1] if Path(file).name == "small.c" and number else ""
        assert kind == "Conditional" and re.search(DECIDING_LINES, line), (function, number, line)


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"norm > UINT64", "norm >= UINT64"),
        (r"negative_zeros != 0", "0"),
        (r"norm \+= small_square", "norm += (uint32_t)"),
    ],
)
def test_a_lax_verifier_is_found(pattern, replacement, generated, copy_of):
    bundle = copy_of(generated("hufu-1", targets="m4", **SMALL))
    replace_in(bundle / "small.c", pattern, replacement, count=0)
    assert {failure.function for failure in findings(bundle, "m4")} == {"open", "open_expanded"}


def test_the_largest_set_verifies_in_24_kb_on_a_cortex_m4(generated):
    bundle = generated("hufu-5", targets="m4")
    work = int(re.search(r"OPEN_WORK_BYTES (\d+)", (bundle / "hufu_5.h").read_text())[1])
    assert work + manifest_of(bundle)["targets"]["m4"]["functions"]["open"]["stack_bytes"] <= 24000


def test_a_lax_bound_draws_a_warning():
    with pytest.warns(UserWarning, match="without the key"):
        kernwright.explain(kernwright.load_spec("hufu-1", {"m": 16, "n": 1536}), targets="c")


def test_what_it_is_is_said_plainly(generated):
    for name in ("small.h", "README.md"):
        assert "research scheme with published attacks" in (generated("hufu-1", **SMALL) / name).read_text()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"key_seed": "00"}', "`pk_sha256` is missing"),
        ('{"keys": [{"key_seed": "00", "set": "NIST1"}]}', "for the set NIST1"),
    ],
)
def test_bad_vectors(text, words, generated, tmp_path):
    (tmp_path / "keys.json").write_text(text)
    assert words in kernwright_cli("check", generated("hufu-1", **SMALL), "--vectors", tmp_path / "keys.json").stderr


@pytest.mark.parametrize(
    ("keys", "words"),
    [({"m": 100}, "m = 96"), ({"xof": "aes"}, "aes256"), ({"bits": 18}, "17"), ({"scheme": "x"}, "hufu")],
)
def test_refused(keys, words):
    with pytest.raises(kernwright.SpecError, match=words):
        kernwright.explain(kernwright.load_spec("hufu-1", keys), targets="c")
