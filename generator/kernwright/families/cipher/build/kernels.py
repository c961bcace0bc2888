"""Builds the kernels of a target's engines."""

from collections.abc import Sequence
from functools import partial

from kernwright.contracts import Contract
from kernwright.families.cipher.build import copies
from kernwright.families.cipher.build.contracts import direct_contracts, schedule_contract, sliced_contracts
from kernwright.families.cipher.build.counters import emit_counters
from kernwright.families.cipher.build.definition import Definition
from kernwright.families.cipher.build.emission import Emitter
from kernwright.families.cipher.build.engine import Design, Engine
from kernwright.families.cipher.build.graphs import circuits_for
from kernwright.families.cipher.build.key_setup import KeyBits, can_fuse, fused_tape, key_rows_tape, round_keys_tape
from kernwright.families.cipher.build.layout import Sliced
from kernwright.families.cipher.build.plan import Plan
from kernwright.families.cipher.build.slicing import emit_transposition
from kernwright.families.cipher.build.tape import Step
from kernwright.lang.kernel import Kernel
from kernwright.library.translation_unit import Builder, TranslationUnit
from kernwright.targets.target import Compiled, Target


def _key_bits(cipher: Definition) -> KeyBits:
    return KeyBits(1 + (cipher.spec.tweak or 0), cipher.key_widths)


def _method(design: Design) -> str:
    method = f"{design.layout.rows * design.interleave} rows of {design.layout.r} columns."
    method += " A shuffle looks up each nibble's S-box." if design.layout.has_cells else ""
    method += " The columns drift from round to round, and the keys are stored to match." if design.drift else ""
    return f"{method} The keys absorb any complement that an S-box's circuit leaves out."


def _straight(k: Kernel, steps: Sequence[Step], span: int, method: str = "") -> str:
    Emitter(k, steps, span).emit()
    return method


def _batches(k: Kernel, engine: Engine, decrypts: bool) -> str:
    design, steps = engine.design, engine.decrypt if decrypts else engine.encrypt
    with k.repeat("batches"):
        Emitter(k, steps, design.layout.span, design.interleave, decrypts).emit()
        for each in (each for each in k.contract.parameters if each.is_buffer):
            k.move_to(k.pointers[each.name], each.size if each.repeated else 0)
    return _method(design)


def trial_kernel(cipher: Definition, target: Target, engine: Engine) -> Compiled:
    """An engine's encryption, only to be priced."""
    unit, layout = TranslationUnit("trial", target), engine.design.layout
    if engine.design.is_direct:
        name, contracts = "encrypt_direct", direct_contracts(cipher, engine)
        build = partial(_straight, steps=engine.encrypt, span=layout.span)
    else:
        name, contracts = "encrypt", sliced_contracts(cipher, Plan(engine, None, 0, {}), 1)
        build = partial(_batches, engine=engine, decrypts=False)
    (contract,) = (each for each in contracts if each.name == name)
    unit.add(contract, build, reorders=True, shape=layout.shape)
    return unit.kernels[name]


def sliced_kernels(cipher: Definition, plan: Plan, work_units: int) -> list[tuple[Contract, Builder]]:
    engine, layout = plan.main, plan.main.design.layout
    assert isinstance(layout, Sliced)
    builders: dict[str, Builder] = {
        "slice": partial(emit_transposition, layout=layout, undoes=False),
        "unslice": partial(emit_transposition, layout=layout, undoes=True),
        "unslice_xor": partial(emit_transposition, layout=layout, undoes=True, adds=True),
        "encrypt": partial(_batches, engine=engine, decrypts=False),
        "decrypt": partial(_batches, engine=engine, decrypts=True),
        "counters": partial(emit_counters, layout=layout, low_bits=plan.chunk.log2_blocks),
        "spread": partial(copies.emit_spread, count=layout.rows, block_bytes=layout.block // 8),
        "keep_keys": partial(_straight, steps=key_rows_tape(engine, _key_bits(cipher)), span=layout.span),
        "copy": partial(copies.emit_copy, count=layout.rows),
        "wipe": partial(copies.emit_wipe, count=layout.rows),
    }
    return [(contract, builders[contract.name]) for contract in sliced_contracts(cipher, plan, work_units)]


def add_direct(unit: TranslationUnit, cipher: Definition, engine: Engine, is_alone: bool) -> None:
    layout, target = engine.design.layout, unit.target.name
    tapes = {
        "encrypt_direct": engine.encrypt,
        "decrypt_direct": engine.decrypt,
        "keep_direct_keys": key_rows_tape(engine, _key_bits(cipher)),
    }
    if cipher.schedule and is_alone and can_fuse(engine):
        circuits = circuits_for(cipher, target, layout.shape)
        tapes["expand_key"] = fused_tape(cipher.schedule, circuits, engine, _key_bits(cipher))
    for contract in (contract for contract in direct_contracts(cipher, engine) if contract.name in tapes):
        method = _method(engine.design) if contract.name.endswith("crypt_direct") else ""
        build = partial(_straight, steps=tapes[contract.name], span=layout.span, method=method)
        unit.add(contract, build, reorders=True, shape=layout.shape)


def add_schedule(unit: TranslationUnit, cipher: Definition) -> None:
    assert cipher.schedule
    shape, target = unit.target.word_shape(), unit.target.name
    steps = round_keys_tape(cipher.schedule, shape, circuits_for(cipher, target, shape), _key_bits(cipher))
    unit.add(schedule_contract(cipher), partial(_straight, steps=steps, span=shape.width), reorders=True, shape=shape)
