"""The KEM that a spec describes; or why there is none, and what would work."""

from dataclasses import dataclass
from operator import attrgetter

from kernwright.arithmetic.factor_tree import FactorTree, splittings
from kernwright.arithmetic.primes import primes_with_root
from kernwright.families.kem.scheme import Scheme, scheme_of
from kernwright.families.kem.spec import KemSpec
from kernwright.families.ring.build.definition import LARGEST_N, LARGEST_Q, Ring, define
from kernwright.families.ring.spec import RingSpec
from kernwright.lang.procedures import VALUE_BYTES
from kernwright.spec.values import suggestion

MESSAGE_BITS = 8 * VALUE_BYTES
_LARGEST_DIMENSION = 32768  # of the lattice: 32 times ML-KEM-1024's
_HASHES = {"aigis-enc": ("shake", "sm3"), "ml-kem": ("shake",)}


@dataclass(frozen=True)
class Kem:
    spec: KemSpec  # with `layers` and `root` filled in
    ring: Ring
    tree: FactorTree
    scheme: Scheme

    @property
    def is_aigis(self) -> bool:
        return self.spec.scheme == "aigis-enc"

    @property
    def sizes(self) -> dict[str, int]:
        return {x.root: x.size for x in attrgetter("pk", "sk", "ct", "ss")(self.scheme)}


def define_kem(spec: KemSpec) -> Kem:
    spec = _with_known_words(spec)
    if spec.n % MESSAGE_BITS or not 0 < spec.n <= LARGEST_N or not splittings("negacyclic", spec.n):
        sizes = (n for n in range(MESSAGE_BITS, LARGEST_N + 1, MESSAGE_BITS) if splittings("negacyclic", n))
        cause = (
            f"n = {spec.n} is not a multiple of {MESSAGE_BITS}, the bits of a message, for which x^n+1 has a transform"
        )
        raise spec.error("n", cause, f"The nearest that works is n = {min(sizes, key=lambda n: abs(n - spec.n))}.")
    if spec.rank * spec.n > _LARGEST_DIMENSION:
        cause = f"rank * n = {spec.rank * spec.n} is above {_LARGEST_DIMENSION}"
        raise spec.error("rank", cause, f"The nearest that works is rank = {_LARGEST_DIMENSION // spec.n}.")
    deepest = define(spec.derived(RingSpec, q=spec.q if 2 <= spec.q <= LARGEST_Q else 2, n=spec.n))
    if deepest.tree is None:
        cause = f"q = {spec.q} has no transform for n = {spec.n}, and the scheme's matrix and keys are defined in one"
        raise spec.error(
            "q", cause, f"The nearest that works is q = {_nearest_prime(spec)}; `kernwright primes` lists more."
        )
    keys = {"q": spec.q, "n": spec.n, "rank": spec.rank, "layers": spec.layers}
    ring = define(spec.derived(RingSpec, **keys, root=spec.root))
    assert ring.tree
    if spec.root is None:  # fewer layers cut the deepest transform short, as in the papers
        cut, rest = divmod(deepest.tree.splitting.order, ring.tree.splitting.order)
        ring = ring if rest else define(spec.derived(RingSpec, **keys, root=pow(deepest.tree.root, cut, spec.q)))
    assert ring.tree
    _check_widths(spec, ring.field_bits - 1)
    spec = spec.model_copy(update={"layers": ring.spec.layers, "root": ring.spec.root})
    return Kem(spec, ring, ring.tree, scheme_of(spec))


def _with_known_words(spec: KemSpec) -> KemSpec:
    bare = {name.replace("-", ""): name for name in _HASHES}
    if (scheme := bare.get("".join(filter(str.isalnum, spec.scheme)))) is None:
        raise spec.error(
            "scheme", f"unknown scheme {spec.scheme[:40]!r}", suggestion(spec.scheme, [*_HASHES, "lizarmong"])
        )
    if spec.hash not in _HASHES[scheme]:
        raise spec.error("hash", f"{scheme} has no hash {spec.hash[:40]!r}", suggestion(spec.hash, _HASHES[scheme]))
    if scheme == "ml-kem" and spec.d_t is not None:
        raise spec.error("d_t", "ml-kem does not compress its public key", "Remove `d_t`.")
    if scheme == "aigis-enc" and spec.d_t is None:
        raise spec.error("scheme", "aigis-enc needs the key `d_t`, its public key's width", "For example, d_t = 10.")
    return spec.model_copy(update={"scheme": scheme})


def _nearest_prime(spec: KemSpec) -> int:
    near: list[int] = []
    for order in (splitting.order for splitting in splittings("negacyclic", spec.n)):
        low, high = max(min(spec.q, LARGEST_Q) - 64 * order, 2), min(spec.q + 64 * order, LARGEST_Q)
        near += [*primes_with_root(order, low, high), next(primes_with_root(order, 2, LARGEST_Q))]
    return min(near, key=lambda prime: abs(prime - spec.q))


def _check_widths(spec: KemSpec, widest: int) -> None:
    for key in ("d_t", "d_u", "d_v"):
        if (width := getattr(spec, key)) is not None and not 1 <= width <= widest:
            cause = f"{key} = {width} is not between 1 and {widest}, the widths that lose bits of q = {spec.q}"
            raise spec.error(key, cause, f"The nearest that works is {key} = {min(max(width, 1), widest)}.")
