"""The ring that a spec describes; or why there is none, and what would work."""

from dataclasses import dataclass
from math import isqrt

from kernwright.arithmetic.factor_tree import (
    LARGEST_BASE_DEGREE,
    FactorTree,
    Splitting,
    has_order,
    smallest_root,
    splittings,
)
from kernwright.arithmetic.primes import is_prime
from kernwright.families.ring.build.modulus import Modulus, read_modulus
from kernwright.families.ring.spec import RingSpec
from kernwright.lang.rows import Fields
from kernwright.spec.models import Spec
from kernwright.targets import TARGETS

SHORT_Q_LIMIT, LARGEST_Q = 1 << 15, 1 << 30
SMALLEST_N, LARGEST_N = 16, 32768


def lane_bits_for(q: int) -> int:
    return 16 if q < SHORT_Q_LIMIT else 32


@dataclass(frozen=True)
class Ring:
    spec: RingSpec  # with its modulus in one spelling and, where there is a tree, `layers` and `root` filled in
    modulus: Modulus
    tree: FactorTree | None  # where q has a transform of its own

    @property
    def lane_bits(self) -> int:
        return lane_bits_for(self.spec.q)

    @property
    def field_bits(self) -> int:
        return (self.spec.q - 1).bit_length()

    @property
    def poly_bytes(self) -> int:
        return self.spec.n * self.lane_bits // 8

    @property
    def packings(self) -> dict[str, Fields]:
        """Of `pack_bits` and `pack_signed`, by how their functions' names end."""
        plain = {str(width): Fields(width) for width in self.spec.pack_bits or ()}
        return plain | {f"signed_{a}_{b}": Fields((a + b).bit_length(), b) for a, b in self.spec.pack_signed or ()}


def define(spec: RingSpec) -> Ring:
    for key, value, low, high in (("q", spec.q, 2, LARGEST_Q), ("n", spec.n, SMALLEST_N, LARGEST_N)):
        if not low <= value <= high:
            remedy = f"The nearest that works is {key} = {min(max(value, low), high)}."
            raise spec.error(key, f"{key} = {value} is not between {low} and {high}", remedy)
    modulus = read_modulus(spec)
    tree = _tree(spec, possible) if (possible := own_splittings(spec.q, modulus)) else None
    filled = {"layers": len(tree.layers), "root": tree.root} if tree else {}
    ring = Ring(spec.model_copy(update={"modulus": modulus.text("n"), **filled}), modulus, tree)
    _check_keys(ring)
    _check_widths(ring)
    _check_fields(ring)
    check_rounding(spec, "power2round", spec.q, spec.power2round, spec.gamma2)
    return ring


def own_splittings(q: int, modulus: Modulus) -> list[Splitting]:
    candidates = splittings(modulus.form, modulus.n) if modulus.form and is_prime(q) else []
    return [splitting for splitting in candidates if q % splitting.order == 1]


def _tree(spec: RingSpec, possible: list[Splitting]) -> FactorTree:
    layers = len(possible[0].radices) if spec.layers is None else spec.layers
    splitting = next((each for each in possible if len(each.radices) == layers), None)
    if splitting is None:
        depths = sorted({len(each.radices) for each in possible})
        if layers < depths[0]:
            cause = (
                f"leaves base products of a degree above {LARGEST_BASE_DEGREE}, or too few residues to fill a vector"
            )
        else:
            cause = f"is not a depth that q = {spec.q} and n = {spec.n} allow: q - 1 or n lacks the factor for it"
        nearest = min(depths, key=lambda depth: abs(depth - layers))
        remedy = f"Write layers = {nearest}; the choices are {', '.join(map(str, depths))}."
        raise spec.error("layers", f"layers = {layers} {cause}", remedy)
    order = splitting.order
    root = smallest_root(spec.q, order) if spec.root is None else spec.root % spec.q
    if not has_order(root, order, spec.q):
        cause = f"root = {spec.root} does not have order {order} modulo {spec.q}, as {layers} layers need"
        raise spec.error("root", cause, f"Write root = {smallest_root(spec.q, order)}, or leave it out.")
    return FactorTree(spec.q, splitting, root)


def _check_keys(ring: Ring) -> None:
    spec = ring.spec
    if ring.tree is None and spec.root is not None:
        cause = f"q = {spec.q} has no transform modulo {ring.modulus.text(spec.n)}, so there is no root to choose"
        raise spec.error("root", cause, "Leave `root` out, or see `kernwright primes` for a q that has one.")
    for target in TARGETS if ring.tree else ():
        key, primes = ring.spec.tuning(target, "primes")
        if primes is not None:
            cause = f"q = {spec.q} has a transform of its own, and needs no auxiliary primes"
            raise spec.error(key, cause, f"Leave `{key}` out.")
        if (key := ring.spec.tuning(target, "layers")[0]) != "layers":
            cause = "here `layers` decides what ntt_export gives, so all targets must share it"
            raise spec.error(key, cause, "Write it as `layers`, outside the target's table.")


def _check_widths(ring: Ring) -> None:
    spec, widest = ring.spec, ring.field_bits - 1
    for width in (width for width in spec.compress if not 1 <= width <= widest):
        cause = f"a compress width of {width} is not between 1 and {widest}, the widths that lose bits of q = {spec.q}"
        instead = f"Use {min(max(width, 1), widest)}" if widest else "Leave `compress` out"
        raise spec.error("compress", cause, f"{instead}; `pack` and `unpack` keep all {widest + 1} bits.")
    if spec.small is not None and spec.small >= spec.q:
        raise spec.error(
            "small", f"small = {spec.small} is not below q", f"Write small = {spec.q - 1}, or leave it out."
        )


def _check_fields(ring: Ring) -> None:
    spec, widest = ring.spec, min(ring.lane_bits - 1, 30)
    for width in (width for width in spec.pack_bits or () if not 1 <= width <= widest):
        cause = f"a width of {width} is not between 1 and {widest}, which is what a coefficient of this ring holds"
        raise spec.error("pack_bits", cause, f"Use {min(max(width, 1), widest)}.")
    for a, b in (pair for pair in spec.pack_signed or () if min(pair) < 0 or not 0 < sum(pair) < 1 << widest):
        cause = f"[{a}, {b}] is not a pair a, b of at least 0 whose sum is between 1 and {(1 << widest) - 1}"
        raise spec.error("pack_signed", cause, "The pair [a, b] stands for the values from -a to b, as in [4, 4].")


def check_rounding(spec: Spec, key_of_d: str, q: int, d: int | None, gamma2: int | None) -> None:
    if d is not None and not 1 <= d < (bits := (q - 1).bit_length()):
        remedy = f"The nearest that works is {key_of_d} = {min(max(d, 1), bits - 1)}." if bits > 1 else "Leave it out."
        raise spec.error(key_of_d, f"{key_of_d} = {d} is not between 1 and {bits - 1}, the bits of q less one", remedy)
    if gamma2 is not None and (gamma2 < 1 or (q - 1) % (2 * gamma2) or 4 * gamma2 >= q):
        half = (q - 1) // 2 * (q % 2)
        divisors = [x for low in range(1, isqrt(half) + 1) if half % low == 0 for x in (low, half // low) if x < half]
        nearest = min(divisors, key=lambda divisor: abs(divisor - gamma2), default=None)
        remedy = f"The nearest that works is gamma2 = {nearest}." if nearest else "Choose an odd q of 5 or more."
        raise spec.error("gamma2", f"2 * gamma2 = {2 * gamma2} does not cut q - 1 = {q - 1} into equal parts", remedy)
