"""The Keccak and sampler models against hashlib, kyber-py, worked examples and the schemes' own vectors."""

import hashlib
import json
import os
from collections import Counter
from itertools import pairwise, product
from math import comb
from pathlib import Path
from random import Random

import pytest
from kyber_py.polynomials.polynomials import PolynomialRing

from kernwright.families.keccak.model.keccak import permute
from kernwright.families.sampler.model.samplers import Sampler

MLKEM_MATRIX = {"bits": 12, "bound": 3329}
FRODO = {"convention": "frodo", "bits": 8, "table": [10, 100, 127]}
FALCON = {"convention": "falcon", "bits": 8, "table": [200, 50, 1]}

# The seeded vector files leave out these keys.
SEEDED_KEYS = {
    "mldsa-rej-ntt-seeded": {"bits": 24, "keep_bits": 23, "bound": 8380417},
    "mldsa-rej-bounded-eta2-seeded": {"bits": 4, "bound": 15, "modulo": 5, "subtract_from": 2},
    "mldsa-rej-bounded-eta4-seeded": {"bits": 4, "bound": 9, "subtract_from": 4},
    "newhope1024-uniform-seeded": {"bits": 16, "bound": 61445},
}


def pack(fields, width):
    stream = sum(field << width * i for i, field in enumerate(fields))
    return stream.to_bytes((len(fields) * width + 7) // 8, "little")


def sponge(message, rate, suffix, length):
    padded = bytearray(message + bytes([suffix]) + bytes(-(len(message) + 1) % rate))
    padded[-1] |= 0x80
    state = bytes(200)
    for start in range(0, len(padded), rate):
        block = padded[start : start + rate].ljust(200, b"\0")
        state = permute(bytes(x ^ y for x, y in zip(state, block, strict=True)))
    output = state[:rate]
    while len(output) < length:
        state = permute(state)
        output += state[:rate]
    return output[:length]


def correlation(digits):
    return sum(left * right for left, right in pairwise((0, 1, -1)[digit] for digit in digits))


@pytest.mark.parametrize(
    ("name", "rate"), [("shake_128", 168), ("shake_256", 136), ("sha3_256", 136), ("sha3_512", 72)]
)
def test_a_sponge_on_the_permutation_matches_hashlib(name, rate):
    for length in (0, 1, rate - 1, rate, rate + 1, 3 * rate):
        message = Random(length).randbytes(length)
        expected = hashlib.new(name, message)
        if name.startswith("shake"):
            assert sponge(message, rate, 0x1F, 400) == expected.digest(400)
        else:
            assert sponge(message, rate, 0x06, expected.digest_size) == expected.digest()


@pytest.mark.parametrize("length", [0, 199, 201])
def test_permutation_takes_only_a_whole_state(length):
    with pytest.raises(ValueError, match="200 bytes"):
        permute(bytes(length))


@pytest.mark.parametrize("seed", range(5))
def test_rejection_matches_kyber_py(seed):
    stream = hashlib.shake_128(bytes([seed])).digest(840)
    assert Sampler("rejection", 256, **MLKEM_MATRIX).sample(stream) == PolynomialRing().ntt_sample(stream).coeffs


@pytest.mark.parametrize("eta", [1, 2, 3, 4, 5, 8, 16])
def test_cbd_matches_kyber_py(eta):
    stream = Random(eta).randbytes(64 * eta)
    outputs = Sampler("cbd", 256, eta=eta).sample(stream)
    assert [value % 3329 for value in outputs] == PolynomialRing().cbd(stream, eta).coeffs


def test_uniform_example():
    stream = bytes.fromhex("21436587f9")  # the top nibble is padding
    assert Sampler("uniform", 3, bits=12).sample(stream) == [0x321, 0x654, 0x987]
    assert Sampler("uniform", 3, bits=12, subtract_from=0x654, coeff_bits=32).sample(stream) == [0x333, 0, -0x333]
    assert Sampler("uniform", 3, bits=12, subtract_from=0).sample(stream) == [-0x321, -0x654, -0x987]


@pytest.mark.parametrize("bits", range(1, 32))
def test_uniform_undoes_packing(bits):
    random = Random(bits)
    fields = [random.getrandbits(bits) for _ in range(13)]
    assert Sampler("uniform", 13, bits=bits).sample(pack(fields, bits)) == fields


def test_rejection_bound_is_strict():
    stream = pack([3330, 3329, 3328, 0], 12)
    assert Sampler("rejection", 2, **MLKEM_MATRIX).sample(stream) == [3328, 0]
    assert Sampler("rejection", 2, bits=4, bound=16).sample(b"\xf0") == [0, 15]


def test_rejection_masks_then_compares_then_reduces_then_subtracts():
    sampler = Sampler("rejection", 3, bits=8, keep_bits=4, bound=15, modulo=5, subtract_from=2)
    assert sampler.sample(bytes([0x1E, 0x0F, 0xF0, 0xFF, 0x26])) == [-2, 2, 1]


def test_rejection_stops_at_the_count_or_the_last_whole_field():
    sampler, stream = Sampler("rejection", 2, **MLKEM_MATRIX), pack([1, 2, 4095, 3], 12)
    assert [sampler.sample_some(count, stream) for count in range(5)] == [[], [1], [1, 2], [1, 2, 3], [1, 2, 3]]
    assert [len(sampler.sample_some(4, stream[:length])) for length in range(7)] == [0, 0, 1, 2, 2, 2, 3]


def test_rejection_resumes_between_groups():
    sampler, stream = Sampler("rejection", 256, **MLKEM_MATRIX), Random(0).randbytes(672)
    outputs = []
    for start in range(0, len(stream), 21):
        outputs += sampler.sample_some(256 - len(outputs), stream[start : start + 21])
    assert outputs == sampler.sample(stream)


def test_cbd_example():
    stream = pack([0b111, 0b000, 0b001, 0b110, 0b101, 0b011], 3)
    assert Sampler("cbd", 3, eta=3).sample(stream) == [3, -1, 0]
    assert Sampler("cbd", 3, eta=3, offset=10).sample(stream) == [13, 9, 10]


def test_cbd_is_binomial():
    outputs = Sampler("cbd", 256, eta=4).sample(bytes(range(256)))
    assert Counter(outputs) == {k - 4: comb(8, k) for k in range(9)}


def test_ternary_example():
    assert Sampler("ternary", 6).sample(bytes([0, 1, 2, 254, 255])) == [0, 1, 2, 2, 0, 0]


@pytest.mark.parametrize(
    ("stream", "expected"),
    [([1, 2, 1], [2, 2, 2, 0]), ([1, 1, 2], [1, 1, 2, 0]), ([5, 2, 0], [2, 2, 0, 0])],
    ids=["negative", "zero", "positive"],
)
def test_only_negative_correlation_flips_the_even_positions(stream, expected):
    assert Sampler("ternary-correlated", 4).sample(bytes(stream)) == expected


@pytest.mark.parametrize("n", range(1, 7))
def test_correlation_loses_only_its_sign(n):
    sampler = Sampler("ternary-correlated", n)
    for digits in product(range(3), repeat=n - 1):
        assert correlation(sampler.sample(bytes(digits))) == abs(correlation(digits))


def test_fixed_weight_sorts_signed_words_with_their_tags():
    sampler = Sampler("fixed-weight", 4, weight=2)
    assert sampler.sample(pack([2**29 - 1, 2**29, 0], 30)) == [2, 0, 1, 0]
    assert sampler.sample(pack([7, 7, 7], 30)) == [0, 1, 2, 0]


@pytest.mark.parametrize(("n", "weight"), [(1, 0), (2, 0), (3, 2), (38, 36), (509, 254)])
def test_fixed_weight_is_balanced(n, weight):
    sampler = Sampler("fixed-weight", n, weight=weight)
    outputs = sampler.sample(Random(n).randbytes(sampler.input_bytes))
    assert Counter(outputs) == Counter({0: n - weight, 1: weight // 2, 2: weight // 2})
    assert outputs[-1] == 0


def test_ball_example():
    # Position 2 refuses 3 and 128 and takes itself. Position 3 then takes over the -1 that stands there.
    sampler, stream = Sampler("ball", 4, weight=2), pack([0b01], 64) + bytes([3, 128, 2, 2])
    assert sampler.sample(stream) == sampler.sample_some(4, stream + b"\0") == [0, 0, 1, -1]
    assert all(sampler.sample_some(4, stream[:length]) == [] for length in range(len(stream)))


def test_ball_beyond_the_standard_sizes():
    outputs = Sampler("ball", 300, weight=1).sample(bytes(8) + pack([300, 512 + 257], 16))
    assert outputs == [0] * 257 + [1] + [0] * 42
    assert Sampler("ball", 65, weight=65).sample(pack([2**64], 72) + bytes(range(65))) == [1] * 64 + [-1]


@pytest.mark.parametrize(("n", "weight"), [(1, 1), (7, 0), (100, 64), (256, 39), (256, 256), (1024, 80)])
def test_ball_has_its_weight(n, weight):
    outputs = Sampler("ball", n, weight=weight).sample(Random(n).randbytes(4096))
    assert Counter(map(abs, outputs)) == Counter({0: n - weight, 1: weight})


def test_frodo_example():
    stream = bytes([0, 20, 21, 22, 23, 201, 202, 255])
    assert Sampler("cdt", 8, **FRODO).sample(stream) == [0, 0, 0, 1, -1, -1, 2, -2]
    for values in ([5, 7, -9], [5, 7, -9, 11]):
        assert Sampler("cdt", 8, **FRODO, values=values).sample(stream) == [5, 5, -5, 7, -7, -7, -9, 9]


def test_falcon_example():
    stream = bytes([255, 200, 199, 50, 49, 1, 0])
    assert Sampler("cdt", 7, **FALCON).sample(stream) == [0, 0, 1, 1, 2, 2, 3]
    assert Sampler("cdt", 7, **FALCON, values=[4, -3, 2, 9]).sample(stream) == [4, 4, -3, -3, 2, 2, 9]


@pytest.mark.parametrize("bits", [9, 53, 125, 256])
def test_cdt_fields_are_packed_and_compared_whole(bits):
    row = 2 ** (bits - 2) + 1
    falcon = Sampler("cdt", 3, convention="falcon", bits=bits, table=[row])
    assert falcon.sample(pack([row, row - 1, row + 1], bits)) == [0, 1, 0]
    frodo = Sampler("cdt", 3, convention="frodo", bits=bits, table=[row])
    assert frodo.sample(pack([2 * row + 1, 2 * row + 2, 2 * row + 3], bits)) == [0, 1, -1]


@pytest.mark.parametrize(
    ("method", "keys", "input_bytes"),
    [
        ("uniform", {"bits": 13}, 9),
        ("cbd", {"eta": 3}, 4),
        ("ternary", {}, 4),
        ("ternary-correlated", {}, 4),
        ("fixed-weight", {"weight": 2}, 15),
        ("cdt", FALCON | {"bits": 9}, 6),
    ],
)
def test_fixed_input_is_taken_only_whole(method, keys, input_bytes):
    sampler = Sampler(method, 5, **keys)
    assert sampler.input_bytes == input_bytes
    assert len(sampler.sample(bytes(input_bytes))) == 5
    for length in (input_bytes - 1, input_bytes + 1):
        with pytest.raises(ValueError, match=f"expected {input_bytes} bytes"):
            sampler.sample(bytes(length))
    with pytest.raises(ValueError, match="for rejection and ball"):
        sampler.sample_some(5, bytes(input_bytes))


@pytest.mark.parametrize(("method", "keys", "bad_count"), [("rejection", MLKEM_MATRIX, -1), ("ball", {"weight": 2}, 4)])
def test_open_ended_input_can_run_out(method, keys, bad_count):
    sampler = Sampler(method, 5, **keys)
    assert sampler.input_bytes is None
    with pytest.raises(ValueError, match="ran out"):
        sampler.sample(b"\xff" * 30)
    with pytest.raises(ValueError, match="count must be"):
        sampler.sample_some(bad_count, bytes(30))


@pytest.mark.parametrize(
    ("method", "n", "keys", "reason"),
    [
        ("gaussian", 8, {}, "method must be"),
        ("ternary", 0, {}, "n must be"),
        ("ternary", 8, {"eta": 2}, "wrong keys.*eta"),
        ("uniform", 8, {}, "wrong keys.*bits"),
        ("uniform", 8, {"bits": 0}, "bits must be"),
        ("cbd", 8, {"eta": 0}, "eta must be"),
        ("rejection", 8, {"bits": 4, "bound": 17}, "bound must be"),
        ("rejection", 8, {"bits": 4, "bound": 0}, "bound must be"),
        ("rejection", 8, {"bits": 4, "bound": 9, "keep_bits": 3}, "bound must be"),
        ("rejection", 8, {"bits": 4, "bound": 9, "keep_bits": 5}, "keep_bits must be"),
        ("rejection", 8, {"bits": 4, "bound": 9, "modulo": 0}, "modulo must be"),
        ("fixed-weight", 8, {"weight": 3}, "weight must be"),
        ("fixed-weight", 8, {"weight": 8}, "weight must be"),
        ("ball", 8, {"weight": 9}, "weight must be"),
        ("cdt", 8, FRODO | {"convention": "other"}, "convention must be"),
        ("cdt", 8, FRODO | {"table": []}, "empty"),
        ("cdt", 8, FRODO | {"table": [10, 128]}, "fit 7"),
        ("cdt", 8, FRODO | {"table": [11, 10]}, "not monotone"),
        ("cdt", 8, FALCON | {"table": [10, 11]}, "not monotone"),
        ("cdt", 8, FRODO | {"values": [0, 1]}, "at least 3"),
        ("cdt", 8, FALCON | {"values": [0, 1, 2]}, "at least 4"),
    ],
)
def test_bad_specs_are_refused(method, n, keys, reason):
    with pytest.raises(ValueError, match=reason):
        Sampler(method, n, **keys)


def method_and_keys(params):
    """A vector file's parameters, under the names that a spec uses."""
    match params["family"]:
        case "uniform":
            return "uniform", {"bits": params["field_bits"], "subtract_from": params.get("gamma1")}
        case "rejection":
            keys = {"bits": params["field_bits"], "keep_bits": params["value_bits"], "bound": params["bound"]}
            if "eta" in params:
                keys |= {"modulo": 2 * params["eta"] + 1, "subtract_from": params["eta"]}
            return "rejection", keys
        case "binomial":
            return "cbd", {"eta": params["eta"], "offset": params.get("offset", 0)}
        case "ternary":
            return "ternary", {}
        case "ternary-plus":
            return "ternary-correlated", {}
        case "fixed-weight":
            return "fixed-weight", {"weight": params["weight"]}
        case "in-ball":
            return "ball", {"weight": params["tau"]}
        case "cdt" if "table_decimal" in params:
            table = [int(row) for row in params["table_decimal"]]
            return "cdt", {"convention": "falcon", "bits": params["field_bits"], "table": table}
        case "cdt":
            return "cdt", {"convention": "frodo", "bits": params["field_bits"], "table": params["table"]}
    raise AssertionError(f"unknown family {params['family']}")


def sample_from_seed(name, params, seed):
    sampler = Sampler("rejection", params["n"], **SEEDED_KEYS[name])
    xof = {"SHAKE128": hashlib.shake_128, "SHAKE256": hashlib.shake_256}[params["xof"]]
    if name.startswith("newhope"):  # each block of 64 has a stream of its own
        streams = [xof(seed + bytes([block])).digest(336) for block in range(sampler.n // 64)]
        return [value for stream in streams for value in sampler.sample_some(64, stream)]
    return sampler.sample(xof(seed).digest(1024))


def test_sampler_vector_files():
    if not os.environ.get("KERNWRIGHT_VECTORS"):
        pytest.skip("KERNWRIGHT_VECTORS is not set")
    paths = sorted(Path(os.environ["KERNWRIGHT_VECTORS"], "samplers").glob("*.json"))
    assert paths
    for path in paths:
        vectors = json.loads(path.read_text())
        params = vectors["params"]
        assert vectors["cases"], path.name
        for case in vectors["cases"]:
            data = bytes.fromhex(case["input"])
            if "xof" in params:
                outputs = sample_from_seed(path.stem, params, data)
            else:
                method, keys = method_and_keys(params)
                outputs = Sampler(method, params["n"], **keys).sample(data)
            assert outputs == case["output"], path.name
