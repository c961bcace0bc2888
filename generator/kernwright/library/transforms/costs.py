"""A rough price of a product, to choose among transforms without planning each."""

from kernwright.arithmetic.factor_tree import Splitting
from kernwright.targets.target import Target


def product_cost(target: Target, splitting: Splitting, prime: int, lane_bits: int, primes: int = 1) -> float:
    """Of three transforms, the base product and one prime's share of recombining, in additions."""
    shape = target.shape(splitting.most_lanes * lane_bits).by_lane_bits[lane_bits]
    modular, degree, lanes = shape.modular(prime), splitting.base_degree, shape.lanes
    times = modular.times_price
    reducing = times * prime / modular.lane.high / 2
    layers = sum((times + 2) / 2 if radix == 2 else times + 7 / 3 for radix in splitting.radices)
    transform = layers + reducing * len(splitting.radices) + lanes.bit_length() + 1
    base = times * (2 - 1 / degree + 0.64 * degree)
    spilling = 1.2 if degree in (5, 7) and lanes > 1 else 1
    return (3 * transform + base + (primes + 1) / 2 * (times + 2)) * spilling * splitting.n / lanes
