"""Whole KEMs on every target: shipped and drawn parameters, vector files, budgets, and NIST's interface."""

import json
import os
import random
import re
import tomllib
from itertools import islice
from pathlib import Path

import pytest

import kernwright
from kernwright.arithmetic.factor_tree import splittings
from kernwright.arithmetic.primes import primes_with_root
from kernwright.families.kem.build.definition import define_kem
from kernwright.families.kem.build.failure import log2_failure_probability
from kernwright.families.kem.model.reading import reference_kem
from kernwright.families.kem.scheme import scheme_of
from kernwright.library.keccak.timetable import Lanes
from kernwright.library.kems.back_end import Sizes
from kernwright.library.kems.batched import Batched
from kernwright.reference.nist_drbg import Drbg
from support import assert_passes, findings, need, replace_in, run, sweeping, swept, vector_folders

SHIPPED = [f"aigis-enc-{number}" for number in range(1, 5)] + [f"ml-kem-{size}" for size in (512, 768, 1024)]
SMALL = ("ml-kem-512", {"rank": 1})


@pytest.mark.parametrize("name", sweeping(SHIPPED, "aigis-enc-1", "aigis-enc-3", "aigis-enc-4", "ml-kem-1024"))
def test_shipped(name, generated):
    folders = vector_folders()
    if "ml" in name:  # beside these lies a file of round-3 Kyber
        folders = [folder for each in folders for folder in each.glob("ml-kem/ML-KEM-*")]
    cases = assert_passes(generated(name), vectors=folders).vector_cases
    assert cases == (60 if "ml" in name else 5) * bool(folders)


@pytest.mark.parametrize(
    ("name", "bits", "keys"),
    [
        swept("ml-kem-512", 15, {}),
        ("ml-kem-512", 23, {"n": 512, "rank": 1}),
        swept("aigis-enc-1", 14, {}),
        ("aigis-enc-1", 11, {"hash": "sm3", "rank": 1}),
    ],
)
def test_drawn(name, bits, keys):
    rng = random.Random(bits)
    splitting = rng.choice(splittings("negacyclic", keys.get("n", 256))[1:])
    drawn = {
        "q": rng.choice(list(islice(primes_with_root(splitting.order, 1 << (bits - 1), 1 << bits), 40))),
        "layers": len(splitting.radices),
        "rank": rng.randint(1, 3),
        **{key: rng.randint(1, 9) for key in ("eta_s", "eta_e")},
        **{key: rng.randint(1, bits - 1) for key in ("d_u", "d_v", "d_t")[: 2 + ("aigis" in name)]},
    }
    assert_passes(kernwright.load_spec(name, drawn | keys | {"max_failure": 1}))


def test_sm3_mode_gives_the_published_secret():
    if "KERNWRIGHT_VECTORS" not in os.environ:
        pytest.skip("KERNWRIGHT_VECTORS is not set")
    path = Path(os.environ["KERNWRIGHT_VECTORS"], "aigis-enc", "aigis-enc-2.json")
    case = {key: bytes.fromhex(value) for key, value in json.loads(path.read_text())["cases"][0].items()}
    model = reference_kem(kernwright.load_spec("aigis-enc-2", {"hash": "sm3"}))
    assert (
        model.encaps(model.keypair(case["keygen_coins"])[0], case["encaps_coins"])[1].hex().startswith("cb04924f6993")
    )


def test_the_truncated_form_cuts_the_same_transform_short():
    assert define_kem(kernwright.load_spec("aigis-enc-2", {"layers": 7})).spec.root == 62**2


def test_failure_probabilities():
    def log2(name, **keys):
        return log2_failure_probability(kernwright.load_spec(name, keys))

    assert [log2(f"ml-kem-{size}") for size in (512, 768, 1024)] == [-138.8, -164.8, -174.8]  # FIPS 203, table 1
    # These need a coarser grid.
    assert log2("ml-kem-512", q=8380417, d_u=8) > log2("ml-kem-512", q=8380417, d_u=9) > log2("ml-kem-512", q=8380417)
    assert log2("ml-kem-512", q=8380417, d_u=22, d_v=22) is None


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("ml-kem-768", {"q": 7681, "eta_s": 4, "eta_e": 4, "d_u": 6, "d_v": 3}),
        ("ml-kem-512", {"d_u": 7}),
        ("ml-kem-512", {"eta_s": 12}),
        ("ml-kem-512", {"max_failure": "2^-160"}),
        ("aigis-enc-1", {"d_t": 6}),
        ("lizarmong-comfort", {"p": 32}),
        ("lizarmong-strong", {"k": 2}),
    ],
)
def test_frequent_failures_are_refused_with_two_ways_out(name, keys):
    with pytest.raises(kernwright.SpecError, match="would fail with probability") as refusal:
        kernwright.explain(kernwright.load_spec(name, keys), targets="c")
    working, limit = re.search(r'It would work with (.*?)[.,].*max_failure = "(.*)"', str(refusal.value)).groups()
    for remedy in (tomllib.loads(working.replace(" and ", "\n")), {"max_failure": limit}):
        kernwright.explain(kernwright.load_spec(name, keys | remedy), targets="c")


def test_only_fips_203_bears_its_name(generated):
    changed, standard = generated("ml-kem-768", targets="c", d_u=9), generated("ml-kem-768", targets="c")
    for name in ("README.md", "ml_kem_768.h"):
        top = " ".join((changed / name).read_text()[:1500].replace("*", "").split())
        assert "not FIPS 203" in top and "d_u = 9 in place of 10" in top
        assert "not FIPS 203" not in (standard / name).read_text()
    names = [re.findall(r'ALGNAME "(.*)"', (each / "nist" / "api.h").read_text()) for each in (standard, changed)]
    assert set(names[0]) == {"ml-kem-768"} and all("not FIPS 203" in name and "d_u = 9" in name for name in names[1])


def keccak_calls(name, lanes):
    spec = define_kem(kernwright.load_spec(name)).spec
    back_end = Batched("p", "t", Sizes(spec.n, spec.rank, spec.q.bit_length(), spec.n, 504, lanes))
    for operation, procedure in scheme_of(spec).procedures():
        back_end.operation(operation, procedure, [])
    return [back_end.keccak_calls[operation] for operation in ("keypair", "encaps", "decaps")]


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("lanes", [Lanes(2, 1.5), Lanes(4, 1.5), Lanes(4, 3.3)])
def test_lanes_are_kept_full(name, lanes):
    for calls in keccak_calls(name, lanes):
        assert calls["states_in_lanes"] >= 0.75 * lanes.ways * calls["multi_way"] > 0


def test_the_public_key_is_hashed_while_it_is_made():
    """Only G and the blocks of the last row are left to run alone."""
    assert [(x["multi_way"], x["single"]) for x in keccak_calls("ml-kem-768", Lanes(4, 1.5))] == [
        (10, 5),
        (11, 1),
        (13, 1),
    ]


def test_the_c_names_its_steps_and_what_its_time_depends_on(generated):
    glue = " ".join((generated("ml-kem-512") / "ml_kem_512.c").read_text().replace("\n *", "").split())
    for words in (
        "G of 32 and 32 bytes",
        "J of 32 and 768 bytes",
        "Lane 0: H",
        "entry 1, 0",
        "algorithm 14 of FIPS 203",
    ):
        assert words in glue
    assert "algorithm 15 of FIPS 203. Its time depends on no data" in glue
    assert "algorithm 14 of FIPS 203. Its time depends on no secret, only on: the matrix's seed rho." in glue


def test_cortex_m4_flash():
    """pqm4's m4fstack takes 20,640 bytes."""
    assert 15000 < kernwright.explain("ml-kem-768", targets="m4")["targets"]["m4"]["linked_bytes"] <= 20640


def test_cortex_m4_budgets():
    """Against pqm4's m4fstack in the same model, and 0.8 of the Aigis-enc paper's cycles."""
    mlkem, aigis = (
        kernwright.bench(kernwright.load_spec(name, {"m4.fpu": True}), targets="m4").emulated["m4"]
        for name in ("ml-kem-768", "aigis-enc-2")
    )
    checks = {"decaps": mlkem["check_secret_key"]["estimated_cycles"]}  # which pqm4 leaves out
    limits = {"keypair": (611e3, 921e3, 3300), "encaps": (631e3, 1120e3, 2900), "decaps": (678e3, 1096e3, 3000)}
    for name, (pqm4, cycles, stack) in limits.items():
        assert mlkem[name]["estimated_cycles"] - checks.get(name, 0) <= pqm4
        assert mlkem[name]["stack_bytes"] <= 3000
        assert aigis[name]["estimated_cycles"] <= 0.8 * cycles and aigis[name]["stack_bytes"] <= stack


@pytest.mark.parametrize(
    ("pattern", "replacement", "check"),
    [
        (r"    ml_kem_512_wipe_m4\(area.whole.*", "", "wiping"),
        (r"    ml_kem_512_zero\(ss, .*", "", "result"),
        (r"w->difference \|=", "w->difference =", "result"),
        (
            r"    ml_kem_512_choose\(out, ",
            r"    if (w->difference) { *(volatile uint8_t *)out = 0; }\n\g<0>",
            "constant time",
        ),
    ],
)
def test_the_check_notices(pattern, replacement, check, generated, copy_of):
    bundle = copy_of(generated(SMALL[0], targets="m4", **SMALL[1]))
    replace_in(bundle / "ml_kem_512.c", pattern, replacement, "#ifdef ML_KEM_512_HAS_M4", count=0)
    assert check in {failure.check for failure in findings(bundle, "m4")}


def known_answers(model, draws):
    seed = bytes(range(48))
    source = Drbg(seed)
    pk, sk = model.keypair(b"".join(map(source.draw, draws)))
    ct, ss = model.encaps(pk, source.draw(32))
    return {"seed": seed, "pk": pk, "sk": sk, "ct": ct, "ss": ss}


def test_nist_files(generated, tmp_path):
    bundle, model = generated(SMALL[0], targets="c", **SMALL[1]), reference_kem(kernwright.load_spec(*SMALL))
    records = [known_answers(model, draws) for draws in ([64], [32, 32])]
    lines = [
        f"count = {at}\r\n" + "".join(f"{k} = {v.hex().upper()}\r\n" for k, v in each.items())
        for at, each in enumerate(records)
    ]
    (tmp_path / "PQCkemKAT.rsp").write_text("# mine\r\n\r\n" + "\r\n".join(lines), newline="")
    pk, sk, ct, ss = (records[0][name].hex() for name in ("pk", "sk", "ct", "ss"))
    groups = [
        {"function": "decapsulation", "dk": sk, "tests": [{"tcId": 1, "c": ct, "k": ss}]},
        {
            "function": "encapsulationKeyCheck",
            "tests": [
                {"tcId": 2, "ek": pk, "testPassed": True},
                {"tcId": 3, "ek": "ffff" + pk[4:], "testPassed": False},
            ],
        },
    ]
    acvp = tmp_path / "internalProjection.json"
    acvp.write_text(json.dumps({"testGroups": [group | {"parameterSet": "ML-KEM-512"} for group in groups]}))
    report = kernwright.check(bundle, vectors=[tmp_path])
    assert report.passed and report.vector_cases == 5
    acvp.write_text(acvp.read_text().replace(ss, ss[::-1]).replace("false", "true"))
    assert {failure.function for failure in kernwright.check(bundle, vectors=[acvp]).failures} == {
        "decaps",
        "expand_secret_key",
        "decaps_expanded",
        "check_public_key",
    }
    (tmp_path / "PQCkemKAT.rsp").write_text(lines[0].replace(ss.upper(), "00" * 32))
    assert any(
        "PQCkemKAT.rsp" in str(x) and "round-3 Kyber" in str(x)
        for x in kernwright.check(bundle, vectors=[tmp_path]).failures
    )
    (tmp_path / "PQCkemKAT.rsp").write_text(lines[0].partition("ss =")[0])
    with pytest.raises(kernwright.InputError, match="`ct` cannot be checked"):
        kernwright.check(bundle, vectors=[tmp_path / "PQCkemKAT.rsp"])
    acvp.write_text(acvp.read_text().replace(ct, ct[2:]))
    with pytest.raises(kernwright.InputError, match="another parameter set"):
        kernwright.check(bundle, vectors=[acvp])


@pytest.mark.parametrize("namespace", ["", "PQCLEAN_MINE"])
def test_nist_interface(namespace, generated, tmp_path):
    need("gcc")
    bundle, model = generated(SMALL[0], targets="c", **SMALL[1]), reference_kem(kernwright.load_spec(*SMALL))
    (tmp_path / "randombytes.h").write_text("#include <stddef.h>\nint randombytes(unsigned char *out, size_t len);\n")
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include <string.h>
        #include "api.h"
        static int fails;
        int randombytes(unsigned char *out, size_t len) { memset(out, 7, len); return fails; }
        int main(void) {
            unsigned char pk[CRYPTO_PUBLICKEYBYTES], sk[CRYPTO_SECRETKEYBYTES];
            unsigned char ct[CRYPTO_CIPHERTEXTBYTES], ss[CRYPTO_BYTES];
            if (crypto_kem_keypair(pk, sk) || crypto_kem_enc(ct, ss, pk) || crypto_kem_dec(ss, ct, sk)) return 1;
            for (int i = 0; i < CRYPTO_BYTES; i++) printf("%02x", ss[i]);
            fails = -1;
            return crypto_kem_keypair(pk, sk) >= 0;
        }
    """)
    if namespace:
        replace_in(tmp_path / "main.c", r"(?i)\bcrypto_", rf"{namespace}_\g<0>", count=0)
    sources = [
        *[f"-DPQCLEAN_NAMESPACE={namespace}"] * bool(namespace),
        tmp_path / "main.c",
        bundle / "nist" / "kem.c",
        *bundle.glob("*.c"),
    ]
    run("gcc", "-Wall", "-Wextra", "-Werror", "-I", tmp_path, "-I", bundle / "nist", *sources, "-o", tmp_path / "main")
    assert run(tmp_path / "main") == model.encaps(model.keypair(bytes([7] * 64))[0], bytes([7] * 32))[1].hex()


@pytest.mark.parametrize(
    ("name", "keys", "words"),
    [
        ("ml-kem-768", {"scheme": "kyber"}, "aigis-enc, ml-kem"),
        ("ml-kem-768", {"scheme": "aigis-enc"}, "needs the key `d_t`"),
        ("ml-kem-768", {"d_t": 10}, "does not compress"),
        ("ml-kem-768", {"hash": "sm3"}, "no hash"),
        ("ml-kem-768", {"q": 3328}, "q = 3329"),
        ("ml-kem-768", {"n": 128}, "n = 256"),
        ("ml-kem-768", {"q": 786433, "n": 32768, "rank": 64}, "rank = 1"),
        ("ml-kem-768", {"d_u": 12}, "d_u = 11"),
        ("ml-kem-768", {"layers": 8}, "layers = 7"),
        ("aigis-enc-2", {"eta_e": 17}, "is 16"),
    ],
)
def test_refused(name, keys, words):
    with pytest.raises(kernwright.SpecError, match=words):
        define_kem(kernwright.load_spec(name, keys))
