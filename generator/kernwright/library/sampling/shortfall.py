"""The chance that a rejection sampler runs out of candidates."""

from math import exp, fsum, lgamma, log

SHORTFALL_CHANCE = 0.01  # with which a polynomial may need more than is squeezed in advance


def shortfall_chance(wanted: int, tries: int, kept: float) -> float:
    """That fewer than `wanted` of so many tries succeed, each with the chance `kept`."""

    def log_chance(hits: int) -> float:
        log_choices = lgamma(tries + 1) - lgamma(hits + 1) - lgamma(tries - hits + 1)
        return log_choices + hits * log(kept) + (tries - hits) * log(1 - kept)

    return fsum(exp(log_chance(hits)) for hits in range(min(wanted, tries + 1)))
