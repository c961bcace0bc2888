"""`check` notices damage, and says where."""

import json
import random
import re

import pytest

import kernwright
from kernwright.contracts import Contract
from kernwright.spec.load import load_spec
from kernwright.targets import targets_for
from kernwright.verify.walk import listing_for, walk
from support import findings, kernwright_cli, manifest_of, replace_in, run


@pytest.fixture
def original(generated):
    return generated("ring-mlkem", name="ring", n=128, compress=4, rank=2)


@pytest.fixture
def bundle(original, copy_of):
    return copy_of(original)


@pytest.mark.parametrize("target", ["avx2", "neon", "m4"])
def test_changed_twiddle_and_deleted_instruction(bundle, target):
    source = bundle / f"ring_{target}.S"
    table = f"begin_table ring_{target}_forward_twiddles"
    replace_in(
        source,
        r"(\.(?:short|long)) (-?\d+), (-?\d+)",
        lambda m: f"{m[1]} {int(m[2]) ^ 0x4040}, {int(m[3]) ^ 0x4040}",
        table,
    )
    lines = source.read_text().splitlines()
    start = lines.index(f"begin_function ring_invntt_product_{target}, public")
    del lines[
        random.Random(1).choice(
            [at for at in range(start, start + 150) if re.match(r" +(vpsubw|sub v|usub16)", lines[at])]
        )
    ]
    source.write_text("\n".join(lines) + "\n")
    found = {failure.function: failure for failure in findings(bundle, target) if failure.check == "result"}
    assert {"ntt", "invntt_product"} <= found.keys() and "add" not in found
    assert re.search(rf"ntt on {target}: result: input \d+ \(.*\): a\[\d+\] is ", str(found["ntt"]))


def test_a_dropped_reduction_exits_1_even_if_no_test_input_shows_it(bundle):
    replace_in(bundle / "ring_neon.S", r"^ +mls .*\n", "", "begin_function ring_invntt_neon")
    done = kernwright_cli("check", bundle, "--target", "neon", "--json")
    failures = json.loads(done.stdout)["bundles"][0]["targets"]["neon"]["failures"]
    assert done.returncode == 1 and "edited" in {failure["check"] for failure in failures}


def test_secret_index_in_c_shows_in_the_traces(bundle):
    lookup = r"\1 (void)*(volatile const int16_t *)&a[v0 & 63];"
    replace_in(bundle / "ring_c.c", r"^( +v0 = a\[i0\];)", lookup, "void ring_reduce_c_body(")
    assert {(failure.function, failure.check) for failure in findings(bundle, "c")} >= {("reduce", "constant time")}


@pytest.mark.parametrize(
    ("target", "inserted", "check", "message"),
    [
        ("avx2", "mov rax, qword ptr [rsi]\nmov rax, qword ptr [rax]", "constant time", "reaches an address"),
        ("avx2", "mov rax, qword ptr [rsi]\ncmp rax, 0\njz 8f\n8:", "constant time", "reaches a branch"),
        ("avx2", "div rcx", "instructions", "not among"),
        ("avx2", "vpternlogd ymm0, ymm1, ymm2, 1", "instructions", "not among"),
        ("avx2", "mov ebx, 1", "registers", "rbx"),
        ("avx2", "mov rax, qword ptr [rsi]\npush rax\npop rax", "wiping", "8 secret bytes"),
        ("avx2", "vpxor ymm0, ymm0, ymm0\nvmovdqu [rsi], ymm0", "bounds", "read-only"),
        ("neon", "ldr q0, [x1, #256]", "bounds", "256 to 271"),
        ("neon", "mov x18, x0", "registers", "reserved"),
        ("neon", "sub sp, sp, #16", "stack", "not restored"),
        ("m4", "udiv r3, r3, r3", "instructions", "not among"),
        ("m4", "vmov s0, r0", "instructions", "not among"),
    ],
)
def test_static_analysis(original, target, inserted, check, message):
    contract = next(Contract(**entry) for entry in manifest_of(original)["contracts"] if entry["name"] == "add")
    model, symbol = targets_for(load_spec("ring-mlkem"))[target], f"ring_add_{target}"
    source = (original / f"ring_{target}.S").read_text()
    assert (
        walk(listing_for(source, "ring", model, model.abis[0]), symbol, contract, model, model.abis[0], 1).finding
        is None
    )
    damaged = re.sub(rf"(begin_function {symbol}, public\n( +(endbr64|hint).*\n)?)", rf"\1{inserted}\n", source)
    finding = walk(
        listing_for(damaged, "ring", model, model.abis[0]), symbol, contract, model, model.abis[0], 1
    ).finding
    assert finding.check == check and message in finding.message


@pytest.mark.parametrize(
    ("target", "inserted", "message"),
    [
        ("avx2", "mov ebx, 1", "rbx is not preserved"),
        ("neon", "movi v15.16b, #1", "15 is not preserved"),
        ("m4", "mov r11, r0", "is not preserved"),
        ("neon", "sturb wzr, [x0, #-3]", "byte -3 of `out`"),
        ("neon", "sturb wzr, [x1, #-5]", "byte -5 of `in`"),
    ],
)
def test_a_run_notices_what_a_call_changes(generated, copy_of, target, inserted, message):
    bundle = copy_of(generated("mlkem-cbd-eta2"))
    source, start = bundle / f"mlkem_cbd_eta2_{target}.S", f"begin_function mlkem_cbd_eta2_sample_{target}"
    replace_in(source, r"\n", f"\n{inserted}\n", start)
    assert any(message in each.message and each.message.startswith("input") for each in findings(bundle, target))


def test_a_bundle_that_does_not_compile_fails(bundle):
    (bundle / "ring_c.c").write_text("not C")
    done = kernwright_cli("check", bundle, "--target", "c")
    assert done.returncode == 1 and "build" in done.stderr


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format": 2}', "[" * 5000])
def test_damaged_manifest(bundle, text):
    (bundle / "manifest.json").write_text(text)
    done = kernwright_cli("check", bundle)
    assert done.returncode == 2 and "manifest.json" in done.stderr


def test_formatting_the_c_is_no_edit(generated, copy_of):
    bundle = copy_of(generated("ml-kem-512", targets="m4", rank=1))
    run("clang-format", "-i", "--style=LLVM", *bundle.glob("*.[ch]"))
    assert kernwright.check(bundle).passed
    replace_in(bundle / "ml_kem_512.c", r"i\+\+", "i += 1")
    assert {failure.check for failure in kernwright.check(bundle).failures} == {"edited"}
