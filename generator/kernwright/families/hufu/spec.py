"""The keys of HuFu."""

from typing import Annotated

from pydantic import Field

from kernwright.spec.models import (
    HashingSpec,
    Word,
    within,
)


class HufuSpec(HashingSpec):
    family = "hufu"

    scheme: Annotated[Word, Field(examples=['"hufu"'])]
    m: Annotated[int, within(16, 4096), Field(examples=[736])]
    n: Annotated[int, within(16, 4096), Field(examples=[848])]
    bits: Annotated[int, within(16, 17)] = 16
    xof: Word = "shake256"
    encoding: Word = "v1.0"
