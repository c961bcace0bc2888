"""Schemes: that their procedures are proved, that wrong ones are not, and that the compiled C makes the same calls."""

import re

import pytest
import tomlkit

import kernwright
from kernwright.bundle.manifest import read_manifest
from kernwright.harness.subject import Subject
from kernwright.machine.listing import code_digest
from kernwright.proofs.schemes import trace
from proofs.proving import ASSEMBLY, proofs, unproved

SMALL_DSA = {"n": 64, "k": 2, "l": 2, "tau": 16, "omega": 30}
AROUND_PROCEDURES = {"sign", "open", "challenge"} | {
    f"message_{step}" for step in ("begin", "begin_secret", "add", "digest")
}


@pytest.mark.shipped_proof
@pytest.mark.parametrize("target", ASSEMBLY)
@pytest.mark.parametrize("name", ["ml-kem-768", "aigis-enc-2", "ml-dsa-65"])
def test_a_whole_scheme_is_proved(name, target, generated):
    expected = dict.fromkeys(AROUND_PROCEDURES, "tested only") if name == "ml-dsa-65" else {}
    assert unproved(generated(name), target) == expected


@pytest.mark.parametrize(
    ("name", "keys", "functions"),
    [
        ("ml-kem-512", {}, ["range_chain"]),
        ("aigis-enc-4", {"rank": 1, "hash": "sm3"}, ["range_chain"]),
        ("ml-dsa-44", SMALL_DSA, ["keypair", "sign_mu", "verify"]),
    ],
)
def test_other_parameters_are_proved(name, keys, functions, generated):
    for target in ("neon", "m4"):
        assert unproved(generated(name, **keys, targets="neon,m4"), target, *functions) == {}


def edited(bundle, target, pattern, replacement):
    """Changes the first match in that target's C, and returns a manifest that vouches for the result."""
    manifest = read_manifest(bundle)[0]
    text = (path := bundle / f"{manifest.prefix}.c").read_text()
    start = re.search(
        rf"#ifdef \w+_HAS_{target.upper()}\n\s*(#ifdef \w+_EXTERNAL|/\* A state|static|typedef)", text
    ).start()
    changed, found = re.subn(pattern, replacement, text[start:], count=1)
    assert found
    path.write_text(text[:start] + changed)
    manifest.code[path.name] = code_digest(path.name, path.read_text())
    return manifest


KEM_MUTANTS = {
    "a nonce": ("neon", "keypair", r"0x1f04, 17", "0x1f03, 17"),
    "a streamed nonce": ("m4", "keypair", r"(sample_2_m4\(w, w->sum, )3 \+ i", r"\g<1>2 + i"),
    "a transposed matrix": ("m4", "keypair", r"\? i : i << 8", "? i << 8 : i"),
    "a transposed restart": ("neon", "keypair", r"row_byte_first \? i", "!row_byte_first ? i"),
    "a skipped comparison": ("m4", "decaps", r"w->difference \|= .*;", ";"),
    "a short comparison": ("neon", "decaps", r"(difference\([^;]*, )1088\)", r"\g<1>1084)"),
    "an ignored key check": ("neon", "encaps", r"is_large \|=", "is_large ="),
    "an ignored random source": ("m4", "keypair", r"(if \(rng\([^;]*)return \w+;", r"\1"),
    "a swapped choice": ("m4", "decaps", r"out, if_equal, otherwise,", "out, otherwise, if_equal,"),
    "a short buffer": ("neon", "keypair", r"row\[\d+\];", "row[768];"),
    "a lane's turn": ("m4", "keypair", r"(turns_out_m4\[50\] = \{\s*)0,", r"\g<1>1,"),
    "an inverse too few": ("m4", "decaps", r"\w+_invntt_m4\(.*;", ";"),
}
DSA_MUTANTS = {
    "a reused mask": ("m4", "sign_mu", r"w->kappa \+= 2", "w->kappa += 1"),
    "a transposed matrix": ("m4", "keypair", r"256 \* i \+ j", "256 * j + i"),
    "a skipped test": ("neon", "sign_mu", r"(has_too_many_neon\(w->hints\)\) \{\s*)continue;", r"\1"),
    "a loose bound": ("m4", "verify", r"(open_keep_z_m4[^}]*check_bound_m4\([^,]*, )\d+", r"\g<1>131072"),
    "unchecked hints": ("neon", "verify_mu", r"\w+_are_malformed_neon\(sig[^)]*\)", "0"),
    "a missing reduction": ("m4", "sign_mu", r"\w+_reduce_m4\(.*;", ";"),
}


@pytest.mark.parametrize(
    ("name", "keys", "mutant"),
    [
        *(pytest.param("ml-kem-768", {}, each, id=f"ML-KEM with {title}") for title, each in KEM_MUTANTS.items()),
        *(
            pytest.param("ml-dsa-44", SMALL_DSA | {"targets": "neon,m4"}, each, id=f"ML-DSA with {title}")
            for title, each in DSA_MUTANTS.items()
        ),
    ],
)
def test_a_wrong_procedure_is_not_proved(name, keys, mutant, generated, copy_of):
    bundle, (target, function, pattern, replacement) = copy_of(generated(name, **keys)), mutant
    manifest = edited(bundle, target, pattern, replacement)
    assert proofs(bundle, target, function, manifest=manifest)[function].outcome == "failed"


def test_edited_helpers_are_not_taken_on_trust(generated, copy_of):
    bundle = copy_of(generated("ml-kem-768"))
    path = bundle / "ml_kem_768.c"
    path.write_text(path.read_text().replace("if_zero[i] ^ (mask", "otherwise[i] ^ (mask"))
    assert unproved(bundle, "m4", "decaps") == {"decaps": "tested only"}


@pytest.mark.parametrize(("name", "keys"), [("ml-kem-768", {}), ("ml-dsa-44", SMALL_DSA | {"targets": "neon,m4"})])
def test_the_compiled_c_makes_the_calls_of_its_source(name, keys, generated, tmp_path):
    for target in ("m4", "avx2", "avx512") if name == "ml-kem-768" else ("m4", "neon"):
        assert list(trace.trace_faults(Subject(generated(name, **keys), tmp_path), target)) == []


def test_a_trace_that_differs_is_found(generated, copy_of, tmp_path, monkeypatch):
    bundle, other = generated("ml-kem-768"), copy_of(generated("ml-kem-768"))
    edited(other, "m4", r"\w+_scale_m4\(.*;", ";")
    source = trace.Source
    monkeypatch.setattr(trace, "Source", lambda path, cpu: source(other / path.name, cpu))
    faults = dict(trace.trace_faults(Subject(bundle, tmp_path), "m4"))
    assert "does not call" in faults["keypair"][1] and "decaps" not in faults


def test_members_of_a_library_are_proved_with_the_helpers_that_they_share(tmp_path):
    for name, keys in {"first": {"rank": 1}, "second": {"rank": 1, "d_v": 5}}.items():
        spec = kernwright.load_spec("ml-kem-512").as_data() | keys
        kept = ("kind", "scheme", "q", "rank", "eta_s", "eta_e", "d_u", "d_v")
        (tmp_path / f"{name}.toml").write_text(tomlkit.dumps({key: spec[key] for key in kept}))
    (tmp_path / "both.toml").write_text('kind = "library"\nmembers = ["first.toml", "second.toml"]\n')
    report = kernwright.prove(tmp_path / "both.toml", targets="m4")
    assert {proof.outcome for proof in report.proofs if proof.target == "m4"} == {"proved"}
