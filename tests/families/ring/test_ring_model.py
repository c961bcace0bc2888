"""The ring and transform models against kyber-py, dilithium-py, Aigis-enc's check values and their definitions."""

import random
from fractions import Fraction
from itertools import count
from math import floor, prod

import numpy as np
import pytest
from dilithium_py.polynomials.polynomials import PolynomialRing as DilithiumRing
from kyber_py.polynomials.polynomials import PolynomialRing as KyberRing
from numpy.testing import assert_array_equal

from kernwright.families.ring.model.rings import Poly, Ring
from kernwright.families.ring.model.transform import Transform

PLUS_ONE = ((0, 1),)
KYBER_PY = KyberRing()
MLKEM = Ring(3329, 256, PLUS_ONE)
MLDSA = Ring(8380417, 256, PLUS_ONE)
AIGIS = Ring(7681, 256, PLUS_ONE)
TINY = Ring(17, 4, PLUS_ONE)
MODULI = [2, 3, 4, 15, 256, 257, 3329, 2**13, 2**16 + 1, 8380417, 2**30 - 35, 2**30 - 1, 2**30]
# 1 modulo 2^16 * 27, so it has every root used here, and close enough to 2^30 to show an overflow.
BIG_PRIME = 1063452673
# The value is N / R.
SHAPES = {"cyclic": 1, "negacyclic": 2, "trinomial": 3}
TREES = [
    (shape, radices)
    for shape in SHAPES
    for radices in [(), (2,), (3,), (2, 2, 2), (2, 3), (3, 2), (3, 3), (2, 3, 2, 2)]
    if shape != "trinomial" or radices[:1] == (2,)
]


def poly(*values: int) -> Poly:
    return np.array(values, dtype=np.int64)


def random_poly(ring: Ring, seed: int) -> Poly:
    """Read-only, so that any method that changes its argument fails."""
    a = np.random.default_rng(seed).integers(-(2**31), 2**32, ring.n, dtype=np.int64)
    a.flags.writeable = False
    return a


def monomial(ring: Ring, exponent: int) -> Poly:
    return (np.arange(ring.n) == exponent).astype(np.int64)


def covering(ring: Ring, limit: int) -> list[Poly]:
    """Polynomials that between them hold every value in [0, limit)."""
    return [np.arange(start, start + ring.n, dtype=np.int64) % limit for start in range(0, limit, ring.n)]


def remainder(values: list[int], ring: Ring) -> list[int]:
    """Long division by f, written out densely."""
    f = [sum(c for e, c in ring.lower if e == k) for k in range(ring.n)] + [1]
    rest = list(values)
    for shift in reversed(range(len(rest) - ring.n)):
        leading = rest[shift + ring.n]
        for k, c in enumerate(f):
            rest[shift + k] = (rest[shift + k] - leading * c) % ring.q
    return [x % ring.q for x in rest[: ring.n]]


def schoolbook(a: Poly, b: Poly, ring: Ring) -> list[int]:
    full = [0] * (2 * ring.n - 1)
    for i, x in enumerate(a.tolist()):
        for j, y in enumerate(b.tolist()):
            full[i + j] += x * y
    return remainder(full, ring)


def transform_with(shape: str, q: int, radices: tuple[int, ...], degree: int) -> Transform:
    n, order = prod(radices) * degree, prod(radices) * SHAPES[shape]
    lower = {"cyclic": ((0, -1),), "negacyclic": PLUS_ONE, "trinomial": ((n // 2, -1), (0, 1))}[shape]
    # Neither a square nor a cube, so its power has the full order.
    base = next(g for g in count(2) if all(pow(g, (q - 1) // p, q) != 1 for p in (2, 3)))
    return Transform(Ring(q, n, lower), radices, pow(base, (q - 1) // order, q))


def leaf_exponents(shape: str, radices: tuple[int, ...]) -> list[int]:
    order = prod(radices) * SHAPES[shape]
    nodes = {"cyclic": [0], "negacyclic": [order // 2], "trinomial": [order // 6, 5 * order // 6]}[shape]
    for r in radices[1:] if shape == "trinomial" else radices:
        nodes = [e // r + k * order // r for e in nodes for k in range(r)]
    return nodes


def fields(values: list[int], width: int) -> bytes:
    return sum(x << width * i for i, x in enumerate(values)).to_bytes((len(values) * width + 7) // 8, "little")


def kyber(a: Poly):
    return KYBER_PY((a % 3329).tolist())


@pytest.mark.parametrize("q", MODULI)
def test_multiply_matches_schoolbook(q: int) -> None:
    rng = random.Random(q)
    for n in (1, 2, 3, 7, 16, 17, 45):
        # Exponents repeat, and coefficients exceed int64.
        dense = tuple((rng.randrange(n), rng.randrange(-(2**70), 2**70)) for _ in range(15))
        for lower in ((), PLUS_ONE, ((0, -1),), ((n // 2, -1), (0, 1)), dense, (*dense, (n - 1, -1))):
            ring = Ring(q, n, lower)
            top = np.full(n, -1, dtype=np.int64)
            for a, b in ((random_poly(ring, 1), random_poly(ring, 2)), (top, top), (top, 0 * top)):
                assert ring.multiply(a, b).tolist() == schoolbook(a, b, ring)


def test_largest_product_with_largest_values() -> None:
    ring = Ring(2**30 - 1, 32768, PLUS_ONE)
    a = np.full(ring.n, -1, dtype=np.int64)
    assert_array_equal(ring.multiply(a, a), (2 * np.arange(ring.n) + 2 - ring.n) % ring.q)


@pytest.mark.parametrize("q", [433, BIG_PRIME])
@pytest.mark.parametrize(("shape", "radices"), TREES)
def test_ntt_is_the_remainders_modulo_the_leaves(shape: str, radices: tuple[int, ...], q: int) -> None:
    for degree in (1, 2, 5):
        transform = transform_with(shape, q, radices, degree)
        a = random_poly(transform.ring, degree)
        leaves = [Ring(q, degree, ((0, -pow(transform.root, e, q)),)) for e in leaf_exponents(shape, radices)]
        assert transform.ntt(a).tolist() == [x for leaf in leaves for x in remainder(a.tolist(), leaf)]


@pytest.mark.parametrize("q", [433, BIG_PRIME])
@pytest.mark.parametrize(("shape", "radices"), TREES)
def test_transform_inverts_and_multiplies(shape: str, radices: tuple[int, ...], q: int) -> None:
    for degree in (1, 2, 3, 127, 128):
        transform = transform_with(shape, q, radices, degree)
        a, b = random_poly(transform.ring, 1), random_poly(transform.ring, 2)
        assert_array_equal(transform.invntt(transform.ntt(a)), a % q)
        assert_array_equal(transform.ntt(transform.invntt(a)), a % q)
        product = transform.ring.multiply(transform.invntt(a), transform.invntt(b))
        assert_array_equal(transform.basemul(a, b), transform.ntt(product))


def test_largest_transform_with_largest_values() -> None:
    transform = transform_with("negacyclic", BIG_PRIME, (2,) * 15, 1)
    a = transform.ntt(np.full(32768, -1, dtype=np.int64))
    assert_array_equal(transform.invntt(transform.basemul(a, a)), (2 * np.arange(32768) + 2 - 32768) % BIG_PRIME)


def test_f_and_root_are_compared_modulo_q() -> None:
    a = random_poly(TINY, 0)
    respelt = Ring(17, 4, ((0, -20), (3, 34), (0, 4)))
    assert_array_equal(Transform(respelt, (2, 2), -15).ntt(a), Transform(TINY, (2, 2), 2).ntt(a))
    assert_array_equal(Transform(Ring(2, 4, PLUS_ONE), (), 1).ntt(a), a % 2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("transform", "peer"),
    [(Transform(MLKEM, (2,) * 7, 17), KYBER_PY), (Transform(MLDSA, (2,) * 8, 1753), DilithiumRing())],
    ids=["kyber-py", "dilithium-py"],
)
def test_arithmetic_matches_peer(transform: Transform, peer, seed: int) -> None:
    ring = transform.ring

    def theirs(a: Poly, is_ntt: bool = False):
        return peer((a % ring.q).tolist(), is_ntt=is_ntt)

    def reduced(element) -> list[int]:
        return [x % ring.q for x in element.coeffs]

    a, b = random_poly(ring, seed), random_poly(ring, seed + 100)
    assert_array_equal(transform.ntt(a), reduced(theirs(a).to_ntt()))
    assert_array_equal(transform.invntt(a), reduced(theirs(a, is_ntt=True).from_ntt()))
    assert_array_equal(transform.basemul(a, b), reduced(theirs(a, is_ntt=True) * theirs(b, is_ntt=True)))
    assert_array_equal(ring.multiply(a, b), reduced(theirs(a) * theirs(b)))


@pytest.mark.parametrize("d", range(1, 12))
def test_compression_matches_kyber_py_on_every_value(d: int) -> None:
    for a in [*covering(MLKEM, 3329), random_poly(MLKEM, d)]:
        assert MLKEM.compress(a, d) == kyber(a).compress(d).encode(d)
    for values in covering(MLKEM, 2**d):
        data = kyber(values).encode(d)
        assert_array_equal(MLKEM.decompress(data, d), KYBER_PY.decode(data, d).decompress(d).coeffs)


def test_packing_matches_kyber_py() -> None:
    a = random_poly(MLKEM, 0)
    data = kyber(a).encode(12)
    assert MLKEM.pack(a) == data
    assert_array_equal(MLKEM.unpack(data), a % 3329)


def test_aigis_check_values() -> None:
    transform = Transform(AIGIS, (2,) * 8, 62)
    assert_array_equal(transform.ntt(monomial(AIGIS, 1))[:4], [62, 7619, 5322, 2359])
    # A layer of distance k leaves x^k = Z[b] in the first half of block b, and x^k = -Z[b] in the second.
    twiddles = [z for k in (128, 64, 32) for z in transform.ntt(monomial(AIGIS, k))[:: 2 * k]]
    assert twiddles == [4298, 1213, 5756, 7154, 849, 5953, 583]
    assert transform.invntt(monomial(AIGIS, 0))[0] == 7651


def test_aigis_message_rounding() -> None:
    for a in covering(AIGIS, 7681):
        assert_array_equal(AIGIS.decompress(AIGIS.compress(a, 1), 1), 3841 * ((a >= 1921) & (a <= 5760)))


@pytest.mark.parametrize("q", MODULI)
def test_rounding_and_packing_match_their_definitions(q: int) -> None:
    ring, bits, half = Ring(q, 37, ()), (q - 1).bit_length(), Fraction(1, 2)
    a = poly(0, -1, q // 2, q // 2 + 1, q // 4, *random_poly(ring, q)[5:])
    reduced = [x % q for x in a.tolist()]
    assert ring.center(a).tolist() == [x if x <= Fraction(q, 2) else x - q for x in reduced]
    assert ring.pack(a) == fields(reduced, bits)
    assert ring.unpack(fields(reduced, bits)).tolist() == reduced
    for d in range(1, bits + 1):
        assert ring.compress(a, d) == fields([floor(Fraction(x << d, q) + half) % 2**d for x in reduced], d)
        values = [y % 2**d for y in a.tolist()]
        expected = [floor(Fraction(y * q, 2**d) + half) for y in values]
        assert ring.decompress(fields(values, d), d).tolist() == expected
        assert max(expected) < q


def test_reduce_and_center() -> None:
    a = poly(8, 9, -1, -(2**31))
    assert_array_equal(TINY.reduce(a), [8, 9, 16, 8])
    assert_array_equal(TINY.center(a), [8, -8, -1, 8])


def test_spare_bits_and_raw_fields() -> None:
    assert TINY.pack(poly(1, 0, 0, 16)) == b"\x01\x00\x08"
    assert_array_equal(TINY.unpack(b"\xff\xff\xff"), [31] * 4)


def test_norm_is_of_stored_values_and_saturates() -> None:
    assert TINY.norm_squared(poly(3, -4, 17, 0)) == 314
    assert TINY.norm_squared(poly(-(2**31), -(2**31), -(2**31), 1)) == 3 * 2**62 + 1
    assert TINY.norm_squared(poly(*[-(2**31)] * 4)) == 2**64 - 1


def test_bound_is_strict() -> None:
    assert [TINY.check_bound(poly(3, -20, 0, 0), bound) for bound in (-1, 0, 20, 21, 2**64)] == [1, 1, 1, 0, 0]


def test_narrow_arrays_do_not_wrap() -> None:
    a = np.full(256, -(2**15), dtype=np.int16)
    assert MLKEM.check_bound(a, 2**15) == 1
    assert_array_equal(MLDSA.reduce(a), [8380417 - 2**15] * 256)


@pytest.mark.parametrize(
    ("q", "n", "lower", "culprit"),
    [
        (1, 4, (), "q"),
        (2**30 + 1, 4, (), "q"),
        (17, 0, (), "n"),
        (17, 32769, (), "n"),
        (17, 4, ((4, 1),), "lower"),
        (17, 4, ((-1, 1),), "lower"),
    ],
)
def test_bad_rings(q: int, n: int, lower: tuple[tuple[int, int], ...], culprit: str) -> None:
    with pytest.raises(ValueError, match=f"^{culprit} must"):
        Ring(q, n, lower)


@pytest.mark.parametrize(
    ("ring", "radices", "root", "culprit"),
    [
        (Ring(25, 4, PLUS_ONE), (2,), 7, "q"),
        (Ring(17, 4, ((0, 2),)), (2,), 4, "f"),
        (Ring(7, 4, ((2, 1), (0, 1))), (2,), 3, "f"),
        (TINY, (4,), 2, "radices"),
        (TINY, (2, 2, 2), 3, "radices"),
        (Ring(19, 6, ((3, -1), (0, 1))), (3, 2), 2, "radices"),
        (Ring(7, 6, ((3, -1), (0, 1))), (), 2, "radices"),
        (TINY, (2, 2), 4, "root"),
        (TINY, (2, 2), 3, "root"),
        (Ring(7, 3, PLUS_ONE), (3,), 6, "root"),
    ],
)
def test_bad_transforms(ring: Ring, radices: tuple[int, ...], root: int, culprit: str) -> None:
    with pytest.raises(ValueError, match=f"^{culprit} must"):
        Transform(ring, radices, root)


def test_bad_sizes() -> None:
    with pytest.raises(ValueError, match="4 coefficients"):
        TINY.multiply(poly(1, 2), poly(1, 2))
    with pytest.raises(ValueError, match="3 bytes"):
        TINY.unpack(b"\x00")
    with pytest.raises(ValueError, match="between 1 and 5"):
        TINY.compress(poly(0, 0, 0, 0), 6)
