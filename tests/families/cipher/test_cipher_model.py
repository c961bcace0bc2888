"""The cipher model and its key schedules against published examples and their own definitions."""

import json
import os
from pathlib import Path
from random import Random

import pytest
from cipher_examples import CIPHERS, CIPHERS_BY_NAME, UBLOCK_INTERMEDIATES

from kernwright.families.cipher.model.cipher import Cipher
from kernwright.families.cipher.model.key_schedules import round_keys

IDENTITY = list(range(16))
MODES = ["cbc_encrypt", "cbc_decrypt", "ctr_xor", "ofb_xor"]

every_cipher = pytest.mark.parametrize("spec", CIPHERS, ids=lambda spec: spec["name"])


def build(spec, rounds=None):
    return Cipher(spec["block"], rounds or spec["rounds"], spec["sbox"], spec["linear"])


def expand(spec, key, rounds=None):
    return round_keys(spec["key_schedule"], bytes.fromhex(key), spec["block"], rounds or spec["rounds"], spec["sbox"])


def cut(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def xor(a, b):
    return bytes(x ^ y for x, y in zip(a, b, strict=True))


def assert_example(cipher, keys, plaintext, ciphertext):
    assert cipher.ecb_encrypt(keys, bytes.fromhex(plaintext)).hex() == ciphertext
    assert cipher.ecb_decrypt(keys, bytes.fromhex(ciphertext)).hex() == plaintext


@pytest.fixture(params=["present-80", "gift-128", "ublock-256-256"])
def keyed(request):
    """A cipher of each block size, its round keys and its block size in bytes."""
    spec = CIPHERS_BY_NAME[request.param]
    return build(spec), expand(spec, spec["examples"][-1][0]), spec["block"] // 8


@every_cipher
def test_published_examples(spec):
    for key, plaintext, ciphertext in spec["examples"]:
        assert_example(build(spec), expand(spec, key), plaintext, ciphertext)


@pytest.mark.parametrize("name", UBLOCK_INTERMEDIATES)
def test_ublock_intermediate_values(name):
    spec, published = CIPHERS_BY_NAME[name], UBLOCK_INTERMEDIATES[name]
    key, plaintext, _ = spec["examples"][0]
    size = spec["block"] // 8
    keys = cut(expand(spec, key), size)
    assert {i: keys[i].hex() for i in published["round_keys"]} == published["round_keys"]
    for rounds, state in published["states"].items():
        assert_example(build(spec, rounds), b"".join(keys[:rounds]) + bytes(size), plaintext, state)


def test_ublock_vector_files():
    if not os.environ.get("KERNWRIGHT_VECTORS"):
        pytest.skip("KERNWRIGHT_VECTORS is not set")
    paths = sorted(Path(os.environ["KERNWRIGHT_VECTORS"], "ublock").glob("*.json"))
    assert paths
    for path in paths:
        spec, cases = CIPHERS_BY_NAME[path.stem], json.loads(path.read_text())["cases"]
        assert cases
        for case in cases:
            assert_example(build(spec), expand(spec, case["key"]), case["plaintext"], case["ciphertext"])


@every_cipher
def test_fewer_rounds_take_a_prefix_of_the_schedule(spec):
    key, size = spec["examples"][-1][0], spec["block"] // 8
    longest = expand(spec, key, 128)
    for rounds in (1, spec["rounds"], 128):
        keys = expand(spec, key, rounds)
        assert len(keys) == (rounds + 1) * size
        assert longest.startswith(keys)


@pytest.mark.parametrize("name", ["ublock-128-128", "ublock-256-256", "present-80", "present-128"])
def test_schedule_uses_the_given_sbox(name):
    spec = CIPHERS_BY_NAME[name]
    key = spec["examples"][0][0]
    assert expand(spec | {"sbox": IDENTITY}, key) != expand(spec, key)


def test_present_counter_wraps():
    # A round key ends in the previous one shifted right by 19, XORed with the counter's top four bits.
    keys = [int.from_bytes(key, "big") for key in cut(expand(CIPHERS_BY_NAME["present-80"], "5a" * 10, 128), 8)]
    for i in range(1, 129):
        assert (keys[i] ^ keys[i - 1] >> 19) & 0xFF == i % 32 >> 1


def test_gift_keys_are_only_constants_under_the_zero_key():
    keys = expand(CIPHERS_BY_NAME["gift-64"], "00" * 16, 6)
    assert [key.hex() for key in cut(keys, 8)] == [
        "0000000000000000",
        "8000000000000008",
        "8000000000000088",
        "8000000000000888",
        "8000000000008888",
        "8000000000088888",
        "8000000000888880",
    ]


@pytest.mark.parametrize(
    ("linear", "expected"),
    [
        ([], "0123456789abcdef"),
        ([{"bits": [*range(1, 64), 0]}], "02468acf13579bde"),
        ([{"move_bits": [*range(1, 64), 0]}], "8091a2b3c4d5e6f7"),
        ([{"nibbles": [1, 2, 0, *range(3, 16)]}], "1203456789abcdef"),
        ([{"bytes": [1, 2, 0, *range(3, 8)]}], "2345016789abcdef"),
        ([{"xor": [1], "with": [0], "word": 32}], "0123456788888888"),
        ([{"xor": [0], "with": [3], "word": 16, "rotate": 4}], "dfdf456789abcdef"),
        ([{"xor": [0], "with": [3], "word": 16, "rotate": -4}], "fdfd456789abcdef"),
        ([{"xor": [0], "with": [9], "word": 4, "rotate": 1}], "3123456789abcdef"),
        ([{"xor": [1, 2], "with": [0, 1], "word": 8}], "0122666789abcdef"),  # byte 2 meets the old byte 1
        ([{"xor": [0, 0], "with": [1, 2], "word": 8}], "6723456789abcdef"),
        ([{"rotate": [4, 0, -4, 17], "word": 16}], "12304567b89a9bdf"),
        ([{"rotate": [8], "word": 64}], "23456789abcdef01"),
        ([{"xor_bits": [[0, 7], [1, 7, 63], [2, 7, 7], *([j] for j in range(3, 64))]}], "8123456789abcdef"),
        ([{"rotate": [8], "word": 64}, {"xor": [0], "with": [1], "word": 8}], "66456789abcdef01"),
    ],
)
def test_linear_steps(linear, expected):
    assert_example(Cipher(64, 1, IDENTITY, linear), bytes(16), "0123456789abcdef", expected)


def test_round_is_key_then_sbox_then_linear_then_key():
    cipher = Cipher(64, 1, [*range(1, 16), 0], [{"rotate": [1], "word": 64}])
    keys = bytes.fromhex("00000000000000f1" + "ff00000000000000")
    assert_example(cipher, keys, "0000000000000003", "dd22222222222206")


@pytest.mark.parametrize("block", [64, 128, 256])
def test_decryption_inverts_a_random_round(block):
    rng = Random(block)
    linear = [
        {"bits": rng.sample(range(block), block)},
        {"xor_bits": [[j, *rng.sample(range(j), j // 2)] for j in range(block)]},
        {"move_bits": rng.sample(range(block), block)},
        {"xor": [1, 2, 3], "with": [0, 1, 2], "word": 16, "rotate": -3},
        {"nibbles": rng.sample(range(block // 4), block // 4)},
        {"rotate": [rng.randrange(8) for _ in range(block // 8)], "word": 8},
        {"bytes": rng.sample(range(block // 8), block // 8)},
    ]
    cipher = Cipher(block, 3, rng.sample(range(16), 16), linear)
    keys, data = rng.randbytes(4 * block // 8), rng.randbytes(50 * block // 8)
    assert cipher.ecb_decrypt(keys, cipher.ecb_encrypt(keys, data)) == data


def test_ecb_treats_blocks_separately(keyed):
    cipher, keys, size = keyed
    data = Random(1).randbytes(9 * size)
    for ecb in (cipher.ecb_encrypt, cipher.ecb_decrypt):
        assert ecb(keys, data) == b"".join(ecb(keys, block) for block in cut(data, size))


def test_cbc(keyed):
    cipher, keys, size = keyed
    iv, first, second = cut(Random(2).randbytes(3 * size), size)
    one = cipher.ecb_encrypt(keys, xor(first, iv))
    two = cipher.ecb_encrypt(keys, xor(second, one))
    assert cipher.cbc_encrypt(keys, first + second, iv) == (one + two, two)
    assert cipher.cbc_decrypt(keys, one + two, iv) == (first + second, two)


def test_ctr_wraps_and_counts_a_partial_block(keyed):
    cipher, keys, size = keyed
    data, ones = Random(3).randbytes(2 * size + 1), b"\xff" * size
    stream = cipher.ecb_encrypt(keys, ones + bytes(size) + bytes(size - 1) + b"\1")
    assert cipher.ctr_xor(keys, data, ones) == (xor(data, stream[: len(data)]), bytes(size - 1) + b"\2")


def test_ctr_carries_through_the_whole_block(keyed):
    cipher, keys, size = keyed
    assert cipher.ctr_xor(keys, bytes(size), b"\0" + b"\xff" * (size - 1))[1] == b"\1" + bytes(size - 1)


def test_ofb_keeps_the_whole_of_a_partial_block(keyed):
    cipher, keys, size = keyed
    data, iv = Random(4).randbytes(size + 3), Random(5).randbytes(size)
    one = cipher.ecb_encrypt(keys, iv)
    two = cipher.ecb_encrypt(keys, one)
    assert cipher.ofb_xor(keys, data, iv) == (xor(data, one + two[:3]), two)


@pytest.mark.parametrize("mode", MODES)
def test_two_calls_equal_one(keyed, mode):
    cipher, keys, size = keyed
    run, data, iv = getattr(cipher, mode), Random(6).randbytes(5 * size), Random(7).randbytes(size)
    head, middle = run(keys, data[: 2 * size], iv)
    tail, last = run(keys, data[2 * size :], middle)
    assert run(keys, data, iv) == (head + tail, last)


def test_empty_data(keyed):
    cipher, keys, size = keyed
    iv = Random(8).randbytes(size)
    assert cipher.ecb_encrypt(keys, b"") == cipher.ecb_decrypt(keys, b"") == b""
    for mode in MODES:
        assert getattr(cipher, mode)(keys, b"", iv) == (b"", iv)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"bits": [0] * 64}, "not invertible"),
        ({"move_bits": [1, *range(1, 64)]}, "not invertible"),
        ({"xor": [0, 1], "with": [1, 0], "word": 32}, "not invertible"),
        ({"xor": [0], "with": [0], "word": 64, "rotate": 1}, "not invertible"),
        ({"xor_bits": [[], *([j] for j in range(1, 64))]}, "not invertible"),
        ({"bytes": [0, 1]}, "expected 8 entries"),
        ({"rotate": [1], "word": 32}, "expected 2 entries"),
        ({"xor": [0], "with": [1, 2], "word": 8}, "expected 1 entries"),
        ({"nibbles": [*range(15), -1]}, "between 0 and 15"),
        ({"xor": [0], "with": [2], "word": 32}, "between 0 and 1"),
        ({"xor": [0], "with": [1], "word": 12}, "power of two"),
        ({"xor": [0], "with": [1], "word": 8, "shift": 1}, "no linear step"),
    ],
)
def test_bad_steps_are_refused(step, message):
    with pytest.raises(ValueError, match=message):
        Cipher(64, 1, IDENTITY, [step])


@pytest.mark.parametrize(
    ("block", "rounds", "sbox", "message"),
    [(96, 1, IDENTITY, "block"), (64, 0, IDENTITY, "rounds"), (64, 1, [0] * 16, "not invertible")],
)
def test_bad_parameters_are_refused(block, rounds, sbox, message):
    with pytest.raises(ValueError, match=message):
        Cipher(block, rounds, sbox, [])


def test_bad_lengths_are_refused():
    cipher = Cipher(64, 1, IDENTITY, [])
    with pytest.raises(ValueError, match="whole blocks"):
        cipher.ecb_encrypt(bytes(16), bytes(9))
    for mode in MODES:
        with pytest.raises(ValueError, match="round keys"):
            getattr(cipher, mode)(bytes(24), b"", bytes(8))
        with pytest.raises(ValueError, match="IV or counter"):
            getattr(cipher, mode)(bytes(16), b"", bytes(7))


@pytest.mark.parametrize(
    ("schedule", "key_bytes", "block", "rounds", "sbox", "message"),
    [
        ("aes", 16, 128, 10, IDENTITY, "no key schedule"),
        ("ublock", 16, 256, 24, IDENTITY, "no key schedule"),
        ("present", 12, 64, 31, IDENTITY, "no key schedule"),
        ("gift", 16, 256, 40, IDENTITY, "no key schedule"),
        ("gift", 16, 64, 0, IDENTITY, "rounds"),
        ("gift", 16, 64, 129, IDENTITY, "rounds"),
        ("present", 10, 64, 31, [16] * 16, "S-box"),
    ],
)
def test_bad_schedules_are_refused(schedule, key_bytes, block, rounds, sbox, message):
    with pytest.raises(ValueError, match=message):
        round_keys(schedule, bytes(key_bytes), block, rounds, sbox)
