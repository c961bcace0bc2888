"""The HuFu model against vectors from the round-1 code, and the sound signer and verifier on their own."""

import hashlib
import json
import os
from dataclasses import replace
from decimal import Decimal, localcontext
from functools import cache
from itertools import accumulate
from pathlib import Path
from random import Random

import numpy as np
import pytest

from kernwright.families.hufu.model import aes_batch, hufu
from kernwright.families.hufu.model import parameters as hufu_parameters
from kernwright.families.hufu.model import sampling as hufu_sampling
from kernwright.families.hufu.model.encoding import decode_body, encode_body
from kernwright.families.hufu.model.hufu import V1_DEFECTS, Parameters, Stream
from kernwright.families.hufu.model.tables import gadget_rcdt, half_gaussian_rcdt, normal_cdt
from kernwright.families.rans.model import rans
from kernwright.reference import aes

SHAPES = {"NIST1": hufu.NIST1, "NIST3": hufu.NIST3, "NIST5": hufu.NIST5}
SMALL = Parameters(32, 48)
PADDED = replace(SMALL, encoding="padded")
BOTH_ENCODINGS = pytest.mark.parametrize("parameters", [SMALL, PADDED], ids=["v1.0", "padded"])
SALT = bytes(range(40))


@pytest.fixture
def folder():
    if not os.environ.get("KERNWRIGHT_VECTORS"):
        pytest.skip("KERNWRIGHT_VECTORS is not set")
    return Path(os.environ["KERNWRIGHT_VECTORS"]) / "hufu"


@pytest.fixture
def load(folder):
    return lambda name: json.loads((folder / f"{name}.json").read_text())


def seed(number):
    return bytes([number]) * 32


@cache
def keys(parameters):
    return hufu.keypair(parameters, seed(0))


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def first_salts(sign_seed, count=1):
    return Stream(Stream(sign_seed).read(32)).read(40 * count)


def frame(parameters, body):
    if parameters.encoding == "padded":
        return (b"\x80" + body).rjust(parameters.body_bytes, b"\0") + SALT
    return len(body).to_bytes(2, "big") + body + SALT


def squared_norm(parameters, pk, parts):
    return sum(int(x @ x) for x in (hufu.recover_x0(parameters, pk, parts), parts.x1, parts.x2))


def replay(record):
    """Checks a key and its signatures. Returns the public key."""
    parameters = Parameters(*SHAPES[record["set"]], record["xof"].lower())
    pk, sk = hufu.keypair(parameters, bytes.fromhex(record["key_seed"]), V1_DEFECTS)
    assert (pk[:32].hex(), len(pk), sha256(pk)) == (record["seed_A"], record["pk_len"], record["pk_sha256"])
    a = hufu.expand_matrix(parameters, pk[:32], V1_DEFECTS)
    assert a[0, :8].tolist() == record["A_head"]
    assert sha256(hufu.pack_matrix(a, parameters.bits)) == record["A_stream_sha256"]
    key = hufu.split_secret_key(parameters, sk)
    assert key.trapdoor[0, :16].tolist() == record["R_head"]
    assert sha256(sk[len(pk) : len(pk) + key.trapdoor.size // 4]) == record["R_packed_sha256"]
    for name, factor in (("L22", key.l22), ("L32", key.l32), ("L33", key.l33)):
        assert [factor[0, 0], factor[-1, -1]] == pytest.approx(record[f"{name}_first_last"], abs=1e-9)
    for case in record["signatures"]:
        message, sign_seed, signed = (bytes.fromhex(case[name]) for name in ("msg", "sign_seed", "sm"))
        assert hufu.sign(parameters, sk, message, sign_seed, V1_DEFECTS) == signed
        assert hufu.open_signed(parameters, pk, signed, V1_DEFECTS) == message
        parts = hufu.decode_signed(parameters, signed)
        assert parts.salt.hex() == case["salt"] == first_salts(sign_seed, case["attempts"])[-40:].hex()
        assert len(encode_body(parameters, parts.x1, parts.x2)) == case["body_len"]
        assert hufu.hash_to_point(parameters, message, parts.salt)[:8].tolist() == case["u_head"]
        x0 = hufu.recover_x0(parameters, pk, parts, V1_DEFECTS)
        assert [x[:8].tolist() for x in (x0, parts.x1, parts.x2)] == [case[f"x{i}_head"] for i in range(3)]
        assert sha256(np.append(parts.x1, parts.x2).astype("<i2").tobytes()) == case["x1x2_sha256"]
        assert sum(int(x @ x) for x in (x0, parts.x1, parts.x2)) == case["norm_sq"]
    return pk


def test_nist1_vectors(folder, load):
    record = load("nist1_shake")
    assert len(record["signatures"]) == 5
    assert replay(record) == (folder / record["pk_file"]).read_bytes()


@pytest.mark.parametrize("index", range(5))
def test_seeded_key_vectors(load, index):
    replay(load("seeded_keys")["keys"][index])


def test_padded_vectors(folder, load):
    record, padded = load("nist1_shake"), Parameters(*hufu.NIST1, encoding="padded")
    for case in record["signatures"]:
        parts = hufu.decode_signed(Parameters(*hufu.NIST1), bytes.fromhex(case["sm"]))
        signed = bytes.fromhex(case["padded_body"] + case["salt"] + case["msg"])
        assert hufu.encode_signed(padded, *parts) == signed
        assert hufu.open_signed(padded, (folder / record["pk_file"]).read_bytes(), signed) == parts.message


def test_table_vectors(load):
    tables = load("tables")
    assert list(normal_cdt) == tables["normal_cdt"]
    assert list(map(str, half_gaussian_rcdt)) == tables["half_gaussian_rcdt"]
    assert [list(map(str, row)) for row in gadget_rcdt] == tables["gadget_rcdt"]
    assert list(map(str, hufu._SHIPPED_GADGET_RCDT[6])) == tables["gadget_rcdt_row6_as_shipped"]
    for name, shape in SHAPES.items():
        assert list(Parameters(*shape).frequencies) == tables["rans_freq"][name]
        assert list(Parameters(*shape, encoding="padded").frequencies) == tables["rans_freq_later"][name]


def test_stream_vector(load):
    check = load("tables")["prng_check"]
    data = Stream(bytes.fromhex(check["seed"])).read(1024)
    assert (data[:64].hex(), sha256(data)) == (check["first_64"], check["first_1024_sha256"])


def test_stream_ignores_how_it_is_read():
    stream, lengths = Stream(seed(0)), [0, 1, 511, 15872, 9, 40000, 17, 20000]
    assert b"".join(map(stream.read, lengths)) == Stream(seed(0)).read(sum(lengths))


def test_batched_aes_matches_single_blocks():
    random = Random(0)
    key, blocks = random.randbytes(32), [random.randbytes(16) for _ in range(20)]
    assert aes_batch.encrypt_blocks(key, b"".join(blocks)) == b"".join(aes.encrypt_block(key, x) for x in blocks)


def test_tables_match_their_formulas():
    def tails(values, centre, width, scale):
        weights = [(-((x - centre) ** 2) / (2 * width**2)).exp() for x in values]
        return [scale * (1 - below / sum(weights)) for below in accumulate(weights)]

    def gap(table, ideal):
        return max(abs(entry - value) for entry, value in zip(table, ideal[: len(table)], strict=True))

    with localcontext(prec=50):
        r_bar = Decimal("1.3250518176")
        assert gap([2**16 - entry for entry in normal_cdt], tails(range(200), 0, Decimal(16), 2**16)) <= 5
        assert gap(half_gaussian_rcdt, tails(range(30), 0, r_bar, 2**72)) <= 8
        for j, row in enumerate(gadget_rcdt):
            assert gap(row, tails(range(-30, 30), Decimal(j) / 16, r_bar, 2**72)[17:]) <= 8


def test_samplers_have_the_right_moments():
    stream, r_bar = Stream(seed(0)), hufu_parameters.ROUNDING_WIDTH
    normals = np.array(hufu_sampling.standard_normals(stream, 2001))
    rounded = np.array([hufu_sampling.round_gaussian(stream, -7.3) + 7.3 for _ in range(2000)]) / r_bar
    cosets = [[hufu_sampling.gadget_sample(stream, residue) for _ in range(2000)] for residue in range(16)]
    assert [{z % 16 for z in coset} for coset in cosets] == [{residue} for residue in range(16)]
    for values in (normals, rounded, *np.array(cosets) / (16 * r_bar)):
        assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.08)


@pytest.mark.parametrize(
    ("shape", "widths", "key_bytes", "signature_bytes"),
    [
        (hufu.NIST1, (1055.6, 62521, 82), (1083424, 11417440), (2495, 2450)),
        (hufu.NIST3, (1253.8, 108493, 97), (2228256, 23172960), (3580, 3540)),
        (hufu.NIST5, (1415.3, 130320, 110), (3657888, 37418720), (4560, 4545)),
        ((32, 48, 16), (230.3, 7403, 17), (2080, 28640), (157, 146)),
        ((48, 32, 17), (250.3, 17292, 19), (4928, 31808), (158, 148)),
    ],
)
def test_derived_parameters(shape, widths, key_bytes, signature_bytes):
    plain, padded = Parameters(*shape), Parameters(*shape, encoding="padded")
    assert (plain.sigma, plain.bound, plain.symbols) == widths
    assert (plain.public_key_bytes, plain.secret_key_bytes) == key_bytes
    assert (plain.signature_bytes, padded.signature_bytes) == signature_bytes


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_frequency_rule_gives_the_padded_tables(shape):
    parameters = Parameters(*shape, encoding="padded")
    assert hufu_parameters._share_slots(parameters._probabilities) == parameters.frequencies


@pytest.mark.parametrize(("m", "n"), [(16, 16), (32, 48), (256, 16), (7008, 7200)])
def test_frequencies_fill_the_slots(m, n):
    parameters = Parameters(m, n)
    assert (len(parameters.frequencies), sum(parameters.frequencies)) == (parameters.symbols, 4096)
    assert min(parameters.frequencies) == 1


def test_body_statistics_match_a_sample():
    draws = np.random.default_rng(0).normal(0, SMALL.sigma, (2000, 80)).round().astype(np.int64)
    lengths = np.array([len(encode_body(SMALL, x[:48], x[48:])) for x in draws])
    assert (lengths.mean(), lengths.std()) == pytest.approx(SMALL.body_statistics, abs=0.15)


@pytest.mark.parametrize("encoding", ["v1.0", "padded"])
@pytest.mark.parametrize("xof", ["shake256", "aes256"])
@pytest.mark.parametrize("shape", [(16, 16, 16), (32, 48, 16), (48, 32, 17)])
def test_round_trip(shape, xof, encoding):
    parameters = Parameters(*shape, xof, encoding)
    pk, sk = keys(parameters)
    assert (len(pk), len(sk)) == (parameters.public_key_bytes, parameters.secret_key_bytes)
    assert hufu.join_secret_key(hufu.split_secret_key(parameters, sk)) == sk
    for message in (b"", bytes(range(200))):
        signed = hufu.sign(parameters, sk, message, seed(len(message)))
        assert len(signed) <= len(message) + parameters.signature_bytes
        assert hufu.open_signed(parameters, pk, signed) == message
        assert hufu.open_signed(parameters, pk, signed + b"\0") is None
        assert hufu.open_signed(parameters, bytes(32) + pk[32:], signed) is None


@pytest.mark.parametrize(
    ("shape", "xof", "encoding", "digest"),
    [
        ((32, 48, 16), "shake256", "v1.0", "1867ac9f1893e9b7a7610b1622fd935152116443459033a71598f92a8c183d98"),
        ((32, 48, 16), "aes256", "padded", "fe4472d3514e582fb591a535946783cbf6dd897bec0b8f3244faf8ba020de5de"),
        ((48, 32, 17), "shake256", "padded", "5284a67461e434876ff23eaa2061ee137b5f1fcc0f977198874c09cce8993892"),
        ((48, 32, 17), "aes256", "v1.0", "d1d5b848ff34da557cdcb4322b654103ef8e6ea44f340cf9ecd5c595a5001884"),
        (hufu.NIST1, "shake256", "padded", "93e8490a5d38a7717efdd940bcea2c4cc20415ad955cc3237c289ebd4b2ca648"),
        (hufu.NIST1, "aes256", "v1.0", "bac1372d8c53aa031e60c3e8e808d2d6aabb52a7100d72c47a8b7e5481b7a186"),
    ],
)
def test_the_sound_scheme_does_not_change(shape, xof, encoding, digest):
    parameters = Parameters(*shape, xof, encoding)
    pk, sk = hufu.keypair(parameters, seed(1))
    assert sha256(pk + hufu.sign(parameters, sk, b"abc", seed(2))) == digest


def test_the_counter_wraps_only_with_its_defect():
    parameters = Parameters(*hufu.NIST1, "aes256")
    sound, faulty = (hufu.expand_matrix(parameters, seed(0), frozenset(defects)).ravel() for defects in ([], [3]))
    assert (sound[:-99840] == faulty[:-99840]).all()
    assert sound[-99840:].tolist() != faulty[-99840:].tolist() == faulty[:99840].tolist()


def test_a_long_trapdoor_is_drawn_again():
    first_seed = Stream(seed(178)).read(64)[32:]
    first, second = (hufu._draw_trapdoor(SMALL, s) for s in (first_seed, hashlib.shake_128(first_seed).digest(32)))
    assert np.linalg.norm(first, 2) > SMALL.b / hufu_parameters.GADGET_WIDTH > np.linalg.norm(second, 2)
    pk, sk = hufu.keypair(SMALL, seed(178))
    assert (hufu.split_secret_key(SMALL, sk).trapdoor == second).all()
    assert hufu.open_signed(SMALL, pk, hufu.sign(SMALL, sk, b"abc", seed(0))) == b"abc"


@BOTH_ENCODINGS
def test_a_long_preimage_restarts_with_the_next_seed(parameters, monkeypatch):
    pk, sk = keys(parameters)
    signed = hufu.sign(parameters, sk, b"restart", seed(4))
    assert signed == hufu.sign(parameters, sk, b"restart", Stream(seed(4)).read(128)[96:])
    with monkeypatch.context() as patch:
        patch.setattr(Parameters, "bound", 10**6)
        refused = hufu.sign(parameters, sk, b"restart", seed(4))
    assert hufu.decode_signed(parameters, refused).salt == first_salts(seed(4))
    assert hufu.open_signed(parameters, pk, refused) is None


def test_a_long_body_restarts_with_the_next_seed(monkeypatch):
    _, sk = keys(SMALL)
    monkeypatch.setattr(Parameters, "bound", 10**6)
    # The two encodings of this set share a table, so the roomier one shows the first attempt's body.
    fitting, too_long = (number.to_bytes(32, "little") for number in (22, 24))
    assert [hufu.sign(SMALL, sk, b"", s)[1] for s in (fitting, too_long)] == [PADDED.body_bytes - 1, PADDED.body_bytes]
    assert hufu.sign(PADDED, sk, b"", fitting).endswith(first_salts(fitting))
    assert hufu.sign(PADDED, sk, b"", too_long) == hufu.sign(PADDED, sk, b"", Stream(too_long).read(128)[96:])


def test_a_long_message_defeats_only_the_old_restart(monkeypatch):
    monkeypatch.setattr(hufu, "_MOST_ATTEMPTS", 10)
    assert hufu.sign(SMALL, keys(SMALL)[1], bytes(100), seed(0))
    with pytest.raises(ValueError, match="no signature"):
        hufu.sign(SMALL, keys(SMALL)[1], bytes(100), seed(0), frozenset({6}))


def test_a_norm_equal_to_the_bound_is_accepted():
    # With x2 = (1, 0, ..., 0) and x1 = 0, the first column of B sets x0 freely.
    x1, x2 = np.zeros(48, np.int64), np.eye(32, dtype=np.int64)[0]
    signed = hufu.encode_signed(SMALL, x1, x2, SALT, b"")
    for tail, excess in [([7402, 120, 20, 2], 0), ([7402, 120, 20, 2, 1], 1)]:
        b = np.zeros((32, 32), np.int64)
        b[:, 0] = (hufu.hash_to_point(SMALL, b"", SALT) + np.pad(tail, (0, 32 - len(tail)))) % 2**16
        pk = seed(0) + hufu.pack_matrix(b, 16)
        assert squared_norm(SMALL, pk, hufu.decode_signed(SMALL, signed)) == SMALL.bound**2 + excess
        assert hufu.open_signed(SMALL, pk, signed) == (None if excess else b"")


@BOTH_ENCODINGS
def test_no_flip_or_cut_survives(parameters):
    pk, sk = keys(parameters)
    signed = hufu.sign(parameters, sk, b"abc", seed(0))
    number = int.from_bytes(signed, "little")
    flips = [(number ^ 1 << bit).to_bytes(len(signed), "little") for bit in range(8 * len(signed))]
    for other in flips + [signed[:end] for end in range(len(signed))]:
        assert hufu.open_signed(parameters, pk, other) is None


@BOTH_ENCODINGS
def test_bodies_must_be_canonical(parameters):
    string, raw = rans.encode(parameters.frequencies, [0] * 79 + [1]), bytes(79) + b"\x80"
    assert hufu.decode_signed(parameters, frame(parameters, string + raw)).x2.tolist() == [0] * 31 + [-128]
    bodies = {
        "empty": b"",
        "no string": raw,
        "short state": string[:3] + raw,
        "low state": string[:2] + bytes(2) + string[4:] + raw,
        "high state": string[:3] + bytes([string[3] | 0x80]) + string[4:] + raw,
        "missing byte": string[:-1] + raw,
        "wrong final state": rans.encode(parameters.frequencies, [0] * 79 + [1, 0]) + raw,
        "spare byte": string + b"\0" + raw,
        "negative zero": string + b"\x80" + raw[1:],
    }
    assert [name for name, body in bodies.items() if hufu.decode_signed(parameters, frame(parameters, body))] == []


def test_padding_must_be_zeros_then_the_marker():
    signed = frame(PADDED, encode_body(PADDED, np.zeros(48, np.int64), np.zeros(32, np.int64)))
    assert hufu.decode_signed(PADDED, signed)
    others = [b"\1" + signed[1:], b"\x80" + signed[1:], signed.replace(b"\x80", b"\x81", 1), bytes(len(signed))]
    for other in [*others, signed[:-1]]:
        assert hufu.decode_signed(PADDED, other) is None


@BOTH_ENCODINGS
def test_the_longest_body(parameters):
    longest, lengths = parameters.body_bytes - (parameters.encoding == "padded"), set()
    for ones in range(81):
        x = np.array([400] * ones + [0] * (80 - ones))
        body = encode_body(parameters, x[:48], x[48:])
        lengths.add(len(body))
        signed = frame(parameters, body)
        fits = len(body) <= longest
        assert hufu.encode_signed(parameters, x[:48], x[48:], SALT, b"") == (signed if fits else None)
        assert (hufu.decode_signed(parameters, signed) is not None) == fits
    assert {longest, longest + 1} <= lengths


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_entry(sign):
    x1, x2 = np.zeros(48, np.int64), np.zeros(32, np.int64)
    x1[5] = sign * (128 * SMALL.symbols - 1)
    assert decode_body(SMALL, encode_body(SMALL, x1, x2))[0].tolist() == x1.tolist()
    x1[5] += sign
    assert encode_body(SMALL, x1, x2) is None


@pytest.mark.parametrize(
    ("name", "value"), [("m", 0), ("m", 24), ("m", 16000), ("n", -16), ("bits", 15), ("xof", "x"), ("encoding", "x")]
)
def test_bad_parameters(name, value):
    with pytest.raises(ValueError, match=f"^{name} (and n )?must"):
        replace(SMALL, **{name: value})


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: hufu.keypair(SMALL, bytes(31)), "bytes, not"),
        (lambda: hufu.keypair(SMALL, bytes(32), frozenset({7})), "defects must"),
        (lambda: hufu.sign(SMALL, keys(SMALL)[0], b"", bytes(32)), "bytes, not"),
        (lambda: hufu.sign(SMALL, b"\2" * SMALL.secret_key_bytes, b"", bytes(32)), "trapdoor entry"),
        (lambda: hufu.open_signed(SMALL, keys(SMALL)[1], b""), "bytes, not"),
    ],
)
def test_bad_arguments(call, complaint):
    with pytest.raises(ValueError, match=complaint):
        call()
