"""Several specs in one bundle."""

import json
import re
import shutil

import pytest

import kernwright
from drop_in.project import AARCH64, M4, NEW_CLANG
from kernwright.harness import host
from support import ROOT, assert_passes, attempt, files_in, kernwright_cli, need, replace_in, run, saved

RING = 'kind = "ring"\nq = 3329\nn = 64\ncompress = 4\n'
KEM = 'kind = "kem"\nscheme = "ml-kem"\nq = 3329\nrank = {}\neta_s = 2\neta_e = 2\nd_u = 10\nd_v = 4\n'
PARTS = {"one": RING, "two": RING + "rank = 2\n", "small": KEM.format(1), "larger": KEM.format(2)}
STRICT = ("-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wmissing-prototypes", "-Werror")


@pytest.fixture(scope="module")
def library(shared_folder, generated, worker_id):
    (folder := shared_folder / f"library-{worker_id}" / "parts").mkdir(parents=True, exist_ok=True)
    for name, text in PARTS.items():
        (folder / f"{name}.toml").write_text(text)
    members = [*(f"parts/{name}.toml" for name in PARTS), "mlkem-cbd-eta2"]
    return generated(saved(folder.parent, kind="library", members=members))


def test_it_passes_and_shares(library):
    report = assert_passes(library)
    assert report.name == "mine" and all(target.functions > 60 for target in report.targets)
    for path in library.glob("*.S"):
        assert len(re.findall(r"begin_function \w+_permute(_split)?_[a-z0-9]+,", text := path.read_text())) == 1
        assert re.search(r"alias_function two_ntt_\w+, public, one_ntt_", text)
    sources = "".join(path.read_text() for path in library.glob("*.c"))
    assert sources.count('"cpuid"') == len(re.findall(r"void \w+_permute_c\(.*\)\n", sources)) == 1


@pytest.mark.sweep
def test_it_passes_where_avx512_is_interpreted(library, monkeypatch):
    runs_natively = host.runs_natively
    monkeypatch.setattr(host, "runs_natively", lambda name: name != "avx512" and runs_natively(name))
    *_, report = kernwright.check(library, targets="avx512").targets
    assert report.failures == [] and all(run.endswith(" emulated") for run in report.ran)


def test_a_fault_in_shared_code_fails_everyone_who_has_it(library, copy_of):
    replace_in((bundle := copy_of(library)) / "mine_m4.S", r"^    usub16 ", "    uadd16 ", "begin_function one_ntt_m4")
    assert {"one_ntt", "two_ntt"} <= {failure.function for failure in kernwright.check(bundle, targets="m4").failures}
    failed = {proof.function for proof in kernwright.prove(bundle, targets="m4").failures}
    assert {"one_ntt", "two_ntt"} <= failed and not any(name.startswith("larger") for name in failed)


def test_prove_and_bench_name_each_member(tmp_path):
    for name in ("one", "two"):
        (tmp_path / f"{name}.toml").write_text(PARTS[name])
    bundle = kernwright.generate(saved(tmp_path, kind="library", members="one.toml, two.toml"), tmp_path, targets="m4")
    proofs = {proof.function: proof.outcome for proof in kernwright.prove(bundle).proofs if proof.target == "m4"}
    assert set(proofs.values()) == {"proved"} and {"one_ntt", "two_poly_mul"} <= proofs.keys()
    cycles = json.loads(kernwright_cli("bench", bundle.path, "--json").stdout)["bundles"][0]["modelled"]["m4"]
    assert cycles["one_ntt"] == cycles["two_ntt"]
    again = kernwright.generate(bundle.path / "spec.toml", tmp_path / "again", targets="m4")
    assert files_in(again.path) == files_in(bundle.path)


def test_vectors_go_to_the_member_that_they_fit(library, tmp_path):
    kem = kernwright.load_functions(kernwright.load_spec(library / "members" / "larger.toml"))
    case = dict(zip(("pk", "sk"), (key.hex() for key in kem.keypair_derand(bytes(64))), strict=True))
    (path := tmp_path / "keys.json").write_text(json.dumps({"cases": [case | {"keygen_coins": "01" * 64}]}))
    report = kernwright.check(library, targets="c", vectors=[path])
    assert report.vector_cases == 1 and {each.function for each in report.failures} >= {"larger_keypair"}
    path.write_text(json.dumps({"cases": [{"keygen_coins": "00" * 64, "pk": "00", "sk": "00"}]}))
    with pytest.raises(kernwright.InputError, match="for no member"):
        kernwright.check(library, vectors=[path])


def test_one_build_and_one_selftest(library, copy_of):
    need("cc")
    bundle = copy_of(library)
    assert re.search(
        r"mine \((avx2|avx512|c)\): passed", run("make", "-C", bundle, "test", f"CFLAGS={' '.join(STRICT)}")
    )
    run("cmake", "-S", bundle, "-B", bundle / "portable", "-DCMAKE_C_FLAGS=-DTWO_PORTABLE")
    run("cmake", "--build", bundle / "portable")
    assert run(bundle / "portable" / "mine_selftest") == "mine (c): passed\n"
    done = attempt("cargo", "build", "--quiet", cwd=bundle / "rust")
    assert (done.returncode, done.stderr) == (0, "")
    replace_in(bundle / "selftest" / "small_selftest.c", r"== SMALL_ERROR_RANDOM", "== 0")
    assert "wrong answer in small" in attempt("make", "-C", bundle, "test").stdout


def test_other_tools_take_its_aliases(library, tmp_path):
    need(AARCH64[0], M4[0], "qemu-aarch64", "qemu-system-arm", "clang")
    run(*AARCH64, *STRICT, "-static", *library.glob("*.[cS]"), *library.glob("selftest/*.c"), "-o", tmp_path / "test")
    assert run("qemu-aarch64", tmp_path / "test") == "mine (neon): passed\n"
    firmware = shutil.copytree(ROOT / "examples" / "firmware", tmp_path / "firmware")
    assert run("make", "-s", "-C", firmware, "run", f"BUNDLE={library}", "CFLAGS=-O1") == "m4: passed\n"
    for triple, target in (("arm64-apple-macos11", "neon"), ("x86_64-w64-windows-gnu", "avx2")):
        run(*NEW_CLANG, f"--target={triple}", "-c", library / f"mine_{target}.S", "-o", tmp_path / "object.o")
        assert re.search(rf" T _?two_ntt_{target}\n", run("llvm-nm", tmp_path / "object.o"))


def test_three_ml_kems_in_flash(tmp_path):
    spec = saved(tmp_path, kind="library", members=["ml-kem-512", "ml-kem-768", "ml-kem-1024"])
    three, one = (kernwright.explain(each, targets="m4")["targets"]["m4"] for each in (spec, "ml-kem-768"))
    assert one["linked_bytes"] < three["linked_bytes"] <= 1.6 * one["linked_bytes"]


def test_an_option_of_one_member_holds_for_all(tmp_path):
    (tmp_path / "one.toml").write_text(RING + "m4.reserve_r9 = true\n")
    (tmp_path / "inner.toml").write_text('kind = "library"\nmembers = ["one.toml"]\n')
    bundle = kernwright.generate(
        saved(tmp_path, kind="library", members=["inner.toml", "keccak"]), tmp_path, targets="m4"
    )
    assert "reserve_r9 = true" in (bundle.path / "members" / "keccak.toml").read_text()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (["keccak", "keccak"], "both have the prefix keccak"),
        (["a-b.toml", "a_b.toml"], "both have the prefix a_b"),
        (["a-b.toml", "a-b-c.toml"], "lead to the (file|symbol)"),
        (["keccak", "mine.toml"], "a part of itself"),
        (["loop.toml"], "a part of itself"),
        (["missing.toml"], "the member missing.toml"),
        (["sampler-mlkem-core"], "is Verilog"),
        (["sha3.toml", "a-b.toml"], "a ring, does not have it"),
        ([], "not a list of 1 to 64"),
        ([7], "names no spec"),
    ],
)
def test_refusals(members, message, tmp_path):
    others = {"loop": 'kind = "library"\nmembers = ["mine.toml"]\n', "sha3": 'kind = "keccak"\nneon.sha3 = true\n'}
    for name, text in (dict.fromkeys(("a-b", "a_b", "a-b-c"), RING) | others).items():
        (tmp_path / f"{name}.toml").write_text(text)
    with pytest.raises(kernwright.SpecError, match=rf"(?s)\.toml:2: .*{message}"):
        kernwright.generate(saved(tmp_path, kind="library", members=members), tmp_path / "out", targets="c")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", [["explore"], ["generate", "--dump=program"], ["bench", "--peer=peer.toml"]])
def test_what_takes_one_spec_says_so(command, tmp_path):
    done = kernwright_cli(*command, saved(tmp_path, kind="library", members=["keccak"]))
    assert done.returncode == 2 and "Name one of its members" in done.stderr
