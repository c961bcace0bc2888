"""ML-DSA against its vectors and two other implementations, for standard and drawn parameters."""

import hashlib
import json
import random
import re

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import mldsa as openssl
from dilithium_py.ml_dsa.default_parameters import DEFAULT_PARAMETERS
from dilithium_py.ml_dsa.ml_dsa import ML_DSA

import kernwright
from kernwright.errors import InputError, SchemeError, SpecError
from kernwright.families.mldsa.model.answers import reference_mldsa
from kernwright.families.mldsa.model.mldsa import formatted, h
from kernwright.reference.nist_drbg import Drbg
from support import ROOT, assert_passes, findings, need, replace_in, run, swept, vector_folders

LEVELS = (44, 65, 87)
TINY = {"k": 2, "l": 2}


@pytest.mark.parametrize("level", LEVELS)
def test_the_standard_sets_pass_their_vectors(level, generated):
    folders = vector_folders("ml-dsa")
    report = assert_passes(generated(f"ml-dsa-{level}"), vectors=folders)
    assert report.vector_cases == 60 * len(folders)


def drawn_keys(seed):
    """Those that dilithium-py can have."""
    rng = random.Random(seed)
    keys = {"k": rng.randint(1, 7), "l": rng.randint(1, 6), "eta": rng.choice([2, 4]), "tau": rng.randint(1, 45)}
    keys |= {"gamma1": 1 << rng.choice([17, 19]), "gamma2": rng.choice([95232, 261888]), "omega": rng.randint(140, 255)}
    return keys | {"lambda": rng.choice([128, 160, 256]), "memory": rng.choice(["fast", "small"])}


@pytest.mark.parametrize("seed", [0, 1, 2, *map(swept, range(3, 20))])
def test_signatures_equal_dilithium_pys(seed):
    keys, rng = drawn_keys(seed), random.Random(seed)
    names = {"gamma_1": keys["gamma1"], "gamma_2": keys["gamma2"], "c_tilde_bytes": keys["lambda"] // 4}
    theirs = ML_DSA(DEFAULT_PARAMETERS["ML_DSA_44"] | keys | names)
    ours = kernwright.load_functions(kernwright.load_spec("ml-dsa-44", keys))
    pk, sk = ours.keypair_derand(coins := rng.randbytes(32))
    assert (pk, sk) == theirs.key_derive(coins)
    for size in (0, 200):
        message, context = rng.randbytes(size), rng.randbytes(size)
        signature = ours.sign_derand(message, context, bytes(32), sk)
        assert signature == theirs.sign(sk, message, context, deterministic=True)
        ours.verify(theirs.sign(sk, message, context), message, context, pk)


@pytest.mark.parametrize("level", LEVELS)
def test_it_interoperates_with_cryptography(level, generated):
    ours, seed = kernwright.load_functions(generated(f"ml-dsa-{level}")), bytes(range(32))
    theirs = getattr(openssl, f"MLDSA{level}PrivateKey").from_seed_bytes(seed)
    pk, sk = ours.keypair_derand(seed)
    assert pk == theirs.public_key().public_bytes_raw() == ours.public_key(sk)
    theirs.public_key().verify(signature := ours.sign_detached(b"message", b"context", sk), b"message", b"context")
    with pytest.raises(InvalidSignature):
        theirs.public_key().verify(signature, b"message")
    ours.verify(theirs.sign(b"message", b"context"), b"message", b"context", pk)
    assert ours.open(theirs.sign(b"message") + b"message", pk) == b"message"
    with pytest.raises(SchemeError, match="not valid"):
        ours.verify(theirs.sign(b"message"), b"message", b"context", pk)


OTHER_SETS = {
    "a small q": {"q": 12289, "n": 64, "k": 2, "l": 1, "eta": 1, "tau": 3, "gamma1": 2048, "gamma2": 1024, "d": 4},
    "30 bits": {
        "q": 1073479681,
        "n": 128,
        "k": 3,
        "l": 2,
        "eta": 7,
        "tau": 64,
        "gamma1": "2^27",
        "gamma2": 16773120,
        "d": 19,
    },
    "half of all candidates rejected": {
        "q": 4205569,
        "k": 1,
        "l": 2,
        "eta": 3,
        "gamma2": 175232,
        "d": 11,
        "lambda": 512,
    },
    "a long row": {"k": 1, "l": 16, "eta": 5, "tau": 10, "gamma1": "2^20", "lambda": 32},
    "a long column": {"k": 16, "l": 1, "eta": 6, "tau": 5, "gamma2": 2095104, "omega": 255},
}


@pytest.mark.parametrize(
    ("name", "memory"),
    [
        pytest.param(name, memory, marks=[pytest.mark.sweep] * (at != number % 2 or number > 2))
        for number, name in enumerate(OTHER_SETS)
        for at, memory in enumerate(("fast", "small"))
    ],
)
def test_other_parameters_pass_and_are_labelled(name, memory, generated):
    bundle = generated("ml-dsa-44", **OTHER_SETS[name], memory=memory)
    assert_passes(bundle)
    assert all("not FIPS 204" in (bundle / file).read_text() for file in ("ml_dsa_44.h", "README.md", "nist/api.h"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"gamma1": "2^13"}, "hardly ever end.*z is too large"),
        ({"gamma2": 3072}, "hardly ever end"),
        ({"omega": 20}, "hardly ever end.*too many hints"),
        ({"d": 14}, "hardly ever end.*lower d"),
        ({"gamma1": 100000}, "gamma1 = 131072"),
        ({"gamma2": 95000}, "gamma2 = 95232"),
        ({"q": 8380419}, "q = 8380417"),
        ({"d": 16}, "cannot hold.*d = 14"),
        ({"n": 512}, "n = 256"),
        ({"lambda": 100}, "lambda = 96"),
        ({"m4.memory": "smal"}, "Did you mean `small`"),
        ({"scheme": "dilithium"}, "ml-dsa"),
    ],
)
def test_bad_parameters_get_a_remedy(keys, message):
    with pytest.raises(SpecError, match=f"(?s){message}"):
        kernwright.explain(kernwright.load_spec("ml-dsa-44", keys), targets="c")


def test_explain_gives_the_standards_sizes_and_attempts():
    facts = kernwright.explain("ml-dsa-65", targets="avx2")
    assert facts["sizes"] == {"public_key": 1952, "secret_key": 4032, "signature": 3309}
    assert 5.1 <= facts["expected_attempts"] < 5.2 and facts["is_standard"]
    for calls in (
        facts["targets"]["avx2"]["keccak_calls"][name] for name in ("keypair", "each attempt of sign", "verify")
    ):
        assert calls["states_in_lanes"] == 4 * calls["multi_way"] and calls["single"] <= 4


@pytest.mark.parametrize("level", [swept(44), swept(65), 87])
def test_the_cortex_m4_needs_at_most_8_kb(level, generated):
    bundle = generated(f"ml-dsa-{level}")
    header = (bundle / f"ml_dsa_{level}.h").read_text().partition("ON_CORTEX_M")[2]
    measured = kernwright.bench(bundle, targets="m4").emulated["m4"]
    for function, area in (("keypair", "KEYPAIR"), ("sign", "SIGN"), ("open", "OPEN")):
        assert int(re.findall(rf"{area}_WORK_BYTES (\d+)", header)[0]) + measured[function]["stack_bytes"] <= 8000


def test_no_vector_of_the_multi_way_state_crosses_a_cache_line(generated, tmp_path):
    need("cc")
    areas = [f"ml_dsa_65_{area}_work_{target}" for area in ("keypair", "sign", "open") for target in ("avx2", "avx512")]
    claims = "".join(f'_Static_assert(offsetof({area}, lanes) % 64 == 0, "{area}");\n' for area in areas)
    (tmp_path / "offsets.c").write_text(f'#include <stddef.h>\n#include "ml_dsa_65.c"\n{claims}')
    run("cc", "-fsyntax-only", f"-I{generated('ml-dsa-65')}", tmp_path / "offsets.c")


def test_the_script_and_its_spec_are_short():
    family = ROOT / "generator/kernwright/families/mldsa"
    paths = [family / "scheme.py", family / "spec.py", ROOT / "specs/signature/ml-dsa-65.toml"]
    assert sum(len(path.read_text().splitlines()) for path in paths) < 400


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"hints\[at\] < least", "hints[at] + 1u < least"),
        (r"is_wrong \|= hints\[at\];", ""),
        (r"(check_bound_c\(w->terms\[0\], 130994)\)", r"\1 + 1)"),
        (r"ctxlen <= 255", "ctxlen <= 256"),
        (r"ml_dsa_44_wipe_c\(\(ml_dsa_44_coeff \*\)work.*", ""),
    ],
)
def test_check_notices_a_lax_scheme(pattern, replacement, generated, copy_of):
    bundle = copy_of(generated("ml-dsa-44", targets="c", **TINY))
    replace_in(bundle / "ml_dsa_44.c", pattern, replacement, count=0)
    assert findings(bundle, "c")


@pytest.fixture(scope="module")
def tiny():
    model = reference_mldsa(kernwright.load_spec("ml-dsa-44", TINY))
    pk, sk = model.keypair(bytes(32))
    return model, pk, sk, lambda prepared, rnd=bytes(32): model.sign_mu(sk, h(sk[64:128] + prepared, 64), rnd).hex()


def test_current_acvp_groups_are_read(tiny, generated, tmp_path):
    _, pk, sk, sign = tiny
    digest = bytes.fromhex("0609608648016503040203") + hashlib.sha512(b"m").digest()
    plain = {"message": b"m".hex(), "context": b"c".hex()}
    groups = [
        ({"signatureInterface": "external", "preHash": "pure"}, plain | {"hashAlg": "none"}, formatted(b"c", b"m")),
        (
            {"signatureInterface": "external", "preHash": "preHash"},
            plain | {"hashAlg": "SHA2-512"},
            formatted(b"c", digest, True),
        ),
        ({"signatureInterface": "internal", "externalMu": False}, {"message": b"m".hex()}, b"m"),
        ({"signatureInterface": "internal", "externalMu": True}, {"mu": h(sk[64:128] + b"m", 64).hex()}, b"m"),
    ]
    kinds = [{"sk": sk.hex(), "rnd": "01" * 32}, {"pk": pk.hex(), "testPassed": True}]
    document = {
        "algorithm": "ML-DSA",
        "testGroups": [
            {"tgId": 1, **group, "tests": [{"tcId": 1, **case, **kind, "signature": sign(prepared, b"\1" * 32)}]}
            for group, case, prepared in groups
            for kind in kinds
        ],
    }
    (path := tmp_path / "vectors.json").write_text(json.dumps(document))
    bundle = generated("ml-dsa-44", targets="c", **TINY)
    assert assert_passes(bundle, vectors=[path], targets="c").vector_cases == 8
    replace_in(path, "SHA2-512", "SHA3-512")
    assert kernwright.check(bundle, vectors=[path]).failures
    replace_in(path, "SHA3-512", "MD5")
    with pytest.raises(InputError, match="hashAlg"):
        kernwright.check(bundle, vectors=[path])


NIST_MAIN = """
#include <stdio.h>
#include "api.h"
static unsigned char pk[CRYPTO_PUBLICKEYBYTES], sk[CRYPTO_SECRETKEYBYTES], sm[CRYPTO_BYTES + 3];
int randombytes(uint8_t *out, size_t len) { return fread(out, 1, len, stdin) != len; }
static void show(const char *name, const unsigned char *data, size_t size) {
    for (printf("%s = ", name); size > 0; size--) printf("%02X", *data++);
    puts("");
}
int main(void) {
    size_t length;
    if (crypto_sign_keypair(pk, sk) || crypto_sign(sm, &length, (const uint8_t *)"abc", 3, sk)) return 1;
    show("pk", pk, sizeof pk), show("sk", sk, sizeof sk), show("sm", sm, length);
    if (crypto_sign_verify(sm, CRYPTO_BYTES, sm + CRYPTO_BYTES, 3, pk)) return 2;
    if (!crypto_sign_verify_ctx(sm, CRYPTO_BYTES, sm + CRYPTO_BYTES, 3, sm, 1, pk)) return 3;
    return crypto_sign_open(sm, &length, sm, length, pk) || length != 3 || sm[0] != 'a';
}
"""


def test_nists_interface_makes_a_response_file_that_check_reads(generated, tmp_path):
    need("gcc")
    bundle, seed = generated("ml-dsa-44", targets="c", **TINY), bytes(range(48))
    (tmp_path / "main.c").write_text(NIST_MAIN)
    (tmp_path / "randombytes.h").write_text("int randombytes(uint8_t *out, size_t len);\n")
    sources = [tmp_path / "main.c", bundle / "nist/sign.c", *bundle.glob("*.c")]
    run("gcc", "-Wall", "-Werror", "-I", tmp_path, "-I", bundle / "nist", *sources, "-o", tmp_path / "kat")
    source = Drbg(seed)
    (tmp_path / "coins").write_bytes(source.draw(32) + source.draw(32))
    with (tmp_path / "coins").open("rb") as coins:
        fields = run(tmp_path / "kat", stdin=coins)
    (path := tmp_path / "kat.rsp").write_text(f"count = 0\nseed = {seed.hex()}\nmlen = 3\nmsg = 616263\n{fields}")
    assert assert_passes(bundle, vectors=[path], targets="c").vector_cases == 1
