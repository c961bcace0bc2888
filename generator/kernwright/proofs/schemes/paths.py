"""The decisions of one run: which tests failed, and which candidates were accepted."""

import random
from collections.abc import Hashable, Iterable
from typing import Any

from kernwright.machine.terms import Term
from kernwright.proofs.report import ClaimError
from kernwright.proofs.schemes.algebra import Reasons, Residue

_SCARCITY = 0.7


class Path:
    """The first test that has not failed in an earlier run fails. No other does, since that could hide it."""

    def __init__(self, tried: set[Hashable], is_scarce: bool) -> None:
        """If candidates are scarce, so many are rejected that what was squeezed in advance runs out."""
        self._tried, self._is_scarce, self._random = tried, is_scarce, random.Random(is_scarce)
        self._accepted: dict[tuple[Term, int], bool] = {}
        self.has_failed = False
        self._false: set[Hashable] = set()
        self._failed: list[Reasons] = []
        self.below: dict[Residue, int] = {}  # what a passed test has shown a magnitude to be below

    def accepts(self, candidate: Term, bound: int) -> bool:
        if candidate.is_constant:
            return candidate.known < bound
        if (key := (candidate, bound)) not in self._accepted:
            chance = bound / (1 << candidate.width) * (_SCARCITY if self._is_scarce else 1)
            self._accepted[key] = bound >> candidate.width > 0 or self._random.random() < chance
        return self._accepted[key]

    def has_accepted(self, candidate: Term, bound: int) -> bool:
        return self._accepted.get((candidate, bound), False)

    def accepted(self, candidates: Iterable[Term], bound: int) -> Iterable[Term]:
        return (x for x in candidates if self.accepts(x, bound))

    def decide(self, reasons: Reasons, place: Hashable) -> bool:
        """For the code."""
        if (known := self._known(reasons)) is not None:
            return known
        if not self.has_failed and place not in self._tried:
            self.has_failed = True
            self._tried.add(place)
            self._failed.append(reasons)
            return True
        self.assume_false(reasons)
        return False

    def assume_false(self, reasons: Reasons) -> None:
        self._false |= reasons
        bounded: list[Any] = [each for each in reasons if isinstance(each, tuple) and each[0] == "magnitude"]
        for _, residue, bound in bounded:
            self.below[residue] = min(bound, self.below.get(residue, bound))

    def assume_true(self, reasons: Reasons) -> None:
        self._failed.append(reasons)

    def holds(self, reasons: Reasons, test: str) -> bool:
        """For the standard, which may ask only what the code has found out."""
        if (known := self._known(reasons)) is None:
            raise ClaimError(f"it does not test, as the standard does, whether {test}", None)
        return known

    def _known(self, reasons: Reasons) -> bool | None:
        return True if any(each <= reasons for each in self._failed) else False if reasons <= self._false else None
