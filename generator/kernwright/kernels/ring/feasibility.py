"""Whether a ring spec can be built, and if not, what would work."""

from kernwright.arithmetic.factor_tree import has_order, most_layers, smallest_root
from kernwright.arithmetic.primes import is_prime
from kernwright.spec.models import RingSpec

Q_LIMIT = 1 << 15
SMALLEST_N, LARGEST_N = 64, 4096
LARGEST_BASE_DEGREE = 8


def field_bits(q: int) -> int:
    return (q - 1).bit_length()


def resolve(spec: RingSpec) -> RingSpec:
    """The same spec with `layers` and `root` filled in."""
    _check_degree(spec)
    fewest = (spec.n // LARGEST_BASE_DEGREE).bit_length() - 1
    _check_q(spec, fewest)
    layers = _layers(spec, fewest)
    root = smallest_root(spec.q, layers) if spec.root is None else spec.root % spec.q
    if not has_order(root, layers, spec.q):
        cause = f"root = {spec.root} does not have order {2 << layers} modulo {spec.q}, as {layers} layers need"
        raise spec.error("root", cause, f"Write root = {smallest_root(spec.q, layers)}, or leave it out.")
    widest = field_bits(spec.q) - 1
    for width in spec.compress:
        if not 1 <= width <= widest:
            cause = (
                f"a compress width of {width} is not between 1 and {widest}, the widths that lose bits of q = {spec.q}"
            )
            remedy = f"Use {min(max(width, 1), widest)}; `pack` and `unpack` keep all {widest + 1} bits."
            raise spec.error("compress", cause, remedy)
    if spec.small is not None and spec.small >= spec.q:
        raise spec.error(
            "small", f"small = {spec.small} is not below q", f"Write small = {spec.q - 1}, or leave it out."
        )
    return spec.model_copy(update={"layers": layers, "root": root, "modulus": "x^n+1"})


def _check_degree(spec: RingSpec) -> None:
    sizes = [1 << bits for bits in range(SMALLEST_N.bit_length() - 1, LARGEST_N.bit_length())]
    if spec.n not in sizes:
        nearest = min(sizes, key=lambda size: abs(size - spec.n))
        cause = f"n = {spec.n} is not a power of two from {SMALLEST_N} to {LARGEST_N}"
        raise spec.error("n", cause, f"The nearest that works is n = {nearest}.")
    if spec.modulus not in ("x^n+1", f"x^{spec.n}+1", "1+x^n", f"1+x^{spec.n}"):
        cause = f"the modulus {spec.modulus} is not x^n+1 with n = {spec.n}, the only one that this release supports"
        raise spec.error("modulus", cause, f'Write modulus = "x^{spec.n}+1", or leave it out.')


def _check_q(spec: RingSpec, fewest_layers: int) -> None:
    q, order = spec.q, 2 << fewest_layers
    if q >= Q_LIMIT:
        cause = f"q = {q} is not below 2^15, the limit of 16-bit lanes"
    elif not is_prime(q):
        cause = f"q = {q} is not prime"
    elif q % order != 1:
        cause = f"q = {q} has no transform for n = {spec.n}: {order} must divide q - 1"
    else:
        return
    nearest = min(filter(is_prime, range(1, Q_LIMIT, order)), key=lambda prime: abs(prime - q))
    raise spec.error("q", cause, f"The nearest that works is q = {nearest}.")


def _layers(spec: RingSpec, fewest: int) -> int:
    complete = spec.n.bit_length() - 1
    most = min(most_layers(spec.q), complete)
    if spec.layers is None:
        return most
    if spec.layers < fewest:
        cause = f"layers = {spec.layers} leaves base products of a degree above {LARGEST_BASE_DEGREE}"
    elif spec.layers > most:
        reason = f"n = {spec.n} has only {most}" if most == complete else f"2^{most + 2} does not divide q - 1"
        cause = f"layers = {spec.layers} is more than q = {spec.q} and n = {spec.n} allow: {reason}"
    else:
        return spec.layers
    nearest = min(max(spec.layers, fewest), most)
    raise spec.error("layers", cause, f"Write layers = {nearest}; any from {fewest} to {most} works.")
