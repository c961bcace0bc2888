"""The keys of a sampler."""

from typing import Annotated

from pydantic import BeforeValidator, Field, PlainSerializer

from kernwright.spec import values as spelled
from kernwright.spec.models import MOST_TABLE_ROWS, Number, NumberList, Spec, Word, within

MOST_SAMPLES = 16384


class SamplerSpec(Spec):
    family = "sampler"

    method: Annotated[Word, Field(examples=['"cbd"'])]
    n: Annotated[int, within(1, MOST_SAMPLES), Field(examples=[256])]
    bits: Number | None = None
    keep_bits: Number | None = None
    bound: Number | None = None
    modulo: Number | None = None
    subtract_from: Number | None = None
    eta: Number | None = None
    offset: Number | None = None
    weight: Number | None = None
    convention: Word | None = None
    table: Annotated[NumberList, PlainSerializer(lambda rows: list(map(str, rows)))] | None = None  # TOML stops at 2^63
    sigma: Annotated[str, BeforeValidator(spelled.decimal_within(0.2, 400))] | None = None
    depth: Annotated[int, within(1, MOST_TABLE_ROWS)] | None = None
    values: NumberList | None = None
    coeff_bits: Number | None = None
