"""What `prove` proves, and what it refuses to."""

import json
import re

import pytest

import kernwright
from kernwright.bundle.manifest import read_manifest
from kernwright.machine.executor import Executor
from kernwright.proofs import deciding
from kernwright.proofs.machine import Machine
from proofs.proving import ASSEMBLY, SMALL_CIPHER, SMALL_RING, proofs, unproved
from support import kernwright_cli, manifest_of, replace_in, swept

SHIPPED = kernwright.list_specs()
RINGS = [name for name, spec in SHIPPED.items() if spec.kind == "ring"]
CIPHERS = ["gift-64", "present-80", "simon-64-128", *(name for name in SHIPPED if "ublock" in name)]
MORE_CIPHERS = [name for name, spec in SHIPPED.items() if spec.kind == "cipher" and name not in CIPHERS]
SAMPLERS = [name for name, spec in SHIPPED.items() if spec.kind == "sampler"]
SMALL = {
    "ring-mlkem": SMALL_RING,
    "ring-ntru509": {"n": 37, "modulus": "x^n-1", "q": 64, "rank": 64},
    "ring-sntrup761": {"n": 45, "modulus": "x^n-x-1", "compress": 5},
    "ring-mldsa": {"n": 64, "q": 12289, "power2round": 5, "gamma2": 384, "pack_bits": 3, "pack_signed": ((2, 2),)},
    "saber-uniform-13": {"n": 64},
    "mlkem-sample-ntt": {"bits": 10, "keep_bits": 9, "bound": 300, "modulo": 7, "subtract_from": 3},
    "ntru-fixed-type-n509": {"n": 75, "weight": 20},
    "newhope-uniform-block": {"bits": 8, "bound": 256, "modulo": 5},
    "ntru-iid-plus-n701": {"n": 41},
    "mldsa-sample-in-ball-tau39": {"n": 20, "weight": 5},
}


def cases(small, shipped):
    """`make test` runs the small ones, and `make prove` the shipped ones."""
    return [
        *(pytest.param(name, keys, id=f"small {name}") for name, keys in small.items()),
        *(pytest.param(name, {}, id=name, marks=pytest.mark.shipped_proof) for name in shipped),
    ]


def unproved_kernels(bundle, target):
    templated = {each["name"] for each in manifest_of(bundle)["contracts"] if each["templated"]}
    return {name: outcome for name, outcome in unproved(bundle, target).items() if name not in templated}


@pytest.mark.parametrize(("name", "keys"), cases(SMALL, [*RINGS, *SAMPLERS, "keccak"]))
def test_every_kernel_is_proved(name, keys, generated):
    bundle = generated(name, **keys)
    assert {target: unproved_kernels(bundle, target) for target in ASSEMBLY} == {target: {} for target in ASSEMBLY}


@pytest.mark.parametrize("keys", [{"m": 20, "k": 70, "n": 70}, {"m": 9, "k": 33, "n": 40, "bits": 24, "strassen": 0}])
def test_matrix_products_are_proved(keys, generated):
    bundle = generated("matmul-hufu", **keys)
    assert [unproved_kernels(bundle, target) for target in ASSEMBLY] == [{}] * len(ASSEMBLY)


@pytest.mark.shipped_proof
@pytest.mark.parametrize("target", ASSEMBLY)
def test_lizarmong_is_proved_but_for_its_draws(target, generated):
    assert unproved_kernels(generated("lizarmong-comfort"), target) == {"draw": "tested only"}


def test_a_sum_takes_no_longer_at_a_higher_rank(generated, monkeypatch):
    executed = {}

    def counting(machine, blocks):
        last = Executor.run(machine, blocks)
        executed[rank] = executed.get(rank, 0) + machine.executed
        return last

    monkeypatch.setattr(Machine, "run", counting)
    for rank in (4, 64):
        assert unproved(generated("ring-hawk", "neon", n=112, q=7681, rank=rank), "neon", "basemul_acc") == {}
    assert executed[64] < 2 * executed[4]


def test_an_error_of_the_prover_is_not_a_failed_proof(generated, monkeypatch):
    monkeypatch.setattr(Machine, "content", lambda *_: 1 // 0)
    report = kernwright.prove(generated("mlkem-cbd-eta2"), targets="neon")
    assert not report.passed and not report.failures and "ZeroDivisionError" in report.errors[0].detail


@pytest.mark.parametrize("keys", [{"q": 40961, "n": 256}, {"q": 1073479681, "n": 64}])
def test_fused_butterflies_keep_their_bounds(keys, generated):
    assert unproved(generated("ring-hawk", **keys), "m4", "ntt", "invntt", "invntt_product") == {}


def test_fields_too_wide_to_try(generated, copy_of):
    bundle = copy_of(generated("mlkem-cbd-eta2", eta=16, n=40))
    assert [unproved(bundle, target) for target in ASSEMBLY] == [{}] * len(ASSEMBLY)
    replace_in(bundle / "mlkem_cbd_eta2_m4.S", r"^    sub r(\d+), r", r"    add r\1, r")
    assert unproved(bundle, "m4") == {"sample": "failed"}


@pytest.mark.parametrize(
    ("name", "keys"),
    [*cases({"ublock-128-128": SMALL_CIPHER}, CIPHERS), *(swept(name, {}, id=name) for name in MORE_CIPHERS)],
)
def test_ciphers_are_proved(name, keys, generated):
    for target in ASSEMBLY:
        bundle = generated(name, **keys)
        kernels = {each["name"] for each in manifest_of(bundle)["targets"][target]["kernels"]}
        assert unproved(bundle, target, *kernels - {"counters", "copy"}) == {}


@pytest.mark.sweep
@pytest.mark.parametrize("name", [name for name in SHIPPED if name.startswith(("ml-kem", "aigis-enc"))])
def test_each_kems_ranges_fit_together(name, generated):
    assert {proofs(generated(name), target, "range_chain")["range_chain"].outcome for target in ASSEMBLY} == {"proved"}


@pytest.mark.parametrize("target", ["neon", "m4"])
def test_a_range_that_does_not_fit_is_found(target, generated):
    for name, function in (("ml-kem-768", "range_chain"), ("ring-mlkem", "transform")):
        manifest = read_manifest(generated(name))[0]
        for contract in manifest.targets[target].kernels if function == "range_chain" else manifest.contracts:
            if contract.name in ("invntt", "copy"):
                contract.parameters[-1].__dict__["takes"] = "narrow"
        manifest.targets[target].ranges["narrow"] = (-9, 9)
        found = proofs(generated(name), target, "copy", "ntt", function, manifest=manifest)[function]
        assert found.outcome == "failed" and "takes only [-9, 9]" in found.detail


def test_the_command(generated, copy_of):
    bundle = copy_of(generated("mlkem-cbd-eta2"))
    report = json.loads(kernwright_cli("prove", bundle, "--json").stdout)
    outcomes = {target: each["sample"]["outcome"] for target, each in report["bundles"][0]["targets"].items()}
    assert report["passed"] and outcomes == {"c": "tested only"} | dict.fromkeys(ASSEMBLY, "proved")
    replace_in(bundle / "mlkem_cbd_eta2_neon.S", r"^    add v", "    sub v")
    done = kernwright_cli("prove", bundle)
    assert done.returncode == 1 and re.search(r"sample on neon: line \d+, `", done.stderr)
    replace_in(bundle / "manifest.json", '"eta": 2', '"eta": 3')
    assert kernwright_cli("prove", bundle).returncode == 1


def test_a_solver_that_gives_up_proves_nothing(generated, monkeypatch):
    monkeypatch.setattr(deciding, "_SOLVER_EFFORT", 1)
    assert unproved(generated("ring-mlkem"), "neon", "check_bound") == {"check_bound": "tested only"}


def test_edited_glue_is_not_proved(generated, copy_of):
    bundle = copy_of(generated("ring-mlkem"))
    replace_in(bundle / "ring_mlkem.c", r"^    ring_mlkem_ntt_neon\(.*", "", count=0)
    assert unproved(bundle, "neon", "copy", "ntt", "transform") == {"transform": "tested only"}


AFTER_A_LOAD = r"^( +ldr q(\d+), \[x1.*)"


@pytest.mark.parametrize(
    ("target", "function", "pattern", "replacement"),
    [
        (
            "neon",
            "copy",
            AFTER_A_LOAD,
            r"\1\nmov w9, #3329\ndup v7.8h, w9\nsshr v6.8h, v\2.8h, #15\nmls v\2.8h, v6.8h, v7.8h",
        ),
        ("neon", "add", AFTER_A_LOAD, r"\1\ndup v7.8h, w2\nadd v\2.8h, v\2.8h, v7.8h"),
        ("neon", "add", AFTER_A_LOAD, r"\1\n#if defined(__linux__)\nmovi v\2.16b, #0\n#endif"),
        ("neon", "add", AFTER_A_LOAD, r"\1\ncfi movi v\2.16b, #0"),
        ("neon", "add", AFTER_A_LOAD, r"\1\n7: movi v\2.16b, #0; 8:"),
        ("neon", "add", AFTER_A_LOAD, r"// hidden \\\n\1"),
        ("neon", "add", r"(srshr .*#)(\d+)", r"\g<1>0\2"),
        ("neon", "add", AFTER_A_LOAD, r"\1\nmul v\2.8h, v\2.8h, v\2.h[-1]"),
        ("neon", "basemul_acc", r"^( +ret)", r"cmp x3, #2\nb.ne 7f\nmov x19, x0\n7:\n\1"),
        ("m4", "add", r"^( +push)", r"mov pc, lr\n\1"),
        ("avx2", "add", r"^ +vpaddw (ymm\d+), (ymm\d+), (ymm\d+)", r"vpsrlw \1, \2, -1"),
    ],
    ids=[
        "congruent copy",
        "pointer as data",
        "#if",
        "macro",
        "labels",
        "spliced line",
        "octal",
        "element",
        "one count",
        "pc",
        "shift",
    ],
)
def test_what_an_assembler_reads_otherwise_is_not_proved(target, function, pattern, replacement, generated, copy_of):
    bundle = copy_of(generated("ring-mlkem", **SMALL_RING))
    replace_in(
        bundle / f"ring_mlkem_{target}.S", pattern, replacement, f"begin_function ring_mlkem_{function}_{target}"
    )
    assert unproved(bundle, target, function) == {function: "failed"}
