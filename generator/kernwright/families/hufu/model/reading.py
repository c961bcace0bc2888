"""HuFu's parameters, and keys that are made to fit a signature."""

import numpy as np

from kernwright.families.hufu.model import hufu
from kernwright.families.hufu.model.encoding import Integers
from kernwright.families.hufu.spec import HufuSpec


def reference_hufu(spec: HufuSpec) -> hufu.Parameters:
    return hufu.Parameters(spec.m, spec.n, spec.bits, spec.xof, spec.encoding)


def solved_key(scheme: hufu.Parameters, seed: bytes, parts: hufu.Signed, x0: Integers) -> bytes:
    """A public key under which these parts leave this x0. Only its first column is used, so x2 must begin with 1."""
    matrix = np.zeros((scheme.m, scheme.m), np.int64)
    matrix[:, 0] = hufu.recover_x0(scheme, seed + hufu.pack_matrix(matrix, scheme.bits), parts) - x0
    return seed + hufu.pack_matrix(matrix % scheme.modulus, scheme.bits)
