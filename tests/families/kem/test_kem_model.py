"""The KEM models and their symmetric parts against published vectors, hashlib, kyber-py and worked examples."""

import hashlib
import json
import os
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from random import Random

import numpy as np
import pytest
from kyber_py import ml_kem

from kernwright.families.kem.model.hashes import HASHES
from kernwright.families.kem.model.kem import Kem
from kernwright.families.kem.model.sampling import binomial, uniform_refilled
from kernwright.families.kem.model.sm3 import sm3
from kernwright.families.ring.model.rings import Ring
from kernwright.families.ring.model.transform import Transform
from kernwright.families.sampler.model.samplers import Sampler
from kernwright.reference.aes import encrypt_block
from kernwright.reference.nist_drbg import Drbg

AIGIS = {
    1: Kem("aigis-enc", 7681, 256, 2, 4, 8, 10, 10, 3, (2,) * 8, 62),
    2: Kem("aigis-enc", 7681, 256, 3, 1, 4, 9, 9, 4, (2,) * 8, 62),
    3: Kem("aigis-enc", 7681, 256, 3, 2, 4, 10, 10, 3, (2,) * 8, 62),
    4: Kem("aigis-enc", 7681, 256, 4, 3, 8, 11, 11, 5, (2,) * 8, 62),
}
MLKEM = {
    "ML-KEM-512": Kem("ml-kem", 3329, 256, 2, 3, 2, None, 10, 4, (2,) * 7, 17),
    "ML-KEM-768": Kem("ml-kem", 3329, 256, 3, 2, 2, None, 10, 4, (2,) * 7, 17),
    "ML-KEM-1024": Kem("ml-kem", 3329, 256, 4, 2, 2, None, 11, 5, (2,) * 7, 17),
}


def root_of(q, order):
    powers = (pow(x, (q - 1) // order, q) for x in count(2))
    return next(x for x in powers if all(order % p or pow(x, order // p, q) != 1 for p in (2, 3)))


BIG_Q = 1073738753
OTHERS = {
    "aigis-sm3": replace(AIGIS[2], hash="sm3"),
    "aigis-truncated": replace(AIGIS[2], radices=(2,) * 7, root=62**2),
    "aigis-512": Kem("aigis-enc", 12289, 512, 2, 2, 8, 11, 10, 4, (2,) * 9, root_of(12289, 1024)),
    "aigis-768-sm3": Kem("aigis-enc", 7681, 768, 1, 1, 4, 13, 10, 4, (2,) * 8 + (3,), root_of(7681, 1536), "sm3"),
    "aigis-30-bits": Kem("aigis-enc", BIG_Q, 256, 2, 16, 16, 20, 30, 3, (2,) * 8, root_of(BIG_Q, 512)),
    "ml-kem-1024-rank-1": Kem("ml-kem", 3329, 1024, 1, 2, 1, None, 11, 5, (2,) * 7, 17),
    "ml-kem-radix-3": Kem("ml-kem", 3457, 768, 1, 1, 2, None, 12, 4, (3,) + (2,) * 6, root_of(3457, 384)),
    "ml-kem-17-bits": Kem("ml-kem", 65537, 256, 5, 5, 7, None, 13, 3, (2,) * 8, root_of(65537, 512)),
    "ml-kem-30-bits": Kem("ml-kem", BIG_Q, 512, 2, 16, 15, None, 20, 2, (2,) * 5, root_of(BIG_Q, 64)),
}


@pytest.fixture
def vectors():
    if not os.environ.get("KERNWRIGHT_VECTORS"):
        pytest.skip("KERNWRIGHT_VECTORS is not set")
    return Path(os.environ["KERNWRIGHT_VECTORS"])


def unhex(record, names):
    return [bytes.fromhex(record[name]) for name in names.split()]


def acvp_cases(vectors, mode):
    """Each case with its group's fields merged in."""
    groups = json.loads((vectors / f"ml-kem/ML-KEM-{mode}-FIPS203/internalProjection.json").read_text())["testGroups"]
    return [group | case for group in groups for case in group["tests"]]


def flipped(data, bit):
    return (int.from_bytes(data, "little") ^ 1 << bit).to_bytes(len(data), "little")


def sha3(data):
    return hashlib.sha3_256(data).digest()


def test_sm3_examples():
    assert sm3(b"abc").hex() == "66c7f0f462eeedd9d1f2d46bdc10e4e24167c4875cf2f7a2297da02b8f4ba8e0"
    assert sm3(b"abcd" * 16).hex() == "debe9ff92275b8a138604889c18e5a4d6fdb70e5387e5765293dcba39c0c5732"


@pytest.mark.skipif("sm3" not in hashlib.algorithms_available, reason="this hashlib has no SM3")
def test_sm3_matches_hashlib():
    for length in [*range(130), 1000]:
        message = Random(length).randbytes(length)
        assert sm3(message) == hashlib.new("sm3", message).digest()


def test_aes_example():
    block = bytes(range(0, 256, 17))
    assert encrypt_block(bytes(range(32)), block).hex() == "8ea2b7ca516745bfeafc49904b496089"
    with pytest.raises(ValueError, match="32 bytes"):
        encrypt_block(bytes(16), block)


def test_a_draw_spends_whole_blocks():
    short, whole = Drbg(bytes(48)), Drbg(bytes(48))
    assert short.draw(17) == whole.draw(32)[:17]
    assert short.draw(16) == whole.draw(16)


def test_drbg_refuses_bad_sizes():
    with pytest.raises(ValueError, match="48 bytes"):
        Drbg(bytes(32))
    with pytest.raises(ValueError, match="at least 0"):
        Drbg(bytes(48)).draw(-1)


@pytest.mark.parametrize("number", AIGIS)
def test_aigis_vectors(vectors, number):
    kem = AIGIS[number]
    cases = json.loads((vectors / f"aigis-enc/aigis-enc-{number}.json").read_text())["cases"]
    assert cases
    for case in cases:
        key_coins, coins, pk, sk, ct, ss, bad_ct, bad_ss = unhex(
            case, "keygen_coins encaps_coins pk sk ct ss bad_ct bad_ss"
        )
        assert kem.keypair(key_coins) == (pk, sk)
        assert kem.encaps(pk, coins) == (ct, ss)
        assert kem.decaps(sk, ct) == ss
        assert kem.decaps(sk, bad_ct) == bad_ss


def test_aigis_intermediate_values_and_sm3_secret(vectors):
    case = json.loads((vectors / "aigis-enc/aigis-enc-2.json").read_text())["cases"][0]
    key_coins, coins = unhex(case, "keygen_coins encaps_coins")
    kem, hashes = AIGIS[2], HASHES["shake"]
    pk, sk = kem.keypair(key_coins)
    rho, sigma = pk[-32:], hashes.g(key_coins[:32])[32:]
    assert (rho[:8].hex(), sigma[:8].hex()) == ("877b93f27c3f0a11", "4abc03e68b1e66ba")
    assert kem.matrix_entry(rho, 0, 1)[:6].tolist() == [6806, 5894, 4917, 3206, 7463, 2992]
    assert kem._noise(sigma, 0, 1)[:8].tolist() == [0, 0, 1, -1, -1, 0, 0, 0]
    assert kem._noise(sigma, 3, 4)[:8].tolist() == [0, 1, 1, 1, -1, 1, -1, 2]
    assert Ring(7681, 256, ()).unpack(sk[:416])[:6].tolist() == [617, 7658, 2323, 2278, 2207, 4177]
    message = kem._decrypt(sk[: 3 * 416], kem.encaps(pk, coins)[0])
    kappa = hashes.h(message + hashes.h(pk))
    assert (message[:8].hex(), kappa[:8].hex()) == ("a225fcac463188f7", "fbf0624f27d8020f")
    assert kem._noise(kappa, 6, 4)[:8].tolist() == [0, 0, -2, 0, 1, 1, -1, -1]

    kem = replace(kem, hash="sm3")
    _, ss = kem.encaps(kem.keypair(key_coins)[0], coins)
    assert ss.hex() == "cb04924f6993e9f42912df89080ae56142ff9ea8f74ac8957e1371770dab42ed"


def test_acvp_key_generation(vectors):
    cases = acvp_cases(vectors, "keyGen")
    assert cases
    for case in cases:
        d, z, pk, sk = unhex(case, "d z ek dk")
        assert MLKEM[case["parameterSet"]].keypair(d + z) == (pk, sk), case["tcId"]


def test_acvp_encapsulation_and_decapsulation(vectors):
    cases = acvp_cases(vectors, "encapDecap")
    assert {case["function"] for case in cases} == {"encapsulation", "decapsulation"}
    for case in cases:
        kem = MLKEM[case["parameterSet"]]
        pk, sk, ct, ss = unhex(case, "ek dk c k")
        assert kem.accepts_public_key(pk) and kem.accepts_secret_key(sk), case["tcId"]
        assert kem.decaps(sk, ct) == ss, case["tcId"]
        if case["function"] == "encapsulation":
            assert kem.encaps(pk, bytes.fromhex(case["m"])) == (ct, ss), case["tcId"]


def test_round_3_kyber_file(vectors):
    """The file predates ML-KEM. Its scheme hashes d without the rank, and hashes the coins and the final key."""
    kem = MLKEM["ML-KEM-768"]
    records = (vectors / "ml-kem/PQCkemKAT_2400.first3.rsp").read_text().strip().split("\n\n")
    master = Drbg(bytes(range(48)))
    for record in records:
        seed, pk, sk, ct, ss = unhex(dict(line.split(" = ") for line in record.splitlines()), "seed pk sk ct ss")
        assert master.draw(48) == seed
        drbg = Drbg(seed)
        d, z, coins = drbg.draw(32), drbg.draw(32), drbg.draw(32)
        seeds = hashlib.sha3_512(d).digest()
        public, secret = kem._inner_keypair(seeds[:32], seeds[32:])
        assert (public, secret + public + sha3(public) + z) == (pk, sk)
        key = kem.decaps(sk, ct)
        assert kem.encaps(pk, sha3(coins)) == (ct, key)
        assert hashlib.shake_256(key + sha3(ct)).digest(32) == ss


@pytest.mark.parametrize("name", MLKEM)
def test_ml_kem_matches_kyber_py(name):
    kem, theirs, random = MLKEM[name], getattr(ml_kem, name.replace("-", "_")), Random(name)
    for _ in range(5):
        d, z, coins = (random.randbytes(32) for _ in range(3))
        pk, sk = kem.keypair(d + z)
        assert (pk, sk) == theirs._keygen_internal(d, z)
        ct, ss = kem.encaps(pk, coins)
        assert (ss, ct) == theirs._encaps_internal(pk, coins)
        for given in (ct, flipped(ct, random.randrange(8 * len(ct))), random.randbytes(len(ct))):
            assert kem.decaps(sk, given) == theirs.decaps(sk, given)


@pytest.mark.parametrize("name", OTHERS)
def test_round_trip_and_implicit_rejection(name):
    kem, random = OTHERS[name], Random(name)
    coins = random.randbytes(64)
    pk, sk = kem.keypair(coins)
    ct, ss = kem.encaps(pk, random.randbytes(32))
    assert (len(pk), len(sk), len(ct)) == (kem.public_key_bytes, kem.secret_key_bytes, kem.ciphertext_bytes)
    assert kem.accepts_public_key(pk) and kem.accepts_secret_key(sk)
    assert kem.decaps(sk, ct) == ss
    h = sha3 if kem.hash == "shake" else lambda data: sm3(bytes(4) + data)
    # For n above 256 the last bit belongs to a coefficient that decryption ignores, and must still be compared.
    for bad in (flipped(ct, 0), flipped(ct, 8 * len(ct) - 1)):
        if kem.scheme == "ml-kem":
            assert kem.decaps(sk, bad) == hashlib.shake_256(coins[32:] + bad).digest(32)
        else:
            assert kem.decaps(sk, bad) == h(coins[32:] + h(pk) + h(bad))


@pytest.mark.parametrize("name", ["aigis-512", "ml-kem-1024-rank-1"])
def test_only_the_first_256_coefficients_carry_the_message(name):
    kem = OTHERS[name]
    pk, _ = kem.keypair(bytes(64))
    zeros, ones = (
        kem._encrypt(pk, message, bytes(32))[-kem.n * kem.d_v // 8 :] for message in (bytes(32), b"\xff" * 32)
    )
    ring = Ring(kem.q, kem.n, ())
    changed = ring.decompress(zeros, kem.d_v) != ring.decompress(ones, kem.d_v)
    assert np.flatnonzero(changed).tolist() == list(range(256))


def test_the_truncated_form_stores_the_same_secret_in_its_own_order():
    secrets, ring = [], Ring(7681, 256, ((0, 1),))
    for kem in (AIGIS[2], OTHERS["aigis-truncated"]):
        _, sk = kem.keypair(bytes(64))
        secrets.append(Transform(ring, kem.radices, kem.root).invntt(ring.unpack(sk[:416])).tolist())
    assert secrets[0] == secrets[1]


@pytest.mark.parametrize("eta", range(1, 17))
def test_noise_matches_the_sampler_model(eta):
    data = Random(eta).randbytes(128 * eta)
    assert binomial(data, eta).tolist() == Sampler("cbd", 512, eta=eta).sample(data)


@pytest.mark.parametrize("name", [name for name in OTHERS if name.startswith("ml-kem")])
def test_ml_kem_reads_the_stream_without_gaps(name):
    kem, rho = OTHERS[name], bytes(range(32))
    sampler = Sampler("rejection", kem.n, bits=(kem.q - 1).bit_length(), bound=kem.q)
    used = kem.matrix_bytes_used(rho, 0, 1)
    stream = hashlib.shake_128(rho + bytes([1, 0])).digest(used)
    assert kem.matrix_entry(rho, 0, 1).tolist() == sampler.sample(stream)
    assert used % 168 == 0 and len(sampler.sample_some(kem.n, stream[:-168])) < kem.n


def test_the_first_buffer_usually_suffices():
    assert AIGIS[2].matrix_bytes_used(bytes(32), 0, 0) == 504
    assert OTHERS["aigis-sm3"].matrix_bytes_used(bytes(32), 0, 0) == 480


def test_refill_examples():
    # With 12-bit fields, the buffer is a group that is all rejected, then the fields 0x001, 0xfff, 0x003 and a nibble.
    first = b"\xff" * 12 + bytes.fromhex("01f0ff03a0")
    block = bytes.fromhex("0760000550000440") + b"\xff"

    def sample(first, n):
        values, used = uniform_refilled(iter([first, block]), 1, 3329, n)
        return values.tolist(), used

    assert sample(first, 2) == ([1, 3], 17)
    # Under 8 are missing, so the remainder is read and its last nibble is lost.
    assert sample(first, 4) == ([1, 3, 7, 6], 26)
    # 8 are missing, so the remainder waits and is read behind the new block.
    assert sample(b"\xff" * 12 + bytes.fromhex("01200003400000"), 8) == ([7, 6, 5, 5, 4, 1, 2, 3], 28)
    # A byte that holds no whole field moves behind the new block too.
    values, _ = uniform_refilled(iter([b"\xff" * 12 + b"\xab", b"\x01"]), 1, 3329, 1)
    assert values.tolist() == [0xB01]


def refill_field_by_field(blocks, first_blocks, q, n):
    width, kept, position = (q - 1).bit_length(), [], 0
    buffer = b"".join(islice(blocks, first_blocks))
    used = len(buffer)
    while len(kept) < n:
        at_remainder = position % (8 * width) == 0 and len(buffer) - position // 8 < width
        if position + width > 8 * len(buffer) or (at_remainder and n - len(kept) >= 8):
            block = next(blocks)
            buffer, used, position = block + buffer[(position + 7) // 8 :], used + len(block), 0
            continue
        field = (int.from_bytes(buffer, "little") >> position) % 2**width
        kept += [field] if field < q else []
        position += width
    return kept, used


@pytest.mark.parametrize("mode", HASHES)
@pytest.mark.parametrize(("q", "n"), [(257, 256), (6529, 256), (12289, 512), (65537, 256), (BIG_Q, 256)])
def test_refills_match_a_reading_field_by_field(mode, q, n):
    size, first_blocks = len(next(HASHES[mode].xof(b""))), HASHES[mode].first_blocks
    for seed in range(20):
        random = Random(seed)
        blocks = [random.randbytes(size) for _ in range(64)]
        values, used = uniform_refilled(iter(blocks), first_blocks, q, n)
        assert (values.tolist(), used) == refill_field_by_field(iter(blocks), first_blocks, q, n)


@pytest.mark.parametrize("kem", [MLKEM["ML-KEM-512"], OTHERS["ml-kem-17-bits"]])
def test_ml_kem_key_checks(kem):
    pk, sk = kem.keypair(bytes(64))
    end, width = len(pk) - 32, (kem.q - 1).bit_length()
    for index in (0, kem.rank * kem.n - 1):
        for value in (kem.q - 1, kem.q, 2**width - 1):
            key = (value << index * width).to_bytes(end, "little") + b"\xff" * 32
            assert kem.accepts_public_key(key) == (value < kem.q)
    # The hash covers the public key, and neither the secret vector nor z.
    for byte, accepted in ((end - 1, True), (end, False), (len(sk) - 33, False), (len(sk) - 32, True)):
        assert kem.accepts_secret_key(flipped(sk, 8 * byte)) == accepted


def test_aigis_takes_any_key():
    kem = AIGIS[1]
    pk, sk = b"\xff" * kem.public_key_bytes, b"\xff" * kem.secret_key_bytes
    assert kem.accepts_public_key(pk) and kem.accepts_secret_key(sk)
    assert len(kem.decaps(sk, kem.encaps(pk, bytes(32))[0])) == 32


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"scheme": "kyber"}, "scheme must"),
        ({"hash": "md5"}, "hash must"),
        ({"scheme": "ml-kem", "d_t": None, "hash": "sm3"}, "hash must"),
        ({"scheme": "ml-kem"}, "d_t must be None"),
        ({"d_t": None}, "d_t must be given"),
        ({"n": 384}, "multiple of 256"),
        ({"q": 7683}, "prime"),
        ({"root": 2}, "root must"),
        ({"rank": 128}, "rank must"),
        ({"eta_s": 0}, "eta_s must"),
        ({"eta_e": 17}, "eta_e must"),
        ({"d_u": 14}, "d_u must"),
    ],
)
def test_bad_parameters(changes, complaint):
    with pytest.raises(ValueError, match=complaint):
        replace(AIGIS[1], **changes)


@pytest.mark.parametrize(
    ("method", "lengths"),
    [
        ("keypair", [32]),
        ("encaps", [671, 32]),
        ("encaps", [672, 33]),
        ("decaps", [1567, 736]),
        ("decaps", [1568, 737]),
        ("accepts_public_key", [0]),
        ("accepts_secret_key", [0]),
    ],
)
def test_wrong_lengths(method, lengths):
    with pytest.raises(ValueError, match="must have"):
        getattr(AIGIS[1], method)(*map(bytes, lengths))
