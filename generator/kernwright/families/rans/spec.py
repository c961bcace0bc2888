"""The keys of an rANS coder."""

from typing import Annotated

from pydantic import Field

from kernwright.spec.models import (
    Number,
    NumberList,
    Spec,
)


class RansSpec(Spec):
    family = "rans"

    frequencies: Annotated[NumberList, Field(examples=["[10, 4, 2]"])]
    streams: Number = 1
