"""The LizarMong and XE5 models against vectors from the two public implementations, and worked examples."""

import hashlib
import json
import os
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from random import Random

import pytest

from kernwright.families.lizarmong.model import xe5
from kernwright.families.lizarmong.model.lizarmong import LizarMong

COMFORT = LizarMong(512, 128, 64, 16)
STRONG = LizarMong(1024, 128, 64, 16)
SETS = {
    "comfort": COMFORT,
    "strong": STRONG,
    "comfort-kwon20": replace(COMFORT, variant="kwon20"),
    "strong-kwon20": replace(STRONG, variant="kwon20"),
}
VARIANTS = ["reference", "kwon20"]


@pytest.fixture
def load():
    if not os.environ.get("KERNWRIGHT_VECTORS"):
        pytest.skip("KERNWRIGHT_VECTORS is not set")
    folder = Path(os.environ["KERNWRIGHT_VECTORS"]) / "lizarmong"
    return lambda name: json.loads((folder / f"{name}.json").read_text())


def unhex(record, names):
    return [bytes.fromhex(record[name]) for name in names.split()]


def flipped(data, *bits):
    return (int.from_bytes(data, "little") ^ sum(1 << bit for bit in bits)).to_bytes(len(data), "little")


def hash_g(kem, data):
    return hashlib.new(f"sha3_{kem.n // 2}", data).digest()


def replay(kem, case):
    """Checks key generation and encapsulation, each of which must use up its coins. Returns our secret key."""
    pk, sk, ct, ss = unhex(case, "pk sk ct ss")
    keygen, encaps = map(BytesIO, unhex(case, "keygen_coins encaps_coins"))
    assert kem.keypair(keygen.read) == (pk, sk + pk)
    assert kem.encaps(pk, encaps.read) == (ct, ss)
    assert keygen.read() == encaps.read() == b""
    return sk + pk


@pytest.mark.parametrize(("group", "size"), [("cases", 35), ("beyond_capacity_cases", 8)])
def test_xe5_vectors(load, group, size):
    cases = load("xe5")[group]
    assert len(cases) == size
    for case in cases:
        payload, codeword, received, corrected = unhex(case, "payload codeword received corrected")
        assert xe5.encode(payload) == codeword
        assert flipped(codeword, *case["flipped_bits"]) == received
        assert xe5.decode(received) == corrected


def test_xe5_corrects_five_errors():
    random = Random(0)
    for trial in range(600):
        payload = random.randbytes(32)
        assert xe5.decode(flipped(xe5.encode(payload), *random.sample(range(512), trial % 6))) == payload


def test_xe5_flips_at_six_votes():
    cells = [256, 272, 288, 305, 324, 345, 368, 393, 422, 453]
    assert xe5.encode(flipped(bytes(32), 0)) == flipped(bytes(64), 0, *cells)
    assert xe5.decode(flipped(bytes(64), *cells[:5])) == bytes(32)
    assert xe5.decode(flipped(bytes(64), *cells[:6])) == flipped(bytes(32), 0)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize(("group", "size"), [("cases", 5), ("refill_cases", 4)])
def test_vectors(load, name, group, size):
    kem, cases = SETS[name], load(name)[group]
    assert len(cases) == size
    for case in cases:
        sk = replay(kem, case)
        ct, ss, bad_ct, bad_ss = unhex(case, "ct ss bad_ct bad_ss")
        assert kem.decaps(sk, ct) == ss
        assert kem.decaps(sk, bad_ct) == bad_ss


@pytest.mark.parametrize("name", ["comfort", "strong"])
def test_honest_decryption_failures(load, name):
    (case,) = load(name)["decryption_failure_cases"]
    ct, ss, decaps_ss = unhex(case, "ct ss decaps_ss")
    assert SETS[name].decaps(replay(SETS[name], case), ct) == decaps_ss != ss


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("n", [512, 1024])
@pytest.mark.parametrize(
    ("weight", "p", "k"), [(1, 8, 4), (3, 256, 2), (33, 32, 8), (64, 64, 8), (128, 64, 16), (256, 256, 256)]
)
def test_round_trip(variant, n, weight, p, k):
    kem, random = LizarMong(n, weight, p, k, variant), Random(weight)
    pk, sk = kem.keypair(random.randbytes)
    ct, ss = kem.encaps(pk, random.randbytes)
    assert (len(pk), len(sk)) == (kem.public_key_bytes, kem.secret_key_bytes)
    assert (len(ct), len(ss)) == (kem.ciphertext_bytes, kem.shared_secret_bytes)
    assert sk[:n].count(1) + sk[:n].count(255) == weight == n - sk[:n].count(0)
    assert kem.decaps(sk, ct) == ss
    assert kem.unpack(kem.pack(ct)) == ct
    bad = flipped(ct, 8 * random.randrange(2 * n))
    assert kem.decaps(sk, bad) == hash_g(kem, bad + sk[n : n + n // 8])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("comfort", [32, 512, 64, 128, 1, 32, 1]),
        ("strong", [32, 512, 128, 256, 1, 64, 1]),
        ("comfort-kwon20", [32, 384, 64, 128, 32]),
        ("strong-kwon20", [32, 384, 128, 256, 1, 64, 1]),
    ],
)
def test_draws(name, expected):
    random, lengths = Random(0), []

    def rand(length):
        lengths.append(length)
        return random.randbytes(length)

    pk, _ = SETS[name].keypair(rand)
    SETS[name].encaps(pk, rand)
    assert lengths == expected


@pytest.mark.parametrize("kem", SETS.values(), ids=SETS)
def test_zero_message_stops_before_the_offset_byte(kem):
    coins = BytesIO(bytes(100))
    assert kem.encaps(bytes(kem.public_key_bytes), coins.read) is None
    assert coins.tell() == kem.n // 16


@pytest.mark.parametrize("kem", SETS.values(), ids=SETS)
def test_decaps_takes_any_bytes(kem):
    random = Random(1)
    sk, ct = random.randbytes(kem.secret_key_bytes), random.randbytes(kem.ciphertext_bytes)
    assert kem.decaps(sk, ct) == hash_g(kem, ct + sk[kem.n : kem.n + kem.n // 8])


def test_decaps_uses_a_secret_that_is_not_ternary():
    # Without rounding, b = -a * s decrypts exactly for any s.
    kem, random = LizarMong(512, 128, 256, 256), Random(2)
    seed, s = random.randbytes(32), random.randbytes(512)
    pk = seed + bytes(-x % 256 for x in kem.multiply(hashlib.shake_256(seed).digest(512), s))
    ct, ss = kem.encaps(pk, random.randbytes)
    assert kem.decaps(s + bytes(64) + pk, ct) == ss


def test_later_buffers_of_r_hash_the_one_before():
    # Full weight takes several buffers, and without rounding b = 1 shows r in c2.
    kem, message = LizarMong(512, 512, 256, 256), bytes(range(32))
    chain = [message]
    for _ in range(20):
        chain.append(hashlib.shake_256(chain[-1]).digest(2048))
    ct, _ = kem.encaps(bytes(32) + flipped(bytes(512), 0), BytesIO(message + b"\0").read)
    assert [x % 128 for x in ct[512:]] == [x % 128 for x in kem.fixed_weight(iter(chain[1:]))]


@pytest.mark.parametrize(
    ("variant", "buffers"),
    [
        # +x^5, its duplicate (no sign byte, and the cursor reaches 4h - 3), then -x^256.
        ("reference", ["000502 0205 ffffff", "0100fd ffffffffff"]),
        # The last draw spends the buffer, so one more is fetched and never read.
        ("reference", ["000502 0100fd ffff", "ffffffffffffffff"]),
        ("kwon20", ["0016 0814 ffff", "0401 ffffffff"]),
        ("kwon20", ["0016 0401 ffff", "ffffffffffff"]),
    ],
)
def test_fixed_weight_examples(variant, buffers):
    source = iter([*map(bytes.fromhex, buffers), b"spare"])
    poly = LizarMong(512, 2, 64, 16, variant).fixed_weight(source)
    assert {i: x for i, x in enumerate(poly) if x} == {5: 1, 256: 255}
    assert list(source) == [b"spare"]


@pytest.mark.parametrize("kem", [COMFORT, STRONG], ids=["comfort", "strong"])
def test_multiply_matches_the_definition(kem):
    n, random = kem.n, Random(3)
    for f, g in [(random.randbytes(n), random.randbytes(n)), (b"\xff" * n, b"\xff" * n)]:
        product = kem.multiply(f, g)
        for i in (0, 1, n // 2, n - 2, n - 1):
            assert product[i] == sum(f[i - j] * g[j] * (1 if j <= i else -1) for j in range(n)) % 256


@pytest.mark.parametrize("p_bits", range(1, 9))
def test_packing_layout(p_bits):
    k_bits = 9 - p_bits
    kem, ct = LizarMong(512, 128, 1 << p_bits, 1 << k_bits), Random(p_bits).randbytes(1024)
    number = sum(x >> 8 - p_bits << i * p_bits for i, x in enumerate(ct[:512]))
    number += sum(x >> 8 - k_bits << i * k_bits for i, x in enumerate(ct[512:])) << 512 * p_bits
    assert kem.pack(ct) == number.to_bytes(kem.packed_bytes, "little")
    assert kem.pack(kem.unpack(kem.pack(ct))) == kem.pack(ct)


def test_packed_sizes():
    assert (COMFORT.packed_bytes, STRONG.packed_bytes) == (640, 1280)


@pytest.mark.parametrize(
    ("name", "value"), [("n", 256), ("weight", 0), ("weight", 513), ("p", 1), ("p", 48), ("k", 512), ("variant", "x")]
)
def test_bad_parameters(name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        replace(COMFORT, **{name: value})


@pytest.mark.parametrize(
    "call",
    [
        lambda: xe5.encode(bytes(64)),
        lambda: xe5.decode(bytes(32)),
        lambda: COMFORT.keypair(BytesIO(bytes(40)).read),
        lambda: COMFORT.encaps(bytes(512), Random(0).randbytes),
        lambda: COMFORT.decaps(bytes(576), bytes(1024)),
        lambda: COMFORT.decaps(bytes(1120), bytes(640)),
        lambda: COMFORT.multiply(bytes(512), bytes(511)),
        lambda: COMFORT.fixed_weight(iter([bytes(512)])),
        lambda: COMFORT.pack(bytes(640)),
        lambda: COMFORT.unpack(bytes(1024)),
    ],
)
def test_wrong_lengths(call):
    with pytest.raises(ValueError, match="bytes, not"):
        call()
