"""Plans a cipher for every target, and builds its kernels."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from kernwright.bundle.module import Macro, Module, TargetCode
from kernwright.circuits.printing import c_statements
from kernwright.families.cipher.build import copies
from kernwright.families.cipher.build.contracts import kernel_contracts, public_contracts
from kernwright.families.cipher.build.counters import MASK_BYTES, emit_counters
from kernwright.families.cipher.build.definition import INTERLEAVES, STYLES, Definition, define, ratios
from kernwright.families.cipher.build.description import circuit_lines, describe, layout_lines
from kernwright.families.cipher.build.drift import emit_drift_keys, find_drift
from kernwright.families.cipher.build.keys import emit_keep_key
from kernwright.families.cipher.build.linear import applied
from kernwright.families.cipher.build.plan import Plan, plan_for, rounds_of
from kernwright.families.cipher.build.rounds import carried_rows, emit_rounds
from kernwright.families.cipher.build.sboxes import circuits_for
from kernwright.families.cipher.build.slicing import emit_transposition
from kernwright.families.cipher.spec import CipherSpec
from kernwright.library.published import borrowed_name_notices
from kernwright.library.translation_unit import Builder, TranslationUnit
from kernwright.targets.target import CALL_BYTES, GLUE_BYTES, Target

_LANE_BYTES = 16  # of the table in which the stream functions keep their places


@dataclass(frozen=True)
class GluePlan:
    plan: Plan
    work_units: dict[str, int]
    wiped_bytes: int
    folded: list[int]  # the bytes that each later round key absorbs


def link_cipher(cipher: Definition, code: dict[str, TargetCode]) -> Module:
    spec, plans = cipher.spec, {name: each.glue.plan for name, each in code.items()}
    for each in code.values():  # the targets that one build holds share the type of an expanded key
        beside = (other for other in code.values() if other.target.cpu in ("", each.target.cpu))
        each.choices["key_bytes"] = max(other.choices["round_keys_bytes"] for other in beside)
        each.choices["key_words"] = each.choices["key_bytes"] // 8
    chosen = {
        name: getattr(spec, name).model_copy(update={"r": plan.layout.r, "interleave": plan.interleave})
        for name, plan in plans.items()
    }
    contracts = list(public_contracts(spec, max(each.choices["key_bytes"] for each in code.values())))
    macros = [
        Macro("BLOCK_BYTES", spec.block // 8, "of a block, an iv or a counter"),
        *([Macro("KEY_BYTES", spec.key // 8, "what set_key reads")] if spec.key else []),
        Macro("ROUNDS", spec.rounds, "one more round key follows the last"),
        Macro("ROUND_KEYS_BYTES", (spec.rounds + 1) * spec.block // 8, "what set_round_keys reads"),
        Macro("BATCH_BLOCKS", max(plan.batch.blocks for plan in plans.values()), "multiples of this waste no work"),
    ]
    title = f"A bitsliced {spec.block}-bit block cipher of {spec.rounds} rounds"
    sbox = c_statements(circuits_for(cipher.sbox, "avx2", "folded", None).forward) if spec.key_schedule else None
    notices = borrowed_name_notices(spec, _defining_keys)
    return Module(spec.model_copy(update=chosen), title, contracts, macros, code, glue=sbox, notices=notices)


def _defining_keys(spec: CipherSpec) -> dict[str, Any]:
    return define(spec).spec.model_dump(include={"block", "rounds", "sbox", "key_schedule", "key", "linear"})


def cipher_sweep(spec: CipherSpec, target: Target) -> list[dict[str, Any]]:
    """Interleaving is left out once a single batch overflows the registers, where it only adds memory traffic."""
    cipher, registers = define(spec), target.shape().registers
    pinned = cipher.spec.tuning(target.name, "circuit")[1]
    has_pins = pinned not in (None, *STYLES) or cipher.spec.tuning(target.name, "inverse_circuit")[1]
    return [
        {"r": r, "interleave": interleave, "circuit": circuit}
        for r in ratios(spec.block)
        for interleave in INTERLEAVES
        if interleave == 1 or spec.block // r * interleave <= 2 * registers
        for circuit in ([pinned or "folded"] if has_pins else STYLES)
    ]


def _work_units(spec: CipherSpec, plan: Plan) -> dict[str, int]:
    """The work area that each function keeps on its stack."""

    def units(size: int) -> int:
        return -(-size // plan.unit.bytes)

    size, chunk = spec.block // 8, plan.chunk_units
    return {
        "set_key": 1 + units((spec.rounds + 2) * size),
        "set_round_keys": 1 + units(size),
        **dict.fromkeys(("ecb_encrypt", "ecb_decrypt"), chunk),
        "cbc_decrypt": 2 * chunk + units(size),
        "ctr_xor": chunk + 2 + units(MASK_BYTES * plan.chunk.blocks.bit_length() + size),
        **dict.fromkeys(("cbc_encrypt", "cbc_encrypt_streams", "ofb_xor_streams"), plan.interleave),
    }


def build_cipher(cipher: Definition, target: Target) -> TargetCode:
    spec, plan, shape = cipher.spec, plan_for(cipher, target), target.shape()
    layout, work = plan.layout, _work_units(spec, plan)
    encryption, decryption = rounds_of(cipher, layout, plan.circuits, shape)
    carried = carried_rows(shape.registers, layout.rows * plan.interleave)
    spare = shape.registers - carried if carried else 0
    if drift := find_drift(shape, layout, cipher.forward, cipher.backward, spec.rounds, spare):
        encryption = encryption._replace(shuffles=drift.forward)
        decryption = decryption._replace(shuffles=drift.backward)

    rounds = partial(
        emit_rounds, target=target, rounds=spec.rounds, interleave=plan.interleave, key_row_bytes=plan.key_row_bytes
    )
    builders: dict[str, Builder] = {
        "slice": partial(emit_transposition, layout=layout, undoes=False),
        "unslice": partial(emit_transposition, layout=layout, undoes=True),
        "unslice_xor": partial(emit_transposition, layout=layout, undoes=True, adds=True),
        "encrypt": partial(rounds, one_round=encryption),
        "decrypt": partial(rounds, one_round=decryption),
        "counters": partial(emit_counters, layout=layout, low_bits=plan.chunk.log2_blocks),
        "spread": partial(copies.emit_spread, count=layout.rows, block_bytes=spec.block // 8),
        "keep_key": lambda k: emit_keep_key(k, layout, cipher.backward, encryption.key_points, plan.key_row_bytes),
        "keep_first_key": partial(copies.emit_keep_first_key, count=layout.rows, key_row_bytes=plan.key_row_bytes),
        "copy": partial(copies.emit_copy, count=layout.rows),
        "wipe": partial(copies.emit_wipe, count=layout.rows),
    }
    if drift:
        builders["drift_keys"] = partial(
            emit_drift_keys, drift=drift, points=encryption.key_points, row_bytes=plan.key_row_bytes
        )
    unit = TranslationUnit(spec.prefix, target)
    for contract in kernel_contracts(spec, plan, max(work.values())):
        if contract.name in builders:
            unit.add(contract, builders[contract.name], reorders=True)
    kernels = unit.kernels

    # Assembly wipes its own spills. What the glue and the C kernels leave is wiped once, at the end of a call.
    wiped = GLUE_BYTES + max(kernel.unwiped_bytes for kernel in kernels.values())
    below = GLUE_BYTES + max(kernel.stack_bytes for kernel in kernels.values()) + 2 * CALL_BYTES
    stacks = {
        name: units * plan.unit.bytes + (_LANE_BYTES * plan.batch.blocks if name.endswith("streams") else 0) + below
        for name, units in work.items()
    }
    complement = [plan.circuits.forward.output_xor >> 3 - bit % 4 & 1 for bit in range(spec.block)]
    folded = int("".join(map(str, applied(cipher.forward, complement))), 2).to_bytes(spec.block // 8, "big")
    choices: dict[str, Any] = describe(spec, plan, kernels) | {"columns_drift": bool(drift)}
    unit.notes["slice"] += layout_lines(choices)
    unit.notes["encrypt"] += circuit_lines(choices["circuits"]["forward"])
    unit.notes["decrypt"] += circuit_lines(choices["circuits"]["inverse"])
    return unit.code(choices, stacks, glue=GluePlan(plan, work, wiped, list(folded)))
