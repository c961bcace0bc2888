"""AVX2 time per butterfly for several moduli, relative to q = 3329. All take turns in one process."""

import ctypes
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import kernwright
from kernwright.harness.toolchain import build_host_library, library_sources
from kernwright.paths import data_folder

RINGS = ("ring-mlkem", "ring-aigis", "ring-newhope", "ring-hawk")
ROUNDS, CALLS = 201, 500


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bundles = kernwright.generate_all(RINGS, scratch, targets="avx2")
        sources = [source for bundle in bundles for source in library_sources(bundle.path)]
        sources.append(data_folder("templates") / "bench" / "timer.c")
        library = ctypes.CDLL(str(build_host_library(sources, "x86_64-linux-gnu", Path(scratch))))
        specs = [kernwright.load_spec(bundle.path / "spec.toml").as_data() for bundle in bundles]
    arena = np.zeros(1 << 16, dtype=np.uint8)
    arguments = (ctypes.c_size_t * 5)(arena.ctypes.data + -arena.ctypes.data % 4096)

    def per_butterfly(spec: dict, function: str) -> float:
        kernel = library[f"{spec['name'].replace('-', '_')}_{function}_avx2"]
        start = time.perf_counter_ns()
        library.kernwright_repeat(kernel, arguments, ctypes.c_size_t(CALLS), 1)
        return (time.perf_counter_ns() - start) / CALLS / (spec["layers"] * spec["n"] // 2)

    print("\nAVX2, nanoseconds per butterfly, measured")
    for function in ("ntt", "invntt_product"):
        rounds = [[per_butterfly(spec, function) for spec in specs] for _ in range(ROUNDS)]
        for index, spec in enumerate(specs):
            nanoseconds = statistics.median(times[index] for times in rounds)
            ratio = statistics.median(times[index] / times[0] for times in rounds)
            print(f"{function:15} q = {spec['q']:<6} n = {spec['n']:<5} {nanoseconds:.4f}   ratio {ratio:.2f}")


if __name__ == "__main__":
    main()
