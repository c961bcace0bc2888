"""Kernels that were broken on purpose: none that changes a result is proved."""

import ctypes
import os
import random
import re

import numpy as np
import pytest

from kernwright.harness import host
from kernwright.harness.compare import Comparison
from kernwright.harness.subject import Subject
from kernwright.harness.toolchain import BuildError
from kernwright.machine.listing import read_listing
from proofs.proving import ASSEMBLY, SMALL_CIPHER, SMALL_RING, proofs, unproved
from support import manifest_of, replace_in

# Each is a pattern, and what to put in its place.
MUTATIONS = {
    "dropped reduction": (r"^(vpsubw|vpsubd|mls|vpminu[wd]|umin|smlabb|smulbt|uadd16) .*", ""),
    "swapped operand": (r"^((?:v?p?u?sub|vpandn|bic|uzp|trn|vpunpck|pkh)\S* \S+) (\S+), ([^\s,\[]+)", r"\1 \3, \2"),
    "changed number": (
        r"(?<=[ #])\d+$",
        lambda m: str(int(m[0]) ^ 1),
    ),
    "wrong shuffle": (
        r"^(?:vpunpck[lh]|trn[12]|uzp[12])|(?<=ror #)\d+|(?<=, )\d+$",
        lambda m: {"l": "vpunpckh", "h": "vpunpckl"}.get(m[0][-1]) or m[0][:-1] + str(int(m[0][-1]) % 2 + 1),
    ),
}
SMALL_ROUNDING = {"n": 64, "q": 12289, "power2round": 5, "gamma2": 384, "pack_bits": 3, "pack_signed": ((2, 2),)}
USERS = {"schedule": "set_key", "finish": "poly_mul", "forward": "poly_mul", "products": "inner_product"}
MUTATED = [
    ("ring-mlkem", SMALL_RING, ["ntt", "invntt_product", "basemul", "reduce", "compress_10", "unpack"]),
    ("ring-hawk", {"q": 8380417, "n": 64}, ["ntt", "basemul", "basemul_acc", "add"]),
    ("mlkem-cbd-eta3", {}, ["sample"]),
    ("keccak", {}, ["permute"]),
    ("mlkem-sample-ntt", {}, ["kernel"]),
    ("ntru-fixed-type-n509", {"n": 75, "weight": 20}, ["kernel"]),
    ("ntru-iid-plus-n701", {"n": 41}, ["sample"]),
    ("frodo640-cdt", {}, ["sample"]),
    ("mldsa-sample-in-ball-tau39", {"n": 20, "weight": 5}, ["kernel"]),
    ("ring-sntrup761", {"n": 45, "modulus": "x^n-x-1", "compress": 5}, ["finish", "forward", "products"]),
    ("ring-mldsa", SMALL_ROUNDING, ["decompose", "make_hint", "use_hint"]),
    ("matmul-hufu", {"m": 20, "k": 70, "n": 70}, ["product_right_spare", "product_tile_spare"]),
    ("ublock-128-128", SMALL_CIPHER, ["encrypt", "unslice", "keep_keys", "decrypt_direct", "schedule"]),
]


def mutants(source, symbols, rng):
    """One of each kind that applies, as a function's name, a line's number, and its new text."""
    listing, lines = read_listing(source), source.split("\n")
    statements = [(name, each) for name, symbol in symbols.items() for each in listing.functions[symbol]]
    for pattern, replacement in MUTATIONS.values():
        if found := [(name, each) for name, each in statements if re.search(pattern, each.text)]:
            name, statement = rng.choice(found)
            yield name, statement.line, re.sub(pattern, replacement, statement.text, count=1)
    users = [
        (name, table) for name, each in statements for table in listing.tables if re.search(rf"{table}\b", each.text)
    ]
    if users:
        name, table = rng.choice(users)
        number = lines.index(f"begin_table {table}") + 2
        yield name, number, re.sub(r"\d+", lambda m: str(int(m[0]) ^ 1), lines[number - 1], count=1)
    elif constants := [(name, each) for name, each in statements if each.text.startswith(("movt", "and"))]:
        name, statement = rng.choice(constants)
        yield name, statement.line, re.sub(r"#\d+", "#1", statement.text)


def changes_a_result(bundle, target, function, scratch):
    """None if it cannot be run."""
    scratch.mkdir()
    subject = Subject(bundle, scratch)
    users = [function, USERS.get(function), "ecb_decrypt" if "decrypt" in function else "ecb_encrypt"]
    contracts = subject.suite.contracts
    contract = next((contracts[name] for name in users if name in contracts), next(iter(contracts.values())))
    try:
        with subject.caller(subject.image(subject.assembly[target].cpu)) as caller:
            comparison = Comparison(caller, contract, subject.symbol(contract.name, target))
            return comparison.first_fault(subject.suite.trials(caller, target, contract, "quick"), 1 << 20) is not None
    except BuildError:
        return None


@pytest.mark.parametrize("target", ASSEMBLY)
def test_no_mutant_that_changes_a_result_is_proved(target, generated, copy_of, tmp_path):
    """Only a mutant that is still proved has to be run."""
    rng, outcomes = random.Random(target + os.environ.get("KERNWRIGHT_SEED", "")), []
    for name, keys, functions in MUTATED:
        bundle = copy_of(generated(name, **keys))
        prefix = manifest_of(bundle)["prefix"]
        source = (path := bundle / f"{prefix}_{target}.S").read_text()
        symbols = {function: f"{prefix}_{function}_{target}" for function in functions}
        for function, number, text in (each for _ in range(len(functions)) for each in mutants(source, symbols, rng)):
            lines = source.split("\n")
            path.write_text("\n".join([*lines[: number - 1], text, *lines[number:]]))
            outcomes.append(proofs(bundle, target, function)[function].outcome)
            if outcomes[-1] == "proved":
                assert not changes_a_result(bundle, target, function, tmp_path / str(len(outcomes))), (function, text)
    assert "prover error" not in outcomes
    assert len(outcomes) >= 30 and outcomes.count("failed") > 0.7 * len(outcomes)


@pytest.mark.parametrize(
    ("name", "target", "function", "pattern", "replacement"),
    [
        ("keccak", "avx512", "permute_wide", r"(vprorq .*, )20\b", r"\g<1>21"),
        ("keccak", "neon", "permute_wide", r"ror #(\d+)", lambda m: f"ror #{int(m[1]) ^ 2}"),
        ("keccak", "avx2", "permute", r"(begin_table \w+round_constants\w*\n *\.quad )(0x)?0*1\b", r"\g<1>3"),
        ("keccak", "m4", "lanes_in", r"ror (\w+), (\w+), r4", r"ror \1, \2, r5"),
        ("ml-kem-768", "neon", "reject", r"#3329", "#3330"),
        ("ml-kem-768", "m4", "reject", r"#3329", "#3328"),
        ("ml-kem-768", "avx2", "reject", r"(begin_table \w+compactions\w*\n(.*\n){90} *\.\w+ )\w+", r"\g<1>6"),
        ("ml-kem-768", "avx512", "reject", r"rdi\+rdx\*2", "rdi+rdx*4"),
        ("ml-kem-768", "neon", "wipe", r"movi v16.16b, #0", "movi v16.16b, #1"),
        ("present-80", "neon", "wipe", r"stp q16, q16, \[x0, #32\]", "str q16, [x0, #32]"),
    ],
    ids=[
        "rotation",
        "operand",
        "round constant",
        "turn",
        "bound",
        "lower bound",
        "shuffle row",
        "advance",
        "not zero",
        "gap",
    ],
)
def test_a_named_fault_fails(name, target, function, pattern, replacement, generated, copy_of):
    bundle, prefix = copy_of(generated(name)), name.replace("-", "_")
    start = "" if "begin_table" in pattern else f"begin_function {prefix}_{function}_{target}"
    replace_in(bundle / f"{prefix}_{target}.S", pattern, replacement, start)
    assert unproved(bundle, target, function) == {function: "failed"}


def test_a_dropped_reduction_that_random_inputs_miss(generated, copy_of, tmp_path):
    if not host.runs_natively("avx2"):
        pytest.skip("this needs AVX2")
    bundle = copy_of(generated("ring-mlkem", targets="avx2"))
    pattern, after = r"vpsubw (ymm\d+), (ymm\d+), ymm\d+ +/\* reduced", "begin_function ring_mlkem_invntt_product_avx2"
    replace_in(bundle / "ring_mlkem_avx2.S", r"/\* reduced", "/* kept", after)
    replace_in(bundle / "ring_mlkem_avx2.S", pattern, r"vmovdqa \1, \2 /* dropped", after)
    low, high = manifest_of(bundle)["targets"]["avx2"]["ranges"]["product"]
    drawn = np.random.default_rng(0).integers(low, high + 1, (100_000, 256), np.int16)
    inputs = np.vstack([drawn, np.repeat(np.arange(low, high + 1, dtype=np.int16)[:, None], 256, axis=1)])
    results = []
    for folder in (generated("ring-mlkem", targets="avx2"), bundle):
        (scratch := tmp_path / str(len(results))).mkdir()
        function, rows = (
            ctypes.CDLL(str(Subject(folder, scratch).host_library())).ring_mlkem_invntt_product_avx2,
            inputs.copy(),
        )
        for start in range(rows.ctypes.data, rows.ctypes.data + rows.nbytes, rows.strides[0]):
            function(ctypes.c_void_p(start))
        results.append(rows % 3329)
    differs = (results[0] != results[1]).any(axis=1)
    assert not differs[: len(drawn)].any() and differs.any(), "only inputs that are all alike show it"
    proof = proofs(bundle, "avx2", "invntt_product")["invntt_product"]
    assert proof.outcome == "failed" and "may overflow 16 bits" in proof.detail and proof.instruction.startswith("vp")
