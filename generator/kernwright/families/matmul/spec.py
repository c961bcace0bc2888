"""The keys of a matrix product."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from kernwright.spec import values as spelled
from kernwright.spec.models import Keys, M4Options, TunedSpec, within


class MatmulTuning(Keys):
    strassen: Annotated[int, BeforeValidator(spelled.zero_or_one)] | None = None


class MatmulM4(MatmulTuning, M4Options):
    pass


_Dimension = Annotated[int, within(1, 16384), Field(examples=[64])]


class MatmulSpec(MatmulTuning, TunedSpec[MatmulTuning, MatmulM4]):
    family = "matmul"

    m: _Dimension
    k: _Dimension
    n: _Dimension
    bits: Annotated[int, within(1, 32), Field(examples=[16])]
