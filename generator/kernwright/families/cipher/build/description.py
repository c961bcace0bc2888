"""A cipher's plans as plain data and as text."""

from collections.abc import Mapping
from typing import Any

from kernwright.circuits.printing import as_lines
from kernwright.families.cipher.build.plan import Plan
from kernwright.families.cipher.build.rounds import KEY, LINEAR, SBOX, TRANSPOSITION
from kernwright.families.cipher.spec import CipherSpec
from kernwright.targets.target import Compiled

_OTHER = "other"  # loop control, moves, spills, and rows that wait in memory
_ROWS_DRAWN = 32


def describe(spec: CipherSpec, plan: Plan, kernels: Mapping[str, Compiled]) -> dict[str, Any]:
    layout = plan.layout
    circuits = {
        name: {"gates": len(circuit.gates), "depth": circuit.depth, "listing": as_lines(circuit)}
        for name, circuit in plan.circuits._asdict().items()
    }
    return {
        "r": layout.r,
        "interleave": plan.interleave,
        "register_bits": layout.width,
        "blocks_per_call": plan.batch.blocks,
        "round_keys_bytes": (spec.rounds + 1) * plan.round_key_bytes,
        "layout": [list(bits.values()) for bits in layout.state_bits],
        "column_bits": sorted(layout.columns),
        "exchanges": [1 << exchange.position_bit for exchange in layout.exchanges],
        "circuits": circuits,
        "folded_complement": plan.circuits.forward.output_xor,
        "model_cycles_per_block": {str(r): cycles for r, cycles in plan.costs.items()},
        "per_block": {way: _per_block(plan, kernels, way) for way in ("encrypt", "decrypt")},
    }


def _per_block(plan: Plan, kernels: Mapping[str, Compiled], way: str) -> dict[str, dict[str, float]]:
    """Of ECB, in its three kernels."""
    stages = (TRANSPOSITION, KEY, SBOX, LINEAR, _OTHER)
    totals = {kind: dict.fromkeys((*stages, "total"), 0) for kind in ("arithmetic", "memory")}
    for name in ("slice", way, "unslice"):
        for stage, counts in kernels[name].profile.items():
            for kind, count in zip(totals.values(), counts, strict=True):
                kind[TRANSPOSITION if name != way else stage or _OTHER] += count
                kind["total"] += count
    return {
        kind: {stage: round(n / plan.chunk.blocks, 2) for stage, n in each.items()} for kind, each in totals.items()
    }


def layout_lines(choices: Mapping[str, Any]) -> list[str]:
    rows, blocks = choices["layout"], choices["register_bits"] // choices["r"]
    lines = [f"Each register holds these state bits of {blocks} blocks, from its low end; bit 0 is the top of byte 0."]
    shown = range(len(rows)) if len(rows) <= _ROWS_DRAWN else [*range(_ROWS_DRAWN // 2), -1, len(rows) - 1]
    return lines + [
        "  ..." if row < 0 else f"  row {row:3} |{''.join(f' {bit:3}' for bit in rows[row])} |" for row in shown
    ]


def circuit_lines(circuit: Mapping[str, Any]) -> list[str]:
    listing = circuit["listing"]
    return ["The S-box's circuit:", *(f"  {'; '.join(listing[at : at + 4])}" for at in range(0, len(listing), 4))]


def explanation(choices: Mapping[str, Any]) -> list[str]:
    model = ", ".join(f"{cycles} at r = {r}" for r, cycles in choices["model_cycles_per_block"].items())
    drifting = ["Between rounds the columns drift, which saves the round's commonest last shuffle."]
    lines = [
        f"r = {choices['r']}, interleave = {choices['interleave']}: {choices['blocks_per_call']} blocks per call.",
        f"Cycles per block by the cost model, which also favours few rows: {model}.",
        *layout_lines(choices),
        *(drifting if choices["columns_drift"] else []),
        f"Transposition: exchanges at distances of {', '.join(map(str, choices['exchanges']))} bits.",
        f"An expanded key has {choices['key_bytes']} bytes, enough for each target of its CPU; this one's round keys "
        f"fill {choices['round_keys_bytes']}. They absorb the complement {choices['folded_complement']:#x}.",
    ]
    for name, circuit in choices["circuits"].items():
        lines += [
            f"S-box, {name}: {circuit['gates']} gates at depth {circuit['depth']}",
            f"  {'; '.join(circuit['listing'])}",
        ]
    for way, kinds in choices["per_block"].items():
        for kind, stages in kinds.items():
            lines.append(f"To {way} a block, {kind}: {', '.join(f'{stage} {n:g}' for stage, n in stages.items())}")
    return lines
