"""The keys of a cipher."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from kernwright.spec import values as spelled
from kernwright.spec.models import (
    Keys,
    M4Options,
    Number,
    TunedSpec,
    Word,
    within,
)

MOST_ROUNDS = 128


class CipherTuning(Keys):
    r: Number | None = None
    interleave: Number | None = None
    circuit: Any = None
    inverse_circuit: Any = None


class CipherM4(CipherTuning, M4Options):
    pass


class CipherSpec(CipherTuning, TunedSpec[CipherTuning, CipherM4]):
    family = "cipher"

    block: Annotated[Number, Field(examples=[128])]
    rounds: Annotated[int, within(1, MOST_ROUNDS), Field(examples=[16])]
    sbox: Annotated[Any, Field(examples=['"749cbad8fe160325"'])]
    key_schedule: Word | None = None
    key: Number | None = None
    linear: Annotated[tuple[Any, ...], BeforeValidator(spelled.listed), Field(examples=["[{ bits = [...] }]"])]
