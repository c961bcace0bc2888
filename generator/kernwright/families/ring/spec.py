"""The keys of a ring."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from kernwright.spec import values as spelled
from kernwright.spec.models import Keys, M4Options, Number, NumberSet, TunedSpec, within

LARGEST_RANK = 64
MOST_MERGED_LAYERS = 4


class RingTuning(Keys):
    layers: Number | None = None
    merge: Annotated[int, within(1, MOST_MERGED_LAYERS)] | None = None
    primes: NumberSet | None = None


class RingM4(RingTuning, M4Options):
    pass


class RingSpec(RingTuning, TunedSpec[RingTuning, RingM4]):
    family = "ring"

    q: Annotated[Number, Field(examples=[3329])]
    n: Annotated[Number, Field(examples=[256])]
    modulus: Annotated[str, BeforeValidator(spelled.polynomial)] = "x^n+1"
    root: Number | None = None
    compress: NumberSet = ()
    rank: Annotated[int, within(1, LARGEST_RANK)] = 4
    small: Annotated[int, within(1, 1 << 30)] | None = None
    power2round: Number | None = None
    gamma2: Number | None = None
    pack_bits: NumberSet | None = None
    pack_signed: Annotated[tuple[tuple[int, int], ...], BeforeValidator(spelled.integer_pairs)] | None = None
