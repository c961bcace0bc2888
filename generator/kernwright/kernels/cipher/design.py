"""Plans a cipher for every target, and builds its kernels."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from kernwright.circuits.printing import c_statements
from kernwright.kernels.cipher import copies
from kernwright.kernels.cipher.contracts import kernel_contracts, public_contracts
from kernwright.kernels.cipher.counters import MASK_BYTES, emit_counters
from kernwright.kernels.cipher.definition import INTERLEAVES, STYLES, Definition, define, ratios
from kernwright.kernels.cipher.description import circuit_lines, describe, layout_lines
from kernwright.kernels.cipher.drift import emit_drift_keys, find_drift
from kernwright.kernels.cipher.keys import emit_keep_key
from kernwright.kernels.cipher.linear import applied
from kernwright.kernels.cipher.plan import Plan, plan_for, rounds_of, tuning_of
from kernwright.kernels.cipher.rounds import Round, carried_rows, emit_rounds
from kernwright.kernels.cipher.sboxes import circuits_for
from kernwright.kernels.cipher.slicing import emit_transposition
from kernwright.kernels.collection import Collection
from kernwright.kernels.design import Design, Macro, TargetCode, scratch_rows
from kernwright.kernels.published import borrowed_name_notices
from kernwright.spec.models import CipherSpec
from kernwright.targets.c.target import CALL_BYTES, GLUE_BYTES, wiped_bytes
from kernwright.targets.rows import Rows
from kernwright.targets.target import Target

_X86 = ("avx2", "avx512")
_LANE_BYTES = 16  # of the table in which the stream functions keep their places


def design_cipher(spec: CipherSpec, targets: Sequence[Target]) -> Design:
    cipher = define(spec)
    spec, plans = cipher.spec, {target.name: plan_for(cipher, target) for target in targets}
    code = {target.name: _build(cipher, plans[target.name], target) for target in targets}
    for name, each in code.items():
        each.choices["key_bytes"] = max(code[other].choices["round_keys_bytes"] for other in _beside(name, code))
    chosen = {
        name: getattr(spec, name).model_copy(update={"r": plan.layout.r, "interleave": plan.interleave})
        for name, plan in plans.items()
    }
    contracts = list(public_contracts(spec, max(each.choices["key_bytes"] for each in code.values())))
    macros = [
        Macro("BLOCK_BYTES", spec.block // 8, "of a block, an iv or a counter"),
        *[Macro("KEY_BYTES", (spec.key or 0) // 8, "what set_key reads")] * bool(spec.key),
        Macro("ROUNDS", spec.rounds, "one more round key follows the last"),
        Macro("ROUND_KEYS_BYTES", (spec.rounds + 1) * spec.block // 8, "what set_round_keys reads"),
        Macro("BATCH_BLOCKS", max(plan.batch_blocks for plan in plans.values()), "multiples of this waste no work"),
    ]
    title = f"A bitsliced {spec.block}-bit block cipher of {spec.rounds} rounds"
    glue = {}
    if spec.key_schedule:
        circuit = circuits_for(cipher.sbox, "avx2", "folded", None).forward
        glue["sbox"] = c_statements(circuit)
    notices = borrowed_name_notices(spec, _defining_keys)
    return Design(spec.model_copy(update=chosen), title, contracts, macros, code, glue=glue, notices=notices)


def _beside(target: str, targets: Iterable[str]) -> set[str]:
    """Those that one build holds with it, and that share the type of an expanded key."""
    return {"c", target, *(_X86 if target in _X86 else ())}.intersection(targets)


def _defining_keys(spec: CipherSpec) -> dict[str, Any]:
    return define(spec).spec.model_dump(include={"block", "rounds", "sbox", "key_schedule", "key", "linear"})


def cipher_sweep(spec: CipherSpec, target: Target) -> list[dict[str, Any]]:
    """Interleaving is left out once a single batch overflows the registers, where it only adds memory traffic."""
    cipher, registers = define(spec), scratch_rows(target.rows).shape.registers
    pinned = tuning_of(cipher, target.name, "circuit")
    has_pins = pinned not in (None, *STYLES) or tuning_of(cipher, target.name, "inverse_circuit")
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
        return -(-size // plan.unit_bytes)

    size, chunk = spec.block // 8, plan.chunk_units
    return {
        "set_key": 1 + units((spec.rounds + 2) * size),
        "set_round_keys": 1 + units(size),
        **dict.fromkeys(("ecb_encrypt", "ecb_decrypt"), chunk),
        "cbc_decrypt": 2 * chunk + units(size),
        "ctr_xor": chunk + 2 + units(MASK_BYTES * plan.chunk_blocks.bit_length() + size),
        **dict.fromkeys(("cbc_encrypt", "cbc_encrypt_streams", "ofb_xor_streams"), plan.interleave),
    }


def _build(cipher: Definition, plan: Plan, target: Target) -> TargetCode:
    spec, layout, chunk = cipher.spec, plan.layout, plan.chunk_units
    work, probe = _work_units(spec, plan), scratch_rows(target.rows)
    encryption, decryption = rounds_of(cipher, layout, plan.circuits, probe.shape)
    carried = carried_rows(probe.shape.registers, layout.rows * plan.interleave)
    spare = probe.shape.registers - carried if carried else 0
    if drift := find_drift(probe, layout, cipher.forward, cipher.backward, spec.rounds, spare):
        encryption = encryption._replace(shuffles=drift.forward)
        decryption = decryption._replace(shuffles=drift.backward)

    def rounds(rows: Rows, one_round: Round) -> str:
        scratch, most = scratch_rows(target.rows), chunk // plan.interleave
        return emit_rounds(rows, scratch, one_round, spec.rounds, plan.interleave, plan.key_row_bytes, most)

    builders: dict[str, Callable[[Rows], str | None]] = {
        "slice": partial(emit_transposition, layout=layout, most=chunk, undoes=False),
        "unslice": partial(emit_transposition, layout=layout, most=chunk, undoes=True),
        "unslice_xor": partial(emit_transposition, layout=layout, most=chunk, undoes=True, adds=True),
        "encrypt": partial(rounds, one_round=encryption),
        "decrypt": partial(rounds, one_round=decryption),
        "counters": partial(emit_counters, layout=layout, low_bits=plan.chunk_blocks.bit_length() - 1, most=chunk),
        "spread": partial(copies.emit_spread, count=layout.rows, block_bytes=spec.block // 8),
        "keep_key": lambda rows: emit_keep_key(
            rows, layout, cipher.backward, encryption.key_points, plan.key_row_bytes
        ),
        "keep_first_key": partial(copies.emit_keep_first_key, count=layout.rows, key_row_bytes=plan.key_row_bytes),
        "copy": partial(copies.emit_copy, count=layout.rows, most=chunk),
        "wipe": partial(copies.emit_wipe, count=layout.rows, most=max(work.values())),
    }
    if drift:
        builders["drift_keys"] = partial(
            emit_drift_keys, drift=drift, points=encryption.key_points, row_bytes=plan.key_row_bytes
        )
    collection = Collection(spec.prefix, target)
    for contract in kernel_contracts(spec, plan, max(work.values())):
        if contract.name in builders:
            collection.add_on_rows(contract, builders[contract.name])
    kernels = collection.kernels

    # Assembly wipes its own spills. What the glue and the C kernels leave is wiped once, at the end of a call.
    wiped = GLUE_BYTES + (max(map(wiped_bytes, kernels.values())) if target.name == "c" else 0)
    below = GLUE_BYTES + max(kernel.stack_bytes for kernel in kernels.values()) + 2 * CALL_BYTES
    stacks = {
        name: units * plan.unit_bytes + _LANE_BYTES * plan.batch_blocks * name.endswith("streams") + below
        for name, units in work.items()
    }
    complement = [plan.circuits.forward.output_xor >> 3 - bit % 4 & 1 for bit in range(spec.block)]
    folded = int("".join(map(str, applied(cipher.forward, complement))), 2).to_bytes(spec.block // 8, "big")
    glue = {"plan": plan, "work_units": work, "wiped_bytes": wiped, "folded": list(folded)}
    choices: dict[str, Any] = describe(spec, plan, kernels) | {"columns_drift": bool(drift)}
    collection.notes["slice"] += layout_lines(choices)
    collection.notes["encrypt"] += circuit_lines(choices["circuits"]["forward"])
    collection.notes["decrypt"] += circuit_lines(choices["circuits"]["inverse"])
    return collection.code(choices, stacks, glue)
