"""x86 time per butterfly as q grows, and as n grows. The rings of a series take turns in one process."""

import ctypes
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import kernwright
from kernwright.harness import host
from kernwright.harness.toolchain import build_host_library, library_sources
from kernwright.paths import data_folder

SHIPPED = ("ring-mlkem", "ring-aigis", "ring-newhope", "ring-hawk")
LONG_Q = 3 * 2**18 + 1
ROUNDS, COEFFICIENTS_PER_TURN = 201, 1 << 18


def compare(rings: list[kernwright.Spec], targets: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bundles = kernwright.generate_all(rings, scratch, targets=targets)
        sources = [source for bundle in bundles for source in library_sources(bundle.path)]
        sources.append(data_folder("templates") / "harness" / "timer.c")
        library = ctypes.CDLL(str(build_host_library(sources, "x86_64-linux-gnu", Path(scratch))))
        specs = [kernwright.load_spec(bundle.path / "spec.toml").as_data() for bundle in bundles]
    arena = np.zeros(1 << 18, dtype=np.uint8)
    arguments = (ctypes.c_size_t * 5)(arena.ctypes.data + -arena.ctypes.data % 4096)

    def per_butterfly(spec: dict, function: str) -> float:
        kernel, calls = library[f"{spec['name'].replace('-', '_')}_{function}"], COEFFICIENTS_PER_TURN // spec["n"]
        start = time.perf_counter_ns()
        library.kernwright_repeat(kernel, arguments, ctypes.c_size_t(calls), 1)
        return (time.perf_counter_ns() - start) / calls / (spec["layers"] * spec["n"] // 2)

    print("\nNanoseconds per butterfly, measured")
    for function in (f"{name}_{target}" for target in targets for name in ("ntt", "invntt_product")):
        rounds = [[per_butterfly(spec, function) for spec in specs] for _ in range(ROUNDS)]
        for index, spec in enumerate(specs):
            nanoseconds = statistics.median(times[index] for times in rounds)
            ratio = statistics.median(times[index] / times[0] for times in rounds)
            print(f"{function:22} q = {spec['q']:<6} n = {spec['n']:<5} {nanoseconds:.4f}   ratio {ratio:.2f}")


def main() -> None:
    compare(list(map(kernwright.load_spec, SHIPPED)), ["avx2"])
    long = [kernwright.load_spec("ring-mldsa", {"name": f"ring-{n}", "q": LONG_Q, "n": n}) for n in (1024, 8192, 32768)]
    compare(long, [target for target in ("avx2", "avx512") if host.runs_natively(target)])


if __name__ == "__main__":
    main()
