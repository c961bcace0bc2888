"""What a family contributes to `prove`."""

from collections.abc import Callable, Mapping

from kernwright.contracts import Contract
from kernwright.proofs.forms import Bounds
from kernwright.proofs.report import ClaimError, UndecidedError

CONGRUENT = "no lane overflows, outputs are in range, and they are the specified map modulo q"
EXACT = "the result is exactly the specified one"


class Claims:
    """Each proof returns in words what it showed, or raises `ClaimError` or `UndecidedError`."""

    def prove(self, contract: Contract) -> str:
        """Proves one kernel."""
        raise UndecidedError("no proof covers this family")

    def prove_calls(self, contract: Contract) -> str:
        """Proves glue that only calls kernels, all of which are proved."""
        raise UndecidedError("no proof covers this family")

    def prove_procedure(self, contract: Contract) -> tuple[str, set[str]]:
        """Proves C that does more than call kernels. It also returns the kernels on which that rests."""
        raise UndecidedError("it is C around the kernels")

    def about_the_whole(self) -> Mapping[str, Callable[[], str]]:
        """Returns, by name, the proofs that belong to no single function."""
        return {}


def must_fit(given: Bounds, taken: Bounds, giver: str, taker: str) -> None:
    if given[0] < taken[0] or given[1] > taken[1]:
        raise ClaimError(f"{giver} gives {list(given)}, and {taker} takes only {list(taken)}", None)
