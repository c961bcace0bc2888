"""Ciphers on every target, against the reference model and the designers' examples."""

import json
import random
import re

import pytest
from cipher_examples import CIPHERS_BY_NAME, EXAMPLES
from cryptography.hazmat.primitives.ciphers import Cipher
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.ciphers.modes import ECB

import kernwright
from kernwright import InputError, SpecError, load_spec
from kernwright.bundle.generation import module_for
from kernwright.families.cipher.build.definition import define
from kernwright.targets import TARGETS
from support import assert_passes, findings, kernwright_cli, replace_in, saved, sweeping, swept, vector_folders

SHIPPED = [name for name, spec in kernwright.list_specs().items() if spec.kind == "cipher"]

# Per block, by r from 1 up: tables 6 to 9, 12 and 14 of "FBS-uBlock" by Gong and others.
PAPER = {
    "ublock-128-128": ([76.5, 96.5, 100.5, 86.5, 100.5], [114.6, 123.8, 99.8, 55.0, 32.8]),
    "ublock-128-256": ([101.5, 133.5, 141.5, 122.5, 145.5], [161.3, 177.2, 134.9, 78.5, 47.3]),
    "ublock-256-256": ([211, 275, 423, 283, 245, 291], [340.1, 394.4, 389.2, 292.6, 153.8, 94.3]),
}
BRANCHING_MASK = "0; if (low >> bit & 1) *(volatile uint64_t *)(masks + bit) = ~0ull"


def examples_file(folder, name):
    fields = ("key", "plaintext", "ciphertext")
    cases = [dict(zip(fields, example, strict=True)) for example in EXAMPLES[name]]
    (folder / f"{name}.json").write_text(json.dumps({"cases": cases}))
    return folder / f"{name}.json"


# `make` holds every shipped bundle to the model, which other tests hold to these examples.
IN_EVERY_RUN = ("gift-64", "present-80", "simon-64-128", "ublock-128-128")  # `make` checks all against the model


@pytest.mark.parametrize("name", sweeping(SHIPPED, *(name for name in SHIPPED if name not in IN_EVERY_RUN)))
def test_shipped_ciphers_give_the_published_answers(name, generated, tmp_path):
    report = assert_passes(generated(name), vectors=[examples_file(tmp_path, name), *vector_folders()])
    assert report.vector_cases >= len(EXAMPLES[name])


@pytest.mark.parametrize("name", ["present-128", "gift-128"])
def test_the_other_key_schedules(name, tmp_path):
    keys = {key: value for key, value in CIPHERS_BY_NAME[name].items() if key != "examples"}
    assert_passes(saved(tmp_path, kind="cipher", **keys, key=128), targets="c", vectors=[examples_file(tmp_path, name)])


@pytest.mark.parametrize(
    ("name", "r"),
    [
        ("ublock-128-128", 16),
        *(swept("ublock-128-128", r) for r in (1, 2, 4)),
        swept("ublock-256-256", 32),
    ],
)
def test_every_ratio(name, r, tmp_path):
    assert_passes(load_spec(name, {"r": r}), vectors=[examples_file(tmp_path, name), *vector_folders()])


def drawn_step(rng, block):
    word = rng.choice([4, 8, 16, 32, block // 2])
    words = rng.sample(range(block // word), block // word)
    half = rng.randint(1, len(words) // 2)
    bits = rng.sample(range(block), block)
    return rng.choice([
        {"bits": bits},
        {"move_bits": bits},
        {"nibbles": rng.sample(range(block // 4), block // 4)},
        {"bytes": rng.sample(range(block // 8), block // 8)},
        {"rotate": [rng.randrange(word) for _ in words], "word": word},
        {"xor": words[:half], "with": words[-half:], "word": word, "rotate": rng.randrange(word)},
        {"xor": words[:half], "with": words[-half:], "word": word, "rotate": rng.randrange(0, word, 4)},
        {"xor_bits": [[bit, *rng.sample(bits[:at], min(at, rng.randrange(9) // 7))] for at, bit in enumerate(bits)]},
    ])  # fmt: skip


@pytest.mark.parametrize("seed", [1, swept(2), swept(3)])
def test_any_sbox_and_linear_layer(seed, tmp_path):
    rng = random.Random(seed)
    block = rng.choice([64, 64, 128, 256])
    keys = {
        "block": block,
        "rounds": rng.randint(1, 4),
        "sbox": rng.sample(range(16), 16),
        "linear": [drawn_step(rng, block) for _ in range(rng.randint(0, 3))],
        "circuit": rng.choice(["folded", "exact"]),
    }
    for target in TARGETS:
        rows = rng.choice([8, 8, 16, 32, 64])
        keys[target] = {"r": block // rows, "interleave": rng.choice([1, 2, 4][: 3 if rows < 32 else 1])}
    assert_passes(saved(tmp_path, kind="cipher", **keys))


def test_a_pinned_circuit_of_any_gates_serves_every_target():
    pins = {
        key: kernwright.find_circuit("749cbad8fe160325", gates=gates, inverse=key != "circuit", effort=0)
        for key, gates in (("circuit", "avx512"), ("inverse_circuit", "neon-sha3"))
    }
    overrides = {"circuit": pins["circuit"].as_listing(), "inverse_circuit": pins["inverse_circuit"].as_data()}
    assert_passes(load_spec("ublock-128-128", overrides | {"rounds": 2, "r": 16}))


def test_the_starter_spec_and_a_changed_sbox_work(tmp_path):
    (tmp_path / "starter.toml").write_text(kernwright.new_spec("cipher"))
    assert_passes(tmp_path / "starter.toml", targets="c")
    assert_passes(load_spec("present-80", {"sbox": "1a4c6f392db7508e", "rounds": 2}), targets="c")


def test_moves_beside_a_key_count_as_the_linear_layer():
    counts = module_for(load_spec("present-80", {"rounds": 3}), ["m4"]).code["m4"].choices["per_block"]
    assert counts["decrypt"]["arithmetic"]["key"] == counts["encrypt"]["arithmetic"]["key"]


@pytest.mark.parametrize("name", sweeping(PAPER, "ublock-128-256", "ublock-256-256"))
def test_avx2_needs_no_more_instructions_than_the_paper(name):
    for power, limits in enumerate(zip(*PAPER[name], strict=True)):
        spec = load_spec(name, {"r": 1 << power})
        counts = module_for(spec, ["avx2"]).code["avx2"].choices["per_block"]
        for way in ("encrypt", "decrypt"):
            totals = [counts[way][kind]["total"] for kind in ("arithmetic", "memory")]
            assert all(ours <= theirs for ours, theirs in zip(totals, limits, strict=True)), (spec.r, way, totals)


def test_arm_cycles(generated):
    report = kernwright.bench(generated("ublock-128-128", targets="neon,m4", blocks="bulk"), targets="neon,m4")
    for target, most in (("neon", 78), ("m4", 1100)):
        for function in ("ecb_encrypt", "ecb_decrypt", "cbc_decrypt", "ctr_xor"):
            assert (
                target in report.native[function]
                or report.emulated[target][function]["estimated_cycles"] <= most * 1024
            )


@pytest.mark.parametrize(
    ("target", "file", "pattern", "replacement", "after"),
    [
        ("neon", "_neon.S", r"^ +tbl .*\n", "", "begin_function gift_64_decrypt_neon"),
        ("neon", "_neon.S", r"^ +tbl .*\n", "", "begin_function gift_64_decrypt_direct"),
        ("neon", "_neon.S", r"^ +eor .*\n", "", "begin_function gift_64_counters"),
        ("m4", "_m4.S", r"^ +eor .*\n", "", "begin_function gift_64_expand_key"),
        ("c", ".c", r"hide64\(amount\) >> 32", "hide64(0)", ""),
        ("neon", ".c", r"^ +gift_64_wipe_neon\(work, \d+\);", "", "void gift_64_ecb_sliced_neon"),
        ("m4", ".c", r"^ +gift_64_wipe_m4_stack_\d+\(\);", "", "void gift_64_ecb_direct_m4"),
        ("neon", ".c", r"gift_64_sign_mask\(.*\)", BRANCHING_MASK, "gift_64_ctr_body_neon"),
    ],
)  # fmt: skip
def test_damage_is_found(target, file, pattern, replacement, after, generated, copy_of):
    bundle = copy_of(generated("gift-64"))
    replace_in(bundle / f"gift_64{file}", pattern, replacement, after)
    assert findings(bundle, target)


def test_vector_files(generated, tmp_path):
    bundle, path = generated("gift-64"), examples_file(tmp_path, "gift-64")
    path.write_text(path.read_text().replace("f62bc3ef", "f62bc3ee"))
    done = kernwright_cli("check", bundle, "--target", "c", "--vectors", tmp_path)
    assert done.returncode == 1 and "gift-64.json, case 0" in done.stderr and "the file has 0xee" in done.stderr
    bad = path.rename(tmp_path / "bad.json")
    assert not kernwright.check(bundle, targets="c", vectors=[examples_file(tmp_path, "gift-64"), bad]).passed
    other = examples_file(tmp_path, "present-80")
    path.unlink()
    bad.unlink()
    for vectors, message in ((other, "key has 10 bytes"), (tmp_path, "no case there"), (bundle / "Makefile", "JSON")):
        with pytest.raises(InputError, match=message):
            kernwright.check(bundle, targets="c", vectors=[vectors])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"r": 3}, "no power of two"),
        ({"avx2.r": 128}, "more than any layout has"),
        ({"r": 64}, "c has no layout with r = 64"),
        ({"blocks": "few"}, 'a typical call, or "bulk"'),
        ({"tweak": 64}, "means nothing in the short form"),
        ({"encrypt": "return block"}, "both are given"),
        ({"schedule": "k[0] = key"}, "`key_schedule` names a schedule"),
        ({"interleave": 3}, "not 1, 2 or 4"),
        ({"block": 96}, "not 64, 128 or 256"),
        ({"block": 32}, "Write block = 64"),
        ({"rounds": 0}, "outside 1 to 128"),
        ({"sbox": "749cbad8fe160327"}, "positions 0 and 15 both hold 7"),
        ({"sbox": [*range(15), 16]}, "16 at position 15"),
        ({"key": 192}, "key = 128 or key = 256"),
        ({"key_schedule": "present"}, "blocks of 64 bits"),
        ({"circuit": "y0 = x0; y1 = x1; y2 = x2; y3 = x3"}, "wrong for the input 0"),
        ({"circuit": "foldd"}, "Did you mean `folded`"),
        ({"linear": [{"bytes": [0, *range(15)]}]}, "step 1 .* `bytes` has 0 more than once, and never 15"),
        ({"linear": [{"xor": 0, "with": 0, "word": 32, "rotate": 1}]}, "the XOR of its output bits 0, 1"),
        ({"linear": [{"xor": [0, 1], "with": [1, 0], "word": 64}]}, "not invertible"),
        ({"linear": [{"bits": list(range(64))}]}, "64 entries"),
        ({"linear": [{"bytes": list(range(1, 17))}]}, "16 at position 15"),
        ({"linear": [{"byte": []}]}, "Did you mean `bytes`"),
        ({"linear": [{"rotate": 1}]}, "make no step"),
        ({"linear": [3]}, "not a table"),
    ],
)  # fmt: skip
def test_refusals(overrides, message, tmp_path):
    with pytest.raises(SpecError, match=message):
        kernwright.generate(load_spec("ublock-128-128", overrides), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_explain_draws_the_layout():
    text = kernwright_cli("explain", "gift-64", "--target", "neon", "--set", "r=8", "--detail").stdout
    rows = [line.split("|")[1].split() for line in text.split("== neon ==")[1].splitlines() if line.startswith("  row")]
    assert len(rows) == 8 and sorted(int(bit) for row in rows for bit in row) == list(range(64))


def test_explain_gives_the_size_of_the_key_type(generated):
    header = (generated("gift-64", targets="m4") / "gift_64.h").read_text()
    words = int(re.search(r"HAS_M4\)\n +uint64_t opaque\[(\d+)\]", header)[1])
    assert kernwright.explain("gift-64", targets="m4")["targets"]["m4"]["key_bytes"] == 8 * words


@pytest.mark.parametrize(
    ("name", "blocks", "most_cycles", "most_set_up"),
    [
        ("gift-128", 1, 1.15 * 1313, 2 * 1868),
        ("gift-64", 2, 1.15 * 832, 2 * 593),
        ("aes-128", 2, 1.15 * 2729, 2 * 3917),
    ],
)
def test_short_calls_on_the_m4_keep_up_with_fixsliced_code(name, blocks, most_cycles, most_set_up):
    """Its cycles in the same model are those of docs/benchmarks.md. The glue takes less than 100."""
    code = module_for(load_spec(name), ["c", "m4"]).code["m4"]
    (cycles,), (set_up,) = (code.target.cycles(code.kernels[x]).values() for x in ("encrypt_direct", "expand_key"))
    assert code.choices["blocks_per_call"] == blocks and code.choices["key_bytes"] <= 512
    assert cycles + 100 <= most_cycles and set_up + 100 <= most_set_up


@pytest.mark.parametrize(("name", "most_cycles"), [("gift-64", 390), ("gift-128", 1120), ("twine-80", 520)])
def test_bulk_calls_on_the_m4_get_the_faster_kind_of_engine(name, most_cycles):
    """By `explore`, GIFT is fastest in a direct engine that drifts. TWINE's would spill, and loses to a sliced one."""
    choices = module_for(load_spec(name, {"m4.blocks": "bulk"}), ["m4"]).code["m4"].choices
    assert choices["is_direct"] == name.startswith("gift")
    assert choices["model_cycles_per_block"][str(choices["r"])] <= most_cycles


def test_aes_against_another_library(generated, tmp_path):
    rng = random.Random(0)
    pairs = [(rng.randbytes(16), rng.randbytes(16 * blocks)) for blocks in (1, 2, 3, 600)]
    cases = [
        {"key": key.hex(), "pt": data.hex(), "ct": Cipher(AES(key), ECB()).encryptor().update(data).hex()}
        for key, data in pairs
    ]
    (tmp_path / "cases.json").write_text(json.dumps({"cases": cases}))
    assert assert_passes(generated("aes-128"), vectors=[tmp_path / "cases.json"]).vector_cases == len(cases)


def test_pins_stay_when_the_same_sbox_is_set(tmp_path):
    spec = define(load_spec("gift-64")).spec
    listing = kernwright.find_circuit(spec.sbox, effort=0).as_listing()
    pin = define(load_spec("gift-64", {"circuit": listing})).spec.circuit
    path = saved(tmp_path, **spec.as_data() | {"circuit": pin})
    assert define(load_spec(path, {"sbox": spec.sbox.upper()})).spec.circuit == pin
    assert define(load_spec(path, {"sbox": "c56b90ad3ef84712"})).spec.circuit is None
