"""The known answers of a matrix product's self-test, from the reference model."""

from typing import Any

import numpy as np

from kernwright.bundle.known_answers import digest, draws
from kernwright.families.matmul.model.matrices import product
from kernwright.families.matmul.spec import MatmulSpec


def matmul_answers(spec: MatmulSpec) -> dict[str, Any]:
    a = np.array(draws(spec.m * spec.k, 1, spec.bits), np.uint64).reshape(spec.m, spec.k)
    b = np.array(draws(spec.k * spec.n, 2, spec.bits), np.uint64)
    factors = {"matmul": b.reshape(spec.k, spec.n), "matvec": b[: spec.k, None]}
    return {name: digest(product(a, x, spec.bits).ravel().tolist()) for name, x in factors.items()}
