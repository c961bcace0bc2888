"""The keys of LizarMong."""

from typing import Annotated

from pydantic import Field

from kernwright.spec.models import (
    Chance,
    FallibleSpec,
    Flag,
    Number,
    Word,
)


class LizarMongSpec(FallibleSpec):
    family = "lizarmong"

    scheme: Word
    n: Annotated[Number, Field(examples=[512])]
    weight: Number = 128
    p: Number = 64
    k: Number = 16
    variant: Word = "reference"
    constant_time: Flag = True
    layers: Number | None = None
    max_failure: Chance = "2^-20"  # which the two published sets meet
