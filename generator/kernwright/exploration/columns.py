"""The tables of one target's variants, for the terminal and the page."""

from collections.abc import Sequence

from kernwright.exploration.variants import Variant

Table = tuple[list[str], list[list[str | int | float]]]  # headers and rows


def ranking_of(variants: Sequence[Variant]) -> Table:
    """A column that no variant has a figure for is left out."""
    how = next((variant.cycles_are for variant in variants if variant.cycles_are), "")
    records = [
        {
            "rank": variant.rank,
            "variant": variant.label,
            "check": variant.status,
            f"cycles/byte, {how}": variant.cycles_per_byte,
            f"cycles, {how}": None if variant.cycles_per_byte else variant.cycles_per_call,
            "ns": None if variant.cycles_are == "measured" else variant.nanoseconds_per_call,
            "blocks/call": variant.blocks_per_call,
            "spills": variant.spills,
            "code bytes": variant.code_bytes,
        }
        for variant in variants
    ]
    headers = [key for key in records[0] if any(record[key] is not None for record in records)]
    return headers, [["" if (cell := record[key]) is None else cell for key in headers] for record in records]


def stages_of(variants: Sequence[Variant]) -> Table:
    """A cipher's instructions per block; no rows for another kind. Ranks stand for variants, to fit 80 columns."""
    stages = next((list(counts) for variant in variants for counts in variant.per_block.values()), [])
    return ["rank", "kind", *stages], [
        [variant.rank or variant.label, kind, *(float(counts[stage]) for stage in stages)]
        for variant in variants
        for kind, counts in variant.per_block.items()
    ]


def notes_on(variants: Sequence[Variant]) -> list[str]:
    is_measured = any(variant.cycles_are == "measured" for variant in variants)
    notes = ["Measured cycles are ticks of the time-stamp counter."] if is_measured else []
    notes += ["There is no tuning key to sweep here; --vary takes any key."] if not variants[0].settings else []
    return notes + list(dict.fromkeys(f"{v.status}: {v.reason}" for v in variants if v.reason))
