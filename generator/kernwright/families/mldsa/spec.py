"""The keys of ML-DSA."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field, create_model

from kernwright.spec.models import HashingSpec, Keys, M4Options, NeonOptions, Number, Word, tuning_table, within

LARGEST_RANK = 16


class Tuning(Keys):
    memory: Word | None = None


class NeonTuning(Tuning, NeonOptions):
    pass


class M4Tuning(Tuning, M4Options):
    pass


class _Keys(Tuning, HashingSpec):
    family = "mldsa"

    scheme: Annotated[Word, Field(examples=['"ml-dsa"'])]
    q: Number = 8380417
    n: Number = 256
    k: Annotated[int, within(1, LARGEST_RANK), Field(examples=[6])]
    l: Annotated[int, within(1, LARGEST_RANK), Field(examples=[5])]  # noqa: E741
    eta: Annotated[int, within(1, 7), Field(examples=[4])]
    tau: Annotated[int, within(1, 64), Field(examples=[49])]
    gamma1: Annotated[Number, Field(examples=['"2^19"'])]
    gamma2: Annotated[Number, Field(examples=[261888])]
    omega: Annotated[int, within(1, 255), Field(examples=[55])]
    d: Number = 13
    c: Tuning = tuning_table()
    avx2: Tuning = tuning_table()
    avx512: Tuning = tuning_table()
    neon: NeonTuning = tuning_table()
    m4: M4Tuning = tuning_table()


if TYPE_CHECKING:
    _WithLambda = _Keys
else:  # no class statement can have a field of this name
    _lambda = Annotated[int, within(32, 512), Field(examples=[192])], ...
    _WithLambda = create_model("_WithLambda", __base__=_Keys, **{"lambda": _lambda})


class MlDsaSpec(_WithLambda):
    @property
    def strength(self) -> int:
        """The key `lambda`."""
        return int(getattr(self, "lambda"))
