"""The table of variants, for the terminal and the page."""

from collections.abc import Sequence

from kernwright.exploration.variants import Variant

Cell = str | int | float


def _stages(variant: Variant, kind: str) -> str:
    stages = dict(variant.per_block[kind])
    return f"{stages.pop('total'):.1f} = {' + '.join(f'{count:.1f}' for count in stages.values())}"


def table_of(variants: Sequence[Variant]) -> tuple[list[str], list[list[Cell]], list[str]]:
    """Headers, rows and notes, for one target. A column that no variant has a figure for is left out."""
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
            **{f"{kind}/block": _stages(variant, kind) for kind in variant.per_block},
            "spills": variant.spills,
            "code bytes": variant.code_bytes,
        }
        for variant in variants
    ]
    headers = [key for key in max(records, key=len) if any(record.get(key) is not None for record in records)]
    rows = [["" if (cell := record.get(key)) is None else cell for key in headers] for record in records]
    stages = next((list(variant.per_block["memory"])[:-1] for variant in variants if variant.per_block), [])
    notes = [f"Instructions per block: total = {' + '.join(stages)}."] * bool(stages)
    notes += ["Measured cycles are ticks of the time-stamp counter."] * (how == "measured")
    return headers, rows, notes + list(dict.fromkeys(f"{v.status}: {v.reason}" for v in variants if v.reason))
