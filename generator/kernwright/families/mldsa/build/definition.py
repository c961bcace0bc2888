"""The ML-DSA that a spec describes; or why there is none, and what would work."""

from dataclasses import dataclass
from math import erf, log, log1p, pi, sqrt

from kernwright.arithmetic.factor_tree import FactorTree, smallest_root, splittings
from kernwright.arithmetic.primes import is_prime, primes_with_root
from kernwright.families.mldsa.scheme import MlDsa
from kernwright.families.mldsa.spec import MlDsaSpec
from kernwright.families.ring.build.definition import LARGEST_Q, check_rounding
from kernwright.library.sampling.shortfall import shortfall_chance
from kernwright.library.signatures.in_turn import NONCES
from kernwright.spec.values import suggestion
from kernwright.targets import TARGETS
from kernwright.targets.target import Target

_DEGREES = (64, 128, 256)  # a position must fit a byte, and a polynomial's fields must fill whole words
_SMALLEST_Q = 1 << 12
_MEMORIES = ("fast", "small")
_LOG2_NEGLIGIBLE = -64  # of the chance that the nonces run out


@dataclass(frozen=True)
class Definition:
    spec: MlDsaSpec
    tree: FactorTree
    scheme: MlDsa
    chances: dict[str, float]  # that an attempt passes each test

    @property
    def expected_attempts(self) -> float:
        return 1 / _product(self.chances)

    def is_small(self, target: Target) -> bool:
        return (self.spec.tuning(target.name, "memory")[1] or _MEMORIES[target.shape().is_small]) == "small"


def define_mldsa(spec: MlDsaSpec) -> Definition:
    spec = spec.model_copy(update={"scheme": "ml-dsa"})
    for key, memory in (("memory", spec.memory), *(spec.tuning(target, "memory") for target in TARGETS)):
        if memory not in (None, *_MEMORIES):
            raise spec.error(key, f"unknown memory {memory[:40]!r}", suggestion(memory, _MEMORIES))
    tree = _tree(spec)
    _check_sizes(spec)
    chances = _chances(spec)
    _check_that_signing_ends(spec, chances)
    return Definition(spec, tree, MlDsa(spec), chances)


def _tree(spec: MlDsaSpec) -> FactorTree:
    q, n = spec.q, spec.n
    if n not in _DEGREES:
        remedy = f"The nearest that works is n = {min(_DEGREES, key=lambda each: abs(each - n))}."
        raise spec.error("n", f"n = {n} is not 64, 128 or 256", remedy)
    if not _SMALLEST_Q < q < LARGEST_Q or q % (2 * n) != 1 or not is_prime(q):
        near, reach = min(max(q, _SMALLEST_Q), LARGEST_Q), 256 * n
        primes = primes_with_root(2 * n, max(near - reach, _SMALLEST_Q), min(near + reach, LARGEST_Q))
        cause = f"q = {q} is not a prime between 2^12 and 2^30 that is 1 modulo 2n = {2 * n}"
        raise spec.error("q", cause, f"The nearest that works is q = {min(primes, key=lambda p: abs(p - q))}.")
    return FactorTree(q, splittings("negacyclic", n)[0], smallest_root(q, 2 * n))


def _check_sizes(spec: MlDsaSpec) -> None:
    q, bits = spec.q, (spec.q - 1).bit_length()
    check_rounding(spec, "d", q, spec.d, spec.gamma2)
    if q + (1 << spec.d - 1) - 2 >> bits:
        cause = f"with d = {spec.d}, values near q round up to 2^{bits}, which the public key's fields cannot hold"
        raise spec.error("d", cause, f"The nearest that works is d = {((1 << bits) - q + 1).bit_length()}.")
    masks = [1 << power for power in range(1, bits - 2)]
    if spec.gamma1 not in masks:
        cause = f"gamma1 = {spec.gamma1} is not a power of two of at most {masks[-1]}"
        nearest = min(masks, key=lambda each: abs(each - spec.gamma1))
        raise spec.error("gamma1", cause, f"The nearest that works is gamma1 = {nearest}.")
    if spec.strength % 32:
        remedy = f"The nearest that works is lambda = {round(spec.strength / 32) * 32}."
        raise spec.error("lambda", f"lambda = {spec.strength} is not a multiple of 32", remedy)


def _chances(spec: MlDsaSpec) -> dict[str, float]:
    """By the key that eases each test. Coefficients are taken to be independent, and those of c t0 to be Gaussian."""
    beta, values = spec.tau * spec.eta, spec.n * spec.k
    sigma = sqrt(spec.tau / 12) * (1 << spec.d)
    hint = min(sigma * sqrt(2 / pi) / (2 * spec.gamma2), 0.5)
    return {
        "gamma1": max(1 - (beta + 0.5) / spec.gamma1, 0) ** (spec.n * spec.l),
        "gamma2": max(1 - (beta + 0.5) / spec.gamma2, 0) ** values,
        "d": erf(spec.gamma2 / (sigma * sqrt(2))) ** values,
        "omega": min(shortfall_chance(spec.omega + 1, values, hint), 1),
    }


def _product(chances: dict[str, float]) -> float:
    return chances["gamma1"] * chances["gamma2"] * chances["d"] * chances["omega"]


def _check_that_signing_ends(spec: MlDsaSpec, chances: dict[str, float]) -> None:
    chance, most = _product(chances), NONCES // spec.l - 1
    if most * log1p(-chance) <= _LOG2_NEGLIGIBLE * log(2):
        return
    key = min(chances, key=chances.__getitem__)
    test, remedy = {
        "gamma1": ("z is too large", "Raise gamma1, or lower tau, eta or l."),
        "gamma2": ("the low bits of w are too large", "Raise gamma2, or lower tau, eta or k."),
        "d": ("c t0 is too large", "Lower d, or raise gamma2."),
        "omega": ("there are too many hints", "Raise omega or gamma2, or lower d."),
    }[key]
    expected = f"about {1 / chance:.3g}" if chance > 1e-99 else "more than 10^99"
    cause = f"signing would hardly ever end: it would take {expected} attempts on average, mostly because {test}"
    raise spec.error(key, cause, f"{remedy} Up to {int(most / -_LOG2_NEGLIGIBLE / log(2))} attempts are accepted.")
