"""Ring bundles for shipped and drawn parameters, and the figures that they must keep."""

import ctypes

import numpy as np
import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from kyber_py.polynomials.polynomials import PolynomialRing

import kernwright
from kernwright.arithmetic.primes import is_prime
from kernwright.harness import host
from kernwright.harness.toolchain import build_host_library, library_sources
from support import manifest_of


def assert_passes(report):
    assert report.failures == []
    assert {target.target for target in report.targets if target.status == "passed"} >= {"c", "neon", "m4"}


@pytest.mark.parametrize("name", [name for name, spec in kernwright.list_specs().items() if spec.kind == "ring"])
def test_shipped(name, generated):
    assert_passes(kernwright.check(generated(name)))


def test_full_level(generated):
    report = kernwright.check(generated("ring-mlkem", q=97, n=64, compress=3, rank=2), level="full")
    assert_passes(report)
    assert {build.split()[1] for build in report.targets[0].ran} == {"-O0", "-O2", "-Os"}


@st.composite
def rings(draw, log_n):
    layers = draw(st.integers(log_n - 3, log_n))
    q = draw(st.sampled_from([q for q in range(1, 1 << 15, 2 << layers) if is_prime(q)][::-1]))
    return {
        "q": q,
        "n": 1 << log_n,
        "layers": layers,
        "compress": draw(st.lists(st.integers(1, (q - 1).bit_length() - 1), min_size=1, max_size=3)),
        "rank": draw(st.integers(1, 8)),
        "m4.fpu": draw(st.booleans()),
        "m4.reserve_r9": draw(st.booleans()),
    }


@pytest.mark.parametrize("log_n", [6, 7, 8, 9])
def test_drawn(log_n):
    @seed(log_n)
    @settings(max_examples=2, phases=[Phase.generate])
    @given(rings(log_n))
    def holds(keys):
        assert_passes(kernwright.check(kernwright.load_spec("ring-mlkem", keys)))

    holds()


def test_instruction_counts(generated):
    def counts(bundle, target):
        functions = manifest_of(bundle)["targets"][target]["functions"]
        return functions["ntt"]["instructions"], functions["invntt_product"]["instructions"]

    assert counts(generated("ring-mlkem"), "neon") == (844, 922)
    assert counts(generated("ring-mlkem"), "m4") == (4069, 4398)
    assert counts(generated("ring-mlkem", targets="m4", **{"m4.fpu": True}), "m4") == (4069, 4394)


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
    assert sizes["forward_twiddles"] + sizes["inverse_twiddles"] == 1424


@pytest.mark.skipif(host.host_cpu() is None, reason="needs a Linux host that runs the bundle natively")
def test_mlkem_agrees_with_kyber_py(generated, tmp_path):
    sources = library_sources(generated("ring-mlkem"))
    library = ctypes.CDLL(str(build_host_library(sources, f"{host.host_cpu()}-linux-gnu", tmp_path)))
    arena = np.zeros(5 * 256, dtype=np.int16)
    a, b, r, work = arena[-arena.ctypes.data % 64 // 2 :][:1024].reshape(4, 256)
    ring, rng = PolynomialRing(), np.random.default_rng(1)

    def call(name, *arrays):
        library[f"ring_mlkem_{name}"](*(ctypes.c_void_p(array.ctypes.data) for array in arrays))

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
