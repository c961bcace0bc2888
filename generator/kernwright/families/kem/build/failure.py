"""How often decryption fails, by convolving the laws of the noise's terms, which are taken to be independent."""

from collections.abc import Iterator
from math import log2

import numpy as np

from kernwright.arithmetic.laws import Law, binomial
from kernwright.arithmetic.primes import primes_with_root
from kernwright.families.kem.build.definition import MESSAGE_BITS, Kem
from kernwright.families.kem.spec import KemSpec
from kernwright.families.ring.build.definition import LARGEST_Q
from kernwright.library.kems.failure_limit import Ladder
from kernwright.spec.values import LOG2_RAREST

_MOST_ENUMERATED = 1 << 17


def _rounding(q: int, width: int | None) -> Law:
    """Of a uniform value. Of a large q, an even spread stands for all."""
    if width is None:
        return Law(1, 0, np.ones(1))
    x = np.arange(min(q, _MOST_ENUMERATED)) * round(q * 0.6180339887) % q
    restored = ((((x << width) + q // 2) // q) * q + (1 << (width - 1))) >> width
    return Law.of(restored - x, np.full(len(x), 1 / len(x)))


def log2_failure_probability(spec: KemSpec) -> float | None:
    """The sum over the message's coefficients of the chance that the noise reaches floor(q / 4); None if tiny."""
    secret, key_error = binomial(spec.eta_s), binomial(spec.eta_e if spec.scheme == "aigis-enc" else spec.eta_s)
    from_key = secret * (key_error + _rounding(spec.q, spec.d_t))
    from_ciphertext = secret * (binomial(spec.eta_e) + _rounding(spec.q, spec.d_u))
    noise = (from_key + from_ciphertext).summed(spec.rank * spec.n) + binomial(spec.eta_e) + _rounding(spec.q, spec.d_v)
    tail = float(noise.weights[np.abs(noise.values) >= spec.q // 4].sum())
    return round(min(log2(MESSAGE_BITS * tail), 0), 1) if MESSAGE_BITS * tail > 2.0**-LOG2_RAREST else None


def safer_settings(kem: Kem) -> Iterator[Ladder]:
    """One width, all the widths, the noise, and at last a larger q: what changes the scheme least comes first."""
    spec, widest = kem.spec, kem.ring.field_bits - 1
    widths = {key: width for key in ("d_v", "d_u", "d_t") if (width := getattr(spec, key)) is not None}
    for key, width in widths.items():
        yield [{key: wider} for wider in range(width + 1, widest + 1)]
    yield [{key: min(width + more, widest) for key, width in widths.items()} for more in range(1, widest)]
    at_widest = dict.fromkeys(widths, widest)
    yield [
        at_widest | {"eta_s": min(spec.eta_s, eta), "eta_e": min(spec.eta_e, eta)}
        for eta in range(max(spec.eta_s, spec.eta_e) - 1, 0, -1)
    ]
    order = kem.tree.splitting.order
    floors = (1 << bits for bits in range(kem.ring.field_bits, LARGEST_Q.bit_length()))
    primes = (q for floor in floors if (q := next(primes_with_root(order, floor, LARGEST_Q), None)))
    yield [{"q": q} | dict.fromkeys(widths, q.bit_length() - 1) for q in primes]
