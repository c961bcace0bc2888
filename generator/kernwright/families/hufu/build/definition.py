"""A HuFu spec, checked, and the numbers that its C code needs."""

import math
import struct
from itertools import accumulate

from kernwright.families.hufu.build.parameters import GADGET_WIDTH, ROUNDING_WIDTH, Parameters, published, table
from kernwright.families.hufu.spec import HufuSpec
from kernwright.spec.values import suggestion

SIGNING = "HAS_SIGNING"  # the condition of everything that needs doubles or megabytes
TABLE_BITS = 72

_WORDS = {"scheme": ["hufu"], "xof": ["shake256", "aes256"], "encoding": ["v1.0", "padded"]}
_LARGEST_CENTRE = 32000.0  # so that a rounded one fits 16 bits
_LARGEST_MISFIT = 2.0**-32  # of the variance. Rounding errors in a sound factor stay below 2^-44
_LAX_SHARE = 0.1  # the published sets have about 0.015
_EXP_DEGREE = 13  # within half of ln 2, the rest of the series is below 2^-57


def define_hufu(spec: HufuSpec) -> Parameters:
    for key, known in _WORDS.items():
        if (word := getattr(spec, key)) not in known:
            raise spec.error(
                key, f"unknown {key} {word[:40]!r}", suggestion(word, known + ["ml-dsa"] * (key == "scheme"))
            )
    for key in "mn":
        if (size := getattr(spec, key)) % 16:
            remedy = f"The nearest that works is {key} = {round(size / 16) * 16}."
            raise spec.error(key, f"{key} = {size} is not a multiple of 16", remedy)
    return Parameters(spec)


def is_bound_lax(scheme: Parameters) -> bool:
    """Against the mean squared norm that the signature of all zeros leaves."""
    return 12 * scheme.squared_bound > _LAX_SHARE * scheme.m * scheme.modulus**2


def _bits_of(real: float) -> int:
    return int.from_bytes(struct.pack("<d", real), "little")


def _doubled(byte: int) -> int:
    return byte << 1 ^ 0x11B * (byte >> 7)


def _aes_sbox() -> list[int]:
    """Inverses come from the powers of 3, which generates GF(256). The affine map is a product modulo x^8 + 1."""
    powers = list(accumulate(range(254), lambda power, _: power ^ _doubled(power), initial=1))
    inverses = [0, *(powers[-powers.index(byte)] for byte in range(1, 256))]
    spread = (x ^ x << 1 ^ x << 2 ^ x << 3 ^ x << 4 for x in inverses)
    return [x & 0xFF ^ x >> 8 ^ 0x63 for x in spread]


def _aes_column(byte: int) -> int:
    twice = _doubled(byte)
    return int.from_bytes(bytes([twice, byte, byte, twice ^ byte]), "little")


class Constants:
    """The numbers in HuFu's C. A name that ends in `bits` is that of a double's encoding."""

    fresh = 0x48754675  # marks a perturbation that is not yet used

    def __init__(self, scheme: Parameters) -> None:
        self.variance = scheme.sigma**2 - ROUNDING_WIDTH**2
        self.kappa = GADGET_WIDTH**2 * self.variance / scheme.b**2
        self.trapdoor_weight = GADGET_WIDTH**2 / scheme.b
        self.rounding_weight = 1 / (2 * ROUNDING_WIDTH**2)
        self.largest_centre_bits = _bits_of(_LARGEST_CENTRE)
        self.largest_misfit_bits = _bits_of(_LARGEST_MISFIT * self.variance)
        self.sigma_bits = _bits_of(scheme.sigma)
        self.exp_series = [1 / math.factorial(power) for power in range(_EXP_DEGREE + 1)]
        self.normal_cdt = table(published()["normal"])[:-1]  # no draw exceeds the last entry
        self.half_gaussian = [divmod(entry, 1 << TABLE_BITS // 2) for entry in table(published()["half_gaussian"])]
        self.gadget_certain = [table(row).count(1 << TABLE_BITS) for row in published()["gadget"]]
        self.log2_e = 1 / math.log(2)
        self.ln_2 = math.log(2)
        self.aes_columns = [_aes_column(byte) for byte in _aes_sbox()]
