"""The keys of a sampling accelerator."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, ValidationInfo

from kernwright.errors import InputError, SpecError
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.spec import values as spelled
from kernwright.spec.load import load_part, spec_from_tables
from kernwright.spec.models import Flag, M4Options, Source, Spec

LANE_COUNTS = (8, 16, 32, 64, 128)
MOST_MODES = 255


def _lane_count(value: object) -> int:
    if (lanes := spelled.integer(value)) not in LANE_COUNTS:
        nearest = min(LANE_COUNTS, key=lambda each: abs(each - lanes))
        raise spelled.BadValueError(f"is {spelled.show(lanes)}, not 8, 16, 32, 64 or 128", f"The nearest is {nearest}.")
    return lanes


def _mode(number: int, given: object, source: Source) -> SamplerSpec:
    """Reads a table of a sampler's keys, a path beside the spec, or a shipped name."""
    if not isinstance(given, str | dict):
        remedy = 'Name a shipped sampler or a file, as in modes = ["mlkem-cbd-eta2", "noise.toml"].'
        raise spelled.BadValueError(f"has {spelled.show(given)} as mode {number}", remedy)
    if isinstance(given, dict) and str(kind := given.get("kind", "sampler")).strip().lower() != "sampler":
        raise source.error("modes", f"mode {number} is no sampler: its kind is {spelled.show(kind)}", "Remove `kind`.")
    try:
        if isinstance(given, dict):
            keys, place = {"kind": "sampler"} | given, source.part("modes", f"mode {number}")
            mode = spec_from_tables(keys, place, default_name=f"mode-{number}")
        else:
            mode = load_part(given, source, "modes")
    except SpecError:
        raise
    except InputError as error:
        cause, _, remedy = str(error).partition("\n  ")
        raise source.error("modes", f"mode {number}: {cause}", remedy) from None
    if not isinstance(mode, SamplerSpec):
        cause = f"mode {number}, {mode.name}, is no sampler: its kind is {mode.kind}"
        raise source.error("modes", cause, "`kernwright list` shows the shipped samplers.")
    return mode


def _modes(value: object, info: ValidationInfo) -> tuple[SamplerSpec, ...]:
    assert isinstance(info.context, Source)
    if isinstance(value, str):
        value = [name for name in value.split(",") if name.strip()]
    return tuple(_mode(number, given, info.context) for number, given in enumerate(spelled.listed(value, MOST_MODES)))


def _tables(modes: tuple[SamplerSpec, ...]) -> list[dict[str, Any]]:
    """A bundle records its modes whole, so that its spec needs no other file."""
    of_bundles = Spec.model_fields.keys() - {"name"}
    return [mode.model_dump(mode="json", exclude_none=True, exclude=of_bundles) for mode in modes]


class AcceleratorSpec(Spec):
    family = "accelerator"

    m4: M4Options = Field(M4Options(), exclude=True)
    lanes: Annotated[int, BeforeValidator(_lane_count)] = 64
    programmable: Flag = False
    modes: Annotated[tuple[SamplerSpec, ...], BeforeValidator(_modes), PlainSerializer(_tables)] = ()
