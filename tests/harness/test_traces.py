"""The portable C stays constant-time after each compiler, at each level, on CPUs where compilers like to branch."""

from itertools import product

import pytest

from kernwright.spec.load import shipped_specs
from support import swept
from traces import GCC_FOR, LEVELS, leaks

BUILDS = list(product(GCC_FOR, ("clang", "gcc"), LEVELS))
# `make test` gives each spec one build in turn, and these the builds that have turned unprotected code into leaks.
KNOWN_HAZARDS = {
    *product(["ml-kem-512", "falcon-base-rcdt"], ["cortex_m0plus", "cortex_m23", "riscv32"], ["clang"], ["-O2"]),
    *product(["ring-mldsa"], ["cortex_m0plus", "cortex_m3"], ["clang", "gcc"], ["-O2"]),
    *product(["ml-dsa-44"], ["cortex_m0plus", "riscv32"], ["clang"], ["-O2"]),
    ("gift-64", "cortex_m0plus", "clang", "-O2"),
    ("gift-128", "cortex_m3", "clang", "-Os"),
}
SMALLER = {"matmul-hufu": {"m": 9, "k": 37, "n": 21}}  # a whole product is too long to trace
SMALLER |= {f"ml-dsa-{level}": {"k": 2, "l": 2} for level in (44, 65, 87)}


def cases():
    for turn, name in enumerate(name for name, path in shipped_specs().items() if path.parent.name != "accelerator"):
        for number, build in enumerate(BUILDS):
            is_usual = number == 7 * turn % len(BUILDS) or (name, *build) in KNOWN_HAZARDS
            yield (name, *build) if is_usual else swept(name, *build)


@pytest.mark.parametrize(("name", "cpu", "compiler", "level"), list(cases()))
def test_one_trace_for_every_secret(name, cpu, compiler, level, generated):
    assert leaks(generated(name, targets="c", **SMALLER.get(name, {})), cpu, compiler, level) == []
