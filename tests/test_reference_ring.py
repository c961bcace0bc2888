"""The ring model against kyber-py, Aigis-enc's check values and its own definitions."""

import numpy as np
import pytest
from kyber_py.polynomials.polynomials import PolynomialRing
from numpy.testing import assert_array_equal

from kernwright.reference.ring import Poly, Ring

KYBER_PY = PolynomialRing()
MLKEM = Ring(q=3329, n=256, layers=7, root=17)
AIGIS = Ring(q=7681, n=256, layers=8, root=62)
TINY = Ring(q=17, n=4, layers=2, root=2)


def poly(*values: int) -> Poly:
    return np.array(values, dtype=np.int64)


def random_poly(ring: Ring, seed: int) -> Poly:
    return np.random.default_rng(seed).integers(-(2**31), 2**31, ring.n, dtype=np.int64)


def monomial(ring: Ring, exponent: int) -> Poly:
    return (np.arange(ring.n) == exponent).astype(np.int64)


def covering(ring: Ring, limit: int) -> list[Poly]:
    """Polynomials that between them hold every value in [0, limit)."""
    return [np.arange(start, start + ring.n, dtype=np.int64) % limit for start in range(0, limit, ring.n)]


def ring_with(q: int, n: int, layers: int) -> Ring:
    return Ring(q, n, layers, next(r for r in range(q) if pow(r, 1 << layers, q) == q - 1))


def theirs(a: Poly, is_ntt: bool = False):
    return KYBER_PY((a % 3329).tolist(), is_ntt=is_ntt)


@pytest.mark.parametrize("seed", range(3))
def test_arithmetic_matches_kyber_py(seed: int) -> None:
    a, b = random_poly(MLKEM, seed), random_poly(MLKEM, seed + 100)
    assert_array_equal(MLKEM.ntt(a), theirs(a).to_ntt().coeffs)
    assert_array_equal(MLKEM.invntt(a), theirs(a, is_ntt=True).from_ntt().coeffs)
    assert_array_equal(MLKEM.basemul(a, b), (theirs(a, is_ntt=True) * theirs(b, is_ntt=True)).coeffs)
    assert_array_equal(MLKEM.multiply(a, b), (theirs(a) * theirs(b)).coeffs)


@pytest.mark.parametrize("d", range(1, 12))
def test_compression_matches_kyber_py_on_every_value(d: int) -> None:
    for a in [*covering(MLKEM, 3329), random_poly(MLKEM, d)]:
        assert MLKEM.compress(a, d) == theirs(a).compress(d).encode(d)
    for fields in covering(MLKEM, 2**d):
        data = theirs(fields).encode(d)
        assert_array_equal(MLKEM.decompress(data, d), KYBER_PY.decode(data, d).decompress(d).coeffs)


def test_packing_matches_kyber_py() -> None:
    a = random_poly(MLKEM, 0)
    data = theirs(a).encode(12)
    assert MLKEM.pack(a) == data
    assert_array_equal(MLKEM.unpack(data), a % 3329)


def test_aigis_check_values() -> None:
    assert_array_equal(AIGIS.ntt(monomial(AIGIS, 1))[:4], [62, 7619, 5322, 2359])
    # A layer of distance k leaves x^k = Z[b] in the first half of block b, and x^k = -Z[b] in the second.
    twiddles = [z for k in (128, 64, 32) for z in AIGIS.ntt(monomial(AIGIS, k))[:: 2 * k]]
    assert twiddles == [4298, 1213, 5756, 7154, 849, 5953, 583]
    assert AIGIS.invntt(monomial(AIGIS, 0))[0] == 7651


def test_aigis_message_rounding() -> None:
    for a in covering(AIGIS, 7681):
        assert_array_equal(AIGIS.decompress(AIGIS.compress(a, 1), 1), 3841 * ((a >= 1921) & (a <= 5760)))


@pytest.mark.parametrize("degree", [1, 2, 4, 8])
@pytest.mark.parametrize(("q", "layers"), [(3, 0), (17, 3), (7681, 8), (32257, 8), (12289, 9)])
def test_transform_multiplies(q: int, layers: int, degree: int) -> None:
    ring = ring_with(q, degree << layers, layers)
    a, b = random_poly(ring, 1), random_poly(ring, 2)
    assert_array_equal(ring.invntt(ring.ntt(a)), a % q)
    assert_array_equal(ring.invntt(ring.basemul(ring.ntt(a), ring.ntt(b))), ring.multiply(a, b))


def test_largest_transform_with_largest_values() -> None:
    ring = ring_with(12289, 4096, 11)
    a = np.full(ring.n, -1, dtype=np.int64)
    expected = (2 * np.arange(ring.n) + 2 - ring.n) % ring.q
    assert_array_equal(ring.multiply(a, a), expected)
    assert_array_equal(ring.invntt(ring.basemul(ring.ntt(a), ring.ntt(a))), expected)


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
    assert_array_equal(MLKEM.ntt(a), MLKEM.ntt(a.astype(np.int64)))


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ((15, 4, 0, 14), "q"),
        ((40961, 4, 0, 40960), "q"),
        ((17, 6, 1, 4), "n"),
        ((17, 4, 3, 3), "layers"),
        ((17, 4, 2, 4), "root"),
    ],
)
def test_bad_parameters(arguments: tuple[int, int, int, int], culprit: str) -> None:
    with pytest.raises(ValueError, match=f"^{culprit} must"):
        Ring(*arguments)


def test_bad_sizes() -> None:
    with pytest.raises(ValueError, match="4 coefficients"):
        TINY.ntt(poly(1, 2))
    with pytest.raises(ValueError, match="3 bytes"):
        TINY.unpack(b"\x00")
    with pytest.raises(ValueError, match="between 1 and 5"):
        TINY.compress(poly(0, 0, 0, 0), 6)
