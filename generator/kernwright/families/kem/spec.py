"""The keys of ML-KEM and Aigis-enc."""

from typing import Annotated

from pydantic import Field

from kernwright.families.ring.spec import LARGEST_RANK
from kernwright.spec.models import FallibleSpec, Number, Word, within


class KemSpec(FallibleSpec):
    family = "kem"

    scheme: Annotated[Word, Field(examples=['"ml-kem"'])]
    q: Annotated[Number, Field(examples=[3329])]
    n: Number = 256
    rank: Annotated[int, within(1, LARGEST_RANK), Field(examples=[3])]
    eta_s: Annotated[int, within(1, 16), Field(examples=[2])]
    eta_e: Annotated[int, within(1, 16), Field(examples=[2])]
    d_t: Number | None = None
    d_u: Annotated[Number, Field(examples=[10])]
    d_v: Annotated[Number, Field(examples=[4])]
    layers: Number | None = None
    root: Number | None = None
    hash: Word = "shake"
