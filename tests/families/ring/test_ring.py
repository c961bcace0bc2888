"""Ring bundles for shipped and drawn parameters, and the figures that they must keep."""

import ctypes
import json
import pickle
import random
from itertools import count, islice
from math import prod

import numpy as np
import pytest
from dilithium_py.polynomials.polynomials import PolynomialRing as DilithiumRing
from kyber_py.polynomials.polynomials import PolynomialRing

import kernwright
from kernwright.arithmetic.factor_tree import splittings
from kernwright.arithmetic.primes import is_prime, primes_with_root
from kernwright.arithmetic.rounding import wide_compressor, wide_decompressor
from kernwright.families.ring.build.auxiliary import Auxiliary
from kernwright.families.ring.build.module import build_ring, plan_ring
from kernwright.harness import host
from kernwright.harness.toolchain import build_host_library, library_sources
from kernwright.targets import targets_for
from kernwright.targets.m4 import shapes as m4
from kernwright.targets.neon import shapes as neon
from support import assert_passes, kernwright_cli, manifest_of, sweeping, swept

SHIPPED = [name for name, spec in kernwright.list_specs().items() if spec.kind == "ring"]


@pytest.mark.parametrize("name", sweeping(SHIPPED, "ring-aigis", "ring-haetae", "ring-ntru509"))
def test_shipped(name, generated):
    assert_passes(generated(name))


def test_full_level(generated):
    report = assert_passes(generated("ring-mlkem", q=97, n=64, compress=3, rank=2), level="full")
    assert {build.split()[1] for build in report.targets[0].ran} == {"-O0", "-O2", "-Os"}


MODULI = {"cyclic": "x^n-1", "negacyclic": "x^n+1", "trinomial": "x^n-x^(n/2)+1"}


def common_keys(rng, q):
    widest = (q - 1).bit_length() - 1
    optional = {"small": rng.randint(1, q - 1), "merge": rng.randint(1, 4)}
    return {
        "q": q,
        "compress": [rng.randint(1, widest) for _ in range(rng.randint(1, 2))] if widest else [],
        "rank": rng.randint(1, 8),
        "m4.fpu": rng.random() < 0.5,
        "m4.reserve_r9": rng.random() < 0.5,
        **{key: value for key, value in optional.items() if rng.random() < 0.5},
    }


def ring_with_a_transform(rng, form, bits):
    n = rng.choice([1, 3, 5, 9]) << rng.randint(4, 6)
    splitting = rng.choice(splittings(form, n))
    primes = list(islice(primes_with_root(splitting.order, max((1 << bits) - 99 * splitting.order, 2), 1 << bits), 99))
    return {"n": n, "modulus": MODULI[form], "layers": len(splitting.radices)} | common_keys(rng, rng.choice(primes))


def any_ring(rng, kind, bits):
    q = 1 << rng.randint(bits - 14, bits)
    if kind != "power of two":
        q = next(q for q in count(rng.randint(q // 2 + 2, q + 2), -1) if is_prime(q) == (kind == "prime") or q < 3)
    n = rng.randint(16, 300)
    sparse = "x^n" + "".join(f"{rng.randint(-q, q):+}x^(n-{rng.randint(1, n)})" for _ in range(rng.randint(1, 3)))
    return {"n": n, "modulus": rng.choice([sparse, "x^n-1", "x^n+1"])} | common_keys(rng, min(q, 1 << 30))


@pytest.mark.parametrize("seed", [1, swept(2)])
@pytest.mark.parametrize(
    ("kind", "bits"),
    [
        (kind, bits) if (at + bits) % 2 else swept(kind, bits)
        for at, kind in enumerate([*MODULI, "prime", "composite", "power of two"])
        for bits in (15, 30)
    ],
)
def test_drawn(kind, bits, seed):
    """The check's inputs include the extremes that reach the largest coefficient of a sum of `rank` products."""
    draw = ring_with_a_transform if kind in MODULI else any_ring
    assert_passes(kernwright.load_spec("ring-mlkem", draw(random.Random(f"{kind} {bits} {seed}"), kind, bits)))


@pytest.mark.parametrize(
    "keys",
    [
        {"q": 3457, "n": 864, "modulus": "x^864-x^432+1"},
        swept({"q": 3457, "n": 1152, "modulus": "x^1152-x^576+1", "layers": 7}),
        swept({"q": 786433, "n": 8192, "rank": 1}),
        {"q": 7681, "n": 48},
        {"q": 1000, "n": 37, "modulus": "x^37+5x^36-x^35+2", "small": 2},
        {"q": 2, "n": 16, "compress": [], "rank": 1},
    ],
    ids=[
        "degree 3",
        "degree 4",
        "several cache blocks",
        "shorter than its alignment",
        "a term next to the leading one",
        "the smallest",
    ],
)
def test_shapes(keys):
    assert_passes(kernwright.load_spec("ring-hawk", keys))


@pytest.mark.parametrize("name", ["ring-mlkem", "ring-mldsa", "ring-saber"])
def test_a_plan_can_go_to_a_worker_process(name):
    plan, target = plan_ring(spec := kernwright.load_spec(name)), targets_for(spec)["m4"]
    assert build_ring(pickle.loads(pickle.dumps(plan)), target).choices == build_ring(plan, target).choices


def test_primes_that_fall_short_are_refused_and_would_be_caught(monkeypatch, tmp_path):
    spec = kernwright.load_spec("ring-saber", {"primes": [3329, 7681], "compress": []})
    with pytest.raises(kernwright.SpecError, match=r"too small for coefficients of up to \+-25162752\n  Write primes"):
        kernwright.check(spec, targets="c")
    monkeypatch.setenv("KERNWRIGHT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Auxiliary, "bound", 256 * 8191 * 4)  # as if the rank were 1
    assert {failure.function for failure in kernwright.check(spec, targets="c").failures} == {"inner_product"}


@pytest.mark.parametrize("q", [32769, 64513, 8380417, 2**29 + 1, 2**30 - 35, 2**30])
@pytest.mark.parametrize("prices", [m4.PRICES, neon.PRICES], ids=["high product", "doubled high product"])
def test_wide_rounding_at_every_width(q, prices):
    """Around the steps of the result, where a wrong estimate would show first."""
    for d in range(1, (q - 1).bit_length()):
        y = np.unique(np.linspace(0, 2**d - 1, 4096).astype(np.int64))
        x = np.add.outer((2 * y + 1) * q >> (d + 1), np.arange(-1, 3)).ravel().clip(0, q - 1)
        assert not ((wide_compressor(q, d, prices).evaluate(x, 32) - ((x << d) + q // 2) // q) % 2**d).any()
        assert (wide_decompressor(q, d, prices).evaluate(y, 32) == (y * q + 2 ** (d - 1)) >> d).all()


def test_explain_gives_the_tree_and_the_proof():
    tree = kernwright.explain("ring-ntruplus768", targets="c")["tree"]
    assert [level["radix"] for level in tree] == [2, 3, 2, 2, 2, 2, 2, 2]
    assert sum(tree[0]["first_constants"]) % 3457 == 1 == prod(tree[0]["first_constants"]) % 3457
    text = kernwright_cli("explain", "ring-saber", "--target", "avx2", "--detail").stdout
    assert "= 25162752" in text and "they suffice" in text and "after layer" in text and "would overflow" in text


def test_primes():
    found = json.loads(kernwright_cli("primes", "--n", "256", "--bits", "12", "--json").stdout)["primes"]
    costs = [prime["product_instructions"] for prime in found]
    assert costs == sorted(costs) and all(is_prime(prime["q"]) and prime["q"].bit_length() == 12 for prime in found)
    assert [(prime["layers"], prime["root"]) for prime in found if prime["q"] == 3329] == [(7, 17)]
    for n, bits, words in (
        (761, 13, "auxiliary primes"),
        (4096, 10, "--bits 14"),
        (256, 31, "is 30"),
        (8, 9, "n = 16"),
    ):
        with pytest.raises(kernwright.InputError, match=words):
            kernwright.find_primes(n, bits)


@pytest.mark.parametrize(
    ("name", "limits"),
    [
        ("ring-mlkem", {"ntt": 4426, "invntt_product": 4602}),
        ("ring-mldsa", {"ntt": 8019, "invntt_product": 8372}),
        ("ring-saber", {"poly_mul": 1.1 * 22744}),
        ("ring-ntru509", {"poly_mul": 1.1 * 98511}),
    ],
)
def test_cortex_m4_cycles(name, limits, generated):
    """The limits are pqm4's cycles in the same model."""
    modelled = kernwright.bench(generated(name), targets="m4").emulated["m4"]
    assert all(modelled[function]["estimated_cycles"] <= limit for function, limit in limits.items())


def test_neon_instruction_counts(generated):
    functions = manifest_of(generated("ring-mlkem"))["targets"]["neon"]["functions"]
    assert (functions["ntt"]["instructions"], functions["invntt_product"]["instructions"]) == (828, 902)


def test_stated_counts_are_what_the_emulator_executes(generated):
    bundle = generated("ring-mlkem", q=97, n=64, compress=3, rank=2)
    report = kernwright.bench(bundle, targets="neon,m4")
    for target, functions in report.emulated.items():
        stated = manifest_of(bundle)["targets"][target]["functions"]
        for name in ("ntt", "basemul_acc", "compress_3"):
            assert functions[name]["instructions"] == stated[name]["instructions"]
    assert "m4" in report.emulated


def test_truncated_aigis_tables():
    spec = kernwright.load_spec("ring-aigis", {"layers": 7, "compress": []})
    sizes = kernwright.explain(spec, targets="avx2")["targets"]["avx2"]["table_bytes"]
    assert sizes["forward_twiddles"] + sizes["inverse_twiddles"] == 1392


def loaded(bundle, folder, dtype):
    """A way to call the bundle's functions, and four aligned polynomials."""
    if host.host_cpu() is None:
        pytest.skip("needs a Linux host that runs the bundle natively")
    library = ctypes.CDLL(str(build_host_library(library_sources(bundle), f"{host.host_cpu()}-linux-gnu", folder)))
    arena = np.zeros(5 * 256, dtype=dtype)

    def call(name, *arrays):
        library[f"{bundle.name.replace('-', '_')}_{name}"](*(ctypes.c_void_p(array.ctypes.data) for array in arrays))

    return call, *arena[-arena.ctypes.data % 64 // arena.itemsize :][:1024].reshape(4, 256)


def test_mldsa_agrees_with_dilithium_py(generated, tmp_path):
    call, a, b, r, work = loaded(generated("ring-mldsa"), tmp_path, np.int32)
    ring, rng, q = DilithiumRing(), np.random.default_rng(1), 8380417
    for target in ["c", *(name for name in ("avx2", "avx512", "neon") if host.runs_natively(name))]:
        a[:], b[:] = rng.integers(1 - q, q, (2, 256))
        x, y = (ring((each % q).tolist()).to_ntt() for each in (a, b))
        call(f"poly_mul_{target}", r, a, b, work)
        assert r.tolist() == [value % q for value in (x * y).from_ntt().coeffs]
        call(f"ntt_{target}", a)
        call(f"ntt_export_{target}", r, a)
        assert r.tolist() == [value % q for value in x.coeffs]


def test_mlkem_agrees_with_kyber_py(generated, tmp_path):
    call, a, b, r, work = loaded(generated("ring-mlkem"), tmp_path, np.int16)
    ring, rng = PolynomialRing(), np.random.default_rng(1)
    for _ in range(5):
        a[:], b[:] = rng.integers(0, 3329, (2, 256))
        x, y = a.tolist(), b.tolist()
        call("poly_mul", r, a, b, work)
        assert r.tolist() == [value % 3329 for value in (ring(x[:]).to_ntt() * ring(y[:]).to_ntt()).from_ntt().coeffs]
        call("pack", work, a)
        assert work.tobytes()[:384] == ring(x[:]).encode(12)
        for width in (1, 4, 5, 10, 11):
            call(f"compress_{width}", work, a)
            encoded = work.tobytes()[: 32 * width]
            assert encoded == ring(x[:]).compress(width).encode(width)
            call(f"decompress_{width}", r, work)
            assert r.tolist() == ring.decode(encoded, width).decompress(width).coeffs
        call("ntt", a)
        call("ntt_export", r, a)
        assert r.tolist() == [value % 3329 for value in ring(x[:]).to_ntt().coeffs]


def test_rounding_hints_and_packing_with_the_parameters_of_ml_dsa(generated):
    packings = {"pack_bits": (4, 10), "pack_signed": ((4, 4), (4095, 4096), (524287, 524288))}
    assert_passes(generated("ring-mldsa", n=64, power2round=13, gamma2=261888, **packings))
